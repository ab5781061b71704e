"""What runs inside the TensorFlow graph: the decode, the signatures, and the SavedModel that holds them."""
