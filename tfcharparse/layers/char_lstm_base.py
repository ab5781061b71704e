"""What the two BiLSTMs over characters share."""

from typing import Any

import keras


class CharLSTMBase(keras.layers.Layer):
    """int32 [words, length] -> [words, 2 * units]. A subclass sets `lstms` and reads `embeddings` with them."""

    def __init__(self, vocabulary_size: int, embedding_dim: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.embedding_dim, self.units = vocabulary_size, embedding_dim, units

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=self.embedding_dim**-0.5)
        self.embeddings = self.add_weight((self.vocabulary_size, self.embedding_dim), rows, name="embeddings")

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "embedding_dim", "units")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
