"""The tables of docs/papers.md, from the records that `benchmarks.papers` keeps. Published figures are in brackets."""

import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import published
from benchmarks.common import markdown_table
from tfcharparse.analysis.errors import paired_bootstrap
from tfcharparse.data.spmrl import LANGUAGES
from tfcharparse.models.presets import PRESETS

PAPERS = [name for name in PRESETS if name.startswith(("yu2017", "ballesteros2015"))]
# Each of the papers' claims rests on some of these: a preset, and its baseline.
COMPARISONS = [
    ("yu2017-cnn", "yu2017-word"),
    ("yu2017-lstm", "yu2017-word"),
    ("yu2017-cnn", "yu2017-lstm"),
    ("yu2017-w2v", "yu2017-word"),
    ("yu2017-cnn", "yu2017-w2v"),
    ("yu2017-lstm-word", "yu2017-lstm"),
    ("yu2017-cnn-word", "yu2017-cnn"),
    ("yu2017-lstm-w2v", "yu2017-lstm"),
    ("yu2017-cnn-w2v", "yu2017-cnn"),
    ("yu2017-lstm", "ballesteros2015-chars-pos"),
    ("ballesteros2015-chars", "ballesteros2015-words"),
    ("ballesteros2015-chars-pos", "ballesteros2015-words-pos"),
    ("ballesteros2015-chars", "ballesteros2015-words-pos"),
]
Runs = dict[str, dict[str, Any]]  # a treebank's records, by preset
Column = dict[str, float | str]  # a treebank's cells, by row


def read_records(folder: Path, treebanks: Collection[str]) -> dict[str, Runs]:
    records: dict[str, Runs] = defaultdict(dict)
    for name in sorted(treebanks):
        for preset in PAPERS:
            if (path := folder / f"{name}.{preset}.json").exists():
                records[name][preset] = json.loads(path.read_bytes())
    return records


def tables(records: dict[str, Runs]) -> str:
    kinds = [
        ("test LAS", scores, published.LAS),
        ("test LAS gained", comparisons, {}),
        ("dev LAS gained over `yu2017-word`", gains, published.GAINS),
        ("change in `yu2017-cnn`'s dev LAS", masked, published.MASKED),
        ("dev, with unknown words as UNK", unknown, {}),
    ]
    made = (
        _table(title, {name: column(runs) for name, runs in records.items()}, given) for title, column, given in kinds
    )
    return "\n\n".join(filter(None, made))


def scores(runs: Runs) -> Column:
    return {preset: record["LAS"] for preset, record in runs.items()}


def comparisons(runs: Runs) -> Column:
    words = next(iter(runs.values()))["words"]
    right = {preset: np.array(record["right"]) for preset, record in runs.items()}
    column: Column = {}
    for preset, baseline in COMPARISONS:
        if preset in runs and baseline in runs:
            column[f"{preset} over {baseline}"] = _tested(words, right[preset], right[baseline])
    # That one gain is significant and another is not does not show that they differ.
    if {"yu2017-lstm", "yu2017-lstm-word", "yu2017-cnn", "yu2017-cnn-word"} <= runs.keys():
        lstm, cnn = (right[f"{preset}-word"] - right[preset] for preset in ("yu2017-lstm", "yu2017-cnn"))
        column["a lookup's gain for yu2017-lstm, over its gain for yu2017-cnn"] = _tested(words, lstm, cnn)
    return column


def gains(runs: Runs) -> Column:
    return {
        f"{preset}, {ours['arcs']}": ours["LAS"] - baseline["LAS"]
        for preset in ("yu2017-cnn", "yu2017-lstm")
        if preset in runs and "yu2017-word" in runs
        for ours, baseline in zip(runs[preset]["oov"], runs["yu2017-word"]["oov"], strict=True)
        if ours["arcs"] != "all" and ours["count"]
    }


def masked(runs: Runs) -> Column:
    return {row["words"]: row["change"] for row in runs.get("yu2017-cnn", {}).get("mask", ())[1:]}


def unknown(runs: Runs) -> Column:
    column: Column = {}
    for preset in (preset for preset, record in runs.items() if "unknown" in record):
        overall, baseline = runs[preset]["unknown"][-1], preset.replace("chars", "words")
        column |= {"OOV rate": overall["OOV rate"], f"{preset}, LAS change": overall["change"]}
        if baseline in runs:
            column[f"{preset}, LAS over {baseline}"] = overall["replaced"] - _dev_las(runs[baseline], baseline)
    return column


def _tested(words: list[int], right: np.ndarray, baseline: np.ndarray) -> str:
    test = paired_bootstrap(words, right, baseline)
    p = "p < 0.001" if test["p"] < 0.001 else f"p = {test['p']:.3f}"
    return f"{test['gain']:+.2f}, {p}"


def _dev_las(record: dict[str, Any], preset: str) -> float:
    """At the check whose weights were kept."""
    deciding = record[f"dev/{PRESETS[preset].select_by}"]
    return float(record["dev/las"][max(deciding, key=deciding.get)])


def _table(title: str, columns: dict[str, Column], given: dict[str, tuple[float, ...]]) -> str:
    """Empty if no run has a cell for it. All of SPMRL also gets an average."""
    has_average = list(columns) == list(LANGUAGES) and bool(given)
    rows = []
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        theirs = [_published(given, row, name) for name in columns]
        ours = [column.get(row) for column in columns.values()]
        if has_average:
            ours, theirs = [*ours, _mean(ours)], [*theirs, _mean(theirs)]
        rows.append([row, *map(_cell, ours, theirs)])
    return markdown_table([title, *columns, *["average"] * has_average], rows) if rows else ""


def _published(given: dict[str, tuple[float, ...]], row: str, treebank: str) -> float | None:
    place = published.column(treebank)
    return given[row][place] if row in given and place is not None else None


def _mean(cells: list) -> float | None:
    return None if None in cells else sum(cells) / len(cells)


def _cell(ours: float | str | None, theirs: float | None) -> str:
    if ours is None or isinstance(ours, str):
        return ours or ""
    return f"{ours:.2f}" if theirs is None else f"{ours:.2f} ({theirs:.2f})"
