"""Dropout that is cheap under XLA."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tfcharparse")
class HashDropout(keras.layers.Layer):
    """Ordinary dropout, with a mask that hashes each element's index with one random number.

    On a CPU, XLA's random generator costs more than the LSTMs that the masks are for.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.supports_masking = True
        self.seeds = keras.random.SeedGenerator()

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or not self.rate:
            return inputs
        bits = tf.reshape(tf.cast(tf.range(tf.size(inputs)), tf.uint32), tf.shape(inputs))
        for word in tf.unstack(tf.cast(self.seeds.next(), tf.uint32)):
            bits = _mix(bits + _mix(word))
        return tf.where(bits >= tf.constant(int(self.rate * 2**32), tf.uint32), inputs / (1 - self.rate), 0.0)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}


def _mix(bits: tf.Tensor) -> tf.Tensor:
    """Two rounds of xor-shift and multiply, with MurmurHash3's constants."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        shifted = tf.bitwise.right_shift(bits, tf.constant(shift, tf.uint32))
        bits = tf.bitwise.bitwise_xor(bits, shifted) * tf.constant(factor, tf.uint32)
    return bits
