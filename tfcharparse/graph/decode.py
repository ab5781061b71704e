"""The greedy decode, for every scorer and every interface."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Annotation, Scorer, Tensors
from tfcharparse.transitions.machine import View
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.treebank.tokens import NO_BREAK_SPACE, escape


class Parse(NamedTuple):
    """An entry a word."""

    heads: tf.Tensor
    columns: dict[str, tuple[tf.Tensor, tf.Tensor]]  # by output name: strings, of which 0 is "", and each word's index
    confidence: tf.Tensor
    features: tf.Tensor  # [words, features], from which the confidence is computed
    annotation: Annotation | None = None  # by node, for a student to learn from


# From "words", and "tags" if the model reads them, and the length of each sentence.
Decoder = Callable[[Tensors, tf.Tensor], Parse]


def input_specs(model: Scorer) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec([None], tf.string, name) for name in ["words", "tags"][: 2 if model.tag_column else 1]}


def decode(pipeline: Pipeline, inputs: Tensors, lengths: tf.Tensor, tables: Tensors) -> Parse:
    model, nodes = pipeline.scorer, Nodes.from_lengths(lengths)
    if pipeline.tagger is not None:
        tags = pipeline.tagger.encode(nodes, inputs, tables)["tags"]
        tag_columns = pipeline.tagger.tag_columns(tags)
        values, _ = tag_columns[str(model.tag_column)]
        inputs = {**inputs, "tags": tf.gather([escape(value) for value in values], tf.gather(tags, nodes.words))}
    encoded = model.encode(nodes, inputs, tables)

    def greedy(view: View) -> tuple[tf.Tensor, tuple[tf.Tensor, ...], Tensors]:
        logits = model.score(encoded, view) + view.penalty
        actions = tf.argmax(logits, 1, tf.int32)
        return actions, (logits,), model.remember(encoded, view, actions)

    steps = model.machine.run(nodes, greedy, [(tf.float32, len(model.machine.system.actions))], model.memory(encoded))
    count = tf.size(nodes.position)

    def by_dependent(values: tf.Tensor) -> tf.Tensor:
        return tf.tensor_scatter_nd_update(tf.zeros([count], values.dtype), steps.dependent[:, None], values)

    annotation = model.annotate(encoded, nodes, by_dependent(steps.head), by_dependent(steps.action))
    if pipeline.tagger is not None:
        annotation = annotation._replace(columns={**annotation.columns, **tag_columns}, tags=tags)
    chosen = tf.gather(tf.nn.log_softmax(steps.notes[0]), steps.action, batch_dims=1)
    # A word's arc is also in doubt where the parser hesitated with the word on top of the stack, or next to it.
    doubts = [tf.math.unsorted_segment_sum(chosen, words, count) for words in tf.unstack(steps.top, axis=1)]
    features = _features(tf.gather(tf.stack([by_dependent(chosen), *doubts, *annotation.evidence], 1), nodes.words))
    columns = {
        name: (tf.constant(["", *values]), tf.gather(ids, nodes.words) + 1)
        for name, (values, ids) in annotation.columns.items()
    }
    if pipeline.lemmatizer is not None:
        lemmas = pipeline.lemmatizer(inputs["words"], tf.gather(annotation.tags, nodes.words))
        lemmas = tf.strings.regex_replace(lemmas, NO_BREAK_SPACE, " ")
        columns["lemmas"] = tf.concat([[""], lemmas], 0), tf.range(1, tf.size(lemmas) + 1)
    heads = tf.gather(nodes.position, tf.gather(annotation.heads, nodes.words))
    return Parse(heads, columns, tf.sigmoid(tf.reduce_sum(features * model.calibration, 1)), features, annotation)


def _features(evidence: tf.Tensor) -> tf.Tensor:
    """log p and log(1 - p) of each piece of evidence, and a constant: beta calibration."""
    chance = tf.exp(evidence)
    return tf.pad(tf.math.log(tf.concat([chance, 1 - chance], 1) + 1e-3), [[0, 0], [0, 1]], constant_values=1.0)
