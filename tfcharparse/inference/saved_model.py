"""Writes the SavedModel that every interface runs."""

from pathlib import Path

import keras
import tensorflow as tf

from tfcharparse.inference.signature import input_specs, parse_lines
from tfcharparse.models.manifest import EXPORT_MANIFEST, dump_manifest
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.models.transformer import FrozenTransformer

# A graph is one protocol buffer of at most 2 GB, so larger weights stay variables.
LARGEST_CONSTANT = 16_000_000


def write_saved_model(model: Scorer, transformer: FrozenTransformer | None, folder: Path) -> None:
    """Weights become constants, which lets the runtime fold and pre-pack them."""
    manifest = dump_manifest({"tag_column": model.tag_column, "text_ops": transformer is not None})
    tables = {name: table.numpy() for name, table in model.tables().items()}
    small = [(weight, weight.numpy()) for weight in model.weights if tf.size(weight.value) <= LARGEST_CONSTANT]
    large = [weight.value for weight in model.weights if tf.size(weight.value) > LARGEST_CONSTANT]

    def parse(**lines: tf.Tensor) -> Tensors:
        with keras.StatelessScope([(weight, tf.constant(value)) for weight, value in small]):
            outputs = parse_lines(model, lines, {k: tf.constant(v) for k, v in tables.items()}, transformer)
        del outputs["features"]
        return outputs

    def describe(request: tf.Tensor) -> Tensors:
        # A row for each row of the request, since TF Serving's batching allows no scalars.
        return {"manifest": tf.fill(tf.shape(request), manifest)}

    root = tf.Module()
    root.resources = large + (transformer.resources if transformer else [])
    request = tf.TensorSpec([None], tf.string, "request")
    signatures = {
        "serving_default": tf.function(parse, autograph=False).get_concrete_function(**input_specs(model)),
        "describe": tf.function(describe, autograph=False).get_concrete_function(request),
    }
    tf.saved_model.save(root, str(folder), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False))
    (folder / EXPORT_MANIFEST).parent.mkdir()
    (folder / EXPORT_MANIFEST).write_text(manifest, encoding="utf-8")
