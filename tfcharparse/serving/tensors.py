"""NumPy arrays to and from TensorProtos."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2

from tfcharparse.inference.parser import Lines

# gRPC's default of 4 MiB is too little for the reply to a batch with a very long sentence.
MESSAGE_LIMITS = [(f"grpc.max_{side}_message_length", 256 * 2**20) for side in ("send", "receive")]


def fill(proto: Any, array: np.ndarray) -> None:
    proto.dtype = tf.as_dtype(array.dtype).as_datatype_enum
    for size in array.shape:
        proto.tensor_shape.dim.add(size=size)
    if array.dtype == object:
        proto.string_val.extend(array.ravel().tolist())
    else:
        proto.tensor_content = array.tobytes()


def to_array(proto: Any) -> np.ndarray:
    if proto.dtype != tf.string.as_datatype_enum:
        return np.asarray(tf.make_ndarray(proto))
    # Several times quicker than make_ndarray.
    return np.array(proto.string_val[:], object).reshape([dim.size for dim in proto.tensor_shape.dim])


def predict_request(model: str, signature: str, lines: Lines) -> predict_pb2.PredictRequest:
    request = predict_pb2.PredictRequest(model_spec={"name": model, "signature_name": signature})
    for name, column in lines.items():
        fill(request.inputs[name], np.array(column, object))
    return request
