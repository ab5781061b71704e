"""What a scorer reads: the word representations that a config asks for, and tags."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse import layers
from tfcharparse.contract import TAG_COLUMNS
from tfcharparse.data.example import Example
from tfcharparse.errors import InputError
from tfcharparse.models.config import Config
from tfcharparse.models.representations import Resources, SentenceEncoder
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.text.spelling import CASINGS, Spelling, as_strings, casing
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape

CASING_DIM = 16


class WordEncoder(keras.layers.Layer):
    """string [words] -> [words, width]. Give it each distinct word of a batch once.

    With `fold_case`, representations read lower case, and the word's casing is one more small vector.
    """

    def __init__(self, config: Config, known: Vocabularies, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.known = known
        self.chains = {part.name: part.chain(known) for part in config.representations if not part.is_contextual}
        self.forms = {part.name: part.normalization for part in config.representations if part.normalization}
        if known.fold_case:
            rows = keras.initializers.RandomNormal(stddev=0.5)
            self.casings = self.add_weight((len(CASINGS), CASING_DIM), rows, name="casings")
        self.width = self(tf.constant(["a"])).shape[1]

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        cased, usual = _spell(words, self.known, self.known.normalization)
        parts = []
        for name, chain in self.chains.items():
            part = _spell(words, self.known, self.forms[name])[1] if name in self.forms else usual
            for layer in chain:
                part = layer(part, training=training)
            parts.append(part)
        if self.known.fold_case:
            parts.append(tf.gather(self.casings, casing(cased, usual)))
        return tf.concat(parts, 1)


class ContextEncoder:
    """A config's contextual representations, side by side. It loads their networks, which may be large."""

    def __init__(self, config: Config) -> None:
        self.spelling = Spelling(config.folding)
        self.encoders: list[SentenceEncoder] = [part.encoder() for part in config.representations if part.is_contextual]

    def __call__(self, words: tf.Tensor, lengths: tf.Tensor, dtype: tf.DType = tf.float32) -> dict[str, tf.Tensor]:
        """A scorer's further inputs, each with a row a word."""
        if not self.encoders:
            return {}
        words = self.spelling.plain(words)
        return {"context": tf.concat([encoder(words, lengths, dtype) for encoder in self.encoders], 1)}


def spelling_of(known: Vocabularies) -> Spelling:
    return Spelling(known.folding, known.dotless_i)


def _spell(words: tf.Tensor, known: Vocabularies, form: str) -> tuple[tf.Tensor, tf.Tensor]:
    """The words with their case, and as representations read them."""
    spelling = spelling_of(known)
    cased = spelling.plain(words, form)
    return cased, spelling.lower(cased) if known.fold_case else cased


def spelled(forms: Sequence[str], known: Vocabularies) -> list[str]:
    """Each form as representations read it. Runs the model's own ops."""
    return as_strings(_spell(tf.constant([escape(form) for form in forms], tf.string), known, known.normalization)[1])


def with_words(
    known: Vocabularies, examples: Sequence[Example], config: Config, resources: Resources | None = None
) -> Vocabularies:
    """`known` with what each representation has to know of the examples' words."""
    forms = Counter(word for example in examples for word in example.words)
    words: Counter[str] = Counter()
    for word, count in zip(spelled(list(forms), known), forms.values(), strict=True):
        words[word] += count
    for part in config.representations:
        known = part.grown(known, words, resources)
    return known


def tag_lookup(column: str, width: int, known: Vocabularies) -> tuple[str, layers.WordLookup]:
    """The column that "auto", "upos" or "xpos" stands for, and an embedding of its tags."""
    if column == "auto":
        column = "xpos" if "xpos" in known.filled_columns else "upos"
    if column not in known.filled_columns:
        raise InputError(f"this preset reads tags, but the training data's {column.upper()} is empty")
    tags = dict.fromkeys(escape(tag[TAG_COLUMNS.index(column)]) for tag in known.tags)
    lookup = layers.WordLookup([tag for tag in tags if tag != EMPTY], width)
    lookup.build((None,))
    return column, lookup
