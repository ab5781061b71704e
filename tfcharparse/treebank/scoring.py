"""Attachment scores under three shared tasks' conventions."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.treebank.alignment import Overlap, Stretch, paired, stretches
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
    """Counts of scored and correct words. Every score is a percentage: an F1, or an accuracy if the words agree."""

    metric: str
    correct: Counter[str] = field(default_factory=Counter)
    gold_labels: Counter[str] = field(default_factory=Counter)
    system_labels: Counter[str] = field(default_factory=Counter)
    correct_labels: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)  # tokens, sentences and words, of both sides together
    filled: set[str] = field(default_factory=set)  # the tag scores for whose columns the gold words have values

    @property
    def words(self) -> int:
        return self.gold_labels.total()

    @property
    def uas(self) -> float:
        return self._word_score(self.correct["uas"])

    @property
    def las(self) -> float:
        return self._word_score(self.correct_labels.total())

    @property
    def tokens_f1(self) -> float:
        return _percent(2 * self.correct["tokens"], self.units["tokens"])

    @property
    def sentences_f1(self) -> float:
        return _percent(2 * self.correct["sentences"], self.units["sentences"])

    @property
    def words_f1(self) -> float:
        return _percent(2 * self.correct["words"], self.units["words"])

    def as_dict(self) -> dict[str, Any]:
        """A score is None if its column is empty throughout the gold sentences."""
        has_labels = bool(self.gold_labels.keys() - {EMPTY})
        labels = {}
        for label in sorted(self.gold_labels | self.system_labels) if has_labels else ():
            gold, system, correct = self.gold_labels[label], self.system_labels[label], self.correct_labels[label]
            labels[label] = {
                "gold": gold,
                "system": system,
                "precision": _percent(correct, system),
                "recall": _percent(correct, gold),
                "f1": _percent(2 * correct, gold + system),
            }
        return {
            "metric": self.metric,
            "words": self.words,
            "tokens_f1": self.tokens_f1,
            "sentences_f1": self.sentences_f1,
            "words_f1": self.words_f1,
            "uas": self.uas,
            "las": self.las if has_labels else None,
            **{name: self._word_score(self.correct[name]) if name in self.filled else None for name in TAG_SCORES},
            "labels": labels,
        }

    def _word_score(self, correct: int) -> float:
        return _percent(2 * correct, self.words + self.system_labels.total())


def evaluate(gold: Iterable[Sentence], system: Iterable[Sentence], metric: str = "conll18") -> Scores:
    """Scores `system` against `gold`. Where their words differ, their texts must agree, and are aligned as in udeval.

    Args:
        metric: "conll18" drops label subtypes, as udeval does. "eval07" compares whole labels, as
            SPMRL does. "conllx" compares whole labels and skips punctuation.
    """
    _check_metric(metric)
    scores = Scores(metric)
    for stretch in stretches(gold, system):
        _count_segments(stretch, scores)
        _count_words(stretch, scores)
    return scores


def verdicts(gold: Iterable[Sentence], system: Iterable[Sentence], metric: str) -> Iterator[Verdict]:
    """One for each word that `metric` scores. The sentences must have the same words."""
    _check_metric(metric)
    for index, (expected, found) in enumerate(paired(gold, system)):
        for truth, guess in zip(expected, found, strict=True):
            if _is_scored(truth, metric):
                truth, guess = _compared(truth, metric), _compared(guess, metric)
                yield Verdict(index, truth, guess, (truth.head, truth.label) == (guess.head, guess.label))


def _count_segments(stretch: Stretch, scores: Scores) -> None:
    words = Overlap(len(stretch.gold), len(stretch.system), len(stretch.partners) - 1)  # less the root
    for name, overlap in (("tokens", stretch.tokens), ("sentences", stretch.sentences), ("words", words)):
        scores.units[name] += overlap.gold + overlap.system
        scores.correct[name] += overlap.shared


def _count_words(stretch: Stretch, scores: Scores) -> None:
    metric = scores.metric
    gold = {word.id: _compared(word, metric) for word in stretch.gold if _is_scored(word, metric)}
    scores.gold_labels.update(word.label for word in gold.values())
    for name, column in TAG_SCORES.items():
        if name not in scores.filled and any(getattr(word, column) not in (EMPTY, "") for word in gold.values()):
            scores.filled.add(name)
    for guess in (_compared(word, metric) for word in stretch.system if _is_scored(word, metric)):
        scores.system_labels[guess.label] += 1
        if (truth := gold.get(stretch.partners.get(guess.id, 0))) is None:
            continue
        has_right_head = stretch.has_gold_head(guess, truth)
        scores.correct["uas"] += has_right_head
        scores.correct_labels[guess.label] += has_right_head and guess.label == truth.label
        for column in ("upos", "xpos", "feats"):
            scores.correct[column] += getattr(truth, column) == getattr(guess, column)
        # As in udeval, any lemma is right where the gold one is missing.
        scores.correct["lemmas"] += truth.lemma in (guess.lemma, EMPTY)


def _check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")


def _is_scored(word: Word, metric: str) -> bool:
    return metric != "conllx" or not all(unicodedata.category(c)[0] == "P" for c in word.form)


def _compared(word: Word, metric: str) -> Word:
    label, features = word.label, sorted(word.feats.split("|"))
    if metric == "conll18":
        label, features = label.partition(":")[0], [f for f in features if f.partition("=")[0] in UNIVERSAL_FEATURES]
    return word._replace(lemma=composed(word.lemma), label=label, feats="|".join(features))


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
