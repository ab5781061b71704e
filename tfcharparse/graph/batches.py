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

    Each of its inputs has an entry a word.
    """

    def decode(inputs: Tensors, lengths: tf.Tensor) -> Parse:
        starts = offsets_of(lengths)
        sorted_lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        # [words]: the place in `inputs` of each word of the sorted sentences.
        places = tf.ragged.range(tf.gather(starts, order), tf.gather(starts[1:], order)).values
        byte_starts = tf.gather(offsets_of(tf.strings.length(inputs["words"])), starts)
        costs = lengths + (byte_starts[1:] - byte_starts[:-1]) // BYTES_PER_COST
        cost_offsets, word_offsets = offsets_of(tf.gather(costs, order)), offsets_of(sorted_lengths)

        @tf.function(autograph=False)
        def decode_batch(first: tf.Tensor, end: tf.Tensor) -> dict:
            chosen = places[word_offsets[first] : word_offsets[end]]
            batch = {name: tf.gather(values, chosen) for name, values in inputs.items()}
            parse = decoder(batch, sorted_lengths[first:end])
            return parse._replace(columns={name: tf.gather(*pair) for name, pair in parse.columns.items()})._asdict()

        joined = _join_batches(decode_batch, cost_offsets)
        back = tf.math.invert_permutation(places)
        return Parse(
            heads=tf.gather(joined["heads"], back),
            columns={name: (tf.concat([[""], strings], 0), back + 1) for name, strings in joined["columns"].items()},
            confidence=tf.gather(joined["confidence"], back),
            features=tf.gather(joined["features"], back),
        )

    return decode


def offsets_of(sizes: tf.Tensor) -> tf.Tensor:
    """[items] -> [items + 1]: where each item starts when they lie end to end, and where the last ends."""
    return tf.pad(tf.cumsum(sizes), [[1, 0]])


def batch_end(offsets: tf.Tensor, first: tf.Tensor, limit: int) -> tf.Tensor:
    """The end of the longest run of items from `first` whose sizes add up to at most `limit`. It has one at least."""
    fitting = tf.reduce_sum(tf.cast(offsets[1:] <= offsets[first] + limit, tf.int32))
    return tf.maximum(first + 1, fitting)


def _join_batches(decode_batch: tf.types.experimental.PolymorphicFunction, offsets: tf.Tensor) -> dict:
    """Calls `decode_batch(first, end)` for one batch after another, and joins each output along its first axis."""
    index = tf.TensorSpec([], tf.int32)
    traced = decode_batch.get_concrete_function(index, index)

    def no_parts(output: tf.Tensor) -> tf.TensorArray:
        shape = [None, *output.shape[1:]]
        return tf.TensorArray(output.dtype, 0, dynamic_size=True, infer_shape=False, element_shape=shape)

    def advance(first: tf.Tensor, count: tf.Tensor, parts: dict) -> tuple[tf.Tensor, tf.Tensor, dict]:
        end = batch_end(offsets, first, BATCH_COST)
        parts = tf.nest.map_structure(lambda array, output: array.write(count, output), parts, traced(first, end))
        return end, count + 1, parts

    start = (0, 0, tf.nest.map_structure(no_parts, traced.structured_outputs))
    *_, parts = tf.while_loop(lambda first, *_: first < tf.size(offsets) - 1, advance, start, parallel_iterations=1)
    return tf.nest.map_structure(lambda array: array.concat(), parts)
