"""How padding in a batch of sentences becomes a Keras mask."""

from typing import Any

import keras
import tensorflow as tf


class StringLayer(keras.layers.Layer):
    """A layer that reads string [..., words]. The empty string is padding, and is masked.

    A flat list of words has no padding, so it gets no mask and pays for none.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no strings

    def compute_mask(self, words: tf.Tensor, previous_mask: tf.Tensor | None = None) -> tf.Tensor | None:
        if len(words.shape) < 2:
            return previous_mask
        return narrowed(previous_mask, IsWord()(words))


@keras.saving.register_keras_serializable("tfcharparse")
class IsWord(keras.Operation):
    """`words != ""`, in a form that a functional model can hold. `keras.ops` cannot compare strings."""

    def call(self, words: tf.Tensor) -> tf.Tensor:
        return tf.not_equal(words, "")

    def compute_output_spec(self, words: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(words.shape, "bool")


def narrowed(mask: tf.Tensor | None, kept: tf.Tensor) -> tf.Tensor:
    """True where `kept` is, unless an earlier layer has masked the place."""
    return kept if mask is None else keras.ops.logical_and(mask, kept)
