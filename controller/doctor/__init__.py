"""Finds what stops a rig from working, and says what to do about it."""
