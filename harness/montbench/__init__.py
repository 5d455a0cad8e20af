"""The harness: spec > plan > launch > verify > store > statistics. Its interface is the montbench command."""

__version__ = "1.0.0"
