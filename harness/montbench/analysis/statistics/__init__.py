"""The table of samples, and the two questions that are asked of it: a ratio, and a ranking."""
