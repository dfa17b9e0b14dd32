"""Monitors at run time: what their generated code calls."""
