"""A model behind TF Serving's PredictionService."""

import json

import grpc
import numpy as np
from tensorflow_serving.apis import get_model_metadata_pb2, prediction_service_pb2_grpc

from tfcharparse.contract import MAX_REQUEST_BYTES, WORDS_SIGNATURE
from tfcharparse.errors import ServerError
from tfcharparse.inference.parser import Lines
from tfcharparse.serving.tensors import MESSAGE_LIMITS, predict_request, to_array
from tfcharparse.storage.manifest import parse_manifest


class RemoteModel:
    """A `Backend`. Connecting asks the model to describe itself, so a wrong address or name fails at once."""

    def __init__(self, address: str, model: str, timeout: float) -> None:
        self._address, self._model, self._timeout = address, model, timeout
        self._channel = grpc.insecure_channel(address, [*MESSAGE_LIMITS, *_retry_options(timeout)])
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)
        try:
            self._check_reachable()
            manifest = self.predict({"request": [b""]}, "describe")["manifest"][0]
            self.manifest = parse_manifest(manifest, address)
        except Exception:
            self.close()
            raise

    def prepare(self, signature: str) -> None:
        """The server sees to that."""

    def predict(self, lines: Lines, signature: str = WORDS_SIGNATURE) -> dict[str, np.ndarray]:
        try:
            reply = self._stub.Predict(predict_request(self._model, signature, lines), timeout=self._timeout)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                # That is the code both of a server that is gone and of one whose batching queue is full.
                self._check_reachable()
                raise self._error(error, "the server is busy") from None
            raise self._error(error) from None
        return {name: to_array(tensor) for name, tensor in reply.outputs.items()}

    def close(self) -> None:
        self._channel.close()

    def _check_reachable(self) -> None:
        """Makes a call that gRPC does not retry and TF Serving does not queue. Even a refusal shows a server."""
        try:
            self._stub.GetModelMetadata(get_model_metadata_pb2.GetModelMetadataRequest(), timeout=self._timeout)
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise self._error(error) from None

    def _error(self, error: grpc.RpcError, cause: str | None = None) -> ServerError:
        cause = cause or {
            grpc.StatusCode.UNAVAILABLE: "the server is unreachable",
            grpc.StatusCode.RESOURCE_EXHAUSTED: "the server is busy",
            grpc.StatusCode.DEADLINE_EXCEEDED: f"no answer within {self._timeout:g} s",
            grpc.StatusCode.NOT_FOUND: f"no model named {self._model!r} is served",
        }.get(error.code(), "the request failed")
        return ServerError(f"{self._address}: {cause} ({' '.join((error.details() or '').split())})")


def _retry_options(timeout: float) -> list[tuple[str, object]]:
    """gRPC allows five attempts at most, so the four waits grow quickly, to fill half of the deadline together."""
    policy = {
        "maxAttempts": 5,
        "initialBackoff": f"{max(timeout / 300, 0.001):.3f}s",
        "backoffMultiplier": 5,
        "maxBackoff": "60s",
        "retryableStatusCodes": ["RESOURCE_EXHAUSTED", "UNAVAILABLE"],
    }
    method = {"service": "tensorflow.serving.PredictionService", "method": "Predict"}
    return [
        ("grpc.service_config", json.dumps({"methodConfig": [{"name": [method], "retryPolicy": policy}]})),
        ("grpc.per_rpc_retry_buffer_size", 2 * MAX_REQUEST_BYTES),  # by default, one over 256 kB is not retried
    ]
