"""The one place that finds, opens and writes models."""
