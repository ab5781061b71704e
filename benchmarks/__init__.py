"""Accuracy, speed and memory. Run each module from the repository root: python -m benchmarks.NAME --help."""
