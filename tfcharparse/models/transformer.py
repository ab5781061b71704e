"""A frozen transformer, as a word representation that sees the sentence.

Its layers are written out here, since KerasHub's own spend half their time on padding and transposing.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tfcharparse.models.backbone import Backbone, Weights
from tfcharparse.ops import indices_of, pad_rows

WINDOW = 256  # pieces; a longer sentence is cut into equal windows
PIECES_PER_WORD = 16
PIECES_AT_ONCE = 3072
LAYERS_AVERAGED = 4


class FrozenTransformer:
    """A backbone's lower layers: the mean of the last few of them, averaged over each word's pieces."""

    def __init__(self, backbone: Backbone, depth: int) -> None:
        self.pieces, self.heads, self.epsilon = backbone.pieces, backbone.heads, backbone.epsilon
        self.width: int = backbone.embeddings.shape[1]
        self.window = min(WINDOW, len(backbone.positions) - 2)
        table = _as_bytes(backbone.embeddings)
        self.input = _variables({**table, "positions": backbone.positions[: self.window + 2], **backbone.norm})
        self.layers = [_variables(_as_matrices(layer)) for layer in backbone.layers[:depth]]

    @property
    def resources(self) -> list[Any]:
        """What a SavedModel has to hold."""
        return [*self.pieces.resources, *(weight for part in (self.input, *self.layers) for weight in part.values())]

    def __call__(self, words: tf.Tensor, lengths: tf.Tensor, dtype: tf.DType = tf.float32) -> tf.Tensor:
        """string [words] in NFC and int [sentences] -> float16 [words, width], each row standardised.

        `dtype` is that of the arithmetic.
        """
        pieces = self._pieces(words)
        sizes = tf.RaggedTensor.from_row_lengths(pieces, tf.cast(lengths, tf.int64)).merge_dims(1, 2).row_lengths()
        counts = -(-sizes // self.window)
        index, whole = tf.ragged.range(counts).values, tf.repeat(sizes, counts)
        windows = tf.RaggedTensor.from_row_lengths(pieces.values, (whole + index) // tf.repeat(counts, counts))
        # Longest first and a few at a time: little padding, and bounded memory.
        order = tf.argsort(windows.row_lengths(), direction="DESCENDING", stable=True)
        ordered = tf.gather(windows, order)

        def advance(done: tf.Tensor, parts: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            end = done + PIECES_AT_ONCE // (tf.size(ordered[done]) + 2)
            return end, parts.write(parts.size(), self._encode(ordered[done:end], dtype))

        parts = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None, self.width])
        _, parts = tf.while_loop(lambda done, _: done < tf.size(order), advance, (0, parts), parallel_iterations=1)
        owners = tf.gather(windows.with_values(pieces.value_rowids()), order).values
        vectors = tf.math.unsorted_segment_mean(parts.concat(), owners, tf.size(words))
        mean, variance = tf.nn.moments(vectors, [1], keepdims=True)
        return tf.cast((vectors - mean) * tf.math.rsqrt(variance + 1e-6), tf.float16)

    def _pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """At least one for each word."""
        pieces = self.pieces.split(tf.strings.substr(words, 0, 100, "UTF8_CHAR"))
        sizes = tf.clip_by_value(pieces.row_lengths(), 1, PIECES_PER_WORD)
        return tf.RaggedTensor.from_tensor(pieces.to_tensor(self.pieces.unknown, shape=[None, PIECES_PER_WORD]), sizes)

    def _encode(self, windows: tf.RaggedTensor, dtype: tf.DType) -> tf.Tensor:
        """The pieces lie end to end, a row each. Only attention sees them as a padded grid."""
        sizes = tf.cast(windows.row_lengths(), tf.int32)[:, None]
        ids = tf.pad(windows.to_tensor(self.pieces.end), [[0, 0], [0, 1]], constant_values=self.pieces.end)
        ids = tf.pad(ids, [[0, 0], [1, 0]], constant_values=self.pieces.start)
        length = tf.shape(ids)[1]
        place = tf.range(length)
        present = place < sizes + 2  # [windows, length]
        cells = pad_rows(indices_of(tf.reshape(present, [-1])))  # [rows]: each row's cell of the grid
        rows = tf.reshape(tf.cumsum(tf.cast(tf.reshape(present, [-1]), tf.int32)) - 1, tf.shape(ids))  # the inverse

        ids, table = tf.gather(tf.reshape(ids, [-1]), cells), self.input
        vectors = tf.cast(tf.gather(table["rows"], ids), tf.float32) * tf.gather(table["scales"], ids)
        states = [self._norm(vectors + tf.gather(table["positions"], cells % length), table["gamma"], table["beta"])]
        # Each head of each row is gathered on its own, which leaves nothing to transpose.
        head = tf.range(self.heads)
        to_grid = rows[:, None, :] * self.heads + head[:, None]  # [windows, heads, length]
        from_grid = (cells[:, None] // length * self.heads + head) * length + cells[:, None] % length  # [rows, heads]
        bias = tf.cast(tf.where(present, 0.0, -1e4), dtype)[:, None, None]
        for layer in self.layers:
            states.append(self._layer(states[-1], layer, to_grid, from_grid, bias))
        kept = states[1:][-LAYERS_AVERAGED:]
        return tf.gather(tf.add_n(kept) / len(kept), tf.boolean_mask(rows, (place > 0) & (place <= sizes)))

    def _layer(
        self,
        states: tf.Tensor,
        weights: dict[str, tf.Variable],
        to_grid: tf.Tensor,
        from_grid: tf.Tensor,
        bias: tf.Tensor,
    ) -> tf.Tensor:
        head_width = self.width // self.heads

        def dense(inputs: tf.Tensor, name: str) -> tf.Tensor:
            kernel, offset = (tf.cast(weights[f"{name}/{kind}"], bias.dtype) for kind in ("kernel", "bias"))
            # The extra axis stops oneDNN from fusing these ops, which halves their speed without AVX-512.
            return tf.squeeze(tf.expand_dims(tf.cast(inputs, bias.dtype) @ kernel, 0) + offset, 0)

        def added(update: tf.Tensor, name: str) -> tf.Tensor:
            return self._norm(states + tf.cast(update, tf.float32), weights[f"{name}/gamma"], weights[f"{name}/beta"])

        queries, keys, values = (
            tf.gather(tf.reshape(dense(states, name), [-1, head_width]), to_grid) for name in ("query", "key", "value")
        )
        attention = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) * head_width**-0.5 + bias)
        mixed = tf.reshape(tf.gather(tf.reshape(attention @ values, [-1, head_width]), from_grid), [-1, self.width])
        states = added(dense(mixed, "attention_output"), "self_attention_layer_norm")
        hidden = tf.nn.gelu(dense(states, "feedforward_intermediate_dense"))
        return added(dense(hidden, "feedforward_output_dense"), "feedforward_layer_norm")

    def _norm(self, states: tf.Tensor, gamma: tf.Variable, beta: tf.Variable) -> tf.Tensor:
        centred = states - tf.reduce_mean(states, 1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), 1, keepdims=True)
        return centred * tf.math.rsqrt(variance + self.epsilon) * gamma + beta


def _as_bytes(table: np.ndarray) -> Weights:
    """The table is most of the model. At a byte a number, its rows are still right to a part in a hundred."""
    scales = np.maximum(table.max(1), -table.min(1))[:, None] / 127 + 1e-12
    rows = np.empty(table.shape, np.int8)
    for index, row in enumerate(table):  # all at once, the quotients would take twice the table's memory
        rows[index] = np.rint(row / scales[index])
    return {"rows": rows, "scales": scales}


def _as_matrices(layer: Weights) -> Weights:
    """KerasHub gives attention's weights an axis for the heads."""
    flat = {name: weight.ravel() for name, weight in layer.items() if not name.endswith("kernel")}
    kernels = (name for name in layer if name.endswith("kernel"))
    return flat | {name: layer[name].reshape(-1, flat[name.replace("kernel", "bias")].size) for name in kernels}


def _variables(weights: Weights) -> dict[str, tf.Variable]:
    return {name: tf.Variable(value, trainable=False) for name, value in weights.items()}
