"""What a spec comes to on one machine: points, their cores, commands and cost."""
