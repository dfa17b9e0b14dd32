"""The rig in real time: its loop, its LEDs, and how it is watched and worked."""
