"""A small PredictionService for laptops and tests: one model, one version, no batching."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc
from tensorflow_serving.apis import get_model_metadata_pb2, predict_pb2, prediction_service_pb2_grpc

from tfcharparse.contract import (
    MAX_REPLY_BYTES,
    MAX_REPLY_CELLS,
    MAX_REQUEST_BYTES,
    MAX_REQUEST_ROWS,
    MAX_REQUEST_WORDS,
    TEXT_SIGNATURES,
    WORDS_SIGNATURE,
)
from tfcharparse.errors import ServerError
from tfcharparse.files import PathLike
from tfcharparse.inference.parser import Lines
from tfcharparse.inference.runtime import SavedModel, usable_cores
from tfcharparse.serving.slices import Outputs, joined, slices
from tfcharparse.serving.tensors import MESSAGE_LIMITS, fill
from tfcharparse.treebank.sentence import MAX_BYTES, MAX_WORDS

MAX_REQUESTS = 256  # in hand at once; a further client is told that the server is busy
GRACE_SECONDS = 30  # for the requests in hand, once the server is told to stop


class PredictionService(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Requests take turns on a thread for each core, a slice at a time, so a long one does not hold up the rest."""

    def __init__(self, path: PathLike, name: str) -> None:
        self._model = SavedModel(path)
        for signature in {WORDS_SIGNATURE, TEXT_SIGNATURES[False]}.intersection(self._model.signatures):
            self._model.prepare(signature)  # or the first client would wait for it
        self._cores = ThreadPoolExecutor(usable_cores())
        folder = self._model.folder.name
        self._spec: dict[str, Any] = {"name": name, "version": {"value": int(folder) if folder.isdecimal() else 1}}

    def Predict(self, request: Any, context: grpc.ServicerContext) -> Any:  # noqa: N802
        self._check_model(request.model_spec, context)
        signature = request.model_spec.signature_name or WORDS_SIGNATURE
        if signature not in self._model.signatures or signature.startswith("__"):
            _refuse(context, f"no signature named {signature!r}")
        lines = _read_inputs(request, sorted(self._model.signatures[signature].inputs), context)
        _check_size(lines, context)
        reply = predict_pb2.PredictResponse(model_spec={**self._spec, "signature_name": signature})
        for name, array in self._run(lines, signature, context).items():
            if not request.output_filter or name in request.output_filter:
                fill(reply.outputs[name], array)
        return reply

    def GetModelMetadata(self, request: Any, context: grpc.ServicerContext) -> Any:  # noqa: N802
        self._check_model(request.model_spec, context)
        if list(request.metadata_field) != ["signature_def"]:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the only metadata field is signature_def")
        reply = get_model_metadata_pb2.GetModelMetadataResponse(model_spec=self._spec)
        reply.metadata["signature_def"].Pack(
            get_model_metadata_pb2.SignatureDefMap(signature_def=self._model.signatures)
        )
        return reply

    def _check_model(self, spec: Any, context: grpc.ServicerContext) -> None:
        name, version = self._spec["name"], self._spec["version"]["value"]
        if spec.name != name or (spec.HasField("version") and spec.version.value != version):
            context.abort(grpc.StatusCode.NOT_FOUND, f"this server has only version {version} of {name!r}")

    def _run(self, lines: Lines, signature: str, context: grpc.ServicerContext) -> Outputs:
        def run_slice(part: Lines) -> Outputs:
            if not context.is_active():
                context.abort(grpc.StatusCode.CANCELLED, "the client has left")
            return self._model.predict(part, signature)

        answers, reply_bytes = [], 0
        for part in slices(lines):
            if reply_bytes >= MAX_REPLY_BYTES:
                _refuse(context, f"a reply may hold {MAX_REPLY_BYTES:,} bytes")
            answers.append(self._cores.submit(run_slice, part).result())
            reply_bytes += sum(map(len, answers[-1].get("conllu", ())))
        return joined(answers)


def _read_inputs(request: Any, expected: list[str], context: grpc.ServicerContext) -> Lines:
    lines = {name: tensor.string_val[:] for name, tensor in request.inputs.items()}
    rows = max(map(len, lines.values()), default=0)
    shapes = {(len(t.string_val), *(dim.size for dim in t.tensor_shape.dim)) for t in request.inputs.values()}
    if sorted(lines) != expected or shapes != {(rows, rows)} or rows > MAX_REQUEST_ROWS:
        names = " and ".join(expected)
        _refuse(context, f"expected the inputs {names}: string vectors of one size, at most {MAX_REQUEST_ROWS:,}")
    return lines


def _check_size(lines: Lines, context: grpc.ServicerContext) -> None:
    """The graph sees only slices, so its limits are held here. A row that it will refuse does not count."""
    sizes = [len(row) for column in lines.values() for row in column if len(row) <= MAX_BYTES]
    sentences = lines.get("words", [])
    counts = [len(row.split(None, MAX_WORDS)) for row in sentences if len(row) <= MAX_BYTES]
    counts = [count for count in counts if count <= MAX_WORDS]
    if sum(sizes) > MAX_REQUEST_BYTES or sum(counts) > MAX_REQUEST_WORDS:
        _refuse(context, f"a request may hold {MAX_REQUEST_WORDS:,} words and {MAX_REQUEST_BYTES:,} bytes")
    if len(sentences) * max(counts, default=0) > MAX_REPLY_CELLS:
        _refuse(context, f"the rows times the words of the longest may be at most {MAX_REPLY_CELLS:,}")


def _refuse(context: grpc.ServicerContext, problem: str) -> None:
    """Raises. The code is one that clients do not retry."""
    context.abort(grpc.StatusCode.INVALID_ARGUMENT, problem)


def start_server(
    path: PathLike, host: str = "127.0.0.1", port: int = 8500, name: str = "tfcharparse"
) -> tuple[Any, str]:
    """Returns the running `grpc.Server` and its address. Port 0 takes any free one."""
    # By default gRPC would share a port that is in use, and requests would reach either server.
    options = [*MESSAGE_LIMITS, ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(MAX_REQUESTS), options=options, maximum_concurrent_rpcs=MAX_REQUESTS)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(PredictionService(path, name), server)
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise ServerError(f"cannot listen on {host}:{port}; is the port in use?") from None
    server.start()
    return server, f"{host}:{port}"


def serve(base: PathLike, *, host: str = "127.0.0.1", port: int = 8500, name: str = "tfcharparse") -> None:
    """Serves a model over gRPC until SIGTERM or Ctrl-C, then finishes the requests in hand.

    Args:
        base: A folder of numbered exports, of which the newest is served; or one export, or a model folder.
        host: There is no authentication, so think before listening beyond loopback.
        port: 0 takes any free one. The address is printed.
        name: The model's name in requests.
    """
    server, address = start_server(base, host, port, name)
    # Python lets only the main thread handle signals.
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread:
        earlier_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        print(f"serving {name} on {address}", flush=True)
        server.wait_for_termination()
    except _TerminatedError:
        pass
    finally:
        if on_main_thread:
            signal.signal(signal.SIGTERM, earlier_handler)  # so a second signal need not wait
        server.stop(GRACE_SECONDS).wait()


class _TerminatedError(Exception):
    pass


def _terminate(*_: object) -> NoReturn:
    raise _TerminatedError
