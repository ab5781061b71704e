"""Any number of sentences through the decoder, a few at a time, so that memory does not grow with a request."""

import tensorflow as tf

from tfcharparse.contract import BATCH_WORDS
from tfcharparse.graph.decode import Decoder, Parse
from tfcharparse.models.scorer import Tensors

# A `Parser` lets its last sentence run over BATCH_WORDS, and a batch of its own should not be split.
BATCH_COST = BATCH_WORDS * 5 // 4
BYTES_PER_COST = 100  # normalising this many bytes of a huge word takes about the memory of parsing a word


def in_batches(decoder: Decoder) -> Decoder:
    """A decoder that gives the same results, by calling `decoder` on batches of sentences of similar length.

    Each of its inputs has an entry a word. It leaves out the features, which only training reads.
    """

    def decode(inputs: Tensors, lengths: tf.Tensor) -> Parse:
        starts = offsets_of(lengths)
        sorted_lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        # [words]: the place in `inputs` of each word of the sorted sentences.
        places = tf.ragged.range(tf.gather(starts, order), tf.gather(starts[1:], order)).values
        byte_starts = tf.gather(offsets_of(tf.strings.length(inputs["words"])), starts)
        costs = lengths + (byte_starts[1:] - byte_starts[:-1]) // BYTES_PER_COST
        cost_offsets, word_offsets = offsets_of(tf.gather(costs, order)), offsets_of(sorted_lengths)

        names: list[str] = []  # of the columns; known once the loop is traced

        def advance(first: tf.Tensor, parts: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
            end = batch_end(cost_offsets, first, BATCH_COST)
            chosen = places[word_offsets[first] : word_offsets[end]]
            batch = {name: tf.gather(values, chosen) for name, values in inputs.items()}
            parse = decoder(batch, sorted_lengths[first:end])
            names[:] = parse.columns
            cells = tf.stack([tf.gather(*column) for column in parse.columns.values()], 1)  # [words, columns]
            results = (parse.heads, parse.confidence, tf.reshape(cells, [-1]))
            return end, [array.write(array.size(), result) for array, result in zip(parts, results, strict=True)]

        parts = [vector_parts(dtype) for dtype in (tf.int32, tf.float32, tf.string)]
        _, parts = tf.while_loop(lambda first, _: first < tf.size(lengths), advance, (0, parts), parallel_iterations=1)
        heads, confidence, cells = (array.concat() for array in parts)

        back = tf.math.invert_permutation(places)
        strings = tf.concat([[""], cells], 0)
        return Parse(
            heads=tf.gather(heads, back),
            columns={name: (strings, 1 + back * len(names) + column) for column, name in enumerate(names)},
            confidence=tf.gather(confidence, back),
            features=tf.zeros([tf.size(back), 0]),
        )

    return decode


def offsets_of(sizes: tf.Tensor) -> tf.Tensor:
    """[items] -> [items + 1]: where each item starts when they lie end to end, and where the last ends."""
    return tf.pad(tf.cumsum(sizes), [[1, 0]])


def batch_end(offsets: tf.Tensor, first: tf.Tensor, limit: int) -> tf.Tensor:
    """The end of the longest run of items from `first` whose sizes add up to at most `limit`. It has one at least."""
    fitting = tf.reduce_sum(tf.cast(offsets[1:] <= offsets[first] + limit, tf.int32))
    return tf.maximum(first + 1, fitting)


def vector_parts(dtype: tf.DType) -> tf.TensorArray:
    """An empty list, to which a loop adds vectors of any size."""
    return tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
