"""Cuts text wherever a token could end. The pieces are atoms, and a token is a run of them."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.layers.normalization import encode_utf8
from tfcharparse.ops import indices_of
from tfcharparse.text.characters import BLANK, INVISIBLE, KINDS, MARK, SYMBOL, kinds_of, run_together

# These patterns are RE2's. A host name is taken to end where Chinese or Japanese goes on without a space.
_NAME = r"\w\p{Latin}\p{Cyrillic}\p{Greek}\pM"
_IN_PATH = r'[^\pZ\pC<>"()\[\]«»“”„\x{3000}-\x{303F}\x{FF00}-\x{FF65}]'
_BRACKETS = rf"\({_IN_PATH}*\)|\[{_IN_PATH}*\]"
_PATH = rf"[/?#](?:{_IN_PATH}|{_BRACKETS})*(?:[\pL\pM\pN/=_#&+~%-]|{_BRACKETS})|/"
_URL = rf"\b(?i:https?://|ftp://|www\.)[{_NAME}.:@-]*[{_NAME}](?:{_PATH})?"
_EMAIL = rf"[{_NAME}][{_NAME}.%+-]*@[{_NAME}-]+(?:\.[{_NAME}-]*[{_NAME}])+"
_PICTURE = r"(?:[\x{1F000}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}]|[\pS‼⁉]\x{FE0F})"
_MODIFIERS = r"[\x{FE0E}\x{FE0F}\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]*"
_FLAG, _KEYCAP = r"[\x{1F1E6}-\x{1F1FF}]{2}", r"[0-9#*]\x{FE0F}?\x{20E3}"
_EMOJI = rf"{_FLAG}|{_KEYCAP}|{_PICTURE}{_MODIFIERS}(?:\x{{200D}}(?:{_PICTURE}|\pS){_MODIFIERS})*"
_MENTION = r"\B[@#][\pL_][\pL\pM\pN_]*"
_PAUSE = r"\.{2,}|…+|[—―⸺⸻]+"
# A bare domain is in lower case from its last dot on, which a sentence that follows a full stop is not.
_LETTER = r"[\w\p{Latin}\p{Cyrillic}\p{Greek}]\pM*"
_TOP_LEVEL = "com|org|net|edu|gov|int|info|biz|app|dev|[a-z]{2}"
_DOMAIN = rf"(?:[{_NAME}-]+\.)*(?:{_LETTER}-?){{3,}}(?:\.[a-z]{{2}})?\.(?:{_TOP_LEVEL})"
ADDRESS = rf"(?i:[a-z]+://|www\.).+|.*@.+|#\pL.*|{_DOMAIN}(?:/.*)?"  # matches a whole word
# RE2 cannot look ahead, so group 3 takes the character that shows where a domain ends.
_WHOLE = rf"({_URL}|{_EMAIL}|{_EMOJI}|{_MENTION}|{_PAUSE})|({_DOMAIN}(?:{_PATH})?)([^\pL\pM\pN]|$)"
_MARKER = 0xD800  # a surrogate, which no valid text holds
NO_GAP, ONE_BLANK, WIDE_GAP = range(3)


class Atoms(NamedTuple):
    """Atom i is `codes[starts[i]:ends[i]]`; all else has an entry an atom too."""

    codes: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor
    document: tf.Tensor
    first_kind: tf.Tensor
    last_kind: tf.Tensor
    whole: tf.Tensor  # an address, a mention, an emoji, an ellipsis or a long dash: a token by itself
    gap: tf.Tensor  # after the atom
    line_breaks: tf.Tensor  # in that gap; at least 2 at the end of a document

    @classmethod
    def from_texts(cls, texts: tf.Tensor, folding: bool) -> "Atoms":
        """`texts` is string [documents], in valid UTF-8."""
        # A regular expression gives no positions, so bytes that are not UTF-8 mark its matches.
        marked = tf.strings.regex_replace(texts, _WHOLE, b"\xff\\1\\2\xff\\3") + "\n\n"
        splits, codes = tf.raw_ops.UnicodeDecode(
            input=marked, input_encoding="UTF-8", replacement_char=_MARKER, Tsplits=tf.int32
        )
        kept = indices_of(codes != _MARKER)
        codes, markers = tf.gather(codes, kept), kept - tf.range(tf.size(kept))
        inside, at_marker = markers % 2 == 1, markers != tf.roll(markers, 1, 0)

        kinds = kinds_of(codes, folding)
        at_marker &= kinds != INVISIBLE
        kinds, leads = _without_invisible(kinds)
        is_space = kinds <= BLANK
        kinds = tf.where((kinds == MARK) & (tf.roll(is_space, 1, 0) | at_marker), SYMBOL, kinds)
        base_kinds = _latest(kinds, kinds != MARK)
        together = np.array([run_together(left, right) for left in KINDS for right in KINDS])
        goes_on = inside | tf.roll(leads, 1, 0) | tf.gather(together, tf.roll(base_kinds, 1, 0) * len(KINDS) + kinds)
        is_start = ~is_space & (at_marker | ~goes_on)
        starts = indices_of(is_start)
        ends = indices_of(~is_space & tf.roll(is_space | is_start, -1, 0)) + 1

        following = tf.concat([starts, [tf.size(codes)]], 0)[1:]
        is_break = (codes == ord("\n")) | (codes == ord("\r")) & (tf.roll(codes, -1, 0) != ord("\n"))
        breaks = tf.cumsum(tf.cast(is_break, tf.int32))
        width = following - ends
        return cls(
            codes,
            starts,
            ends,
            tf.raw_ops.UpperBound(sorted_inputs=splits[None], values=tf.gather(kept, starts)[None])[0] - 1,
            tf.gather(kinds, starts),
            tf.gather(base_kinds, ends - 1),
            tf.gather(inside, starts),
            tf.where((width == 1) & (tf.gather(kinds, ends) == BLANK), ONE_BLANK, WIDE_GAP * tf.sign(width)),
            tf.gather(breaks, following - 1) - tf.gather(breaks, ends - 1),
        )

    def text(self, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
        """The text of spans that are in order and do not overlap."""
        splits = tf.concat([[0], tf.reshape(tf.stack([starts, ends], 1), [-1]), [tf.size(self.codes)]], 0)
        return encode_utf8(splits, self.codes)[1::2]


def _without_invisible(kinds: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """An invisible character hangs on the one before it, as a mark does.

    After a space it leads the next character instead, and takes its kind. Also returns where that is so.
    """
    is_visible = kinds != INVISIBLE

    def resolve() -> tuple[tf.Tensor, tf.Tensor]:
        following = _latest(kinds[::-1], is_visible[::-1])[::-1]
        leads = ~is_visible & (_latest(kinds, is_visible) <= BLANK) & (following > MARK)
        return tf.where(leads, following, tf.where(is_visible, kinds, MARK)), leads

    return tf.cond(tf.reduce_all(is_visible), lambda: (kinds, ~is_visible), resolve)


def _latest(values: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """At each place, the value at the last place so far that `counts`; 0 before the first."""
    return tf.gather(tf.pad(tf.gather(values, indices_of(counts)), [[1, 0]]), tf.cumsum(tf.cast(counts, tf.int32)))
