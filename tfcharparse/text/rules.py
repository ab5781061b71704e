"""Matching edit rules against words, in the graph."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.layers.vocabulary import Index
from tfcharparse.text.characters import affix_keys, edge
from tfcharparse.text.edits import CONTEXT

MOST_ADDITIONS = 12  # for one context
CODES = 2**21  # more than there are characters


class Spans(NamedTuple):
    """Word i is `codes[starts[i]:ends[i]]`."""

    codes: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor


class Match(NamedTuple):
    """An entry for each way to apply a rule to a word."""

    word: tf.Tensor
    rule: tf.Tensor
    cut: tf.Tensor  # characters removed
    affix: tf.Tensor  # their key

    def take(self, rows: tf.Tensor) -> "Match":
        return Match(*(tf.gather(column, rows) for column in self))


class Rules:
    """The rules for one end of a word. Every category has the one that changes nothing; rule 0 is none.

    Attributes:
        additions: string [rules], what each rule adds.
        addition_keys, context_keys: int [rules], hashes for features.
    """

    def __init__(self, rules: Sequence[Sequence[Any]], categories: Sequence[int], longest: int, from_end: bool) -> None:
        self.longest, self.from_end = longest, from_end
        rules = list(dict.fromkeys([*((category, "", "") for category in categories), *map(tuple, rules)]))

        # Rules with the same category and context form a group, and apply in the same places.
        groups = defaultdict(list)
        for number, (category, context, _) in enumerate(rules, 1):
            inner, outer = (ord(character) for character in context.ljust(CONTEXT, "\0"))
            groups[_group_key(category, inner, outer)].append(number)
        self.group_index = Index(list(groups))
        width = min(MOST_ADDITIONS, max(map(len, groups.values())))
        self.rules_of_group = np.zeros((1 + len(groups), width), np.int32)  # row 0 is for no group
        for row, members in enumerate(groups.values(), 1):
            self.rules_of_group[row, : len(members)] = members[:width]

        contexts = ["", *(context for _, context, _ in rules)]
        additions = ["", *(addition for _, _, addition in rules)]
        self.additions = tf.constant(additions)
        self.context_keys = np.array([zlib.crc32(text.encode()) for text in contexts])
        self.addition_keys = np.array([zlib.crc32(text.encode()) for text in additions])

    def match(self, spans: Spans, category: tf.Tensor, words: tf.Tensor | None = None) -> Match:
        """For each of `words`, which are rows of `spans`, by default all. `Match.word` is a place in `words`."""
        characters = edge(*spans, self.longest, self.from_end)  # [spans, longest], from the word's edge inwards
        # Column n of what follows is for cutting n characters. The context is the last two that are cut.
        padded = tf.pad(characters, [[0, 0], [CONTEXT, 0]])
        keys = _group_key(category[:, None], padded[:, 1:], padded[:, :-1])  # [spans, longest + 1]
        groups = tf.reshape(self.group_index(tf.reshape(keys, [-1])), [-1, self.longest + 1])
        affixes = tf.pad(affix_keys(characters), [[0, 0], [1, 0]])  # [spans, longest + 1]
        if words is not None:
            groups, affixes = tf.gather(groups, words), tf.gather(affixes, words)

        cuts = tf.where(groups)  # [cuts, 2]: a word, and a length at which some group applies
        offered = tf.gather(self.rules_of_group, tf.gather_nd(groups, cuts))  # [cuts, width]
        matches = tf.where(offered)  # [matches, 2]: a cut, and a place in its group
        cuts = tf.gather(cuts, matches[:, 0])  # [matches, 2]
        word, cut = tf.unstack(tf.cast(cuts, tf.int32), 2, 1)
        return Match(word, tf.gather_nd(offered, matches), cut, tf.gather_nd(affixes, cuts))


def _group_key(category: Any, inner: Any, outer: Any) -> Any:
    return (category * CODES + inner) * CODES + outer
