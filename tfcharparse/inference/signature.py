"""Strings in, trees out: the function behind `serving_default`."""

from collections.abc import Callable

import tensorflow as tf

from tfcharparse.inference.decode import decode
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.ops import indices_of
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.treebank.sentence import EMPTY, MAX_WORDS
from tfcharparse.treebank.tokens import SEPARATORS

TOO_LONG = f"the sentence has over {MAX_WORDS:,} words"
TAG_COUNT = "this model reads tags, and needs one for each word"

# From string [words] and int [sentences] to [words, features].
Context = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def input_specs(model: Scorer) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec([None], tf.string, name) for name in ["words", "tags"][: 2 if model.tag_column else 1]}


def parse_lines(model: Scorer, lines: Tensors, tables: Tensors, context: Context | None) -> Tensors:
    """Parses a sentence a row. A row that cannot be parsed gets a status and length 0, and fails no other.

    Beside the signature's outputs there is "features", [words, features], from which confidence is computed.
    """
    rows = tf.size(lines["words"])
    split = {
        name: _split(tf.pad(column, [[0, rows]], constant_values="")[:rows], rows) for name, column in lines.items()
    }
    counts = split["words"][2]
    status = tf.where(counts > MAX_WORDS, TOO_LONG, "")
    if "tags" in split:
        tags, row_of_tag, tag_counts = split["tags"]
        given = tf.math.unsorted_segment_sum(tf.cast(tags != EMPTY, tf.int32), row_of_tag, rows)
        status = tf.where((tag_counts != counts) | ((given == 0) & (counts > 0)), TAG_COUNT, status)
    accepted = status == ""
    lengths = tf.where(accepted, counts, 0)
    inputs = {name: tf.gather(items, indices_of(tf.gather(accepted, row))) for name, (items, row, _) in split.items()}
    if context is not None:
        inputs["context"] = context(inputs["words"], lengths)

    nodes = Nodes.from_lengths(lengths)
    parse = decode(model, nodes, inputs, tables)
    columns = tf.range(tf.reduce_max(tf.pad(lengths, [[0, 1]])))
    present = columns < lengths[:, None]
    grid = tf.where(present, nodes.roots[:, None] + 1 + columns, 0)

    def padded(values: tf.Tensor) -> tf.Tensor:
        return tf.where(present, tf.gather(values, grid), tf.zeros([], values.dtype))

    return {
        "heads": padded(parse.heads),
        **{name: tf.gather(["", *values], padded(ids + 1)) for name, (values, ids) in parse.columns.items()},
        "confidence": padded(tf.sigmoid(tf.reduce_sum(parse.features * model.calibration, 1))),
        "lengths": lengths,
        "status": status,
        "features": tf.gather(parse.features, nodes.words),
    }


def _split(lines: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the items of all lines, the row of each, and the count in each row."""
    places, items, _ = tf.raw_ops.StringSplit(input=lines, delimiter=SEPARATORS, skip_empty=True)
    row = tf.cast(places[:, 0], tf.int32)
    return items, row, tf.math.unsorted_segment_sum(tf.ones_like(row), row, rows)
