"""Numbered versions for TF Serving."""

import shutil
from itertools import product
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from tfcharparse.contract import TEXT_SIGNATURES, WORDS_SIGNATURE
from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, staged
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.serving.tensors import predict_request
from tfcharparse.storage.manifest import versions

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def export(model: PathLike, base: PathLike) -> Path:
    """Writes a model as the next numbered version under `base`, and returns that version's folder.

    TF Serving loads any numbered folder at once, so the folder appears only when it is complete.
    """
    saved, base = SavedModel(model), Path(base)
    if base.resolve().is_relative_to(saved.folder.resolve()):
        raise InputError(f"{base} lies inside the model that is being exported")
    signatures = [name for name in (WORDS_SIGNATURE, *TEXT_SIGNATURES.values()) if name in saved.signatures]
    base.mkdir(parents=True, exist_ok=True)
    target = base / str(max(versions(base), default=0) + 1)
    with staged(target) as scratch:
        shutil.copytree(saved.folder, scratch)
        with tf.io.TFRecordWriter(str(scratch / WARM_UP)) as writer:
            for name, rows in product(signatures, (1, 8, 64)):
                sentences = [b" ".join([b"word"] * (3 + row % 30)) for row in range(rows)]
                lines = dict.fromkeys(saved.signatures[name].inputs, sentences)
                saved.predict(lines, name)  # a warm-up request that fails would stop the version from loading
                request = predict_request("tfcharparse", name, lines)
                writer.write(prediction_log_pb2.PredictionLog(predict_log={"request": request}).SerializeToString())
    saved.close()
    return target
