"""Folds away what a reader does not read: the choice of quotation marks, hyphens and widths, and invisible marks."""

import unicodedata
from functools import cache
from itertools import chain

import numpy as np
import tensorflow as tf

from tfcharparse.layers.normalization import decode_utf8, encode_utf8
from tfcharparse.layers.vocabulary import Index
from tfcharparse.ops import indices_of
from tfcharparse.treebank.tokens import NO_BREAK_SPACE

LONGEST_FOLD = 3
# Compatibility decompositions that change only a character's look. Those of superscripts and the like change more.
_LOOKS = "<wide> <narrow> <small> <vertical> <noBreak> <font> <initial> <medial> <final> <isolated>".split()
_JOINERS = "\u200c\u200d"
# A joiner is spelling in Persian and in Indic scripts, and holds emoji together. Elsewhere it is debris.
_IDLE_JOINERS = rf"(^|[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\p{{Hangul}}\p{{Han}}\pN\pP])[{_JOINERS}]+"
_TYPED_APOSTROPHES = ("APOSTROPHE", "MODIFIER LETTER APOSTROPHE", "ACUTE ACCENT", "GRAVE ACCENT", "PRIME")


# A function of its own, so that an export holds its table once.
@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def fold_words(words: tf.Tensor) -> tf.Tensor:
    """string [words] -> string [words]. A word of nothing but invisible characters stays as it is."""

    chosen = indices_of(~tf.strings.regex_full_match(words, _plain_text()))  # few words need anything done

    def fold_chosen() -> tf.Tensor:
        written = tf.gather(words, chosen)
        folded = tf.strings.regex_replace(fold_characters(written), _IDLE_JOINERS, r"\1")
        return tf.tensor_scatter_nd_update(words, chosen[:, None], tf.where(folded == "", written, folded))

    return tf.reshape(tf.cond(tf.size(chosen) > 0, fold_chosen, lambda: words), [-1])


def fold_characters(words: tf.Tensor) -> tf.Tensor:
    splits, codes = decode_utf8(words)
    index, table = _table()
    rows = index(codes)
    # [characters, LONGEST_FOLD], filled up with -1. Row 0 starts with a zero, to which the character is added.
    pieces = tf.gather(table, rows) + tf.where(rows == 0, codes, 0)[:, None] * [1, 0, 0]
    sizes = tf.reduce_sum(tf.cast(pieces >= 0, tf.int32), 1)
    offsets = tf.pad(tf.cumsum(sizes), [[1, 0]])
    return encode_utf8(tf.gather(offsets, splits), tf.gather_nd(pieces, tf.where(pieces >= 0)))


def lower(words: tf.Tensor, dotless_i: bool) -> tf.Tensor:
    """With `dotless_i`, I is the capital of ı, as in Turkish. İ is always that of i."""
    if dotless_i:
        words = tf.strings.regex_replace(tf.strings.regex_replace(words, r"I(\pM)", r"i\1"), "I", "ı")
    return tf.strings.regex_replace(tf.strings.lower(words, "utf-8"), "i\u0307", "i")


def fold(character: str) -> str:
    """The plain spelling of a character, by its Unicode properties; "" for one that is invisible."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if is_invisible(character):
        return character if character in _JOINERS else ""
    if category == "Zs":
        return character if character == " " else NO_BREAK_SPACE
    if category == "Pd" or name == "MINUS SIGN":
        return "-"
    if name in _TYPED_APOSTROPHES:
        return "'"
    if category[0] == "P" and "QUOTATION MARK" in name:
        return "'" if "SINGLE" in name else '"'
    tag, *codes = unicodedata.decomposition(character).split() or [""]
    if tag in _LOOKS or (tag == "<compat>" and (category[0] == "P" or "LIGATURE" in name)):
        plain = "".join(fold(chr(int(code, 16))) for code in codes)
        if " " not in plain and len(plain) <= LONGEST_FOLD:
            return plain
    return character


def is_invisible(character: str) -> bool:
    if unicodedata.category(character) == "Cf":
        # The other format characters, such as the Arabic number sign, are seen.
        return unicodedata.bidirectional(character) not in ("AN", "AL") or character == "\u061c"
    return unicodedata.category(character) == "Mn" and unicodedata.name(character, "").startswith("VARIATION SEL")


@cache
def folds() -> dict[str, str]:
    """Every character that `fold` changes. They all lie in the first two planes and the special-purpose one."""
    characters = map(chr, chain(range(0x20000), range(0xE0000, 0xE0200)))
    return {character: plain for character in characters if (plain := fold(character)) != character}


@cache
def _table() -> tuple[Index, np.ndarray]:
    table = np.full((1 + len(folds()), LONGEST_FOLD), -1, np.int32)
    table[0, 0] = 0
    for row, plain in enumerate(folds().values(), 1):
        table[row, : len(plain)] = [ord(character) for character in plain]
    return Index([ord(character) for character in folds()]), table


@cache
def _plain_text() -> str:
    codes = np.unique([ord(character) for character in (*folds(), *_JOINERS)])
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "[^" + "".join(rf"\x{{{run[0]:X}}}-\x{{{run[-1]:X}}}" for run in runs) + "]*"
