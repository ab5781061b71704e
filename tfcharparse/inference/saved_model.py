"""Writes the SavedModel that every interface runs."""

from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

from tfcharparse.inference.decode import Parse, decode
from tfcharparse.inference.documents import TEXT_SIGNATURES
from tfcharparse.inference.signature import input_specs, parse_lines
from tfcharparse.inference.text_signature import parse_text
from tfcharparse.models.manifest import EXPORT_MANIFEST, checksums, dump_manifest
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.transformer import FrozenTransformer

# A graph is one protocol buffer of at most 2 GB, so larger weights stay variables.
LARGEST_CONSTANT = 16_000_000


def write_saved_model(pipeline: Pipeline, transformer: FrozenTransformer | None, folder: Path) -> None:
    """Weights become constants, which lets the runtime fold and pre-pack them.

    The signatures share their functions, so that each constant is stored once.
    """
    model, reads_text = pipeline.scorer, pipeline.tokenizer is not None
    manifest = {"tag_column": model.tag_column, "reads_text": reads_text, "text_ops": transformer is not None}
    tables = {name: table.numpy() for name, table in model.tables().items()}
    large: list[tf.Variable] = []
    function = partial(tf.function, autograph=False)

    def constants(*parts: keras.Model | None) -> keras.StatelessScope:
        weights = [weight for part in parts if part is not None for weight in part.weights]
        with tf.init_scope():
            large.extend(weight.value for weight in weights if tf.size(weight.value) > LARGEST_CONSTANT)
            small = [(weight, weight.numpy()) for weight in weights if tf.size(weight.value) <= LARGEST_CONSTANT]
        return keras.StatelessScope([(weight, tf.constant(value)) for weight, value in small])

    def strings(name: str) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.string, name)

    @function(input_signature=[input_specs(model), tf.TensorSpec([None], tf.int32)])
    def decoder(inputs: Tensors, lengths: tf.Tensor) -> Parse:
        if transformer is not None:
            inputs = {**inputs, "context": transformer(inputs["words"], lengths)}
        with constants(model, pipeline.lemmatizer):
            return decode(pipeline, inputs, lengths, {name: tf.constant(table) for name, table in tables.items()})

    @function(input_signature=[strings("texts"), tf.TensorSpec([], tf.bool)])
    def documents(texts: tf.Tensor, by_line: tf.Tensor) -> Tensors:
        with constants(pipeline.tokenizer, pipeline.expander):
            return parse_text(decoder, pipeline, texts, by_line)

    def parse(**lines: tf.Tensor) -> Tensors:
        return {name: output for name, output in parse_lines(decoder, lines).items() if name != "features"}

    def describe(request: tf.Tensor) -> Tensors:
        # A row for each row of the request, since TF Serving's batching allows no scalars.
        return {"manifest": tf.fill(tf.shape(request), dump_manifest(manifest))}

    signatures = {
        "serving_default": function(parse).get_concrete_function(**input_specs(model)),
        "describe": function(describe).get_concrete_function(strings("request")),
    }
    for by_line, name in TEXT_SIGNATURES.items() if reads_text else ():
        signatures[name] = function(lambda text, x=by_line: documents(text, x)).get_concrete_function(strings("text"))
    root = tf.Module()
    root.resources = large + (transformer.resources if transformer else [])
    tf.saved_model.save(root, str(folder), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False))
    (folder / EXPORT_MANIFEST).parent.mkdir()
    content = dump_manifest({**manifest, "checksums": checksums(folder, "saved_model.pb")})
    (folder / EXPORT_MANIFEST).write_text(content, encoding="utf-8")
