"""The greedy decode, for every scorer and every interface."""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.transitions.machine import View
from tfcharparse.transitions.nodes import Nodes


class Parse(NamedTuple):
    """An entry a node; those of roots and of the empty node mean nothing."""

    heads: tf.Tensor  # positions in the sentence
    columns: dict[str, tuple[list[str], tf.Tensor]]
    features: tf.Tensor  # [nodes, features], for the model's `calibration`


def decode(model: Scorer, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Parse:
    encoded = model.encode(nodes, inputs, tables)

    def greedy(view: View) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        logits = model.score(encoded, view) + view.penalty
        return tf.argmax(logits, 1, tf.int32), (logits,)

    steps = model.machine.run(nodes, greedy, [(tf.float32, len(model.machine.system.actions))])
    count = tf.size(nodes.position)

    def by_dependent(values: tf.Tensor) -> tf.Tensor:
        return tf.tensor_scatter_nd_update(tf.zeros([count], values.dtype), steps.dependent[:, None], values)

    annotation = model.annotate(encoded, nodes, by_dependent(steps.head), by_dependent(steps.action))
    chosen = tf.gather(tf.nn.log_softmax(steps.notes[0]), steps.action, batch_dims=1)
    # A word's arc is also in doubt where the parser hesitated with the word on top of the stack, or next to it.
    doubts = [tf.math.unsorted_segment_sum(chosen, words, count) for words in tf.unstack(steps.top, axis=1)]
    evidence = tf.stack([by_dependent(chosen), *doubts, *annotation.evidence], 1)
    columns = {name: (list(values), ids) for name, (values, ids) in annotation.columns.items()}
    return Parse(tf.gather(nodes.position, annotation.heads), columns, _features(evidence))


def _features(evidence: tf.Tensor) -> tf.Tensor:
    """log p and log(1 - p) of each piece of evidence, and a constant: beta calibration."""
    chance = tf.exp(evidence)
    return tf.pad(tf.math.log(tf.concat([chance, 1 - chance], 1) + 1e-3), [[0, 0], [0, 1]], constant_values=1.0)
