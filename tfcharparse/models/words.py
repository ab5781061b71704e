"""The word representations that a config asks for, joined."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfcharparse import layers
from tfcharparse.layers.character_padding import SYMBOLS
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies


def _padding(config: Config, known: Vocabularies) -> keras.layers.Layer:
    return layers.CharacterPadding(known.alphabet, config.char_length, config.char_dropout)


def _char_cnn(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    size = len(SYMBOLS) + len(known.alphabet)
    return [
        _padding(config, known),
        layers.CharCNN(size, config.char_dim, config.kernel_widths, config.kernel_channels),
    ]


def _char_bilstm(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    size = len(SYMBOLS) + len(known.alphabet)
    return [_padding(config, known), layers.CharBiLSTM(size, config.char_dim, config.char_lstm_units)]


def _lookup(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    return [layers.WordLookup(known.words, config.word_dim, config.lowercase, config.word_dropout)]


def _pretrained(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    return [layers.PretrainedLookup(known.pretrained_words, known.words, known.pretrained_dim, config.lowercase)]


# Each is a chain of layers from string [words] to [words, features].
REPRESENTATIONS: dict[str, Callable[[Config, Vocabularies], list[keras.layers.Layer]]] = {
    "char_cnn": _char_cnn,
    "char_bilstm": _char_bilstm,
    "lookup": _lookup,
    "pretrained": _pretrained,
}


class WordEncoder(keras.layers.Layer):
    """string [words] -> [words, width]. Give it each distinct word of a batch once."""

    def __init__(self, config: Config, known: Vocabularies, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.normalization = layers.UnicodeNormalization(config.normalization)
        self.chains = {name: REPRESENTATIONS[name](config, known) for name in config.representations}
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
