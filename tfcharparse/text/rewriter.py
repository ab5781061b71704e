"""Rewrites words as their lemmas, or multiword tokens as their words."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers import UnicodeNormalization
from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index, StringIndex, fingerprint
from tfcharparse.ops import indices_of
from tfcharparse.text.characters import affix_keys, edge
from tfcharparse.text.edits import CONTEXT, LONGEST_PREFIX, LONGEST_SUFFIX, Edits

BUCKETS = 131_071  # a prime
LONGEST_WORD = 200  # bytes; a longer one stays as it is
MOST_ADDITIONS = 12  # for one context
UNFIT = -1e9
# Each feature is a conjunction of a candidate's attributes. stemN is the stem's last N characters, and
# `known` the category in which the dictionary has the candidate as a result.
FEATURES = [
    feature.split("+")
    for feature in """
    category+suffix+ending tag+suffix+ending suffix+ending category+context+ending tag+cut tag+context+ending
    category+suffix+ending+stem1 category+suffix+ending+stem2 category+context+ending+stem1 context+ending+stem2
    category+ending+stem1 category+ending+stem2 category+ending+stem3 category+ending+stem4 ending+stem4 ending+stem5
    category+known+casing is_known+size is_known+suffix is_known+cut category+size category+casing+size
    category+prefix+beginning+casing tag+beginning prefix+beginning+start
    """.split()
]


class Candidates(NamedTuple):
    owner: tf.Tensor  # the word that each rewrites
    text: tf.Tensor
    buckets: tf.Tensor  # [candidates, features]
    fit: tf.Tensor


class Rewriter(keras.Model):
    """string [words], int [words] -> string [words], in NFC.

    A word that the dictionary lacks gets the best of the results that the rules offer, for the word as it is
    and in lower case. The ranking is log-linear, over hashed features.

    Args:
        categories: The category of each tag.
    """

    def __init__(self, known: Edits, categories: Sequence[int]) -> None:
        super().__init__()
        self.known, self.categories = known, np.array(categories, np.int64)
        words, kinds, results = zip(*known.dictionary, strict=True)
        self.dictionary = Index(fingerprint(tf.constant(words)).numpy() + kinds)
        self.results = tf.constant(["", *results])
        by_result = Counter(zip(results, kinds, strict=True)).most_common()
        lexicon = dict(pair for pair, _ in reversed(by_result))
        self.lexicon, self.lexicon_categories = StringIndex(list(lexicon)), np.array([-1, *lexicon.values()]) + 1
        self.prefixes = _Rules(known.prefixes, categories, LONGEST_PREFIX, from_end=False)
        self.suffixes = _Rules(known.suffixes, categories, LONGEST_SUFFIX, from_end=True)
        self.normalization = UnicodeNormalization("NFC")
        self.feature_weights = self.add_weight((BUCKETS,), "zeros", name="feature_weights")
        self.built = True

    def call(self, words: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
        words = self.normalization(words)
        entries = self.dictionary(fingerprint(words) + tf.gather(self.categories, tags))
        unknown = indices_of((entries == 0) & (tf.strings.length(words) <= LONGEST_WORD))
        found = self.candidates(tf.gather(words, unknown), tf.gather(tags, unknown))
        scores = self._scores(found, tf.gather(self.feature_weights, found.buckets))
        best = indices_of(scores == tf.gather(_by_owner(tf.math.unsorted_segment_max, scores, found), found.owner))
        first = tf.math.unsorted_segment_min(best, tf.gather(found.owner, best), tf.size(unknown))
        results = tf.where(entries == 0, words, tf.gather(self.results, entries))
        return tf.tensor_scatter_nd_update(results, unknown[:, None], self.normalization(tf.gather(found.text, first)))

    def candidates(self, words: tf.Tensor, tags: tf.Tensor, withheld: tf.Tensor | None = None) -> Candidates:
        """`withheld` gives, for each word, a result that counts as unknown."""
        lowered = tf.strings.lower(words, "utf-8")
        is_cased = lowered != words
        cased = indices_of(is_cased)
        bases = tf.concat([lowered, tf.gather(words, cased)], 0)
        owner = tf.concat([tf.range(tf.size(words)), cased], 0)
        casing = tf.concat([tf.cast(is_cased, tf.int32), 2 + 0 * cased], 0)
        tags = tf.gather(tags, owner)
        category = tf.gather(self.categories, tags)
        splits, codes = decode_utf8(bases)
        spans = codes, splits[:-1], splits[1:]
        base, front = self.prefixes.match(spans, category, None)
        row, back = self.suffixes.match(spans, category, base)
        base, front = tf.gather(base, row), _Match(*(tf.gather(column, row) for column in front))

        owner, start = tf.gather(owner, base), tf.gather(splits, base) + front.cut
        size = tf.gather(spans[2], base) - back.cut - start
        stem = tf.strings.substr(tf.gather(bases, base), front.cut, tf.maximum(size, 0), "UTF8_CHAR")
        additions = tf.gather(self.prefixes.additions, front.rule), tf.gather(self.suffixes.additions, back.rule)
        text = tf.strings.join([additions[0], stem, additions[1]])
        known = tf.gather(self.lexicon_categories, self.lexicon(text))
        if withheld is not None:
            known = tf.where(text == tf.gather(withheld, owner), 0 * known, known)
        stem_keys = tf.unstack(affix_keys(edge(codes, start, start + size, 5, from_end=True)), 5, 1)
        attributes = {
            "category": tf.gather(category, base),
            "tag": tf.gather(tags, base),
            "casing": tf.gather(casing, base),
            "start": tf.gather(affix_keys(edge(*spans, 4, from_end=False))[:, -1], base),
            "prefix": front.affix,
            "beginning": tf.gather(self.prefixes.addition_keys, front.rule),
            "suffix": back.affix,
            "context": tf.gather(self.suffixes.context_keys, back.rule),
            "ending": tf.gather(self.suffixes.addition_keys, back.rule),
            "cut": back.cut,
            "size": tf.minimum(size, 7),
            "known": known,
            "is_known": tf.sign(known),
            **{f"stem{length}": keys for length, keys in enumerate(stem_keys, 1)},
        }
        return Candidates(owner, text, _buckets(attributes), (size >= 0) & (text != ""))

    def gradients(self, batch: dict[str, tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Of a softmax over each word's candidates, among the words for which some candidate is right."""
        found = self.candidates(batch["words"], batch["tags"], batch["withheld"])
        right = tf.cast(found.fit & (found.text == tf.gather(batch["results"], found.owner)), tf.float32)
        with tf.GradientTape() as tape:
            # Dropping features keeps the others useful, for when the tag is wrong or the word is new.
            weights = tf.gather(self.feature_weights, found.buckets) * tf.gather(batch["kept"], found.owner)
            odds = tf.exp(tf.minimum(self._scores(found, weights), 60.0))
            good, total = (_by_owner(tf.math.unsorted_segment_sum, x, found) + 1e-20 for x in (odds * right, odds))
            reachable = tf.sign(_by_owner(tf.math.unsorted_segment_sum, right, found))
            loss = tf.reduce_sum(reachable * (tf.math.log(total) - tf.math.log(good)))
        return loss, tape.gradient(loss, self.trainable_weights)

    def _scores(self, found: Candidates, weights: tf.Tensor) -> tf.Tensor:
        return tf.where(found.fit, tf.reduce_sum(weights, 1), UNFIT)


class _Match(NamedTuple):
    rule: tf.Tensor
    cut: tf.Tensor  # characters removed
    affix: tf.Tensor  # their key


class _Rules:
    """The rules for one end of a word. Every category has the one that changes nothing; rule 0 is none."""

    def __init__(self, rules: Sequence[Sequence[Any]], categories: Sequence[int], longest: int, from_end: bool) -> None:
        rules = list(dict.fromkeys([*((category, "", "") for category in categories), *map(tuple, rules)]))
        groups = defaultdict(list)
        for number, (category, context, _) in enumerate(rules, 1):
            groups[_rule_key(category, *map(ord, context.ljust(CONTEXT, "\0")))].append(number)
        self.index, self.longest, self.from_end = Index(list(groups)), longest, from_end
        width = min(MOST_ADDITIONS, max(map(len, groups.values())))
        self.table = np.array([[*group, *[0] * width][:width] for group in [[], *groups.values()]], np.int32)
        _, contexts, additions = zip((0, "", ""), *rules, strict=True)
        self.additions = tf.constant(additions)
        self.context_keys, self.addition_keys = (
            np.array([zlib.crc32(text.encode()) for text in texts]) for texts in (contexts, additions)
        )

    def match(
        self, spans: tuple[tf.Tensor, tf.Tensor, tf.Tensor], category: tf.Tensor, words: tf.Tensor | None
    ) -> tuple[tf.Tensor, _Match]:
        """Each way to apply a rule to each of `words`, by default all, and the place in `words` that it is for."""
        characters = edge(*spans, self.longest, self.from_end)
        padded = tf.pad(characters, [[0, 0], [CONTEXT, 0]])
        keys = _rule_key(category[:, None], padded[:, 1:], padded[:, :-1])
        groups = tf.reshape(self.index(tf.reshape(keys, [-1])), [-1, self.longest + 1])
        affixes = tf.pad(affix_keys(characters), [[0, 0], [1, 0]])
        if words is not None:
            groups, affixes = tf.gather(groups, words), tf.gather(affixes, words)
        cuts = tf.where(groups)
        offered = tf.gather(self.table, tf.gather_nd(groups, cuts))
        places = tf.where(offered)
        cuts = tf.gather(cuts, places[:, 0])
        row, cut = tf.unstack(tf.cast(cuts, tf.int32), 2, 1)
        return row, _Match(tf.gather_nd(offered, places), cut, tf.gather_nd(affixes, cuts))


def _rule_key(category: Any, inner: Any, outer: Any) -> Any:
    return (category * 2**21 + inner) * 2**21 + outer


def _buckets(attributes: dict[str, tf.Tensor]) -> tf.Tensor:
    """A linear hash of each feature's attributes. Small values keep it exact in a quick float product."""
    values = tf.stack([tf.cast(value, tf.int64) for value in attributes.values()], 1)
    values = tf.pad(tf.cast(tf.bitwise.bitwise_and(values, 2**24 - 1), tf.float64), [[0, 0], [0, 1]], constant_values=1)
    factors = [
        [zlib.crc32(f"{name} {feature}".encode()) % BUCKETS * (name in [*feature, ""]) for feature in FEATURES]
        for name in [*attributes, ""]
    ]
    sums = values @ np.array(factors, np.float64)
    return tf.cast(sums - BUCKETS * tf.floor(sums / BUCKETS), tf.int32)


def _by_owner(reduce: Any, values: tf.Tensor, found: Candidates) -> tf.Tensor:
    # There are at least as many candidates as words.
    return reduce(values, found.owner, tf.size(found.owner))
