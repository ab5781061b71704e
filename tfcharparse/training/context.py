"""A frozen transformer's vectors, computed once for each training sentence."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tfcharparse.data.example import Example
from tfcharparse.models.transformer import FrozenTransformer
from tfcharparse.treebank.tokens import escape

SENTENCES_AT_ONCE = 256


def add_contexts(examples: Sequence[Example], transformer: FrozenTransformer) -> None:
    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
    encode = tf.function(transformer.__call__, input_signature=specs, autograph=False)
    with tqdm(total=sum(map(len, examples)), desc="transformer", unit="word", disable=None) as bar:
        for start in range(0, len(examples), SENTENCES_AT_ONCE):
            chunk = examples[start : start + SENTENCES_AT_ONCE]
            lengths = np.array([len(example) for example in chunk], np.int32)
            vectors = encode(tf.constant([escape(word) for example in chunk for word in example.words]), lengths)
            for example, rows in zip(chunk, np.split(vectors.numpy(), lengths.cumsum()[:-1]), strict=True):
                example.context = rows
            bar.update(int(lengths.sum()))
