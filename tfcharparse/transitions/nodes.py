"""How a batch's words are numbered."""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.ops import indices_of, pad_rows


class Nodes(NamedTuple):
    """Node 0 fills empty slots. Then come each sentence's root and words, and a few spare nodes like node 0.

    Attributes:
        lengths: [sentences], words in each.
        roots: [sentences], the node of each root.
        words: [words], the node of each word.
        sentence: [nodes], the sentence of each node; -1 for node 0.
        position: [nodes], 0 for a root and from 1 for words; -1 for node 0.
    """

    lengths: tf.Tensor
    roots: tf.Tensor
    words: tf.Tensor
    sentence: tf.Tensor
    position: tf.Tensor

    @classmethod
    def from_lengths(cls, lengths: tf.Tensor) -> "Nodes":
        sizes = lengths + 1
        roots = tf.cumsum(sizes, exclusive=True) + 1
        position = tf.ragged.range(sizes).values
        sentence = tf.cumsum(tf.cast(position == 0, tf.int32)) - 1
        words = indices_of(position > 0) + 1
        columns = tf.pad(tf.stack([sentence, position], 1), [[1, 0], [0, 0]], constant_values=-1)
        return cls(lengths, roots, words, *tf.unstack(pad_rows(columns, -1), 2, 1))

    def spread(self, word_ids: tf.Tensor) -> tf.Tensor:
        """[words] -> [nodes]: 0 for the empty node, 1 for roots, and 2 + its id for each word."""
        return tf.tensor_scatter_nd_update(tf.minimum(self.position + 1, 1), self.words[:, None], word_ids + 2)
