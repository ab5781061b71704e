"""What a scorer reads: the word representations that a config asks for, and tags."""

from importlib import import_module
from typing import Any

import keras
import tensorflow as tf

from tfcharparse import layers
from tfcharparse.errors import InputError
from tfcharparse.models import representations
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import TAG_COLUMNS, Vocabularies
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape


class WordEncoder(keras.layers.Layer):
    """string [words] -> [words, width]. Give it each distinct word of a batch once."""

    def __init__(self, config: Config, known: Vocabularies, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.normalization = layers.UnicodeNormalization(config.normalization)
        self.chains = {
            name: import_module(f"{representations.__name__}.{name}").chain(config, known)
            for name in config.representations
        }
        self.width = self(tf.constant(["a"])).shape[1]

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        words = self.normalization(words)
        parts = []
        for chain in self.chains.values():
            part = words
            for layer in chain:
                part = layer(part, training=training)
            parts.append(part)
        return tf.concat(parts, 1)


def character_padding(config: Config, known: Vocabularies) -> layers.CharacterPadding:
    """The first layer of every representation that reads characters."""
    return layers.CharacterPadding(known.alphabet, config.char_length, config.char_dropout)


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
