"""The one step from what a user wrote to the spelling that models see, in training and in the graph."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import tensorflow as tf

from tfcharparse.layers import UnicodeNormalization
from tfcharparse.layers.folding import fold_words, lower

CASINGS = UNCASED, CAPITALISED, CAPITALS, MIXED = range(4)


@dataclass(frozen=True)
class Spelling:
    """All methods take and give tensors of shape [words].

    Attributes:
        folding: Whether typography is folded away.
        dotless_i: Whether I is the capital of ı.
    """

    folding: bool = False
    dotless_i: bool = False

    def folded(self, words: tf.Tensor) -> tf.Tensor:
        return fold_words(words) if self.folding else words

    def plain(self, words: tf.Tensor, form: str = "NFC") -> tf.Tensor:
        return UnicodeNormalization(form).call(self.folded(words))

    def lower(self, words: tf.Tensor) -> tf.Tensor:
        return lower(words, self.dotless_i)


def casing(words: tf.Tensor, lowered: tf.Tensor) -> tf.Tensor:
    """One of `CASINGS` for each word."""
    capitals = tf.strings.regex_full_match(words, r"\P{Ll}*\p{Lu}\P{Ll}*\p{Lu}\P{Ll}*")
    capitalised = tf.strings.regex_full_match(words, r"\p{Lu}\P{Lu}*")
    return tf.where(words == lowered, UNCASED, tf.where(capitals, CAPITALS, tf.where(capitalised, CAPITALISED, MIXED)))


def has_dotless_i(words: Iterable[str]) -> bool:
    """Whether ı is an everyday letter of this text, and not one from a few foreign names."""
    letters = Counter("".join(words))
    return letters["ı"] > 0.1 * letters["i"]


def as_strings(words: tf.Tensor) -> list[str]:
    return [word.decode() for word in words.numpy()]
