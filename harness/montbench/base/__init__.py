"""What every layer needs, and that knows nothing of benchmarks: errors, wording, files and processes."""
