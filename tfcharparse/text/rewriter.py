"""Rewrites words as their lemmas, or multiword tokens as their words."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index, fingerprint
from tfcharparse.ops import indices_of
from tfcharparse.text.atoms import ADDRESS
from tfcharparse.text.characters import affix_keys, edge
from tfcharparse.text.edits import LEVELS, LONGEST_PREFIX, LONGEST_SUFFIX, ONSET, ONSET_SALT, SHORT_KEYS, Edits
from tfcharparse.text.rules import Rules, Spans
from tfcharparse.text.spelling import Spelling

BUCKETS = 131_071  # a prime
LONGEST_WORD = 200  # bytes; a longer one stays as it is
UNFIT = -1e9
AS_WRITTEN, LOWERED, KEPT_CASE = range(3)  # a candidate's base: a word with no capitals, or one of two for the others
# Each feature is a conjunction of a candidate's attributes, which `Rewriter.candidates` explains.
FEATURES = """
    category+suffix+ending tag+suffix+ending suffix+ending category+context+ending tag+cut tag+context+ending
    category+suffix+ending+stem1 category+suffix+ending+stem2 category+context+ending+stem1 context+ending+stem2
    category+ending+stem1 category+ending+stem2 category+ending+stem3 category+ending+stem4 ending+stem4 ending+stem5
    category+known+casing is_known+size is_known+suffix is_known+cut category+size category+casing+size
    category+prefix+beginning+casing tag+beginning prefix+beginning+start
    support+cut is_usual+is_known category+count+casing category+votes+is_cut count+votes+is_cut lag+support+is_known
    category+lag+is_cut category+is_usual+is_stump is_odd is_odd+is_known is_odd+votes
    """.split()


class Candidates(NamedTuple):
    owner: tf.Tensor  # the word that each rewrites
    text: tf.Tensor
    buckets: tf.Tensor  # [candidates, features]
    fit: tf.Tensor


class Lesson(NamedTuple):
    """In training, what each word's own pair has added to `Edits`, and which its candidates must not see."""

    result: tf.Tensor
    is_only_form: tf.Tensor  # whether no other word has this result


class Rewriter(keras.Model):
    """string [words], int [words] -> string [words], in NFC.

    A word that the dictionary lacks gets the best of the results that the rules offer, for the word as it is
    and in lower case. The ranking is log-linear, over hashed features. An address stays as it is.

    Args:
        categories: The category of each tag.
    """

    def __init__(self, known: Edits, categories: Sequence[int], spelling: Spelling) -> None:
        super().__init__()
        self.known, self.categories, self.spelling = known, np.array(categories, np.int64), spelling
        self.dictionary = _Table(known.dictionary, missing=-1)
        self.lexicon = _Table(known.lexicon, missing=-1)
        self.support = _Table(known.support)
        self.evidence = _Evidence(known.evidence)
        self.prefixes = Rules(known.prefixes, categories, LONGEST_PREFIX, from_end=False)
        self.suffixes = Rules(known.suffixes, categories, LONGEST_SUFFIX, from_end=True)
        self.feature_weights = self.add_weight((BUCKETS,), "zeros", name="feature_weights")
        self.built = True

    def call(self, words: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
        # Each word is rewritten once for each tag that it has.
        distinct, ids = tf.unique(fingerprint(words) + tf.cast(tags, tf.int64))
        first = tf.math.unsorted_segment_min(tf.range(tf.size(ids)), ids, tf.size(distinct))
        return tf.gather(self._rewrite(tf.gather(words, first), tf.gather(tags, first)), ids)

    def _rewrite(self, written: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
        words = plain_words(written, self.spelling)
        lowered = self.spelling.lower(words)
        category = tf.gather(self.categories, tags)
        # In one lookup, since a graph holds the dictionary once for each.
        keys = tf.concat([fingerprint(words) + category, fingerprint(lowered) + category], 0)
        own_entry, lowered_entry = tf.split(self.dictionary(keys), 2)
        entry = tf.where(own_entry < 0, lowered_entry, own_entry)
        results = self._edited(tf.where((own_entry < 0) & (entry >= 0), lowered, words), lowered, tf.maximum(entry, 0))

        is_address = tf.strings.regex_full_match(written, ADDRESS)
        unknown = indices_of((entry < 0) & ~is_address & (tf.strings.length(words) <= LONGEST_WORD))
        found = self.candidates(*(tf.gather(column, unknown) for column in (words, lowered, tags)))
        scores = tf.where(found.fit, tf.reduce_sum(tf.gather(self.feature_weights, found.buckets), 1), UNFIT)
        top_scores = tf.math.unsorted_segment_max(scores, found.owner, tf.size(unknown))
        best = indices_of(scores == tf.gather(top_scores, found.owner))
        first_best = tf.math.unsorted_segment_min(best, tf.gather(found.owner, best), tf.size(unknown))
        results = tf.tensor_scatter_nd_update(results, unknown[:, None], tf.gather(found.text, first_best))
        return Spelling().plain(tf.where(is_address, written, results))

    def _edited(self, words: tf.Tensor, lowered: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        """Applies one of `Edits.edits` to each word."""
        lowers, front, beginning, back, ending = (
            tf.gather(tf.constant(column), numbers) for column in zip(*self.known.edits, strict=True)
        )
        bases = tf.where(lowers, lowered, words)
        length = tf.strings.length(bases, "UTF8_CHAR")
        front = tf.minimum(front, length)  # only after a clash of hashes is an edit too long for its word
        stems = tf.strings.substr(bases, front, tf.maximum(length - front - back, 0), "UTF8_CHAR")
        return tf.strings.join([beginning, stems, ending])

    def candidates(
        self, words: tf.Tensor, lowered: tf.Tensor, tags: tf.Tensor, lesson: Lesson | None = None
    ) -> Candidates:
        # [bases]: each word in lower case, and then those with capitals as they are.
        is_cased = lowered != words
        cased = indices_of(is_cased)
        bases = tf.concat([lowered, tf.gather(words, cased)], 0)
        word_of_base = tf.concat([tf.range(tf.size(words)), cased], 0)
        casing = tf.concat([tf.where(is_cased, LOWERED, AS_WRITTEN), tf.fill(tf.shape(cased), KEPT_CASE)], 0)
        tags = tf.gather(tags, word_of_base)
        category = tf.gather(self.categories, tags)
        splits, codes = decode_utf8(bases)
        spans = Spans(codes, splits[:-1], splits[1:])

        # [candidates]: each prefix rule that fits a base, with each suffix rule that does.
        front = self.prefixes.match(spans, category)
        back = self.suffixes.match(spans, category, front.word)
        front = front.take(back.word)
        base = front.word
        owner, start = tf.gather(word_of_base, base), tf.gather(splits, base) + front.cut
        size = tf.gather(spans.ends, base) - back.cut - start
        stem = tf.strings.substr(tf.gather(bases, base), front.cut, tf.maximum(size, 0), "UTF8_CHAR")
        additions = tf.gather(self.prefixes.additions, front.rule), tf.gather(self.suffixes.additions, back.rule)
        text = tf.strings.join([additions[0], stem, additions[1]])
        fit = (size >= 0) & (text != "")

        keys, ending = fingerprint(text), tf.gather(self.suffixes.addition_keys, back.rule)
        known = self.lexicon(keys) + 1
        support = self.support((back.affix + ending) % SHORT_KEYS)
        onset = affix_keys(edge(codes, start + size, start + size + back.cut, ONSET, from_end=False))[:, -1]
        onset_support = self.support((onset + ONSET_SALT) % SHORT_KEYS)
        if lesson is not None:
            is_right = text == tf.gather(lesson.result, owner)
            known = tf.where(is_right & tf.gather(lesson.is_only_form, owner), 0, known)
            support, onset_support = (counts - tf.cast(is_right, tf.int32) for counts in (support, onset_support))
        # No suffix that training saw starts so. Such a cut may trim a word, but must not leave a mere stump of it.
        is_odd = (back.cut >= ONSET) & (onset_support <= 0)
        fit &= ~(is_odd & (size < back.cut) & (size <= ONSET))
        fit &= (size > 0) | (support > 0)  # and only what was seen may replace a whole word
        evidence = self.evidence(keys % SHORT_KEYS)
        votes = evidence // LEVELS
        most_votes = tf.math.unsorted_segment_max(tf.where(fit & (support > 0), votes, 0), owner, tf.size(words))
        stem_keys = tf.unstack(affix_keys(edge(codes, start, start + size, 5, from_end=True)), 5, 1)
        attributes = {
            "category": tf.gather(category, base),
            "tag": tf.gather(tags, base),
            "casing": tf.gather(casing, base),
            "start": tf.gather(affix_keys(edge(*spans, 4, from_end=False))[:, -1], base),  # the word's first letters
            "prefix": front.affix,  # what is cut at the front, and what is added there
            "beginning": tf.gather(self.prefixes.addition_keys, front.rule),
            "suffix": back.affix,  # likewise at the back
            "ending": ending,
            "context": tf.gather(self.suffixes.context_keys, back.rule),
            "cut": back.cut,
            "is_cut": tf.sign(back.cut),
            "support": tf.clip_by_value(support, 0, 3),  # other words that had this suffix replaced so
            "is_usual": tf.cast(support > 0, tf.int32),
            "is_odd": tf.cast(is_odd, tf.int32),
            "is_stump": tf.cast(size < back.cut, tf.int32),  # more is cut than is left
            "size": tf.minimum(size, 7),  # of the stem
            **{f"stem{length}": keys for length, keys in enumerate(stem_keys, 1)},  # its last characters
            "known": known,  # 1 + the category in which the treebank has this result
            "is_known": tf.sign(known),
            "count": tf.minimum(evidence % LEVELS, 5),  # of the result in unlabelled text
            "votes": _bucket(votes, [1, 2, 3, 5, 9, 17]),  # other forms of it there
            "lag": _bucket(tf.gather(most_votes, owner) - votes, [0, 1, 2, 4, 8]),  # behind the word's best in that
        }
        return Candidates(owner, text, _buckets(attributes, self.known.features), fit)

    def gradients(self, batch: dict[str, tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Of a softmax over each word's candidates, among the words for which some candidate is right."""
        words, lesson = batch["words"], Lesson(batch["results"], batch["is_only_form"])
        found = self.candidates(words, self.spelling.lower(words), batch["tags"], lesson)
        right = tf.cast(found.fit & (found.text == tf.gather(lesson.result, found.owner)), tf.float32)

        def by_word(values: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(values, found.owner, tf.size(words))

        with tf.GradientTape() as tape:
            # Dropping features keeps the others useful, for when the tag is wrong or the word is new.
            weights = tf.gather(self.feature_weights, found.buckets) * tf.gather(batch["kept"], found.owner)
            odds = tf.exp(tf.where(found.fit, tf.minimum(tf.reduce_sum(weights, 1), 60.0), UNFIT))
            losses = tf.math.log(by_word(odds) + 1e-20) - tf.math.log(by_word(odds * right) + 1e-20)
            loss = tf.reduce_sum(tf.sign(by_word(right)) * losses)
        return loss, tape.gradient(loss, self.trainable_weights)


def plain_words(words: tf.Tensor, spelling: Spelling) -> tf.Tensor:
    """As a rewriter reads them. Punctuation and symbols keep their typography, which is often their lemma."""
    is_word = tf.strings.regex_full_match(words, r"(?s).*[\pL\pN\p{Cf}].*")
    is_emoji = tf.strings.regex_full_match(words, r"\pS.*\x{200D}.*")
    return Spelling().plain(tf.where(is_word & ~is_emoji, spelling.folded(words), words))


def _bucket(values: tf.Tensor, boundaries: list[int]) -> tf.Tensor:
    return tf.raw_ops.Bucketize(input=values, boundaries=boundaries)


class _Table:
    """Maps integer keys to the values that stand beside them in `rows`."""

    def __init__(self, rows: Sequence[Sequence[int]] | np.ndarray, missing: int = 0) -> None:
        keys, values = np.array(rows, np.int64).reshape(-1, 2).T
        self.index = Index(keys)
        self.index.ids = np.append(missing, values).astype(np.int32)[self.index.ids]
        self.index.unknown_id = missing

    def __call__(self, keys: tf.Tensor) -> tf.Tensor:
        return self.index(keys)


class _Evidence:
    """Looks up `Edits.evidence`. That is large, so a stored model has it only as the graph's constant `name`."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self.name = f"evidence-{len(numbers)}"
        self.numbers = np.append(np.array(numbers, np.int64), np.iinfo(np.int64).max)

    def __call__(self, keys: tf.Tensor) -> tf.Tensor:
        numbers, least = tf.constant(self.numbers, name=self.name), keys * LEVELS**2
        place = tf.raw_ops.LowerBound(sorted_inputs=numbers[None], values=least[None])[0]
        levels = tf.gather(numbers, place) - least
        return tf.cast(tf.where(levels < LEVELS**2, levels, 0), tf.int32)


def _buckets(attributes: dict[str, tf.Tensor], features: Sequence[str]) -> tf.Tensor:
    """int [candidates] for each attribute -> int [candidates, features]: where each feature's weight lies.

    A feature's bucket is a sum of its attributes, each times a factor of its own, plus a constant, modulo BUCKETS.
    One matrix product gives all the sums. It is exact in float64, as values have 24 bits and factors 17.
    """
    values = tf.stack([tf.cast(value, tf.int64) for value in attributes.values()], 1)
    values = tf.cast(tf.bitwise.bitwise_and(values, 2**24 - 1), tf.float64)  # [candidates, attributes]
    factors, constants = np.zeros((len(attributes), len(features))), np.zeros(len(features))
    for column, feature in enumerate(features):
        names = feature.split("+")
        constants[column] = zlib.crc32(f" {names}".encode()) % BUCKETS
        for name in names:
            factors[list(attributes).index(name), column] = zlib.crc32(f"{name} {names}".encode()) % BUCKETS
    sums = values @ factors + constants
    return tf.cast(sums - BUCKETS * tf.floor(sums / BUCKETS), tf.int32)
