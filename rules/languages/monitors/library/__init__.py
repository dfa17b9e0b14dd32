"""The methods of every type: their signatures, and the functions that carry them out."""
