"""Words from the frozen vectors of their pieces."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.vocabulary import StringIndex

WORD_START = "▁"
MOST_PIECES = 8  # of a word
LONGEST_PIECE = 32  # bytes
STEPS_PER_UNIT = 32  # a byte holds four standard deviations either way


class LongestMatch:
    """Splits words from the left, always into the longest piece that fits. It needs only core ops.

    A piece that begins a word has WORD_START before it. `pieces` may be their fingerprints.
    """

    def __init__(self, pieces: Sequence[str | int]) -> None:
        self.index = StringIndex(pieces)

    def __call__(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each piece's id, from 1, and its word. All first pieces come first. A byte that no piece fits has id 0."""

        def advance(rest: tf.Tensor, word: tf.Tensor, ids: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, ...]:
            # Every prefix of what is left of each word, end to end.
            left = tf.strings.length(rest)
            counts = tf.minimum(left, LONGEST_PIECE)
            sizes = tf.ragged.range(1, counts + 1).values
            row = tf.cumsum(tf.cast(sizes == 1, tf.int32)) - 1
            found = self.index(tf.strings.substr(tf.gather(rest, row), tf.zeros_like(sizes), sizes))

            longest = tf.math.segment_max(tf.where(found > 0, sizes, 1), row)
            chosen = tf.gather(found, tf.cumsum(counts, exclusive=True) + longest - 1)
            unfinished = tf.where(longest < left)
            rest, next_word = (tf.gather_nd(x, unfinished) for x in (tf.strings.substr(rest, longest, left), word))
            return rest, next_word, tf.concat([ids, chosen], 0), tf.concat([owners, word], 0)

        # Were its size known, TensorFlow's graph optimiser would take the results to be empty too.
        nothing = tf.cast(tf.where(tf.zeros_like(words, tf.bool))[:, 0], tf.int32)
        *_, ids, owners = tf.while_loop(
            lambda rest, *_: tf.size(rest) > 0,
            advance,
            (WORD_START + words, tf.range(tf.size(words)), nothing, nothing),
            shape_invariants=(tf.TensorShape([None]),) * 4,
            maximum_iterations=MOST_PIECES,
            parallel_iterations=1,
        )
        return ids, owners


class SubwordVectors(keras.layers.Layer):
    """string [words] -> [words, 2 * embedding_dim]: the first piece's vector, and the sum of all over √(their number).

    Args:
        pieces: As for `LongestMatch`. `set_vectors` takes their vectors.
        dropout: In training, the share of units that are dropped, and also that of whole words.
        with_last: Adds a third part, the last piece's vector.
    """

    def __init__(
        self,
        pieces: Sequence[str | int],
        embedding_dim: int,
        dropout: float = 0.0,
        with_last: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.split, self.dropout, self.with_last = LongestMatch(pieces), dropout, with_last
        self.rows = self.add_weight((1 + len(pieces), embedding_dim), "zeros", "int8", trainable=False, name="rows")
        self.seeds = keras.random.SeedGenerator()

    def set_vectors(self, vectors: np.ndarray) -> None:
        """[pieces, embedding_dim], with a variance of about 1."""
        self.rows.assign(np.pad(np.rint(vectors * STEPS_PER_UNIT).clip(-127, 127), [(1, 0), (0, 0)]).astype(np.int8))

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        count = tf.size(words)
        ids, owners = self.split(words)
        pieces = tf.cast(tf.gather(self.rows, ids), tf.float32)
        parts = [pieces[:count], tf.math.unsorted_segment_sqrt_n(pieces, owners, count)]
        if self.with_last:
            parts.append(tf.gather(pieces, tf.math.unsorted_segment_max(tf.range(tf.size(ids)), owners, count)))
        vectors = tf.concat(parts, 1) * (1 / STEPS_PER_UNIT)
        if training and self.dropout:
            units, whole = (keras.random.uniform(shape, seed=self.seeds) for shape in (tf.shape(vectors), [count, 1]))
            vectors = tf.where(tf.minimum(units, whole) < self.dropout, 0.0, vectors / (1 - self.dropout))
        return vectors
