"""Where a parser goes wrong, and whether two parsers really differ."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcharparse.analysis.report import Report, Table, bars, percent
from tfcharparse.treebank.scoring import Verdict, verdicts
from tfcharparse.treebank.sentence import Sentence, Word
from tfcharparse.treebank.trees import non_projective

LENGTHS = {"1": 1, "2": 2, "3-6": 6, "7-14": 14, "15+": np.inf}  # up to which each class reaches
SAMPLES = 10_000


def errors(gold: Sequence[Sentence], system: Sequence[Sentence], metric: str) -> Report:
    """Recall is over the gold arcs of a kind and precision over the system's; head and label must be right."""
    judged = list(verdicts(gold, system, metric))
    crossing = {"gold": [non_projective(s.heads) for s in gold], "system": [non_projective(s.heads) for s in system]}

    def table(name: str, kind: Callable[[Verdict, str], str], order: Sequence[str] = ()) -> Table:
        hits: dict[str, dict[str, list[bool]]] = defaultdict(lambda: {"gold": [], "system": []})
        for verdict in judged:
            for side in ("gold", "system"):
                hits[kind(verdict, side)][side].append(verdict.right)
        return [
            {name: key, "gold": len(truth), "system": len(found), "precision": percent(found), "recall": percent(truth)}
            for key in order or sorted(hits, key=lambda key: (-len(hits[key]["gold"]), key))
            for truth, found in [hits[key].values()]
        ]

    def projectivity(verdict: Verdict, side: str) -> str:
        return "non-projective" if verdict.gold.id in crossing[side][verdict.sentence] else "projective"

    tables = {
        "label": table("label", lambda verdict, side: getattr(verdict, side).label),
        "length": table("length", lambda verdict, side: _length(getattr(verdict, side)), ["root", *LENGTHS]),
        "arc": table("arc", projectivity, ["projective", "non-projective"]),
    }

    def draw(figure: Any) -> None:
        figure.set_size_inches(9, 6)
        panels = figure.subplot_mosaic([["label"] * 3, ["length", "length", "arc"]])
        for name, axes in panels.items():
            bars(axes, tables[name][:15], name, ["precision", "recall"], "%")
        panels["label"].tick_params("x", labelrotation=45)

    return Report(tables, draw)


def _length(word: Word) -> str:
    return next(name for name, most in LENGTHS.items() if abs(word.head - word.id) <= most) if word.head else "root"


def compare(gold: Sequence[Sentence], system: Sequence[Sentence], baseline: Sequence[Sentence], metric: str) -> Report:
    counts = np.zeros((len(gold), 5))  # words, then each system's right heads and right arcs
    for pair in zip(verdicts(gold, system, metric), verdicts(gold, baseline, metric), strict=True):
        counts[pair[0].sentence] += [1, *(v.gold.head == v.system.head for v in pair), *(v.right for v in pair)]
    words, heads, arcs = counts[:, 0], counts[:, 1:3].T, counts[:, 3:].T
    table = [{"score": name, **paired_bootstrap(words, *right)} for name, right in (("UAS", heads), ("LAS", arcs))]
    return Report({"compare": table})


def paired_bootstrap(words: ArrayLike, system: ArrayLike, baseline: ArrayLike) -> dict[str, float]:
    """From each sentence's number of words, and of those that either parser has right.

    p is two-sided, and `low` to `high` holds 95% of the resampled gains.
    """
    counts = np.array([words, system, baseline], float).T
    random, size = np.random.default_rng(0), len(counts)
    draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(SAMPLES))
    totals = np.array([counts.sum(0), *(draw @ counts for draw in draws)])
    ours, theirs = (100 * totals[:, 1:] / np.maximum(totals[:, :1], 1)).T
    gain, resampled = (ours - theirs)[0], (ours - theirs)[1:]
    low, high = np.percentile(resampled, [2.5, 97.5])
    p = (1 + np.sum(np.abs(resampled - gain) >= abs(gain))) / (1 + SAMPLES)
    return {"system": ours[0], "baseline": theirs[0], "gain": gain, "low": low, "high": high, "p": p}
