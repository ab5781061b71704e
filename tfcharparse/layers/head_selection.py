"""Each word's distribution over its possible heads."""

from typing import Any

import keras
import tensorflow as tf

REACH = 48  # heads further away are not scored, which keeps the cost linear in the sentence's length
OUT_OF_REACH = -1e9


@keras.saving.register_keras_serializable("tfcharparse")
class HeadSelection(keras.layers.Layer):
    """Bilinear head selection: [items, features] -> log-probabilities [items, 3 * REACH].

    Sentences lie end to end, and `sentences` is int [items]. Items are scored in blocks of REACH against
    their own block and its two neighbours; `column` finds a head there. An item's own column stands for
    the root.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.projection = keras.layers.Dense(2 * units)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.projection.build(input_shape)
        self.distance_bias = self.add_weight((2 * REACH + 1,), "zeros", name="distance_bias")

    def call(self, inputs: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
        items = tf.shape(inputs)[0]
        spare = [[0, -items % REACH]]
        blocks = tf.reshape(tf.pad(self.projection(inputs), [*spare, [0, 0]]), [-1, REACH, 2 * self.units])
        dependents, heads = tf.split(blocks, 2, 2)
        ids = tf.reshape(tf.pad(sentences + 2, spare), [-1, REACH, 1])
        scores = tf.matmul(dependents * self.units**-0.5, _with_neighbours(heads), transpose_b=True)
        offsets = tf.range(3 * REACH) - tf.range(REACH)[:, None]
        bias = tf.gather(self.distance_bias, tf.clip_by_value(offsets, 0, 2 * REACH))
        scores += tf.where(tf.abs(offsets - REACH) <= REACH, bias, OUT_OF_REACH)
        scores = tf.where(ids == tf.reshape(_with_neighbours(ids), [-1, 1, 3 * REACH]), scores, OUT_OF_REACH)
        return tf.nn.log_softmax(tf.reshape(scores, [-1, 3 * REACH])[:items])

    @staticmethod
    def column(dependents: tf.Tensor, heads: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The column of each arc, and whether it is within reach."""
        within = tf.abs(heads - dependents) <= REACH
        return tf.where(within, heads, dependents) - (dependents // REACH - 1) * REACH, within

    @staticmethod
    def head(dependents: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        """The inverse of `column`."""
        return columns + (dependents // REACH - 1) * REACH

    @staticmethod
    def best(scores: tf.Tensor) -> tf.Tensor:
        """Each item's likeliest head."""
        return HeadSelection.head(tf.range(tf.shape(scores)[0]), tf.argmax(scores, 1, tf.int32))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], 3 * REACH)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def _with_neighbours(blocks: tf.Tensor) -> tf.Tensor:
    padded = tf.pad(blocks, [[1, 1], [0, 0], [0, 0]])
    return tf.concat([padded[:-2], blocks, padded[2:]], 1)
