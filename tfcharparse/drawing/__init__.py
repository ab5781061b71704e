"""Trees in the terminal, as SVG and as HTML. Imports no TensorFlow."""
