"""A bidirectional LSTM over sentences that wastes no work on padding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfcharparse.layers.dropout import HashDropout
from tfcharparse.ops import pad_rows


class Packing(NamedTuple):
    """Items ordered by time step and then by sentence, longest first, so that each step is one slice."""

    order: tf.Tensor  # [items, 2]: the item that each direction reads at each place
    places: tf.Tensor  # [items, 2]: the inverse, with the two directions interleaved
    sizes: tf.Tensor  # [steps]: sentences still running; an even number of steps

    @classmethod
    def from_lengths(cls, lengths: tf.Tensor) -> "Packing":
        """For sentences that lie end to end."""
        longest_first, sentences = tf.math.top_k(lengths, tf.size(lengths))
        starts = tf.gather(tf.cumsum(lengths, exclusive=True), sentences)
        sizes = tf.cumsum(tf.math.bincount(lengths), reverse=True)[1:]
        sizes = tf.pad(sizes, [[0, tf.size(sizes) % 2]])
        rank = tf.ragged.range(sizes).values
        time = tf.cumsum(tf.cast(rank == 0, tf.int32)) - 1
        first = tf.gather(starts, rank)
        forward, backward = first + time, first + tf.gather(longest_first, rank) - 1 - time
        places = [2 * tf.math.invert_permutation(forward), 2 * tf.math.invert_permutation(backward) + 1]
        return cls(tf.stack([forward, backward], 1), pad_rows(tf.stack(places, 1)), sizes)


@keras.saving.register_keras_serializable("tfcharparse")
class SentenceBiLSTM(keras.layers.Layer):
    """[rows, length, features] -> [rows, length, 2 * units]. Masked words are skipped, and give zeros.

    A row may hold several sentences: `sentences` is int [rows, length], and the state is reset wherever it
    changes. Fixed shapes let XLA compile training once. `packed` computes the same for a batch of any shape.
    Both directions share each op.

    Args:
        weight_dropout: The share of the recurrent kernel that a training batch goes without (DropConnect).
    """

    def __init__(self, units: int, weight_dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.drop_weights = units, HashDropout(weight_dropout)
        self.supports_masking = True

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        gates, limit = 4 * self.units, self.units**-0.5
        self.kernel, self.recurrent_kernel = (
            self.add_weight((2, size, gates), keras.initializers.RandomUniform(-limit, limit), name=name)
            for name, size in (("kernel", input_shape[-1]), ("recurrent_kernel", self.units))
        )
        self.bias = self.add_weight((2, 1, gates), "zeros", name="bias")

    def call(
        self,
        inputs: tf.Tensor,
        sentences: tf.Tensor | None = None,
        mask: tf.Tensor | None = None,
        inputs_mask: tf.Tensor | None = None,
        training: bool = False,
    ) -> tf.Tensor:
        # Keras passes the mask under the second name when there are two tensors.
        mask = inputs_mask if mask is None else mask
        if mask is None:
            return self._grid(inputs, sentences, training)
        # Move the masked words to the end of each row, where they are a sentence of their own.
        mask = tf.cast(mask, tf.bool)
        order = tf.argsort(tf.cast(~mask, tf.int32), stable=True)
        ids = tf.where(mask, 0 if sentences is None else tf.cast(sentences, tf.int32), tf.int32.min)
        outputs = self._grid(tf.gather(inputs, order, batch_dims=1), tf.gather(ids, order, batch_dims=1), training)
        return tf.where(mask[..., None], tf.gather(outputs, tf.argsort(order), batch_dims=1), 0.0)

    def _grid(self, inputs: tf.Tensor, sentences: tf.Tensor | None, training: bool) -> tf.Tensor:
        """The backward LSTM reads the rows reversed, so that one loop runs both. An axis of 2 is the direction."""
        rows, length = tf.shape(inputs)[0], tf.shape(inputs)[1]
        ids = tf.zeros([length, rows], tf.int32) if sentences is None else tf.transpose(sentences)
        ids = tf.stack([ids, ids[::-1]], 1)  # [length, 2, rows]
        same_sentence = tf.cast(ids == tf.roll(ids, 1, 0), inputs.dtype)[..., None]  # as at the step before

        by_time = tf.transpose(inputs, [1, 0, 2])  # [length, rows, features]
        both = tf.reshape(tf.stack([by_time, by_time[::-1]]), [2, -1, inputs.shape[-1]])
        projected = tf.reshape(tf.matmul(both, self.kernel) + self.bias, [2, length, rows, 4 * self.units])

        recurrent_kernel = self.drop_weights(tf.convert_to_tensor(self.recurrent_kernel), training=training)
        outputs = _recur(projected, recurrent_kernel, same_sentence)
        forward, backward = outputs[:, 0], outputs[::-1, 1]  # each [length, rows, units]
        return tf.transpose(tf.concat([forward, backward], 2), [1, 0, 2])

    def packed(self, inputs: tf.Tensor, packing: Packing, rows: tf.Tensor | None = None) -> tf.Tensor:
        """[items, features] -> [items and `pad_rows`' spares, 2 * units].

        If `rows` gives each item's row of `inputs`, an input that recurs is projected once.
        Products are plain throughout, since TensorFlow's batched one is a good deal slower.
        """
        # Project every input for both directions. Input i has row 2i for the forward one and 2i + 1 for the other.
        both_kernels = tf.concat(tf.unstack(self.kernel), 1)  # [features, 2 * gates]
        side_by_side = tf.nn.bias_add(inputs @ both_kernels, tf.reshape(self.bias, [-1]))
        projected = tf.reshape(side_by_side, [-1, 4 * self.units])  # [2 * inputs, gates]

        # List the rows of `projected` that each time step reads, [sentences still running, 2].
        input_rows = packing.order if rows is None else tf.gather(rows, packing.order)  # [items, 2]
        steps = tf.size(packing.sizes)
        reads = tf.TensorArray(tf.int32, steps, infer_shape=False, element_shape=[None, 2])
        reads = reads.split(2 * input_rows + [0, 1], packing.sizes)

        outputs = self._run_packed(projected, reads, packing.sizes, steps)  # [items, 2, units], by time step

        # Put each item's two halves side by side, in the items' own order.
        halves = tf.gather(tf.reshape(outputs, [-1, self.units]), packing.places)
        return tf.reshape(halves, [-1, 2 * self.units])

    def _run_packed(self, projected: tf.Tensor, reads: tf.TensorArray, sizes: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
        """The loop of `packed`. The output and the cell are [sentences still running, 2, units]."""
        forward_kernel, backward_kernel = tf.unstack(self.recurrent_kernel)
        state_shapes = sizes[:, None] * [1, 0, 0] + [0, 2, self.units]  # [steps, 3]

        def advance(time: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, outputs: tf.TensorArray) -> tuple:
            # The sentences that have ended are the last ones, so a slice drops them.
            shape = tf.gather(state_shapes, time)
            output, cell = tf.slice(output, [0, 0, 0], shape), tf.slice(cell, [0, 0, 0], shape)
            forward, backward = tf.unstack(output, 2, 1)
            from_state = tf.stack([forward @ forward_kernel, backward @ backward_kernel], 1)
            from_input = tf.gather(projected, reads.read(time))
            output, cell, _ = _cell(from_input + from_state, cell)
            return time + 1, output, cell, outputs.write(time, output)

        def advance_twice(*state: Any) -> tuple:
            """A turn of the loop costs as much as several ops, and `Packing` has an even number of steps."""
            return advance(*advance(*state))

        sentence_count = tf.reduce_sum(sizes[:1])  # 0 if there is no step
        zeros = tf.zeros([sentence_count, 2, self.units])
        outputs = tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=[None, 2, self.units])
        any_shape = tf.TensorShape(None)
        *_, outputs = tf.while_loop(
            lambda time, *_: time < steps,
            advance_twice,
            (0, zeros, zeros, outputs),
            shape_invariants=(tf.TensorShape([]), any_shape, any_shape, any_shape),
            parallel_iterations=1,
        )
        return outputs.concat()

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "weight_dropout": self.drop_weights.rate}


def _cell(logits: tf.Tensor, cell: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
    """Returns the output, the new cell, and the input gate, forget gate, output gate and candidate."""
    *gates, candidate = tf.split(logits, 4, 2)
    write, forget, read = map(tf.sigmoid, gates)
    candidate = tf.tanh(candidate)
    cell = forget * cell + write * candidate
    return read * tf.tanh(cell), cell, [write, forget, read, candidate]


def _recur(projected: tf.Tensor, kernel: tf.Tensor, carry: tf.Tensor) -> tf.Tensor:
    """[2, length, rows, gates] -> [length, 2, rows, units]; `carry` is 0 where a sentence starts.

    The gradient is written out so that the kernel's share is one product after the loop, not one a step.
    """
    length, units = tf.shape(projected)[1], kernel.shape[1]

    def loop(body: Callable, logs: int) -> list[tf.Tensor]:
        zeros = tf.zeros([2, tf.shape(projected)[2], units])

        def advance(time: tf.Tensor, first: tf.Tensor, second: tf.Tensor, arrays: list) -> tuple:
            place, first, second, entries = body(time, first, second)
            return time + 1, first, second, [a.write(place, x) for a, x in zip(arrays, entries, strict=True)]

        start = (0, zeros, zeros, [tf.TensorArray(tf.float32, length) for _ in range(logs)])
        arrays = tf.while_loop(lambda time, *_: time < length, advance, start, maximum_iterations=length)[-1]
        return [array.stack() for array in arrays]

    @tf.custom_gradient
    def recur(projected: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def forward(time: tf.Tensor, output: tf.Tensor, cell: tf.Tensor) -> tuple:
            output, cell, gates = _cell(projected[:, time] + (output * carry[time]) @ kernel, cell * carry[time])
            return time, output, cell, (output, cell, tf.concat(gates, 2))

        outputs, cells, gates = map(tf.stop_gradient, loop(forward, 3))

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            transposed = tf.transpose(kernel, [0, 2, 1])
            earlier_outputs, earlier_cells = (tf.concat([0 * x[:1], x[:-1]], 0) * carry for x in (outputs, cells))

            def backward(count: tf.Tensor, d_output: tf.Tensor, d_cell: tf.Tensor) -> tuple:
                time = length - 1 - count
                write, forget, read, candidate = tf.split(gates[time], 4, 2)
                squashed = tf.tanh(cells[time])
                d_output += upstream[time]
                d_cell += d_output * read * (1 - squashed**2)
                parts = [
                    d_cell * candidate * write * (1 - write),
                    d_cell * earlier_cells[time] * forget * (1 - forget),
                    d_output * squashed * read * (1 - read),
                    d_cell * write * (1 - candidate**2),
                ]
                d_logits = tf.concat(parts, 2)
                return time, (d_logits @ transposed) * carry[time], d_cell * forget * carry[time], (d_logits,)

            d_projected = tf.transpose(loop(backward, 1)[0], [1, 0, 2, 3])
            earlier = tf.reshape(tf.transpose(earlier_outputs, [1, 3, 0, 2]), [2, units, -1])
            return d_projected, earlier @ tf.reshape(d_projected, [2, -1, 4 * units])

        return outputs, gradient

    return recur(projected, kernel)
