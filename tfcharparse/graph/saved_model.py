"""Writes the SavedModel that every interface runs."""

from functools import partial
from pathlib import Path

import tensorflow as tf

from tfcharparse.contract import TEXT_SIGNATURES
from tfcharparse.graph.batches import in_batches
from tfcharparse.graph.decode import input_specs
from tfcharparse.graph.frozen import Frozen
from tfcharparse.graph.signature import parse_lines
from tfcharparse.graph.text_signature import parse_text
from tfcharparse.models.scorer import Tensors

function = partial(tf.function, autograph=False)


def write_saved_model(model: Frozen, folder: Path, manifest: str) -> None:
    """`manifest` is what the `describe` signature answers."""

    def strings(name: str) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.string, name)

    # Loading optimises a function that a loop calls twice, alone and inlined, which doubles the time to start.
    # So the loops hold the decode and the tokenizer themselves, and the signatures share the loops.
    decoder = function(in_batches(model.decode.python_function), model.decode.input_signature)

    @function(input_signature=[strings("texts"), tf.TensorSpec([], tf.bool)])
    def documents(texts: tf.Tensor, by_line: tf.Tensor) -> Tensors:
        return parse_text(model.segment.python_function, decoder, texts, by_line)

    def parse(**lines: tf.Tensor) -> Tensors:
        outputs = parse_lines(decoder, lines)
        return {name: output for name, output in outputs.items() if name != "features"}

    def describe(request: tf.Tensor) -> Tensors:
        # A row for each row of the request, since TF Serving's batching allows no scalars.
        return {"manifest": tf.fill(tf.shape(request), manifest)}

    signatures = {
        "serving_default": function(parse).get_concrete_function(**input_specs(model.pipeline.scorer)),
        "describe": function(describe).get_concrete_function(strings("request")),
    }
    for by_line, name in TEXT_SIGNATURES.items() if model.pipeline.tokenizer is not None else ():
        signatures[name] = function(lambda text, x=by_line: documents(text, x)).get_concrete_function(strings("text"))
    root = tf.Module()
    root.resources = model.resources
    tf.saved_model.save(root, str(folder), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False))
