"""TensorFlow settings that it reads from the environment, once, as it starts."""

import os


def set_tensorflow_defaults() -> None:
    """Leaves alone what the user has set."""
    # TensorFlow turns oneDNN off on some processors where it doubles the speed of products.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Or a parser's single-threaded session would size the thread pool of the whole process.
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
