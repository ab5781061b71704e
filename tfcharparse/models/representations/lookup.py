"""A learned vector for each word of the treebank."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    return [layers.WordLookup(known.words, config.word_dim, config.lowercase, config.word_dropout)]
