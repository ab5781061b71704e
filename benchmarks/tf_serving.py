"""Starts the real TF Serving with the flags in export/, for the tests and the benchmark, and tries its patience."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

import tfcharparse
from tfcharparse.serving.tensors import predict_request

BINARY = "tensorflow_model_server"
EXPORT = Path(__file__).parent.parent / "export"


class Server(NamedTuple):
    address: str
    rest_port: int  # 0 if there is none
    pid: int


def shipped_flags() -> list[str]:
    entrypoint = re.search(r"^ENTRYPOINT (\[.*\])", (EXPORT / "Dockerfile").read_text(), re.M | re.S)[1]
    return json.loads(entrypoint.replace("\\\n", ""))[1:]


@contextmanager
def running(bases: dict[str, Path], flags: Sequence[str] | None = None) -> Iterator[Server]:
    """Serves each folder of versions under its name. Only the ports and the paths of the flags are changed.

    The official binary opens its ports on every interface, so it gets a Unix socket and no port. Set
    TF_SERVING_IS_LOOPBACK_ONLY for a build that listens only on 127.0.0.1.
    """
    with tempfile.TemporaryDirectory() as folder:
        for config in EXPORT.glob("*.config"):
            shutil.copy(config, folder)
        shipped = (EXPORT / "models.config").read_text()
        opening, *entry, closing = shipped.splitlines(keepends=True)
        entries = [
            "".join(entry).replace('"tfcharparse"', f'"{name}"').replace("/models/tfcharparse", str(base.resolve()))
            for name, base in bases.items()
        ]
        Path(folder, "models.config").write_text("".join([opening, *entries, closing]))

        port, rest_port = _free_ports() if os.environ.get("TF_SERVING_IS_LOOPBACK_ONLY") else (0, 0)
        command = [BINARY, f"--port={port}", f"--rest_api_port={rest_port}", f"--grpc_socket_path={folder}/socket"]
        for flag in shipped_flags() if flags is None else flags:
            if not flag.startswith(("--port=", "--rest_api_port=")):
                command.append(flag.replace("=/config/", f"={folder}/"))
        address, log = f"127.0.0.1:{port}" if port else f"unix:{folder}/socket", Path(folder, "log")
        with log.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as process:
            try:
                _wait_until_ready(process, address, next(iter(bases)), log)
                yield Server(address, rest_port, process.pid)
            finally:
                process.terminate()


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def _wait_until_ready(process: subprocess.Popen, address: str, model: str, log: Path) -> None:
    """The server listens once it has loaded every model."""
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return tfcharparse.connect(address, model=model).close()
        except tfcharparse.ServerError:
            time.sleep(0.2)
    raise RuntimeError(f"{BINARY} did not start:\n{log.read_text()[-3000:]}")


def malformed_requests(model: str) -> list[Any]:
    """Each has the wrong type or rank, and must fail alone."""
    requests = []
    for signature, name in (("serving_default", "words"), ("parse_text", "text")):
        for value in ([1, 2], [["a b", "c"], ["d", "e"]], "a b"):
            requests.append(predict_request(model, signature, {}))
            requests[-1].inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return requests
