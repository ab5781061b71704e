"""The stack LSTM of Dyer et al. (2015)."""

from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.recurrence import recur


@keras.saving.register_keras_serializable("tfcharparse")
class StackLSTM(keras.layers.Layer):
    """An LSTM in which each item continues from the state of the item below it on a stack.

    Popping only changes which item is on top, so all pushes of a derivation form a tree. `call` takes that
    tree whole, for any number of stacks: inputs [items, features] and `below`, int [items], which is -1 at
    the bottom. It gives states [items, 2 * depth * units]. `push` takes one step, and `output_of` reads a state.

    The cell has coupled gates and full peephole matrices:

        i = sigmoid(W_i [x; h] + P_i c + b_i)
        c' = (1 - i) * c + i * tanh(W_c [x; h] + b_c)
        h' = sigmoid(W_o [x; h] + P_o c' + b_o) * tanh(c')
    """

    def __init__(self, units: int, depth: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.depth = units, depth
        # Quicker for a sentence or a few, and slower for many. Each item must come after the one below it.
        self.trains_item_by_item = False

    def build(self, input_shape: tuple[Any, ...]) -> None:
        def kernels(name: str, sizes: list[int], gates: int) -> list[keras.Variable]:
            glorot = [(6 / (size + self.units)) ** 0.5 for size in sizes]
            return [
                self.add_weight((size, gates, self.units), keras.initializers.RandomUniform(-x, x), name=f"{name}_{i}")
                for i, (size, x) in enumerate(zip(sizes, glorot, strict=True))
            ]

        hidden = [self.units] * self.depth
        self.kernels = kernels("input_kernel", [input_shape[-1], *hidden[1:]], 3)
        self.recurrent_kernels = kernels("recurrent_kernel", hidden, 3)
        self.peepholes = kernels("peepholes", hidden, 2)
        self.biases = [self.add_weight((3, self.units), "zeros", name=f"bias_{i}") for i in range(self.depth)]

    def call(self, inputs: tf.Tensor, below: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training and self.trains_item_by_item:
            return self._item_by_item(inputs, below)
        return self._height_by_height(inputs, below)

    def _item_by_item(self, inputs: tf.Tensor, below: tf.Tensor) -> tf.Tensor:
        no_state, sources, states = tf.zeros([1, 2 * self.units]), 1 + below[:, None], []
        for layer in range(self.depth):
            states.append(recur(_cell, no_state, sources, self._project(layer, inputs), self._recurrent(layer))[1:])
            inputs = self.output_of(states[-1])
        return tf.concat(states, 1)

    def _height_by_height(self, inputs: tf.Tensor, below: tf.Tensor) -> tf.Tensor:
        """Items of equal height do not depend on each other, so the loop runs over heights."""
        heights = _heights(below)
        order = tf.argsort(heights, stable=True)
        places, sizes = tf.math.invert_permutation(order), tf.math.bincount(heights)
        rank_at_height = places - tf.gather(tf.cumsum(sizes, exclusive=True), heights)
        parents = _by_height(tf.gather(tf.gather(tf.pad(rank_at_height, [[1, 0]]), below + 1), order), sizes)
        inputs, states = tf.gather(inputs, order), []
        for layer in range(self.depth):
            states.append(self._climb(layer, _by_height(self._project(layer, inputs), sizes), parents, tf.size(sizes)))
            inputs = self.output_of(states[-1])
        return tf.gather(tf.concat(states, 1), places)

    def push(self, inputs: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        """The states after pushing each row of `inputs` onto a stack whose top has that row of `states`."""
        pushed = []
        for layer, state in enumerate(tf.split(states, self.depth, 1)):
            pushed.append(_cell(self._project(layer, inputs), state, *self._recurrent(layer)))
            inputs = self.output_of(pushed[-1])
        return tf.concat(pushed, 1)

    def output_of(self, states: tf.Tensor) -> tf.Tensor:
        return states[:, -self.units :]

    def _project(self, layer: int, inputs: tf.Tensor) -> tf.Tensor:
        kernel = tf.reshape(self.kernels[layer], [-1, 3 * self.units])
        return tf.nn.bias_add(inputs @ kernel, tf.reshape(self.biases[layer], [-1]))

    def _recurrent(self, layer: int) -> list[tf.Tensor]:
        return [tf.reshape(self.recurrent_kernels[layer], [self.units, -1]), *tf.unstack(self.peepholes[layer], 2, 1)]

    def _climb(self, layer: int, projected: tf.TensorArray, parents: tf.TensorArray, top: tf.Tensor) -> tf.Tensor:
        weights, width = self._recurrent(layer), 2 * self.units

        def advance(height: tf.Tensor, states: tf.Tensor, log: tf.TensorArray) -> tuple:
            states = _cell(projected.read(height), tf.gather(states, parents.read(height)), *weights)
            return height + 1, states, log.write(height, states)

        *_, log = tf.while_loop(
            lambda height, *_: height < top,
            advance,
            (0, tf.zeros([1, width]), tf.TensorArray(tf.float32, top, infer_shape=False, element_shape=[None, width])),
            (tf.TensorShape([]), tf.TensorShape([None, width]), tf.TensorShape(None)),
            parallel_iterations=1,
        )
        return tf.reshape(log.concat(), [-1, width])

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], 2 * self.depth * self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "depth": self.depth}


def _cell(
    projected: tf.Tensor, state: tf.Tensor, kernel: tf.Tensor, write_peephole: tf.Tensor, read_peephole: tf.Tensor
) -> tf.Tensor:
    cell, output = tf.split(state, 2, 1)
    write, candidate, read = tf.split(projected + output @ kernel, 3, 1)
    cell += tf.sigmoid(write + cell @ write_peephole) * (tf.tanh(candidate) - cell)
    return tf.concat([cell, tf.sigmoid(read + cell @ read_peephole) * tf.tanh(cell)], 1)


def _heights(below: tf.Tensor) -> tf.Tensor:
    """How many items lie under each, by pointer jumping. Entry 0 stands for no item."""
    ancestors = tf.pad(below + 1, [[1, 0]])
    heights, _ = tf.while_loop(
        lambda _, ancestors: tf.reduce_any(ancestors > 0),
        lambda heights, ancestors: (heights + tf.gather(heights, ancestors), tf.gather(ancestors, ancestors)),
        (tf.sign(ancestors), ancestors),
    )
    return heights[1:]


def _by_height(values: tf.Tensor, sizes: tf.Tensor) -> tf.TensorArray:
    shape = [None, *values.shape[1:]]
    array = tf.TensorArray(values.dtype, tf.size(sizes), clear_after_read=False, infer_shape=False, element_shape=shape)
    return array.split(values, sizes)
