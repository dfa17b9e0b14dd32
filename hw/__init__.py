"""Pins, LEDs and serial feeds, captured as timeline lines. Knows no rule."""
