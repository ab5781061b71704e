"""What words outside the training data cost, and which part of a word the parser needs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from tfcharparse.analysis.report import Report, Table, bars, difference, percent
from tfcharparse.inference.parser import Parser
from tfcharparse.treebank.scoring import Verdict, verdicts
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import composed

MASK = "\ufffc"  # no treebank has it
UNKNOWN = "UNK"  # three ordinary letters, as Ballesteros et al. have it
MASKINGS = ("abc", "♣bc", "a♣c", "ab♣", "a♣♣", "♣b♣", "♣♣c")
OOV_RATES = (0, 10, 20, 30, 40, 50, 101)


class Vocabulary:
    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._words = {composed(word.form) for sentence in sentences for word in sentence}

    def __contains__(self, form: str) -> bool:
        return composed(form) in self._words


def oov(gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], known: Vocabulary, metric: str) -> Report:
    """Yu & Vu's Table 2. A gold arc is OOV if either of its ends is. A second system is the baseline."""

    def is_known(verdict: Verdict) -> bool:
        head = verdict.gold.head
        return verdict.gold.form in known and (not head or gold[verdict.sentence][head - 1].form in known)

    judged = [list(verdicts(gold, system, metric)) for system in systems]
    kinds = ["IV" if is_known(verdict) else "OOV" for verdict in judged[0]]
    table: Table = []
    for name in ("IV", "OOV", "all"):
        hits = [[v.right for v, kind in zip(each, kinds, strict=True) if name in (kind, "all")] for each in judged]
        las, *baseline = map(percent, hits)
        table.append({"arcs": name, "count": len(hits[0]), "LAS": las})
        if baseline:
            table[-1] |= {"baseline": baseline[0], "gain": difference(las, baseline[0])}
    series = ["LAS", "baseline"][: len(systems)]
    return Report({"oov": table}, lambda figure: bars(figure.subplots(), table, "arcs", series, "LAS"))


def masked(form: str, masking: str) -> str:
    """Replaces each character of the thirds that `masking` marks with ♣."""
    form = composed(form)
    thirds = (form[start:end] for start, end in pairwise(round(len(form) * part / 3) for part in range(4)))
    return "".join(MASK * len(third) if mark == "♣" else third for third, mark in zip(thirds, masking, strict=True))


def mask(gold: Sequence[Sentence], parser: Parser, metric: str) -> Report:
    """Yu & Vu's Table 3."""
    judged = {masking: _judge(gold, parser, partial(masked, masking=masking), metric) for masking in MASKINGS}
    scores = {masking: percent([verdict.right for verdict in each]) for masking, each in judged.items()}
    table = [{"words": name, "LAS": las, "change": difference(las, scores["abc"])} for name, las in scores.items()]
    return Report(
        {"mask": table}, lambda figure: bars(figure.subplots(), table[1:], "words", ["change"], "change in LAS")
    )


def unknown(gold: Sequence[Sentence], parser: Parser, known: Vocabulary, metric: str) -> Report:
    """Ballesteros et al.'s Figure 5. Their points are treebanks; here they are sentences of like OOV rate, then all."""
    is_new = [[word.form not in known for word in sentence] for sentence in gold]
    rates = [percent(words) or 0.0 for words in is_new]
    judged = [_judge(gold, parser, change, metric) for change in (str, lambda form: form if form in known else UNKNOWN)]
    table: Table = []
    for low, high in [*pairwise(OOV_RATES), (0, 101)]:
        if chosen := {number for number, rate in enumerate(rates) if low <= rate < high}:
            las, replaced = (percent([v.right for v in each if v.sentence in chosen]) for each in judged)
            name = "all" if high - low > 100 else f"{low}-{min(high, 100)}% OOV"
            rate = percent([new for number in chosen for new in is_new[number]])
            row = {"sentences": name, "count": len(chosen), "OOV rate": rate, "LAS": las, "replaced": replaced}
            table.append({**row, "change": difference(replaced, las)})

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for rows, style, name in ((table[:-1], "o-", "sentences by OOV rate"), (table[-1:], "s", "all")):
            axes.plot([row["OOV rate"] for row in rows], [row["change"] for row in rows], style, label=name)
        axes.set(xlabel="OOV rate, %", ylabel="change in LAS with unknown words replaced")
        axes.legend()

    return Report({"unknown": table}, draw)


def _judge(gold: Sequence[Sentence], parser: Parser, change: Callable[[str], str], metric: str) -> list[Verdict]:
    parsed = parser.parse(Sentence([w._replace(form=change(w.form)) for w in s], (), s.origin) for s in gold)
    restored = (
        Sentence([new._replace(form=old.form) for old, new in zip(*pair, strict=True)])
        for pair in zip(gold, parsed, strict=True)
    )
    return list(verdicts(gold, restored, metric))
