"""Which launches a run makes next, and when it ends."""
