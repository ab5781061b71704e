"""Yu & Vu's convolutions over characters."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import character_padding


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    padding = character_padding(config, known)
    size = len(padding.vocabulary)
    return [padding, layers.CharCNN(size, config.char_dim, config.kernel_widths, config.kernel_channels)]
