"""Writes the SavedModel that every interface runs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import tensorflow as tf

from tfcharparse.contract import OPTIONS_SIGNATURE, TAG_COLUMNS, TAGGED_SIGNATURE, TEXT_SIGNATURES, WORDS_SIGNATURE
from tfcharparse.graph.batches import in_batches
from tfcharparse.graph.decode import Parse, input_specs
from tfcharparse.graph.frozen import Frozen
from tfcharparse.graph.signature import parse_lines
from tfcharparse.graph.text_signature import parse_text
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.tags import ANY
from tfcharparse.text.tokenizer import Reading

function = partial(tf.function, autograph=False)


def signature_names(pipeline: Pipeline) -> list[str]:
    """Those that parse."""
    tagged = [TAGGED_SIGNATURE] if pipeline.first_reader.tag_set is not None else []
    texts = [*TEXT_SIGNATURES.values(), OPTIONS_SIGNATURE] if pipeline.tokenizer is not None else []
    return [WORDS_SIGNATURE, *tagged, *texts]


def write_saved_model(model: Frozen, folder: Path, manifest: str) -> None:
    """`manifest` is what the `describe` signature answers."""
    scorer = model.pipeline.first_reader
    # Loading optimises a function that a loop calls twice, alone and inlined, which doubles the time to start.
    # So the loops hold the decode and the tokenizer themselves, and the signatures share the loops.
    specs = {**input_specs(scorer), "given": tf.TensorSpec([None, len(TAG_COLUMNS)], tf.int32)}
    shared = function(in_batches(model.decode), [specs, tf.TensorSpec([None], tf.int32)])

    def decoder(inputs: Tensors, lengths: tf.Tensor) -> Parse:
        if scorer.tag_set is not None and set(TAG_COLUMNS) <= inputs.keys():
            given = scorer.tag_set.given_cell_ids([inputs[name] for name in TAG_COLUMNS])
        else:
            given = tf.fill([tf.size(inputs["words"]), len(TAG_COLUMNS)], ANY)
        return shared({**{name: inputs[name] for name in input_specs(scorer)}, "given": given}, lengths)

    def parse(**lines: tf.Tensor) -> Tensors:
        return parse_lines(decoder, lines)

    @function(input_signature=[tf.TensorSpec([None], tf.string)] * 3)
    def parse_with(text: tf.Tensor, newlines: tf.Tensor, abbreviations: tf.Tensor) -> Tensors:
        return parse_text(model.segment, decoder, text, Reading(newlines, abbreviations))

    def parse_as(newlines: str) -> Callable[[tf.Tensor], Tensors]:
        return lambda text: parse_with(text, tf.fill(tf.shape(text), newlines), tf.fill(tf.shape(text), ""))

    def describe(request: tf.Tensor) -> Tensors:
        # A row for each row of the request, since TF Serving's batching allows no scalars.
        return {"manifest": tf.fill(tf.shape(request), manifest)}

    offered: dict[str, tuple[Callable, dict]] = {
        "describe": (describe, _strings("request")),
        WORDS_SIGNATURE: (parse, input_specs(scorer)),
        TAGGED_SIGNATURE: (parse, _strings("words", *TAG_COLUMNS)),
        TEXT_SIGNATURES[False]: (parse_as("auto"), _strings("text")),
        TEXT_SIGNATURES[True]: (parse_as("line"), _strings("text")),
        OPTIONS_SIGNATURE: (lambda **inputs: parse_with(**inputs), _strings("text", "newlines", "abbreviations")),
    }
    signatures = {}
    for name in ["describe", *signature_names(model.pipeline)]:
        body, inputs = offered[name]
        signatures[name] = function(body).get_concrete_function(**inputs)
    root = tf.Module()
    root.resources = model.resources
    tf.saved_model.save(root, str(folder), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False))


def _strings(*names: str) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec([None], tf.string, name) for name in names}
