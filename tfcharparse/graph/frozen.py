"""A pipeline as functions whose kernels are constants, which lets the runtime fold and pre-pack them."""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfcharparse.graph.decode import Parse, decode
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.weights import is_table
from tfcharparse.models.words import ContextEncoder
from tfcharparse.text.multiword import split_tokens
from tfcharparse.text.tokenizer import Reading, Tokens

# A graph is one protocol buffer of at most 2 GB, so larger weights stay variables.
LARGEST_CONSTANT = 16_000_000
WEIGHT_PREFIX = "weight-"  # of the name of a weight's node, by which training finds it again


class Segmentation(NamedTuple):
    tokens: Tokens
    forms: tf.Tensor  # [words]
    token: tf.Tensor  # [words]: the token that each word is part of


class Frozen:
    """Trace each of `decode` and `segment` only once, or its constants are stored again.

    Attributes:
        resources: What is no constant, and has to be saved beside the graph.
    """

    def __init__(self, pipeline: Pipeline, context: ContextEncoder) -> None:
        self.pipeline, self._context = pipeline, context
        self.resources: dict[str, Any] = {"context": [encoder.resources for encoder in context.encoders]}
        self.resources |= {name: weight.value for name, weight in pipeline.weights().items() if _is_large(weight)}
        self._tables = {name: table.numpy() for name, table in pipeline.tables().items()}

    def decode(self, inputs: Tensors, lengths: tf.Tensor) -> Parse:
        inputs = {**inputs, **self._context(inputs["words"], lengths)}
        with self._constants("scorer", "tagger", "lemmatizer"):
            tables = {name: tf.constant(table) for name, table in self._tables.items()}
            return decode(self.pipeline, inputs, lengths, tables)

    def segment(self, texts: tf.Tensor, reading: Reading) -> Segmentation:
        """`texts` is string [documents], in valid UTF-8."""
        assert self.pipeline.tokenizer is not None
        with self._constants("tokenizer", "expander"):
            tokens = self.pipeline.tokenizer(texts, reading)
            return Segmentation(tokens, *split_tokens(tokens, self.pipeline.expander))

    def _constants(self, *parts: str) -> keras.StatelessScope:
        small = {name: weight for name, weight in self.pipeline.weights(*parts).items() if not _is_large(weight)}
        with tf.init_scope():
            values = {name: weight.numpy() for name, weight in small.items()}
        return keras.StatelessScope(
            [(small[name], tf.constant(values[name], name=WEIGHT_PREFIX + name)) for name in small]
        )


def _is_large(weight: keras.Variable) -> bool:
    """A table gains nothing as a constant, and loading makes some fifteen copies of each of those."""
    return is_table(weight) or math.prod(weight.shape) > LARGEST_CONSTANT
