"""A small PredictionService for laptops and tests: one model, one version, no batching."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from tensorflow_serving.apis import get_model_metadata_pb2, predict_pb2, prediction_service_pb2_grpc

from tfcharparse.errors import ServerError
from tfcharparse.files import PathLike
from tfcharparse.inference.runtime import SavedModel, usable_cores
from tfcharparse.serving.tensors import MESSAGE_LIMITS, fill
from tfcharparse.treebank.sentence import MAX_BYTES, MAX_WORDS

# String outputs are padded to the longest sentence, so their size is rows times that.
MAX_ROWS = 256
# These bound a request's memory. Rows that the model will refuse do not count.
MAX_REQUEST_WORDS, MAX_REQUEST_BYTES = 50_000, 4_000_000


class PredictionService(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, path: PathLike, name: str) -> None:
        self._model = SavedModel(path)
        folder = self._model.folder.name
        self._spec: dict[str, Any] = {"name": name, "version": {"value": int(folder) if folder.isdecimal() else 1}}

    def Predict(self, request: Any, context: grpc.ServicerContext) -> Any:  # noqa: N802
        self._check_model(request.model_spec, context)
        signature = request.model_spec.signature_name or "serving_default"
        if signature not in self._model.signatures or signature.startswith("__"):
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"no signature named {signature!r}")
        expected = sorted(self._model.signatures[signature].inputs)
        lines = {name: tensor.string_val[:] for name, tensor in request.inputs.items()}
        rows = max(map(len, lines.values()), default=0)
        shapes = {(len(t.string_val), *(dim.size for dim in t.tensor_shape.dim)) for t in request.inputs.values()}
        if sorted(lines) != expected or shapes != {(rows, rows)} or rows > MAX_ROWS:
            problem = f"expected the inputs {' and '.join(expected)}: string vectors of one size, at most {MAX_ROWS}"
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, problem)
        accepted = [row for column in lines.values() for row in column if len(row) <= MAX_BYTES]
        counts = (len(row.split(None, MAX_WORDS)) for row in lines.get("words", ()) if len(row) <= MAX_BYTES)
        if sum(map(len, accepted)) > MAX_REQUEST_BYTES or sum(n for n in counts if n <= MAX_WORDS) > MAX_REQUEST_WORDS:
            problem = f"a request may hold {MAX_REQUEST_WORDS:,} words and {MAX_REQUEST_BYTES:,} bytes"
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, problem)
        reply = predict_pb2.PredictResponse(model_spec={**self._spec, "signature_name": signature})
        for name, array in self._model.predict(lines, signature).items():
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


def start_server(
    path: PathLike, host: str = "127.0.0.1", port: int = 8500, name: str = "tfcharparse"
) -> tuple[Any, str]:
    """Returns the running `grpc.Server` and its address. Port 0 takes any free one."""
    # By default gRPC would share a port that is in use, and requests would reach either server.
    server = grpc.server(ThreadPoolExecutor(usable_cores()), options=[*MESSAGE_LIMITS, ("grpc.so_reuseport", 0)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(PredictionService(path, name), server)
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise ServerError(f"cannot listen on {host}:{port}; is the port in use?") from None
    server.start()
    return server, f"{host}:{port}"
