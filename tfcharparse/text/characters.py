"""Kinds of characters, and integer keys for the affixes of words."""

import sys
import unicodedata
from functools import cache

import numpy as np
import tensorflow as tf

from tfcharparse.layers.folding import folds

# BLANK is a space within a line, and SPACE any other. UNSPACED is a letter of a script that has no spaces.
KINDS = SPACE, BLANK, MARK, LOWER, UPPER, DIGIT, UNSPACED, OPENING, CLOSING, DASH, STOP, SYMBOL = range(12)
INVISIBLE = len(KINDS)  # of a character, and never of an atom
_ASSIGNED = (0, 0x33500), (0xE0000, 0xE0200)  # all other code points are unassigned or private
_BY_CATEGORY = {
    **dict.fromkeys(("Mn", "Mc", "Me", "Cf"), MARK),
    **{"Zs": BLANK, "Ll": LOWER, "Lm": LOWER, "Lo": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT},
    **{"Ps": OPENING, "Pi": OPENING, "Pe": CLOSING, "Pf": CLOSING, "Pd": DASH},
}
_UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_STOPS = ".,;:!?…。，、；：！？؟،؛।"
_FACTORS = [pow(2654435761, power, 2**32 - 5) for power in range(1, 17)]
BEYOND = 2**21 - 1  # stands for the characters past a word's edge


def kind_of(character: str) -> int:
    kind = _BY_CATEGORY.get(unicodedata.category(character), SYMBOL)
    if kind != BLANK and (character.isspace() or character == "\ufeff"):
        return SPACE
    if kind == LOWER and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return UNSPACED
    return STOP if character in _STOPS else kind


def run_together(left: int, right: int) -> bool:
    """Whether no token can end between characters of these kinds."""
    return right == MARK or left == right == DIGIT or {left, right} <= {LOWER, UPPER}


def last_kind(token: str) -> int:
    return next((kind for kind in map(kind_of, reversed(token)) if kind != MARK), SYMBOL)


def kinds_of(codes: tf.Tensor, folding: bool = False) -> tf.Tensor:
    """With `folding`, a character has the kind of its plain spelling, and an invisible one is INVISIBLE."""
    starts, kinds = _ranges(folding)
    return tf.gather(kinds, tf.raw_ops.UpperBound(sorted_inputs=starts[None], values=codes[None])[0] - 1)


@cache
def _ranges(folding: bool) -> tuple[np.ndarray, np.ndarray]:
    kinds = np.full(sys.maxunicode + 1, SYMBOL, np.int32)
    for start, end in _ASSIGNED:
        kinds[start:end] = [kind_of(chr(code)) for code in range(start, end)]
    for character, plain in folds().items() if folding else ():
        if kinds[ord(character)] > BLANK:
            kinds[ord(character)] = kind_of(plain[0]) if plain else INVISIBLE
    starts = np.flatnonzero(np.diff(kinds, prepend=-1)).astype(np.int32)
    return starts, kinds[starts]


def edge(codes: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor, width: int, from_end: bool) -> tf.Tensor:
    """int64 [words, width]: the first or the last characters of each span of `codes`, read inwards."""
    steps = np.arange(width, dtype=np.int32)
    places = ends[:, None] - steps if from_end else starts[:, None] + (steps + 1)
    places = tf.where(steps < (ends - starts)[:, None], places, 0)
    return tf.cast(tf.gather(tf.pad(codes, [[1, 0]], constant_values=BEYOND), places), tf.int64)


def affix_keys(characters: tf.Tensor) -> tf.Tensor:
    """From `edge`: a hash below 2 ** 57 of the affix of each length, from 1."""
    return tf.cumsum(characters * _FACTORS[: characters.shape[1]], 1)


def affix_key(characters: str) -> int:
    """The last of `affix_keys`, outside the graph."""
    return sum(ord(character) * factor for character, factor in zip(characters, _FACTORS, strict=False))
