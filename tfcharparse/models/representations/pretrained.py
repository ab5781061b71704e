"""Vectors from word2vec or fastText."""

import keras

from tfcharparse import layers
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import Vocabularies


def chain(config: Config, known: Vocabularies) -> list[keras.layers.Layer]:
    return [layers.PretrainedLookup(known.pretrained_words, known.words, known.pretrained_dim, config.lowercase)]
