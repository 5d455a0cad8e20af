"""Engines, settings, points and records, each declared once."""
