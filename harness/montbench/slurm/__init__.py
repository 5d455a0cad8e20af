"""Talking to Slurm."""
