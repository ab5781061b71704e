"""A learned vector for each word of the treebank."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfcharparse.models.representations import Representation, Resources
from tfcharparse.models.vocabularies import Vocabularies, extended, frequent


@dataclass(frozen=True, kw_only=True)
class Lookup(Representation):
    tunable = ("word_min_count", "max_words", "word_dropout")

    word_dim: int = 256
    word_min_count: int = 2
    max_words: int = 200_000
    lowercase: bool = False
    word_dropout: float = 0.0

    def grown(self, known: Vocabularies, words: Counter[str], resources: Resources | None) -> Vocabularies:
        counts: Counter[int] = Counter()
        for key, count in zip(self.keys(list(words)), words.values(), strict=True):
            counts[key] += count
        return replace(known, words=extended(known.words, frequent(counts, self.word_min_count)[: self.max_words]))

    def keys(self, words: Sequence[str]) -> list[int]:
        """Fingerprints, so that a model does not spell out the words that it was trained on."""
        import tensorflow as tf

        from tfcharparse.layers.vocabulary import fingerprint

        strings = tf.constant(words, tf.string)
        return list(fingerprint(tf.strings.lower(strings, "utf-8") if self.lowercase else strings).numpy().tolist())

    def chain(self, known: Vocabularies) -> list:
        from tfcharparse import layers

        return [layers.WordLookup(known.words, self.word_dim, self.lowercase, self.word_dropout)]


REPRESENTATION = Lookup
