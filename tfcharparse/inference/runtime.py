"""Runs a SavedModel in this process, in a session, as TF Serving does."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import config_pb2

from tfcharparse.errors import ModelError
from tfcharparse.files import PathLike
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest, verify

Runner = Callable[[Mapping[str, Sequence[bytes]]], dict[str, Any]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SavedModel:
    """A `Backend`. Each call runs on its caller's thread: a batch a core beats splitting small ops."""

    def __init__(self, path: PathLike) -> None:
        self.folder = find_export(path)
        self.manifest = read_manifest(self.folder / EXPORT_MANIFEST)
        verify(self.folder, self.manifest)
        if self.manifest.get("text_ops"):
            import_module("tensorflow_text")  # registers the tokenizer's ops
        config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
        config.device_count["GPU"] = 0
        # It has the least overhead for each op, and keeps loops as they are.
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._runners: dict[str, Runner] = {}
        self._preparing = threading.Lock()
        # The public name warns of its deprecation, though it is what TF Serving's loader mirrors.
        load = tf.compat.v1.saved_model.load.__wrapped__
        try:
            self.signatures = load(self._session, ["serve"], str(self.folder)).signature_def
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise ModelError(f"{self.folder}: damaged model: {str(error).strip().splitlines()[0]}") from None
        # On this thread, the memory that loading has freed serves again.
        self.predict({name: [] for name in self.signatures["serving_default"].inputs})

    def predict(self, lines: Mapping[str, Sequence[bytes]], signature: str = "serving_default") -> dict[str, Any]:
        # Preparing a signature takes a hundred megabytes, so threads that come together wait for one.
        with self._preparing:
            if signature not in self._runners:
                self._runners[signature] = self._runner(self.signatures[signature])
        return self._runners[signature](lines)

    def _runner(self, signature: Any) -> Runner:
        inputs, outputs = ({k: info.name for k, info in side.items()} for side in (signature.inputs, signature.outputs))
        # Session.run resolves every name on every call, which is a seventh of a lone sentence's time.
        options = config_pb2.CallableOptions(feed=inputs.values(), fetch=outputs.values())
        run = self._session._make_callable_from_options(options)
        return lambda lines: dict(zip(outputs, run(*(np.array(lines[name], object) for name in inputs)), strict=True))

    def close(self) -> None:
        self._runners.clear()
        self._session.close()
