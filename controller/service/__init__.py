"""The rig as a systemd service: installing it, removing it, and cleaning up after it."""
