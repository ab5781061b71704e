"""Unicode normalisation in core ops, so that any TensorFlow runtime can load a model."""

import unicodedata
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.masking import StringLayer
from tfcharparse.layers.vocabulary import Index
from tfcharparse.ops import apply_flat, indices_of

CODE_BITS = 21
LONGEST_DECOMPOSITION = 4
# From here on Unicode has only ideographs, tags and private use, and none of them decomposes or combines.
FIRST_INERT_CODE = 0x30000


@keras.saving.register_keras_serializable("tfcharparse")
class UnicodeNormalization(StringLayer):
    """Gives canonically equivalent strings one spelling: string [..., words] -> string [..., words].

    Bytes that are not UTF-8 become U+FFFD. Empty strings are masked.

    Args:
        form: "NFD", which also splits Hangul into letters, or "NFC".
    """

    def __init__(self, form: str = "NFD", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if form not in ("NFC", "NFD"):
            raise ValueError(f"form must be NFC or NFD, not {form!r}")
        self.form = form

    def call(self, words: tf.Tensor) -> tf.Tensor:
        return apply_flat(_decompose if self.form == "NFD" else _compose_if_needed, words)

    def compute_output_spec(self, words: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(words.shape, "string")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "form": self.form}


def decode_utf8(words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the row splits and code points of string [words]."""
    splits, codes = tf.raw_ops.UnicodeDecode(input=words, input_encoding="UTF-8", Tsplits=tf.int32)
    return splits, codes


def encode_utf8(splits: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.UnicodeEncode(input_values=codes, input_splits=splits, output_encoding="UTF-8")


def _decompose(words: tf.Tensor) -> tf.Tensor:
    splits, codes = decode_utf8(words)
    index, table = _decompositions()
    # Row 0 is one zero: it keeps a character as it is.
    rows = index(codes)
    pieces = tf.gather(table, rows) + tf.where(rows == 0, codes, 0)[:, None] * [1, 0, 0, 0]
    splits, marked = _keep(tf.reshape(pieces, [-1]), splits * LONGEST_DECOMPOSITION, tf.reshape(pieces >= 0, [-1]))
    return encode_utf8(splits, _order_marks(marked, splits) % 2**CODE_BITS)


def _compose_if_needed(words: tf.Tensor) -> tf.Tensor:
    # Most text is composed already, and one regular expression shows it.
    composed = tf.strings.regex_full_match(tf.strings.reduce_join(words, separator=" "), _surely_composed())
    return tf.reshape(tf.cond(composed, lambda: words, lambda: _compose(words)), [-1])


# A function of its own, so that an export holds its tables once.
@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def _compose(words: tf.Tensor) -> tf.Tensor:
    start = decode_utf8(_decompose(words))
    return encode_utf8(
        *tf.while_loop(lambda *_: True, _compose_pairs, start, maximum_iterations=LONGEST_DECOMPOSITION - 1)
    )


def _keep(codes: tf.Tensor, splits: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    kept = indices_of(mask)
    return tf.raw_ops.LowerBound(sorted_inputs=kept[None], values=splits[None])[0], tf.gather(codes, kept)


def _starts_word(codes: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
    return tf.scatter_nd(splits[:, None], tf.ones_like(splits), [tf.size(codes) + 1])[:-1] > 0


def _order_marks(marked: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
    """Sorts each run of combining marks by class, which is held above the code point's bits."""
    classes = marked // 2**CODE_BITS

    def sort() -> tf.Tensor:
        runs = tf.cumsum(tf.cast((classes == 0) | _starts_word(marked, splits), tf.int64))
        return tf.gather(marked, tf.math.top_k(-256 * runs - tf.cast(classes, tf.int64), tf.size(marked)).indices)

    return tf.cond(tf.reduce_any((classes[:-1] > classes[1:]) & (classes[1:] > 0)), sort, lambda: marked)


def _compose_pairs(splits: tf.Tensor, codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Joins each starter with the first character after it that composes with it, and that no mark blocks."""
    (decomposing, pieces), (pairs, composed) = _decompositions(), _compositions()
    classes = tf.gather(pieces[:, 0] >> CODE_BITS, decomposing(codes))
    starts_word = _starts_word(codes, splits)
    is_starter = starts_word | (classes == 0)
    starter = tf.gather(indices_of(is_starter), tf.roll(tf.cumsum(tf.cast(is_starter, tf.int32)) - 1, 1, 0))
    within_reach = ~starts_word & (tf.roll(is_starter, 1, 0) | (tf.roll(classes, 1, 0) < classes))
    wide = tf.cast(codes, tf.int64)
    rows = tf.where(within_reach, pairs(tf.gather(wide, starter) * 2**CODE_BITS + wide), 0)
    places = tf.range(tf.size(codes))
    first = tf.math.unsorted_segment_min(places, tf.where(rows > 0, starter, -1), tf.size(codes))
    is_joined = places == tf.gather(first, starter)
    starter, rows = (tf.gather(values, indices_of(is_joined)) for values in (starter, rows))
    return _keep(tf.tensor_scatter_nd_update(codes, starter[:, None], tf.gather(composed, rows)), splits, ~is_joined)


@cache
def _decompositions() -> tuple[Index, np.ndarray]:
    candidates = map(chr, range(FIRST_INERT_CODE))
    characters = [c for c in candidates if unicodedata.combining(c) or not unicodedata.is_normalized("NFD", c)]
    table = np.full((len(characters) + 1, LONGEST_DECOMPOSITION), -1, np.int32)
    table[0, 0] = 0
    for row, character in enumerate(characters, 1):
        pieces = unicodedata.normalize("NFD", character)
        table[row, : len(pieces)] = [unicodedata.combining(c) << CODE_BITS | ord(c) for c in pieces]
    return Index([ord(c) for c in characters]), table


@cache
def _compositions() -> tuple[Index, np.ndarray]:
    pairs = {}
    for character in map(chr, _decompositions()[0].keys[:-1]):
        pieces = unicodedata.normalize("NFD", character)
        first = unicodedata.normalize("NFC", pieces[:-1])
        if len(first) == 1 and unicodedata.is_normalized("NFC", character):
            pairs[ord(first) << CODE_BITS | ord(pieces[-1])] = ord(character)
    return Index(list(pairs)), np.array([0, *pairs.values()], np.int32)


@cache
def _surely_composed() -> str:
    """Matches valid text in which no character decomposes for good, or can join or pass the one before it."""
    characters = map(chr, _decompositions()[0].keys[:-1])
    changing = [ord(c) for c in characters if unicodedata.combining(c) or not unicodedata.is_normalized("NFC", c)]
    codes = np.unique([*changing, *_compositions()[0].keys[:-1] % 2**CODE_BITS, *range(0xD800, 0xE000)])
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "[^" + "".join(rf"\x{{{run[0]:X}}}-\x{{{run[-1]:X}}}" for run in runs) + "]*"
