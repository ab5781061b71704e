"""What the layers that build words from characters share."""

from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.character_padding import EOW, PAD, SOW
from tfcharparse.layers.masking import narrowed
from tfcharparse.ops import apply_flat


class CharEncoder(keras.layers.Layer):
    """int [..., words, length] from `CharacterPadding` -> [..., words, width].

    In a batch of sentences, a row without characters is padding and is masked. So the mask is not lost
    when `CharacterPadding` runs in a `tf.data` pipeline.

    A subclass computes [words, length] -> [words, width] in two ways that give the same values.
    `_encode` does no work for <PAD>. `_encode_fixed` keeps to fixed shapes, which XLA needs.
    """

    def __init__(self, vocabulary_size: int, embedding_dim: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.embedding_dim, self.width = vocabulary_size, embedding_dim, width

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=self.embedding_dim**-0.5)
        self.embeddings = self.add_weight((self.vocabulary_size, self.embedding_dim), rows, name="embeddings")

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(ids, tf.int32)
        if ids.shape.rank > 2:
            # Padding may come as rows of zeros, which lack the <SOW> and <EOW> that a subclass may count on.
            empty_word = [SOW, EOW] + [PAD] * (ids.shape[-1] - 2)
            ids = tf.where(_has_characters(ids)[..., None], ids, empty_word)
        # TensorFlow has no public way to ask whether the function being traced is for XLA.
        for_xla = tf.__internal__.get_enclosing_xla_context() is not None
        return apply_flat(self._encode_fixed if for_xla else self._encode, ids, item_rank=1)

    def _encode(self, ids: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _encode_fixed(self, ids: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def compute_mask(self, ids: tf.Tensor, previous_mask: tf.Tensor | None = None) -> tf.Tensor | None:
        return narrowed(previous_mask, _has_characters(ids)) if len(ids.shape) > 2 else previous_mask

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], self.width)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocabulary_size": self.vocabulary_size, "embedding_dim": self.embedding_dim}


def _has_characters(ids: tf.Tensor) -> tf.Tensor:
    """bool [..., words]. The row of the empty word has two cells that are not <PAD>."""
    return keras.ops.greater(keras.ops.count_nonzero(ids, axis=-1), 2)
