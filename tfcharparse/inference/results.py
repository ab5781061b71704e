"""Joining what a model predicted with what the caller gave."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.inference.inputs import Input
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.word import CONFIDENCE, EMPTY, Word, bare_words, without_confidence, words_from_columns

KEEPABLE = ("lemma", "upos", "xpos", "feats", "deps")
_FIELDS = {  # a signature's outputs, and the fields of `Word` that they fill
    "lemmas": "lemma",
    "upos": "upos",
    "xpos": "xpos",
    "feats": "feats",
    "heads": "head",
    "labels": "label",
    "confidence": "confidence",
}
Columns = dict[str, Sequence[Any]]  # by field, a cell for each word of a batch
_decoded_tag = lru_cache(maxsize=16_384)(bytes.decode)  # words with the same tag or label then share one string


def kept_columns(names: str | Iterable[str]) -> frozenset[str]:
    """From a list of names, or a string of them with commas between."""
    listed = names.split(",") if isinstance(names, str) else names
    kept = frozenset(str(name).strip().lower() for name in listed) - {""}
    if unknown := sorted(kept.difference(KEEPABLE)):
        raise InputError(f"cannot keep {unknown[0]!r}; choose from {', '.join(KEEPABLE)}")
    return kept


def annotated(sentences: list[Input], outputs: Mapping[str, np.ndarray], keep: frozenset[str]) -> list[Sentence]:
    """The sentences with the signature's outputs, and without what would contradict their new trees."""
    present = np.arange(outputs["heads"].shape[1]) < outputs["lengths"][:, None]  # [sentences, longest]
    columns: Columns
    if present.any() and any(isinstance(sentence, Sentence) for sentence in sentences):
        given = chain.from_iterable(s.words if isinstance(s, Sentence) else bare_words(s) for s in sentences)
        columns = dict(zip(Word._fields, zip(*given, strict=True), strict=False))
        _clear_stale(columns, keep)
    else:
        columns = {"id": (np.nonzero(present)[1] + 1).tolist(), "form": list(chain.from_iterable(sentences))}
    for name in _FIELDS.keys() & outputs.keys():
        field = _FIELDS[name]
        predicted = _as_python(outputs[name][present], field)
        if field in keep and field in columns:
            predicted = [new if old in (EMPTY, "") else old for old, new in zip(columns[field], predicted, strict=True)]
        columns[field] = predicted
    words = words_from_columns(columns)
    ends = outputs["lengths"].cumsum().tolist()
    return [_with_words(s, words[end - len(s) : end], keep) for s, end in zip(sentences, ends, strict=True)]


def _as_python(cells: np.ndarray, field: str) -> list[Any]:
    if cells.dtype != object:
        return cells.tolist()
    # There is no end of new lemmas, and one may be huge, so they are not remembered.
    return list(map(bytes.decode if field == "lemma" else _decoded_tag, cells.tolist()))


def _clear_stale(columns: Columns, keep: frozenset[str]) -> None:
    if CONFIDENCE in "".join(columns["misc"]):
        columns["misc"] = list(map(without_confidence, columns["misc"]))
    if "deps" not in keep and set(deps := columns.pop("deps")) != {EMPTY}:
        # A bare number is CoNLL-X's PHEAD, and then the last column is PDEPREL and not MISC.
        columns["misc"] = [EMPTY if old.isdigit() else misc for old, misc in zip(deps, columns["misc"], strict=True)]


def _with_words(given: Input, words: list[Word], keep: frozenset[str]) -> Sentence:
    if not isinstance(given, Sentence):
        return Sentence(words)
    lines = given.other_lines
    if lines and "deps" not in keep:  # only DEPS ties an empty node to the sentence
        lines = [(position, line) for position, line in lines if line[0] == "#" or "." not in line.partition("\t")[0]]
    return Sentence(words, lines, given.origin, given.extra_columns)
