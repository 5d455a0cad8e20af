"""From a run's launches to its findings: samples, then ratios and rankings, then tables, then words."""
