"""Words from characters, by convolution."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.character_padding import PAD
from tfcharparse.ops import indices_of, pad_rows


@keras.saving.register_keras_serializable("tfcharparse")
class CharCNN(keras.layers.Layer):
    """Yu & Vu's section 2.3: int32 [words, length] from `CharacterPadding` -> [words, kernels * channels].

    Each kernel is an unpadded convolution with ReLU, max-pooled over the whole row. Windows of nothing but
    <PAD> are all alike, so only one is computed: the cost follows the word's length, not the row's.
    """

    def __init__(
        self,
        vocabulary_size: int,
        embedding_dim: int = 32,
        kernel_widths: Sequence[int] = (3, 5, 7, 9),
        channels: int = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.embedding_dim = vocabulary_size, embedding_dim
        self.kernel_widths, self.channels = tuple(kernel_widths), channels

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        rows = keras.initializers.RandomNormal(stddev=self.embedding_dim**-0.5)
        self.embeddings = self.add_weight((self.vocabulary_size, self.embedding_dim), rows, name="embeddings")
        self.kernels = [
            self.add_weight((width * self.embedding_dim, self.channels), "he_normal", name=f"kernel_{index}")
            for index, width in enumerate(self.kernel_widths)
        ]
        self.bias = self.add_weight((len(self.kernels) * self.channels,), "zeros", name="bias")

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        length = ids.shape[1]
        seen = tf.pad(tf.cumsum(tf.cast(ids != PAD, tf.int32), 1), [[0, 0], [1, 0]])
        flat = tf.reshape(ids, [-1])
        pooled = []
        for width, kernel in zip(self.kernel_widths, self.kernels, strict=True):
            # Padding is widest on the right, so the last window is all <PAD> if any is.
            needed = tf.pad(seen[:, width:-1] - seen[:, : -width - 1], [[0, 0], [0, 1]], constant_values=1)
            starts = indices_of(tf.reshape(tf.pad(needed, [[0, 0], [0, width - 1]]), [-1]))
            starts = pad_rows(starts, tf.size(flat) - width)  # repeats the last window
            windows = tf.gather(self.embeddings, tf.gather(flat, starts[:, None] + tf.range(width)))
            responses = tf.reshape(windows, [-1, width * self.embedding_dim]) @ tf.convert_to_tensor(kernel)
            pooled.append(tf.math.segment_max(responses, starts // length))
        return tf.nn.relu(tf.concat(pooled, 1) + self.bias)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], len(self.kernel_widths) * self.channels)

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "embedding_dim", "kernel_widths", "channels")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
