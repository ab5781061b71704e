"""What the tokenizer's network sees of an atom: integer keys, one from each template."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index, StringIndex, fingerprint
from tfcharparse.ops import indices_of, positions
from tfcharparse.text.atoms import NO_GAP, Atoms
from tfcharparse.text.characters import CLOSING, KINDS, LOWER, OPENING, UNSPACED, affix_keys, edge
from tfcharparse.text.spelling import Spelling

TEMPLATES = 19
UNSEEN, COMMON, NAME = range(3)  # how a word is written inside sentences: mostly small, or with a capital
FARTHEST_OPENING = 60  # atoms
_DISTANCES = [1, 2, 3, 5, 9, 17, 33]
# Features see these characters as one, since a treebank seldom has them all.
_GROUPS = """0123456789 "“”„«»「」『』 '’‘` .。…। ,，、، ?？؟ !！ :： ;；؛ (（[ )）] -‐‑""".split()
_ALIKE = {variant: group[0] for group in _GROUPS for variant in group[1:]}


class Words(NamedTuple):
    """The distinct atoms of a text. Whatever depends on spelling alone is computed once for each."""

    ids: tf.Tensor  # [atoms]: each atom's row in the others
    plain: tf.Tensor
    lowered: tf.Tensor
    usage: tf.Tensor

    @classmethod
    def of(cls, atoms: Atoms, spelling: Spelling, lexicon: StringIndex, common_count: int) -> "Words":
        """The first `common_count` entries of `lexicon` are common words, and the others names."""
        distinct, ids = tf.unique(atoms.text(atoms.starts, atoms.ends))
        plain = spelling.plain(distinct)
        lowered = spelling.lower(plain)
        entry = lexicon(lowered)
        return cls(ids, plain, lowered, tf.where(entry == 0, UNSEEN, tf.where(entry > common_count, NAME, COMMON)))

    def spread(self, values: tf.Tensor) -> tf.Tensor:
        """From a row a distinct atom to a row an atom."""
        return tf.gather(values, self.ids)

    def match(self, pattern: str) -> tf.Tensor:
        return self.spread(tf.strings.regex_full_match(self.plain, pattern))


def feature_keys(atoms: Atoms, words: Words, cut_off: tf.Tensor) -> tf.Tensor:
    """int64 [atoms, TEMPLATES]. `cut_off` marks the atoms that do not see the next."""
    spelling, size = (words.spread(values) for values in _spelling(words))  # [atoms, 10] and [atoms]
    # The kinds of the atom's first and last characters, and whether a space follows.
    shape = _wide((atoms.first_kind * len(KINDS) + atoms.last_kind) * 2 + tf.sign(atoms.gap))
    ending = (spelling[:, -1] + shape) % (2**28 - 57)  # its last six characters and shape, in 28 bits
    next_ending = tf.where(cut_off, tf.zeros_like(ending), tf.roll(ending, -1, 0))
    place = _wide(_place_in_chunk(atoms))
    enclosure, since_stop, until_stop = _surroundings(atoms, words, cut_off)
    in_context = [  # each [atoms]; what is added to a shape is below 8
        shape * 8 + _wide(words.spread(words.usage)),
        shape * 8 + _wide(size),
        shape * 8 + place,
        place,
        ending,
        ending * 2**28 + next_ending,
        shape * 8 + _wide(enclosure),
        shape * 8 + _wide(since_stop),
        shape * 8 + _wide(until_stop),
    ]
    keys = tf.concat([spelling, tf.stack(in_context, 1)], 1)
    return keys * 32 + np.arange(TEMPLATES)  # so that no two templates share a key


def _spelling(words: Words) -> tuple[tf.Tensor, tf.Tensor]:
    """Keys for three prefixes, the whole and six suffixes, [words, 10]; and the length, 0 for a Roman numeral."""
    splits, codes = decode_utf8(words.lowered)
    alike = Index([ord(variant) for variant in _ALIKE])(codes)
    codes = tf.where(alike == 0, codes, tf.gather([0, *map(ord, _ALIKE.values())], alike))
    prefixes = affix_keys(edge(codes, splits[:-1], splits[1:], 3, from_end=False))
    suffixes = affix_keys(edge(codes, splits[:-1], splits[1:], 6, from_end=True))
    whole = fingerprint(words.lowered)[:, None] // 32
    is_roman = tf.strings.regex_full_match(words.plain, "[IVXLCDM]+")
    return tf.concat([prefixes, whole, suffixes], 1), tf.where(is_roman, 0, tf.minimum(splits[1:] - splits[:-1], 6))


def _place_in_chunk(atoms: Atoms) -> tf.Tensor:
    """Three bits: whether there are letters or digits before, in and after each atom, with no space between."""
    is_word = tf.cast((atoms.first_kind >= LOWER) & (atoms.first_kind <= UNSPACED), tf.int32)
    chunk = tf.cumsum(tf.sign(atoms.gap), exclusive=True)
    totals = tf.math.segment_sum(is_word, chunk)
    before = tf.cumsum(is_word, exclusive=True) - tf.gather(tf.cumsum(totals, exclusive=True), chunk)
    return 4 * tf.sign(before) + 2 * is_word + tf.sign(tf.gather(totals, chunk) - before - is_word)


def _surroundings(atoms: Atoms, words: Words, cut_off: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """What lies beyond the network's window.

    Returns two bits, for an open bracket and an open quotation, and the distances to the last and the next stop.
    """
    places = tf.range(tf.size(cut_off))
    reach = tf.minimum(positions(cut_off), FARTHEST_OPENING)  # how far back each atom looks
    # A straight quotation mark opens where it hugs only the word after it. Where spacing is no guide, marks take turns.
    is_quote, hugs_next = words.match('"'), atoms.gap == NO_GAP
    quotes = tf.pad(tf.cumsum(tf.cast(is_quote, tf.int32)), [[1, 0]])
    is_odd = (quotes[1:] - tf.gather(quotes, places - reach)) % 2 == 1
    opens_quote = is_quote & tf.where(tf.roll(hugs_next, 1, 0) == hugs_next, is_odd, hugs_next)

    def is_open(opens: tf.Tensor, is_mark: tf.Tensor) -> tf.Tensor:
        marks = tf.pad(indices_of(is_mark), [[1, 0]])
        last = tf.gather(marks, tf.cumsum(tf.cast(is_mark, tf.int32)))
        return tf.cast(tf.gather(opens, last) & (places - last <= reach), tf.int32)

    opens_bracket = atoms.first_kind == OPENING
    in_brackets = is_open(opens_bracket, opens_bracket | (atoms.first_kind == CLOSING))
    is_stop = words.match("[.!?。।؟]+") | cut_off
    since, until = positions(is_stop), positions(tf.roll(is_stop, 1, 0)[::-1])[::-1]
    until = tf.where(cut_off, 0, tf.roll(until, -1, 0))
    return 2 * in_brackets + is_open(opens_quote, is_quote), _bucket(since), _bucket(until)


def _bucket(distances: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.Bucketize(input=distances, boundaries=_DISTANCES)


def _wide(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.int64)
