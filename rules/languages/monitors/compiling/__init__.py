"""From the syntax tree to Python functions, checking types on the way."""
