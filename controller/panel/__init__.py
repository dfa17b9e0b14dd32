"""The panel: one page that shows a live rig or a replay.

In the rig's process, `host` gathers what happens and `mock_presses` works mock pins. In the panel's own
process, `following` turns that into a `history` and `server` hands it to browsers. `stepped_replay` gives
the same history of a recording, step by step. `page` puts the files of `static` together.
"""
