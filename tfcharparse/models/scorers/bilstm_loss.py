"""What the BiLSTM scorer minimises, for each word of a batch of `GridBatches`."""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.tags import misfits

IMPOSSIBLE = -1e4  # a logit


class Predictions(NamedTuple):
    """Log-probabilities. Actions have a row for each step, and the others for each cell."""

    actions: tf.Tensor
    heads: tf.Tensor
    labels: tf.Tensor
    tags: tf.Tensor  # of the batch's candidates


def cross_entropy(found: Predictions, batch: Tensors, tag_cells: tf.Tensor, tag_weight: float) -> tf.Tensor:
    """With the oracle's actions, and with the heads, labels and tags that a treebank or a teacher believes in."""
    actions = -tf.reduce_sum(tf.one_hot(batch["actions"], tf.shape(found.actions)[1]) * found.actions, 1)
    choices, chances = tf.unstack(batch["choices"], 3, 1), tf.unstack(batch["chances"], 3, 1)
    cells = tf.range(tf.size(batch["heads"]))[:, None]
    columns, within = HeadSelection.column(cells, cells + choices[0])
    heads = _expected_loss(found.heads, columns, tf.where(within, chances[0], 0.0))
    labels = _expected_loss(found.labels, choices[1], chances[1])
    # Every tag that agrees with a word's known cells counts as right.
    fits = misfits(batch["tag_cells"], tf.gather(tag_cells, batch["tag_candidates"])) == 0
    tags = _expected_loss(found.tags, choices[2], chances[2])
    tags -= tf.math.log(tf.reduce_sum(tf.where(fits, tf.exp(found.tags), 0.0), 1) + 1e-30)
    return _per_word(actions, heads + labels + tag_weight * tags, batch)


def disagreement(one: Predictions, other: Predictions, batch: Tensors, tag_weight: float) -> tf.Tensor:
    """The mean of the two KL divergences between passes that differ only in their dropout, as in R-Drop."""
    actions, heads, labels, tags = (
        tf.reduce_sum((tf.exp(a) - tf.exp(b)) * (a - b), 1) / 2 for a, b in zip(one, other, strict=True)
    )
    return _per_word(actions, heads + labels + tag_weight * tags, batch)


def _expected_loss(scores: tf.Tensor, choices: tf.Tensor, chances: tf.Tensor) -> tf.Tensor:
    """The cross-entropy of log-probabilities [cells, classes] with a few `choices` that have these `chances`."""
    return -tf.reduce_sum(chances * tf.gather(scores, choices, batch_dims=1), 1)


def _per_word(by_step: tf.Tensor, by_cell: tf.Tensor, batch: Tensors) -> tf.Tensor:
    is_step = tf.cast(tf.reduce_any(batch["legal"], 1), tf.float32)  # padding has no legal action
    is_word = tf.cast(batch["tokens"] > 1, tf.float32)
    return (tf.reduce_sum(by_step * is_step) + tf.reduce_sum(by_cell * is_word)) / tf.reduce_sum(is_word)
