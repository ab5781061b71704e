"""A quick way to train a recurrent network on a single sentence.

A `tf.while_loop` and its gradient run some hundred ops for each step, and on one row each op costs far more to start
than to compute. So here both loops are compiled by XLA, and the weights' gradient is one product outside them.
"""

from collections.abc import Callable, Sequence

import tensorflow as tf

Cell = Callable[..., tf.Tensor]  # (inputs [rows, any], sources [rows, k * width], *weights) -> [rows, width]
LEAST_ROWS = 32


def recur(cell: Cell, table: tf.Tensor, sources: tf.Tensor, inputs: tf.Tensor, weights: Sequence) -> tf.Tensor:
    """Appends a row to `table` for each item in turn, which `cell` computes from earlier rows.

    Args:
        cell: A plain function, whose compiled loops all callers share.
        table: [rows, width].
        sources: int [items, k], the rows that each item reads.
        inputs: [items, any].
        weights: The further arguments of `cell`.
    """
    first, width = tf.shape(table)[0], table.shape[1]
    end = first + tf.shape(inputs)[0]
    # XLA compiles once for each shape, so everything is padded to one of a few sizes, in line with the result's rows.
    rows = _power_of_two(end)

    def padded(values: tf.Tensor, before: tf.Tensor | int) -> tf.Tensor:
        spare = rows - before - tf.shape(values)[0]
        return tf.ensure_shape(tf.pad(values, [[before, spare], [0, 0]]), [None, values.shape[1]])

    @tf.custom_gradient
    def run(table: tf.Tensor, inputs: tf.Tensor, *weights: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        # Or a tape in eager mode would try to differentiate the loop itself.
        table, inputs, weights = tf.nest.map_structure(tf.stop_gradient, (table, inputs, weights))
        items = (first, end, padded(sources, first), padded(inputs, first), weights)
        filled = _forward(cell, padded(table, 0), *items)

        def gradients(of_result: tf.Tensor) -> list[tf.Tensor]:
            of_result = tf.ensure_shape(tf.convert_to_tensor(of_result), [None, width])
            of_rows, of_inputs, of_weights = _backward(cell, filled, padded(of_result, 0), *items)
            return [of_rows[:first], of_inputs[first:end], *of_weights]

        return filled[:end], gradients

    return run(table, inputs, *map(tf.convert_to_tensor, weights))


@tf.function(jit_compile=True, autograph=False)
def _forward(
    cell: Cell,
    table: tf.Tensor,
    first: tf.Tensor,
    end: tf.Tensor,
    sources: tf.Tensor,
    inputs: tf.Tensor,
    weights: tuple,
) -> tf.Tensor:
    def advance(row: tf.Tensor, table: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        computed = cell(tf.gather(inputs, [row]), _read(table, tf.gather(sources, [row])), *weights)
        return row + 1, tf.tensor_scatter_nd_update(table, [[row]], computed)

    return tf.while_loop(lambda row, _: row < end, advance, (first, table))[1]


@tf.function(jit_compile=True, autograph=False)
def _backward(
    cell: Cell,
    table: tf.Tensor,
    of_rows: tf.Tensor,
    first: tf.Tensor,
    end: tf.Tensor,
    sources: tf.Tensor,
    inputs: tf.Tensor,
    weights: tuple,
) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
    """The gradients of the table, the inputs and the weights. `of_rows` lacks what comes back from later rows."""

    def retreat(row: tf.Tensor, of_rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        own_sources = tf.gather(sources, [row])
        read = _read(table, own_sources)
        with tf.GradientTape() as tape:
            tape.watch(read)
            computed = cell(tf.gather(inputs, [row]), read, *weights)
        of_read = tf.reshape(tape.gradient(computed, read, tf.gather(of_rows, [row])), [-1, table.shape[1]])
        return row - 1, tf.tensor_scatter_nd_add(of_rows, tf.reshape(own_sources, [-1, 1]), of_read)

    _, of_rows = tf.while_loop(lambda row, _: row >= first, retreat, (end - 1, of_rows))
    with tf.GradientTape() as tape:
        tape.watch([inputs, *weights])
        all_at_once = cell(inputs, _read(table, sources), *weights)
    is_computed = tf.range(tf.shape(table)[0])[:, None] >= first
    of_inputs, *of_weights = tape.gradient(all_at_once, [inputs, *weights], tf.where(is_computed, of_rows, 0.0))
    return of_rows, of_inputs, of_weights


def _read(table: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.gather(table, sources), [-1, sources.shape[1] * table.shape[1]])


def _power_of_two(least: tf.Tensor) -> tf.Tensor:
    sizes = tf.constant([LEAST_ROWS << doublings for doublings in range(20)])
    return tf.gather(sizes, tf.reduce_sum(tf.cast(sizes < least, tf.int32)))
