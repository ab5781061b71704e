"""Presets, word representations and scorers."""
