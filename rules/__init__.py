"""The rule languages and their engine. Touches no device and reads no clock."""
