"""One module for each command of montbench."""
