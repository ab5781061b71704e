"""What the BiLSTM scorer minimises, for each word of a batch of `GridBatches`."""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.models.config import BiLSTMConfig
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.tags import misfits

IMPOSSIBLE = -1e4  # a logit


class Predictions(NamedTuple):
    """Log-probabilities. Actions have a row for each step, and the others for each cell."""

    actions: tf.Tensor
    heads: tf.Tensor
    labels: tf.Tensor
    tags: tf.Tensor  # of the batch's candidates
    tags_from_neighbours: list[tf.Tensor]  # the same, guessed without the word itself


def cross_entropy(found: Predictions, batch: Tensors, tag_cells: tf.Tensor, config: BiLSTMConfig) -> tf.Tensor:
    """With the oracle's actions, and with the heads, labels and tags that a treebank or a teacher believes in."""
    actions = -tf.reduce_sum(tf.one_hot(batch["actions"], tf.shape(found.actions)[1]) * found.actions, 1)
    choices, chances = tf.unstack(batch["choices"], 3, 1), tf.unstack(batch["chances"], 3, 1)
    cells = tf.range(tf.size(batch["heads"]))[:, None]
    columns, within = HeadSelection.column(cells, cells + choices[0])
    heads = _expected_loss(found.heads, columns, tf.where(within, chances[0], 0.0))
    labels = _expected_loss(found.labels, choices[1], chances[1])
    # Every tag that agrees with a word's known cells counts as right.
    fits = misfits(batch["tag_cells"], tf.gather(tag_cells, batch["tag_candidates"])) == 0

    def tag_loss(scores: tf.Tensor) -> tf.Tensor:
        fitting = tf.reduce_sum(tf.where(fits, tf.exp(scores), 0.0), 1)
        return _expected_loss(scores, choices[2], chances[2]) - tf.math.log(fitting + 1e-30)

    tags = config.tag_weight * tag_loss(found.tags)
    tags += config.neighbour_weight * sum(map(tag_loss, found.tags_from_neighbours))
    has_label = tf.reduce_any(chances[1] > 0, 1)
    has_tag = tf.reduce_any(chances[2] > 0, 1) | ~tf.reduce_all(fits, 1)
    smoothing = _uniform_loss(found.labels, has_label) + _uniform_loss(found.tags, has_tag)
    return _per_word(actions, heads + labels + tags + config.label_smoothing * smoothing, batch)


def disagreement(one: Predictions, other: Predictions, batch: Tensors, tag_weight: float) -> tf.Tensor:
    """The mean of the two KL divergences between passes that differ only in their dropout, as in R-Drop."""

    def divergence(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum((tf.exp(a) - tf.exp(b)) * (a - b), 1) / 2

    arcs = divergence(one.heads, other.heads) + divergence(one.labels, other.labels)
    tags = tag_weight * divergence(one.tags, other.tags)
    return _per_word(divergence(one.actions, other.actions), arcs + tags, batch)


def _expected_loss(scores: tf.Tensor, choices: tf.Tensor, chances: tf.Tensor) -> tf.Tensor:
    """The cross-entropy of log-probabilities [cells, classes] with a few `choices` that have these `chances`."""
    return -tf.reduce_sum(chances * tf.gather(scores, choices, batch_dims=1), 1)


def _uniform_loss(scores: tf.Tensor, is_annotated: tf.Tensor) -> tf.Tensor:
    """The cross-entropy with equal chances for all classes. An empty cell still teaches nothing."""
    return tf.where(is_annotated, -tf.reduce_mean(scores, 1), 0.0)


def _per_word(by_step: tf.Tensor, by_cell: tf.Tensor, batch: Tensors) -> tf.Tensor:
    is_step = tf.cast(tf.reduce_any(batch["legal"], 1), tf.float32)  # padding has no legal action
    is_word = tf.cast(batch["tokens"] > 1, tf.float32)
    return (tf.reduce_sum(by_step * is_step) + tf.reduce_sum(by_cell * is_word)) / tf.reduce_sum(is_word)
