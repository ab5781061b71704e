"""Words in, trees out: the function behind `serving_default`."""

import tensorflow as tf

from tfcharparse.graph.decode import Decoder
from tfcharparse.models.scorer import Tensors
from tfcharparse.ops import indices_of
from tfcharparse.treebank.sentence import EMPTY, MAX_BYTES, MAX_WORDS
from tfcharparse.treebank.tokens import SEPARATORS

TOO_LONG = f"the sentence has over {MAX_WORDS:,} words"
TOO_LARGE = f"the row has over {MAX_BYTES:,} bytes"
TAG_COUNT = "this model reads tags, and needs one for each word"


def parse_lines(decoder: Decoder, lines: Tensors) -> Tensors:
    """Parses a sentence a row. A row that cannot be parsed gets a status and length 0, and fails no other.

    Beside the signature's outputs there is "features", [words, features], from which confidence is computed.
    """
    rows = tf.size(lines["words"])
    if "tags" in lines:
        lines = {**lines, "tags": tf.pad(lines["tags"], [[0, rows]], constant_values="")[:rows]}
    too_large = tf.add_n([tf.strings.length(column) for column in lines.values()]) > MAX_BYTES
    split = {name: _split(tf.where(too_large, "", column), rows) for name, column in lines.items()}
    counts = split["words"][2]
    status = tf.where(too_large, TOO_LARGE, tf.where(counts > MAX_WORDS, TOO_LONG, ""))
    if "tags" in split:
        tags, row_of_tag, tag_counts = split["tags"]
        given = tf.math.unsorted_segment_sum(tf.cast(tags != EMPTY, tf.int32), row_of_tag, rows)
        status = tf.where((tag_counts != counts) | ((given == 0) & (counts > 0)), TAG_COUNT, status)
    accepted = status == ""
    lengths = tf.where(accepted, counts, 0)
    inputs = {name: tf.gather(items, indices_of(tf.gather(accepted, row))) for name, (items, row, _) in split.items()}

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
        "features": parse.features,
    }


def _split(lines: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the items of all lines, the row of each, and the count in each row."""
    places, items, _ = tf.raw_ops.StringSplit(input=lines, delimiter=SEPARATORS, skip_empty=True)
    row = tf.cast(places[:, 0], tf.int32)
    return items, row, tf.math.unsorted_segment_sum(tf.ones_like(row), row, rows)
