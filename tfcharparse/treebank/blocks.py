"""Sentences as CoNLL-U text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from tfcharparse.treebank.columns import COLUMNS, declaration, declared_columns
from tfcharparse.treebank.word import EMPTY, Word, with_confidence

_BREAKS_TO_SPACES = str.maketrans("\t\r\n", "   ")


class Block(Protocol):
    """What is written of a `Sentence`."""

    words: list[Word]
    other_lines: Sequence[tuple[int, str]]
    extra_columns: Mapping[str, Sequence[str]] | None


def format_sentence(sentence: Block, confidence: bool = False) -> str:
    """The CoNLL block of a sentence with its closing blank line; `confidence` goes to MISC.

    A cell cannot hold a tab or a line break, so each is written as a space. An empty cell is written as _.
    """
    lines = _word_lines(sentence.words, confidence)
    if not _are_well_formed(lines):
        lines = _word_lines(map(_writable_word, sentence.words), confidence)
    for cells in (sentence.extra_columns or {}).values():
        lines = [f"{line}\t{_writable(cell)}" for line, cell in zip(lines, cells, strict=True)]
    for position, line in reversed(sentence.other_lines):
        lines.insert(position, line.replace("\n", " ").replace("\r", " "))
    return "\n".join([*lines, "\n"])


class Formatter:
    """Formats the sentences of one file, declaring the columns wherever they change."""

    def __init__(self, confidence: bool = False) -> None:
        self._confidence = confidence
        self._extra: tuple[str, ...] = ()

    def __call__(self, sentence: Block) -> str:
        block = format_sentence(sentence, self._confidence)
        earlier, self._extra = self._extra, tuple(sentence.extra_columns or ())
        if self._extra == earlier or any(declared_columns(line) for _, line in sentence.other_lines):
            return block
        return f"{declaration(COLUMNS + self._extra)}\n{block}"


def _word_lines(words: Iterable[Word], confidence: bool) -> list[str]:
    return [
        f"{index}\t{form}\t{lemma}\t{upos}\t{xpos}\t{feats}\t{EMPTY if head is None else head}\t{label}\t{deps}\t"
        f"{with_confidence(misc, chance) if confidence and chance is not None else misc}"
        for index, form, lemma, upos, xpos, feats, head, label, deps, misc, chance, _, _ in words
    ]


def _are_well_formed(lines: list[str]) -> bool:
    """One look at the whole sentence, which is much quicker than one at each cell."""
    cells = "\t".join(lines) + "\t"
    has_bad_cell = "\n" in cells or "\r" in cells or "\t\t" in cells or (" " in cells and " \t" in cells)
    return cells.count("\t") == len(COLUMNS) * len(lines) and not has_bad_cell


def _writable_word(word: Word) -> Word:
    cells = Word._make(cell.translate(_BREAKS_TO_SPACES) or EMPTY if isinstance(cell, str) else cell for cell in word)
    return cells._replace(misc=_writable(word.misc))


def _writable(cell: str) -> str:
    """For a cell that may end its line, where readers drop spaces."""
    return cell.translate(_BREAKS_TO_SPACES).rstrip(" ") or EMPTY
