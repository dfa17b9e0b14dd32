"""What every language is lowered to: types, expressions, windows and triggers, as plain data."""
