"""A pipeline as functions whose weights are constants, which lets the runtime fold and pre-pack them."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfcharparse.graph.decode import Parse, decode, input_specs
from tfcharparse.models.pipeline import WORD_SEPARATOR, Pipeline
from tfcharparse.models.scorer import Tensors
from tfcharparse.models.transformer import FrozenTransformer
from tfcharparse.ops import indices_of
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.tokenizer import Tokens

# A graph is one protocol buffer of at most 2 GB, so larger weights stay variables.
LARGEST_CONSTANT = 16_000_000


class Segmentation(NamedTuple):
    tokens: Tokens
    forms: tf.Tensor  # [words]
    token: tf.Tensor  # [words]: the token that each word is part of


class Frozen:
    """`decode` and `segment` are traced once, so each constant is stored once however many signatures call them.

    Attributes:
        decode: A `Decoder`.
        segment: From string [documents] in valid UTF-8, and whether each line is a sentence, to a `Segmentation`.
        resources: What is no constant, and has to be saved beside the graph.
    """

    def __init__(self, pipeline: Pipeline, transformer: FrozenTransformer | None) -> None:
        self.pipeline, self._transformer = pipeline, transformer
        self.resources: list[Any] = transformer.resources if transformer else []
        self._tables = {name: table.numpy() for name, table in pipeline.scorer.tables().items()}
        words = [input_specs(pipeline.scorer), tf.TensorSpec([None], tf.int32)]
        self.decode = tf.function(self._decode, words, autograph=False)
        texts = [tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.bool)]
        self.segment = tf.function(self._segment, texts, autograph=False)

    def _decode(self, inputs: Tensors, lengths: tf.Tensor) -> Parse:
        if self._transformer is not None:
            inputs = {**inputs, "context": self._transformer(inputs["words"], lengths)}
        with self._constants(self.pipeline.scorer, self.pipeline.lemmatizer):
            tables = {name: tf.constant(table) for name, table in self._tables.items()}
            return decode(self.pipeline, inputs, lengths, tables)

    def _segment(self, texts: tf.Tensor, by_line: tf.Tensor) -> Segmentation:
        assert self.pipeline.tokenizer is not None
        with self._constants(self.pipeline.tokenizer, self.pipeline.expander):
            tokens = self.pipeline.tokenizer(texts, by_line)
            return Segmentation(tokens, *_words(tokens, self.pipeline.expander))

    def _constants(self, *parts: keras.Model | None) -> keras.StatelessScope:
        weights = [weight for part in parts if part is not None for weight in part.weights]
        with tf.init_scope():
            self.resources.extend(weight.value for weight in weights if tf.size(weight.value) > LARGEST_CONSTANT)
            small = [(weight, weight.numpy()) for weight in weights if tf.size(weight.value) <= LARGEST_CONSTANT]
        return keras.StatelessScope([(weight, tf.constant(value)) for weight, value in small])


def _words(tokens: Tokens, expander: Rewriter | None) -> tuple[tf.Tensor, tf.Tensor]:
    """The form of each word, and its token."""
    if expander is None:
        return tokens.forms, tf.range(tf.size(tokens.forms))
    chosen = indices_of(tokens.is_multiword)
    forms = tf.gather(tokens.forms, chosen)
    expanded = expander(forms, tf.zeros_like(chosen))
    is_split = tf.strings.regex_full_match(expanded, rf".*\S{WORD_SEPARATOR}+\S.*")
    joined = tf.tensor_scatter_nd_update(tokens.forms, chosen[:, None], tf.where(is_split, expanded, forms))
    places, words, _ = tf.raw_ops.StringSplit(input=joined, delimiter=WORD_SEPARATOR, skip_empty=True)
    return words, tf.cast(places[:, 0], tf.int32)
