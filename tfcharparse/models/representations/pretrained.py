"""Vectors from word2vec or fastText, with a learned correction for the treebank's words."""

from collections import Counter
from dataclasses import dataclass, replace

from tfcharparse.errors import InputError
from tfcharparse.models.representations import Resources
from tfcharparse.models.representations.lookup import Lookup
from tfcharparse.models.vocabularies import Vocabularies


@dataclass(frozen=True, kw_only=True)
class Pretrained(Lookup):
    def uses(self, resources: Resources) -> set[str]:
        if not (resources.vectors or resources.texts):
            raise InputError("this preset needs word vectors: give --vectors FILE, or --unlabelled FILE to train them")
        return {"vectors" if resources.vectors else "unlabelled"}

    def grown(self, known: Vocabularies, words: Counter[str], resources: Resources | None) -> Vocabularies:
        from tfcharparse.data import vectors
        from tfcharparse.models.words import spelled

        known = super().grown(known, words, resources)
        if known.pretrained_dim or resources is None:
            return known
        if resources.vectors:
            found, rows = vectors.read_vectors(resources.vectors, self.max_words)
        else:
            found, rows = vectors.train_cbow(resources.unlabelled_words, self.word_dim, self.max_words, resources.seed)
        keys, rows = vectors.first_of_each(self.keys(spelled(found, known)), rows)
        return replace(known, pretrained_words=keys, pretrained_dim=rows.shape[1], pretrained_vectors=rows)

    def chain(self, known: Vocabularies) -> list:
        from tfcharparse import layers

        lookup = layers.PretrainedLookup(known.pretrained_words, known.words, known.pretrained_dim, self.lowercase)
        if known.pretrained_vectors is not None:
            lookup.set_vectors(known.pretrained_vectors)
        return [lookup]


REPRESENTATION = Pretrained
