"""Figures and the report. They are drawn from a run's tables and findings, and from nothing else."""
