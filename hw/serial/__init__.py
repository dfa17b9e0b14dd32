"""Serial ports, and what the lines that they bring mean."""
