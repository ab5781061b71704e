"""Yu & Vu's convolutions over characters."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    padding = layers.CharacterPadding(known.alphabet, config.char_length, config.char_dropout)
    size = len(padding.vocabulary)
    return [padding, layers.CharCNN(size, config.char_dim, config.kernel_widths, config.kernel_channels)]
