"""Ballesteros, Dyer & Smith's BiLSTM over characters."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import character_padding


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    padding = character_padding(config, known)
    return [padding, layers.PeepholeCharBiLSTM(len(padding.vocabulary), config.char_dim, config.char_lstm_units)]
