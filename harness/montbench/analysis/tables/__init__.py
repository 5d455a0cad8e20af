"""The tables of a run. Each is a DataFrame, and becomes a CSV file."""
