"""Words from pretrained vectors."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.lookup import WordLookup
from tfcharparse.layers.masking import StringLayer


@keras.saving.register_keras_serializable("tfcharparse")
class PretrainedLookup(StringLayer):
    """string [..., words] -> [..., words, embedding_dim]: a fixed vector plus a learned correction.

    Only `tuned_words` have a correction of their own, so a step's cost does not grow with `vocabulary`.
    Empty strings are masked.

    Args:
        vocabulary: The words that have a fixed vector, or their fingerprints. `set_vectors` takes the vectors.
        tuned_words: `adapt` takes these from data.
    """

    def __init__(
        self,
        vocabulary: Sequence[str | int],
        tuned_words: Sequence[str | int] = (),
        embedding_dim: int = 100,
        lowercase: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.fixed = WordLookup(vocabulary, embedding_dim, lowercase, stddev=0.0, trainable=False)
        self.correction = WordLookup(tuned_words, embedding_dim, lowercase, stddev=0.01)

    def adapt(self, data: Any, min_count: int = 1) -> None:
        """Tunes the words that `data` has at least `min_count` times. The fixed vectors stay as they are."""
        self.correction.adapt(data, min_count)

    def set_vectors(self, vectors: np.ndarray) -> None:
        """[words, embedding_dim], in the order of `vocabulary`. Any other word's fixed vector is zero."""
        expected = (self.vocabulary_size() - 1, self.fixed.embedding_dim)
        if np.shape(vectors) != expected:
            raise ValueError(f"{self.name} needs vectors of shape {expected}, not {np.shape(vectors)}")
        if not self.fixed.built:
            self.fixed.build((None,))
        self.fixed.embeddings.assign(np.pad(vectors, [(1, 0), (0, 0)]))

    def get_vocabulary(self) -> list[str | int]:
        """An entry for each fixed vector, from "<UNK>"."""
        return self.fixed.get_vocabulary()

    def vocabulary_size(self) -> int:
        """The number of fixed vectors, with the one for unknown words."""
        return self.fixed.vocabulary_size()

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if not self.fixed.built:
            self.fixed.build(input_shape)
        self.correction.build(input_shape)

    def call(self, words: tf.Tensor) -> tf.Tensor:
        return self.fixed(words) + self.correction(words)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return self.fixed.compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        fixed = self.fixed.get_config()
        shared = {name: fixed[name] for name in ("vocabulary", "embedding_dim", "lowercase")}
        return {**super().get_config(), **shared, "tuned_words": self.correction.get_config()["vocabulary"]}
