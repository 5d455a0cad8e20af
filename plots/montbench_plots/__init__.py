"""Figures and the report. They are drawn from the files of a run folder, and from nothing else."""
