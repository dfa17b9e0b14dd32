"""The panel: one page that shows a live rig or a replay.

In the rig's process, `host` gathers what happens and `fingers` works mock pins. In the panel's own
process, `following` turns that into a `story` and `server` hands it to browsers. `film` tells the same
story of a recording, step by step. `page` puts the files of `static` together.
"""
