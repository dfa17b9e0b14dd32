"""What the parsers share: grammars, and strict TOML."""
