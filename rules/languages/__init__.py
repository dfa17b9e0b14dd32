"""The front ends. Each parses and checks its own text, and lowers it to the plan."""
