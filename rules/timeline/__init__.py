"""Reads timelines, recordings and .evt files into batches for the core. The lines are parsed in C."""
