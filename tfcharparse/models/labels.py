"""Choosing labels as the treebank does: no subject that is punctuation, and no two subjects on one head."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.transitions.machine import ILLEGAL

UNUSUAL = -30.0


def label_penalties(known: Vocabularies) -> np.ndarray:
    """[1 + tags, labels]: 0 for the labels that a root may take, and then for those that a word of each tag may."""
    rows = [known.root_labels]
    rows += [[known.fixed_labels[upos]] if upos in known.fixed_labels else known.word_labels for upos, *_ in known.tags]
    penalties = np.where([np.isin(known.labels, row) for row in rows], 0, ILLEGAL).astype(np.float32)
    # A word that loses its fixed label to a sibling must still have another to take.
    penalties[1:] = np.maximum(penalties[1:], np.where(np.isin(known.labels, known.word_labels), UNUSUAL, ILLEGAL))
    return penalties


def best_labels(
    scores: tf.Tensor, heads: tf.Tensor, labels: Sequence[str], unique: Sequence[Sequence[str]]
) -> tf.Tensor:
    """Log-probabilities [nodes, labels] and each node's head node -> each node's label.

    Where siblings want the same group of `unique`, the one that is surest keeps it, and the others choose again.
    """
    if not unique:
        return tf.argmax(scores, 1, tf.int32)
    groups = np.zeros(len(labels), np.int32)  # 0 for a label that may repeat
    for number, group in enumerate(unique, 1):
        groups[np.isin(labels, group)] = number
    places = tf.range(tf.size(heads))

    def choose(scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Also gives the group that each node has lost to a sibling, or -1."""
        chosen = tf.argmax(scores, 1, tf.int32)
        group = tf.gather(groups, chosen)
        chance = tf.gather(scores, chosen, batch_dims=1)
        contests, contest = tf.unique(heads * (len(unique) + 1) + group)
        is_best = chance == tf.gather(tf.math.unsorted_segment_max(chance, contest, tf.size(contests)), contest)
        winner = tf.math.unsorted_segment_min(tf.where(is_best, places, tf.size(places)), contest, tf.size(contests))
        # Node 0 is the head of roots and of spare nodes.
        has_lost = (group > 0) & (heads > 0) & (tf.gather(winner, contest) != places)
        return scores, chosen, tf.where(has_lost, group, -1)

    return tf.while_loop(
        lambda scores, chosen, lost: tf.reduce_any(lost > 0),
        lambda scores, chosen, lost: choose(tf.where(lost[:, None] == groups, ILLEGAL, scores)),
        choose(scores),
        maximum_iterations=len(unique) ** 2 + 1,  # two or three turns are usual
    )[1]
