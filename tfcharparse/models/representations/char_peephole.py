"""Ballesteros, Dyer & Smith's BiLSTM over characters."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    padding = layers.CharacterPadding(known.alphabet, config.char_length, config.char_dropout)
    return [padding, layers.PeepholeCharBiLSTM(len(padding.vocabulary), config.char_dim, config.char_lstm_units)]
