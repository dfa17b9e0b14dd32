"""The shipped rule, and examples in each language with their event files."""
