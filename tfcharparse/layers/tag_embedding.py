"""Output vectors for tags that are made of parts."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable("tfcharparse")
class TagEmbedding(keras.layers.Layer):
    """int [tags] -> [tags, embedding_dim]: the sum of the vectors of each tag's parts.

    A rare tag thus learns from every tag that shares a part with it, such as Case=Dat.

    Args:
        parts: For each tag, the ids of its parts.
    """

    def __init__(self, parts: Sequence[Sequence[int]], embedding_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding_dim = embedding_dim
        self.splits = np.cumsum([0, *map(len, parts)], dtype=np.int32)
        self.parts = np.array([part for tag in parts for part in tag], np.int32)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=0.02)
        self.embeddings = self.add_weight((int(self.parts.max()) + 1, self.embedding_dim), rows, name="embeddings")

    def call(self, tags: tf.Tensor) -> tf.Tensor:
        places = tf.ragged.range(tf.gather(self.splits, tags), tf.gather(self.splits, tags + 1))
        return tf.sparse.segment_sum(self.embeddings, tf.gather(self.parts, places.values), places.value_rowids())

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.embedding_dim)

    def get_config(self) -> dict[str, Any]:
        parts = [tag.tolist() for tag in np.split(self.parts, self.splits[1:-1])]
        return {**super().get_config(), "parts": parts, "embedding_dim": self.embedding_dim}
