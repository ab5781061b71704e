"""Changing heads in a finished tree so that it stays one."""

import tensorflow as tf

from tfcharparse.treebank.sentence import MAX_WORDS


def reattach(heads: tf.Tensor, proposed: tf.Tensor) -> tf.Tensor:
    """Takes the proposed head of each node whose proposed path leads to node 0, the head of every root.

    The others keep their old heads, which lead to a node of the first kind, so no cycle can form.
    """
    ancestors = proposed
    for _ in range(MAX_WORDS.bit_length()):
        ancestors = tf.gather(ancestors, ancestors)
    return tf.where(ancestors == 0, proposed, heads)
