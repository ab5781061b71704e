"""Starting TensorFlow, which reads its settings from the environment, once."""

import logging
import os
import sys
import threading
from importlib import import_module

_STARTING = threading.Lock()


def import_tensorflow() -> None:
    """Without its log noise, unless TF_CPP_MIN_LOG_LEVEL asks for that. Leaves alone what the user has set."""
    with _STARTING:
        # TensorFlow turns oneDNN off on some processors where it doubles the speed of products.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        # Or a parser's single-threaded session would size the thread pool of the whole process.
        os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
        if "tensorflow" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
            import_module("tensorflow")
            return
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        stderr = os.dup(2)
        try:
            # Its first lines come before it reads its log level.
            with open(os.devnull, "w") as sink:
                os.dup2(sink.fileno(), 2)
            import_module("tensorflow")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        for name in ("tensorflow", "absl"):
            logging.getLogger(name).setLevel(logging.ERROR)
