"""Words from a table."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.adapting import commonest_first, count_words, missing_vocabulary, require_unused
from tfcharparse.layers.masking import StringLayer
from tfcharparse.layers.vocabulary import StringIndex
from tfcharparse.ops import apply_flat

UNKNOWN = "<UNK>"


@keras.saving.register_keras_serializable("tfcharparse")
class WordLookup(StringLayer):
    """string [..., words] -> [..., words, embedding_dim]. Row 0 is for unknown words. Empty strings are masked.

    Args:
        vocabulary: The words of rows 1 and up, or their fingerprints. Without it, call `adapt`.
        lowercase: Whether words are lower-cased before the lookup.
        dropout: The share of words that count as unknown in training.
        stddev: Of the initial rows; by default 1 / sqrt(embedding_dim).
    """

    def __init__(
        self,
        vocabulary: Sequence[str | int] | None = None,
        embedding_dim: int = 100,
        lowercase: bool = False,
        dropout: float = 0.0,
        stddev: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.index = None if vocabulary is None else StringIndex(vocabulary)
        self.embedding_dim, self.lowercase, self.dropout, self.stddev = embedding_dim, lowercase, dropout, stddev
        self.seeds = keras.random.SeedGenerator()

    def adapt(self, data: Any, min_count: int = 1) -> None:
        """Takes as the vocabulary the words that `data` has at least `min_count` times, commonest first."""
        require_unused(self)
        spellings = count_words(data)
        keys = self._keys(tf.constant(list(spellings), tf.string)).numpy()
        counts: Counter[str] = Counter()
        for key, count in zip(keys, spellings.values(), strict=True):
            counts[key.decode()] += count
        self.index = StringIndex(commonest_first(counts, min_count))

    def get_vocabulary(self) -> list[str | int]:
        """An entry for each row, from "<UNK>"."""
        return [UNKNOWN, *self._known().entries]

    def vocabulary_size(self) -> int:
        """The number of rows, with the one for unknown words."""
        return 1 + len(self._known().entries)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=self.embedding_dim**-0.5 if self.stddev is None else self.stddev)
        self.embeddings = self.add_weight((self.vocabulary_size(), self.embedding_dim), rows, name="embeddings")

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids = apply_flat(self._known(), self._keys(words))
        if training and self.dropout:
            ids = tf.where(keras.random.uniform(tf.shape(ids), seed=self.seeds) < self.dropout, 0, ids)
        return tf.gather(self.embeddings, ids)

    def _keys(self, words: tf.Tensor) -> tf.Tensor:
        return tf.strings.lower(words, "utf-8") if self.lowercase else words

    def _known(self) -> StringIndex:
        if self.index is None:
            raise missing_vocabulary(self)
        return self.index

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape, self.embedding_dim)

    def get_config(self) -> dict[str, Any]:
        names = ("embedding_dim", "lowercase", "dropout", "stddev")
        vocabulary = None if self.index is None else self.index.entries
        return {**super().get_config(), "vocabulary": vocabulary, **{name: getattr(self, name) for name in names}}
