"""Runs a SavedModel in this process, in a session, as TF Serving does."""

import ctypes
import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.core.protobuf.rewriter_config_pb2 import RewriterConfig

from tfcharparse.contract import WORDS_SIGNATURE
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
        # A second pass of Grappler makes the graph no faster, and adds a third to the time of loading it.
        config.graph_options.rewrite_options.meta_optimizer_iterations = RewriterConfig.ONE
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._runners: dict[str, Runner] = {}
        self._preparing = threading.Lock()
        self._busy_threads: set[int] = set()
        _OPENED_HERE.add(self)
        # tf.saved_model.load cannot choose the executor. This loader can, and is what TF Serving's mirrors;
        # unwrapping it only leaves out a deprecation warning that our users could not act on.
        load = inspect.unwrap(tf.compat.v1.saved_model.load)
        try:
            self.signatures = load(self._session, ["serve"], str(self.folder)).signature_def
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise ModelError(f"{self.folder}: damaged model: {str(error).strip().splitlines()[0]}") from None

    @property
    def survives_fork(self) -> bool:
        """Calls use none of TensorFlow's threads, but one that is under way may hold its locks."""
        return not self._busy_threads

    def prepare(self, signature: str) -> None:
        """Takes a second or two, the first time. The thread that loaded the model has the memory for it to spare."""
        if signature not in self._runners:
            with self._busy(), self._preparing:  # threads that come together wait for one
                if signature not in self._runners:
                    self._runners[signature] = self._runner(self.signatures[signature])

    def predict(self, lines: Mapping[str, Sequence[bytes]], signature: str = WORDS_SIGNATURE) -> dict[str, Any]:
        self.prepare(signature)
        with self._busy():
            return self._runners[signature](lines)

    @contextmanager
    def _busy(self) -> Iterator[None]:
        self._busy_threads.add(threading.get_ident())
        try:
            yield
        finally:
            self._busy_threads.discard(threading.get_ident())

    def _runner(self, signature: Any) -> Runner:
        inputs, outputs = ({k: info.name for k, info in side.items()} for side in (signature.inputs, signature.outputs))
        # Nothing public will do: Session.run resolves every name on every call, which is a seventh of a lone
        # sentence's time, and Session.make_callable hands any call with feeds to Session.run. This is C++'s public
        # Session::MakeCallable, and pyproject.toml holds TensorFlow to one minor version.
        options = CallableOptions(feed=inputs.values(), fetch=outputs.values())
        run = self._session._make_callable_from_options(options)
        return lambda lines: dict(zip(outputs, run(*(np.array(lines[name], object) for name in inputs)), strict=True))

    def close(self) -> None:
        if self in _OPENED_HERE:
            self._runners.clear()
            self._session.close()


_OPENED_HERE: weakref.WeakSet[SavedModel] = weakref.WeakSet()  # and not in a parent process


def _never_close_inherited_models() -> None:
    """Closing a session waits for a thread that a forked child lacks. Python closes one when it collects it, even on
    the way out, which no reference from Python's own objects prevents."""
    for model in _OPENED_HERE:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(model))
    _OPENED_HERE.clear()


os.register_at_fork(after_in_child=_never_close_inherited_models)
