"""Attachment scores under three shared tasks' conventions."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import EMPTY, Sentence, Word
from tfcharparse.treebank.tokens import composed

METRICS = ("conll18", "eval07", "conllx")
# The features that count towards UFeats in the CoNLL 2018 scorer.
UNIVERSAL_FEATURES = frozenset(
    "PronType NumType Poss Reflex Foreign Abbr Gender Animacy Number Case Definite Degree VerbForm Mood "
    "Tense Aspect Voice Evident Polarity Person Polite".split()
)
TAG_SCORES = {"upos": "upos", "xpos": "xpos", "feats": "feats", "lemmas": "lemma"}  # and their columns


class Verdict(NamedTuple):
    """A word as a metric sees it, and whether its head and label are right."""

    sentence: int  # from 0
    gold: Word
    system: Word
    right: bool


@dataclass
class Scores:
    """Counts of scored and correct words. Every score is a percentage."""

    metric: str
    correct: Counter[str] = field(default_factory=Counter)
    gold_labels: Counter[str] = field(default_factory=Counter)
    system_labels: Counter[str] = field(default_factory=Counter)
    correct_labels: Counter[str] = field(default_factory=Counter)

    @property
    def words(self) -> int:
        return self.gold_labels.total()

    @property
    def uas(self) -> float:
        return _percent(self.correct["uas"], self.words)

    @property
    def las(self) -> float:
        return _percent(self.correct_labels.total(), self.words)

    def as_dict(self) -> dict[str, Any]:
        labels = {}
        for label in sorted(self.gold_labels | self.system_labels):
            gold, system, correct = self.gold_labels[label], self.system_labels[label], self.correct_labels[label]
            labels[label] = {
                "gold": gold,
                "system": system,
                "precision": _percent(correct, system),
                "recall": _percent(correct, gold),
                "f1": _percent(2 * correct, gold + system),
            }
        tags = {name: _percent(self.correct[name], self.words) for name in TAG_SCORES}
        return {"metric": self.metric, "words": self.words, "uas": self.uas, "las": self.las, **tags, "labels": labels}


def evaluate(gold: Iterable[Sentence], system: Iterable[Sentence], metric: str = "conll18") -> Scores:
    """Scores `system` against `gold`, which must have the same words.

    Args:
        metric: "conll18" drops label subtypes, as udeval does. "eval07" compares whole labels, as
            SPMRL does. "conllx" compares whole labels and skips punctuation.
    """
    scores = Scores(metric)
    for _, truth, guess, right in verdicts(gold, system, metric):
        scores.gold_labels[truth.label] += 1
        scores.system_labels[guess.label] += 1
        scores.correct_labels[guess.label] += right
        scores.correct["uas"] += truth.head == guess.head
        for name, column in TAG_SCORES.items():
            scores.correct[name] += getattr(truth, column) == getattr(guess, column)
    return scores


def verdicts(gold: Iterable[Sentence], system: Iterable[Sentence], metric: str) -> Iterator[Verdict]:
    """One for each word that `metric` scores."""
    if metric not in METRICS:
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")
    for index, (expected, found) in enumerate(aligned(gold, system)):
        for truth, guess in zip(expected, found, strict=True):
            if truth.head is None:
                raise InputError(f"{expected.origin}: sentence {index + 1}: gold word {truth.id} has no head")
            if metric == "conllx" and all(unicodedata.category(c)[0] == "P" for c in truth.form):
                continue
            # As in udeval, any lemma is right where the gold one is missing.
            guess = _compared(guess._replace(lemma=EMPTY) if truth.lemma == EMPTY else guess, metric)
            truth = _compared(truth, metric)
            yield Verdict(index, truth, guess, (truth.head, truth.label) == (guess.head, guess.label))


def aligned(gold: Iterable[Sentence], system: Iterable[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Pairs the sentences, which must have the same words."""
    for number, (expected, found) in enumerate(zip_longest(gold, system), 1):
        _check_same_words(expected, found, number)
        yield expected, found


def _compared(word: Word, metric: str) -> Word:
    label, features = word.label, sorted(word.feats.split("|"))
    if metric == "conll18":
        label, features = label.partition(":")[0], [f for f in features if f.partition("=")[0] in UNIVERSAL_FEATURES]
    return word._replace(lemma=composed(word.lemma), label=label, feats="|".join(features))


def _check_same_words(gold: Sentence | None, system: Sentence | None, number: int) -> None:
    if gold is None or system is None:
        extra = gold or system
        other = "gold" if gold is None else "system"
        raise InputError(f"{extra.origin if extra else ''}: sentence {number} is missing from the {other} file")
    if gold.forms != system.forms and [*map(composed, gold.forms)] != [*map(composed, system.forms)]:
        raise InputError(f"{system.origin}: sentence {number} has other words than {gold.origin}")


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
