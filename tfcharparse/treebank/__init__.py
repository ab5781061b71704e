"""Sentences, their file formats and their scores. Imports no TensorFlow."""
