"""From the text of a monitor file to its syntax tree."""
