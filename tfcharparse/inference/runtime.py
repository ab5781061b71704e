"""Runs a SavedModel in this process, in a session, as TF Serving does."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tfcharparse.errors import ModelError
from tfcharparse.files import PathLike
from tfcharparse.models.manifest import EXPORT_MANIFEST, find_export, read_manifest


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SavedModel:
    """A `Backend`. Each call runs on its caller's thread: a batch a core beats splitting small ops."""

    def __init__(self, path: PathLike) -> None:
        self.folder = find_export(path)
        manifest = read_manifest(self.folder / EXPORT_MANIFEST)
        self.tag_column: str | None = manifest.get("tag_column")
        if manifest.get("text_ops"):
            import_module("tensorflow_text")  # registers the tokenizer's ops
        config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
        config.device_count["GPU"] = 0
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        # The public name warns of its deprecation, though it is what TF Serving's loader mirrors.
        load = tf.compat.v1.saved_model.load.__wrapped__
        try:
            self.signatures = load(self._session, ["serve"], str(self.folder)).signature_def
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise ModelError(f"{self.folder}: damaged model: {str(error).strip().splitlines()[0]}") from None

    def predict(self, lines: Mapping[str, Sequence[bytes]], signature: str = "serving_default") -> dict[str, Any]:
        tensors = self.signatures[signature]
        feeds = {info.name: np.array(lines[name], object) for name, info in tensors.inputs.items()}
        return dict(self._session.run({name: info.name for name, info in tensors.outputs.items()}, feeds))

    def close(self) -> None:
        self._session.close()
