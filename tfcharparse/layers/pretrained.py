"""Words from pretrained vectors."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.lookup import WordLookup


@keras.saving.register_keras_serializable("tfcharparse")
class PretrainedLookup(keras.layers.Layer):
    """string [words] -> [words, embedding_dim]: a fixed vector plus a learned correction.

    Only `tuned_words` have a correction of their own, so a step's cost does not grow with `vocabulary`.
    Put the vectors in `fixed.embeddings`, from row 1.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        tuned_words: Sequence[str],
        embedding_dim: int,
        lowercase: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.fixed = WordLookup(vocabulary, embedding_dim, lowercase, stddev=0.0, trainable=False)
        self.correction = WordLookup(tuned_words, embedding_dim, lowercase, stddev=0.01)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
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
