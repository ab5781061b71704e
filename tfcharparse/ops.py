"""Small graph helpers."""

from collections.abc import Callable

import tensorflow as tf


def indices_of(mask: tf.Tensor) -> tf.Tensor:
    """Where a vector is true, or not zero."""
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def apply_flat(function: Callable[[tf.Tensor], tf.Tensor], values: tf.Tensor, item_rank: int = 0) -> tf.Tensor:
    """Gives a function of a list of items any number of leading axes. A list costs no further ops.

    Args:
        function: [items, *item shape] -> [items, *result shape].
        values: [..., *item shape].
        item_rank: The number of axes in the item shape, which must be known.
    """
    leading = values.shape.rank - item_rank
    if leading == 1:
        return function(values)
    results = function(tf.reshape(values, [-1, *values.shape[leading:]]))
    shape = tf.concat([tf.shape(values)[:leading], tf.shape(results)[1:]], 0)
    return tf.ensure_shape(tf.reshape(results, shape), values.shape[:leading] + results.shape[1:])


def pad_rows(values: tf.Tensor, filler: tf.Tensor | int = 0) -> tf.Tensor:
    """Pads the first axis to one of a few sizes.

    oneDNN compiles a kernel for each shape that it multiplies, which can take longer than the product.
    """
    rows = tf.size(values) if values.shape.rank == 1 else tf.shape(values)[0]
    unit = tf.gather([8, 64, 256, 1024, 2048], tf.reduce_sum(tf.cast(rows > [64, 1024, 8192, 32768], tf.int32)))
    spare = [[0, 1]] + [[0, 0]] * (values.shape.rank - 1)
    return tf.pad(values, -rows % unit * tf.constant(spare), constant_values=tf.cast(filler, values.dtype))


def positions(ends: tf.Tensor) -> tf.Tensor:
    """Each item's place in its group, from 0, given which items end a group."""
    firsts = tf.pad(indices_of(ends) + 1, [[1, 0]])
    return tf.range(tf.size(ends)) - tf.gather(firsts, tf.cumsum(tf.cast(ends, tf.int32), exclusive=True))
