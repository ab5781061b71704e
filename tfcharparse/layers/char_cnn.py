"""Words from characters, by convolution."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.char_base import CharEncoder
from tfcharparse.layers.character_padding import PAD
from tfcharparse.ops import indices_of, pad_rows


@keras.saving.register_keras_serializable("tfcharparse")
class CharCNN(CharEncoder):
    """Yu & Vu's section 2.3: int [..., length] from `CharacterPadding` -> [..., kernels * channels].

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
        super().__init__(vocabulary_size, embedding_dim, len(kernel_widths) * channels, **kwargs)
        self.kernel_widths, self.channels = tuple(kernel_widths), channels

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        length, widest = input_shape[-1], max(self.kernel_widths)
        if length is None or length < widest:
            raise ValueError(f"{self.name} needs rows of a fixed length of at least {widest}, not {length}")
        super().build(input_shape)
        self.kernels = [
            self.add_weight((width * self.embedding_dim, self.channels), "he_normal", name=f"kernel_{index}")
            for index, width in enumerate(self.kernel_widths)
        ]
        self.bias = self.add_weight((len(self.kernels) * self.channels,), "zeros", name="bias")

    def _encode(self, ids: tf.Tensor) -> tf.Tensor:
        length = ids.shape[1]
        seen = tf.pad(tf.cumsum(tf.cast(ids != PAD, tf.int32), 1), [[0, 0], [1, 0]])
        characters, flat = tf.unique(tf.reshape(ids, [-1]))
        vectors = pad_rows(tf.gather(self.embeddings, characters))
        pooled = []
        for width, kernel in zip(self.kernel_widths, self.kernels, strict=True):
            # Padding is widest on the right, so the last window is all <PAD> if any is.
            needed = tf.pad(seen[:, width:-1] - seen[:, : -width - 1], [[0, 0], [0, 1]], constant_values=1)
            starts = indices_of(tf.reshape(tf.pad(needed, [[0, 0], [0, width - 1]]), [-1]))
            # A row for each distinct character in each place of a window. A window's response is a sum of those.
            table = tf.reshape(vectors @ tf.concat(tf.split(kernel, width), 1), [-1, self.channels])
            rows = tf.gather(flat, starts[:, None] + tf.range(width)) * width + tf.range(width)  # [windows, width]
            windows = tf.tile(tf.range(tf.size(starts))[:, None], [1, width])
            responses = tf.sparse.segment_sum(table, tf.reshape(rows, [-1]), tf.reshape(windows, [-1]))
            pooled.append(tf.math.segment_max(responses, starts // length))
        return tf.nn.relu(tf.concat(pooled, 1) + self.bias)

    def _encode_fixed(self, ids: tf.Tensor) -> tf.Tensor:
        characters = tf.gather(self.embeddings, ids)  # [words, length, embedding_dim]
        filters = [tf.reshape(kernel, [-1, self.embedding_dim, self.channels]) for kernel in self.kernels]
        pooled = [tf.reduce_max(tf.nn.conv1d(characters, each, 1, "VALID"), 1) for each in filters]
        return tf.nn.relu(tf.concat(pooled, 1) + self.bias)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kernel_widths": self.kernel_widths, "channels": self.channels}
