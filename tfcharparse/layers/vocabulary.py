"""Vocabulary lookup in core ops, with no table resource to create or initialise."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf


class Index:
    """Maps integer keys to `first_id` + their place in `keys`, and any other to `unknown_id`."""

    def __init__(self, keys: Sequence[int] | np.ndarray, first_id: int = 1, unknown_id: int = 0) -> None:
        order = np.argsort(keys)
        self.keys = np.append(np.asarray(keys, np.int64)[order], np.iinfo(np.int64).max)
        self.ids = np.append(order + first_id, unknown_id).astype(np.int32)
        self.unknown_id = unknown_id

    def __call__(self, queries: tf.Tensor) -> tf.Tensor:
        keys, queries = tf.constant(self.keys), tf.cast(queries, tf.int64)
        place = tf.raw_ops.LowerBound(sorted_inputs=keys[None], values=queries[None])[0]
        return tf.where(tf.gather(keys, place) == queries, tf.gather(self.ids, place), self.unknown_id)


class StringIndex:
    """Maps strings to 1 + their place in `vocabulary`, and any other to 0. No string is reserved.

    An entry of `vocabulary` may be a string's fingerprint, so that a stored model need not spell it out.
    """

    def __init__(self, vocabulary: Sequence[str | int]) -> None:
        # Kept here and not on a layer: Keras walks every list that a layer holds, which is slow for a vocabulary.
        self.entries = list(vocabulary)
        self.index = Index(fingerprints(self.entries))

    def __call__(self, strings: tf.Tensor) -> tf.Tensor:
        return self.index(fingerprint(strings))


def fingerprint(strings: tf.Tensor) -> tf.Tensor:
    # Fingerprint64 is fixed across TensorFlow versions, and 62 bits make collisions negligible.
    return tf.strings.to_hash_bucket_fast(strings, 2**62)


def fingerprints(entries: Sequence[str | int]) -> list[int]:
    """`fingerprint` outside the graph. A number is a fingerprint already."""
    with tf.init_scope():
        hashed = iter(fingerprint(tf.constant([e for e in entries if isinstance(e, str)], tf.string)).numpy().tolist())
    return [next(hashed) if isinstance(entry, str) else entry for entry in entries]
