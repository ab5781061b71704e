"""Contextual representations are frozen, so their vectors are computed once for each training sentence."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.models.words import ContextEncoder
from tfcharparse.training.progress import Progress
from tfcharparse.treebank.tokens import escape

SENTENCES_AT_ONCE = 256


def add_arrays(examples: Sequence[Example], context: ContextEncoder) -> None:
    """To each example that has none yet."""
    examples = [example for example in examples if not example.arrays] if context.encoders else []
    if not examples:
        return
    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
    encode = tf.function(context.__call__, input_signature=specs, autograph=False)
    with Progress("transformer", sum(map(len, examples)), "word") as progress:
        for start in range(0, len(examples), SENTENCES_AT_ONCE):
            chunk = examples[start : start + SENTENCES_AT_ONCE]
            lengths = np.array([len(example) for example in chunk], np.int32)
            arrays = encode(tf.constant([escape(word) for example in chunk for word in example.words]), lengths)
            for name, array in arrays.items():
                for example, rows in zip(chunk, np.split(array.numpy(), lengths.cumsum()[:-1]), strict=True):
                    example.arrays[name] = rows
            progress.advance(int(lengths.sum()))
