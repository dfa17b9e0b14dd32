"""Starts a plan in the core, and explains and shows it while it runs."""
