"""Words from a table."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.vocabulary import StringIndex


@keras.saving.register_keras_serializable("tfcharparse")
class WordLookup(keras.layers.Layer):
    """string [words] -> [words, embedding_dim]. Row 0 is for unknown words.

    Args:
        lowercase: Whether words are lower-cased before the lookup.
        dropout: The share of words that count as unknown in training.
        stddev: Of the initial rows; by default 1 / sqrt(embedding_dim).
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        embedding_dim: int,
        lowercase: bool = False,
        dropout: float = 0.0,
        stddev: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.index = StringIndex(vocabulary)
        # Keras walks every list that a layer holds, which is slow for a vocabulary.
        self.words = _Opaque(vocabulary)
        self.embedding_dim, self.lowercase, self.dropout, self.stddev = embedding_dim, lowercase, dropout, stddev
        self.seeds = keras.random.SeedGenerator()

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=self.embedding_dim**-0.5 if self.stddev is None else self.stddev)
        self.embeddings = self.add_weight((1 + len(self.words.items), self.embedding_dim), rows, name="embeddings")

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids = self.index(tf.strings.lower(words, "utf-8") if self.lowercase else words)
        if training and self.dropout:
            ids = tf.where(keras.random.uniform(tf.shape(ids), seed=self.seeds) < self.dropout, 0, ids)
        return tf.gather(self.embeddings, ids)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.embedding_dim)

    def get_config(self) -> dict[str, Any]:
        names = ("embedding_dim", "lowercase", "dropout", "stddev")
        return {**super().get_config(), "vocabulary": self.words.items, **{name: getattr(self, name) for name in names}}


class _Opaque:
    def __init__(self, items: Sequence[str]) -> None:
        self.items = list(items)
