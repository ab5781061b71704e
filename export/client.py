"""Parses a sentence with TF Serving's own stubs, as a client in any language would.

python export/client.py localhost:8500 "A kutya ugat ." ["DET NOUN VERB PUNCT"]
"""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def main(address: str, words: str, tags: str | None = None) -> None:
    request = predict_pb2.PredictRequest(model_spec={"name": "tfcharparse"})
    request.inputs["words"].CopyFrom(tf.make_tensor_proto([words]))
    if tags is not None:
        request.inputs["tags"].CopyFrom(tf.make_tensor_proto([tags]))
    with grpc.insecure_channel(address) as channel:
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=30)
    row = {name: tf.make_ndarray(tensor)[0] for name, tensor in reply.outputs.items()}
    if row["status"]:
        sys.exit(row["status"].decode())
    # A row is padded to the longest sentence of the request.
    for index, word in zip(range(row["lengths"]), words.split(), strict=True):
        print(index + 1, word, row["heads"][index], row["labels"][index].decode(), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
