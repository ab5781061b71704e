"""A model behind TF Serving's PredictionService."""

import grpc
import numpy as np
from tensorflow_serving.apis import prediction_service_pb2_grpc

from tfcharparse.errors import ServerError
from tfcharparse.inference.parser import Lines
from tfcharparse.serving.tensors import MESSAGE_LIMITS, predict_request, to_array
from tfcharparse.storage.manifest import parse_manifest


class RemoteModel:
    """A `Backend`. Connecting asks the model to describe itself, so a wrong address or name fails at once."""

    def __init__(self, address: str, model: str, timeout: float) -> None:
        self._address, self._model, self._timeout = address, model, timeout
        self._channel = grpc.insecure_channel(address, MESSAGE_LIMITS)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)
        try:
            manifest = self.predict({"request": [b""]}, "describe")["manifest"][0]
            self.manifest = parse_manifest(manifest, address)
        except Exception:
            self.close()
            raise

    def predict(self, lines: Lines, signature: str = "serving_default") -> dict[str, np.ndarray]:
        try:
            reply = self._stub.Predict(predict_request(self._model, signature, lines), timeout=self._timeout)
        except grpc.RpcError as error:
            cause = {
                grpc.StatusCode.UNAVAILABLE: "the server is unreachable",
                grpc.StatusCode.DEADLINE_EXCEEDED: f"no answer within {self._timeout:g} s",
                grpc.StatusCode.NOT_FOUND: f"no model named {self._model!r} is served",
            }.get(error.code(), "the request failed")
            raise ServerError(f"{self._address}: {cause} ({' '.join((error.details() or '').split())})") from None
        return {name: to_array(tensor) for name, tensor in reply.outputs.items()}

    def close(self) -> None:
        self._channel.close()
