"""Running launches and checking their answers. Nothing here imports numpy, pandas or matplotlib."""
