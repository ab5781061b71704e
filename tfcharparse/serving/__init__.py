"""Exports for TF Serving, a gRPC client, and a small local server. Importing this starts TensorFlow."""

from tfcharparse.environment import import_tensorflow

import_tensorflow()  # quietly, before the modules below import it

from tfcharparse.serving.server import serve  # noqa: E402
from tfcharparse.serving.versions import export  # noqa: E402

__all__ = ["export", "serve"]
