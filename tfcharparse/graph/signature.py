"""Words in, trees out: the function behind `serving_default`."""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.contract import MAX_REPLY_CELLS, MAX_REQUEST_BYTES, MAX_REQUEST_ROWS, MAX_REQUEST_WORDS
from tfcharparse.graph.decode import Decoder
from tfcharparse.models.scorer import Tensors
from tfcharparse.ops import indices_of
from tfcharparse.treebank.sentence import EMPTY, MAX_BYTES, MAX_WORDS
from tfcharparse.treebank.tokens import SEPARATORS

TOO_LONG = f"the sentence has over {MAX_WORDS:,} words"
TOO_LARGE = f"the row has over {MAX_BYTES:,} bytes"
TAG_COUNT = "this model reads tags, and needs one for each word"
REQUEST_FULL = "the request is too large; send this row in another"


class Items(NamedTuple):
    """The words or tags of all rows."""

    values: tf.Tensor  # [items]
    row: tf.Tensor  # [items]
    counts: tf.Tensor  # [rows]


def parse_lines(decoder: Decoder, lines: Tensors) -> Tensors:
    """Parses a sentence a row. A row that cannot be parsed gets a status and length 0, and fails no other.

    Beside "words", `lines` may have columns of tags.
    """
    rows = tf.size(lines["words"])
    lines = {name: column if name == "words" else with_rows(column, rows) for name, column in lines.items()}
    status = size_status(tf.add_n([tf.strings.length(column) for column in lines.values()]))
    split = {name: _split(tf.where(status == "", column, ""), rows) for name, column in lines.items()}
    counts = split["words"].counts
    status = refuse(status, counts > MAX_WORDS, TOO_LONG)
    if "tags" in split:
        tags = split["tags"]
        given = tf.math.unsorted_segment_sum(tf.cast(tags.values != EMPTY, tf.int32), tags.row, rows)
        status = refuse(status, (tags.counts != counts) | ((given == 0) & (counts > 0)), TAG_COUNT)
    for name in sorted(split.keys() - {"words", "tags"}):
        status = refuse(status, split[name].counts != counts, f"{name} needs a value or _ for each word")
    # Every row of the reply is as wide as the longest.
    status = refuse(status, counts > MAX_REPLY_CELLS // tf.maximum(rows, 1), REQUEST_FULL)
    status = refuse(status, tf.cumsum(tf.where(status == "", counts, 0)) > MAX_REQUEST_WORDS, REQUEST_FULL)
    accepted = status == ""
    lengths = tf.where(accepted, counts, 0)
    inputs = {name: tf.gather(values, indices_of(tf.gather(accepted, row))) for name, (values, row, _) in split.items()}

    parse = decoder(inputs, lengths)
    present = tf.range(tf.reduce_max(tf.pad(lengths, [[0, 1]]))) < lengths[:, None]
    cells, shape = tf.where(present), tf.shape(present, tf.int64)

    def padded(values: tf.Tensor) -> tf.Tensor:
        return tf.scatter_nd(cells, values, shape)

    return {
        "heads": padded(parse.heads),
        **{name: tf.gather(values, padded(ids)) for name, (values, ids) in parse.columns.items()},
        "confidence": padded(parse.confidence),
        "lengths": lengths,
        "status": status,
    }


def with_rows(column: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Cuts a further input, or fills it up with empty rows, so that no request fails as a whole."""
    return tf.pad(column, [[0, rows]], constant_values="")[:rows]


def size_status(sizes: tf.Tensor) -> tf.Tensor:
    """From each row's bytes to its status. Rows are taken in order until the request is full."""
    too_large = sizes > MAX_BYTES
    is_past_bytes = tf.cumsum(tf.where(too_large, 0, sizes)) > MAX_REQUEST_BYTES
    is_past_rows = tf.range(tf.size(sizes)) >= MAX_REQUEST_ROWS
    return tf.where(too_large, TOO_LARGE, tf.where(is_past_bytes | is_past_rows, REQUEST_FULL, ""))


def refuse(status: tf.Tensor, chosen: tf.Tensor, reason: str) -> tf.Tensor:
    """Gives `reason` to the chosen rows. One that was refused before keeps its first reason."""
    return tf.where(chosen & (status == ""), reason, status)


def _split(lines: tf.Tensor, rows: tf.Tensor) -> Items:
    places, values, _ = tf.raw_ops.StringSplit(input=lines, delimiter=SEPARATORS, skip_empty=True)
    row = tf.cast(places[:, 0], tf.int32)
    return Items(values, row, tf.math.unsorted_segment_sum(tf.ones_like(row), row, rows))
