"""Training a rewriter: its dictionary and rules are read off the pairs, and its ranking is fitted to them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.data.variants import recased
from tfcharparse.models.scorer import Batch
from tfcharparse.models.weights import copy_weights
from tfcharparse.text.edits import Edits, Pair
from tfcharparse.text.rewriter import FEATURES, LONGEST_WORD, Rewriter, plain_words
from tfcharparse.text.spelling import Spelling, as_strings
from tfcharparse.training.optimizer import take_steps
from tfcharparse.training.schedule import FEW_WORDS

WORDS_PER_BATCH, EPOCHS, LEAST_STEPS, MOST_STEPS = 128, 8, 50, 4000
RATE, GENTLE_RATE = 0.1, 0.01
FEATURE_DROPOUT = 0.3
WRONG_TAGS, CAPITALS = 0.2, 0.03  # shares of a batch's words


class Triple(NamedTuple):
    word: str
    tag: int
    result: str


def train_rewriter(
    triples: Sequence[Triple],
    categories: Sequence[int],
    spelling: Spelling,
    text: Mapping[str, int],
    start: Rewriter | None,
    is_gentle: bool,
    seed: int,
) -> Rewriter | None:
    """`text` counts the words of unlabelled text. If `is_gentle`, the ranking of `start` changes only a little."""
    triples = _plain([triple for triple in triples if len(triple.word) < LONGEST_WORD], spelling)
    if not triples and not start:
        return None
    pairs = Counter(Pair(word, categories[tag], result) for word, tag, result in triples)
    known = (start.known if start else Edits(FEATURES)).grown(pairs, spelling, text)
    # A few corrections are no ground for a rule, so they change only the dictionary.
    are_few = is_gentle and len(triples) < FEW_WORDS
    if start and are_few:
        known = replace(start.known, edits=known.edits, dictionary=known.dictionary)
    model = Rewriter(known, categories, spelling)
    if start:
        copy_weights(start, model)
    if triples and not (start and are_few):
        # Each distinct triple counts once, since the ranking serves rare words.
        lessons = _Lessons(list(dict.fromkeys(triples)), len(model.known.features), spelling, seed)
        steps = min(EPOCHS * len(lessons.triples) // WORDS_PER_BATCH, MOST_STEPS)
        rate, steps = (GENTLE_RATE, steps) if start and is_gentle else (RATE, max(LEAST_STEPS, steps))
        take_steps(model, keras.optimizers.Adagrad(rate), steps, lessons.batch, "edit rules")
    return model


def _plain(triples: Sequence[Triple], spelling: Spelling) -> list[Triple]:
    strings = list({text for word, _, result in triples for text in (word, result)})
    plain = dict(zip(strings, as_strings(plain_words(tf.constant(strings, tf.string), spelling)), strict=True))
    return [Triple(plain[word], tag, plain[result]) for word, tag, result in triples]


class _Lessons:
    """Batches of words as the rewriter will meet them: some in capitals, and some with a tagger's mistake."""

    def __init__(self, triples: list[Triple], features: int, spelling: Spelling, seed: int) -> None:
        self.triples, self.features, self.spelling = triples, features, spelling
        self.random = np.random.default_rng(seed)
        self.forms = Counter(result for _, result in {(word, result) for word, _, result in triples})
        self.look_alikes = defaultdict(list)
        for word, tag, _ in triples:
            self.look_alikes[_look(word)].append(tag)

    def batch(self) -> Batch:
        chosen = self.random.integers(len(self.triples), size=min(WORDS_PER_BATCH, len(self.triples)))
        words, tags, results = zip(*(self._varied(self.triples[index]) for index in chosen), strict=True)
        kept = (self.random.random((len(chosen), self.features)) > FEATURE_DROPOUT) / (1 - FEATURE_DROPOUT)
        return {
            "words": np.array(words, object),
            "tags": np.array(tags, np.int32),
            "results": np.array(results, object),
            "is_only_form": np.array([self.forms[result] == 1 for result in results]),
            "kept": kept.astype(np.float32),
        }

    def _varied(self, triple: Triple) -> Triple:
        word, tag, result = triple
        chance = self.random.random()
        if chance < WRONG_TAGS:
            others = self.look_alikes[_look(word)]
            return Triple(word, others[self.random.integers(len(others))], result)
        if chance < WRONG_TAGS + CAPITALS and word.islower():
            return Triple(recased(word, "capitals", self.spelling.dotless_i), tag, result)
        return triple


def _look(word: str) -> tuple[bool, str]:
    """Words that a tagger would mix up."""
    return word[:1].isupper(), word[-2:]
