"""The harness. docs/architecture.md describes its layers. Its interface is the montbench command."""

__version__ = "1.0.0"
