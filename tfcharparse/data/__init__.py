"""The TFDS builder, its sources, and the examples that training reads from it."""
