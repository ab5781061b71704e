"""A streaming reader and writer for CoNLL-U, CoNLL-U Plus and CoNLL-X."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from tfcharparse.errors import InputError, OnInvalid, refuse
from tfcharparse.files import File, Unreadable, display_name, scan_lines, text_output
from tfcharparse.treebank.blocks import Formatter, format_sentence
from tfcharparse.treebank.columns import COLUMNS, Columns, declaration, declared_columns, extra_columns
from tfcharparse.treebank.sentence import MAX_WORDS, Sentence, Sentences
from tfcharparse.treebank.word import CONFIDENCE, EMPTY, Word, as_word, written_confidence

__all__ = [
    "COLUMNS",
    "ConllReader",
    "declared_columns",
    "format_sentence",
    "from_conllu",
    "read_conll",
    "read_sentences",
    "write_conll",
]

MAX_OTHER_LINES = 2 * MAX_WORDS
MAX_CHARACTERS = 10_000_000  # in the lines of one sentence
LAST_LINE = (0, "")  # a blank one, which ends the last sentence if the file does not
_TOKEN_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}")
_HEAD = re.compile(r"-?[0-9]{1,9}")


def read_conll(path: File, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Yields the sentences of a file, a .gz file, an open file, or "-" for standard input.

    Raises:
        InputError: At the first malformed line. Trees are not checked.
    """
    return read_sentences(scan_lines(path, encoding), display_name(path))


def from_conllu(text: str) -> Sentences:
    """The sentences of a string in any format that `read_conll` takes."""
    if not isinstance(text, str):
        raise InputError(f"expected a string of CoNLL-U, found {type(text).__name__}; for a file, use read_conll")
    return Sentences(read_sentences(scan_lines(io.StringIO(text, newline=None), "utf-8"), "<string>"))


def read_sentences(lines: Iterable[tuple[int, str]], name: str, columns: Columns | None = None) -> Iterator[Sentence]:
    """From numbered lines without their endings.

    Args:
        columns: For lines from the middle of a file, what `declared_columns` last found before them.
    """
    reader = ConllReader(name, columns=columns)
    yield from reader.read(chain(lines, [LAST_LINE]))
    reader.finish()


def write_conll(sentences: Iterable[Sentence], path: File, confidence: bool = False) -> None:
    """Writes UTF-8 to a file, a .gz file, an open file or "-". A file is replaced only when all is written."""
    with text_output(path) as stream:
        for block in map(Formatter(confidence), sentences):
            stream.write(block)


class ConllReader:
    """Reads one file, whose lines may come over several calls of `read`.

    Whatever columns the file declares, its sentences have the usual ten, and the others as `extra_columns`.
    """

    def __init__(self, name: str, on_invalid: OnInvalid = refuse, columns: Columns | None = None) -> None:
        self._name, self._on_invalid = name, on_invalid
        self._declare(columns or COLUMNS)
        self._begin_sentence()

    def _begin_sentence(self) -> None:
        self._words: list[Word] = []
        self._other_lines: list[tuple[int, str]] = []
        self._extra_cells: list[list[str]] = []  # [words, extra columns]
        self._start = 0  # the number of the first line
        self._characters = 0
        self._covered = 0  # the last word that lies in a multiword token
        self._is_invalid = False

    def read(self, lines: Iterable[tuple[int, str]]) -> Iterator[Sentence]:
        """Yields each sentence at the blank line after it."""
        for number, line in lines:
            if (not line or line.isspace()) and not isinstance(line, Unreadable):
                if sentence := self._end_sentence():
                    yield sentence
            elif not self._is_invalid:
                self._start = self._start or number
                if line[0] == "#":
                    line = self._apply_declaration(line, number)
                try:
                    self._add(line)
                except InputError as error:
                    self._reject(number, str(error))

    def finish(self) -> None:
        if self._other_lines:
            self._reject(self._start, "the file ends with a sentence that has no words")

    def _declare(self, columns: Columns) -> None:
        self._columns, self._extra = columns, extra_columns(columns)
        self._is_plain = columns == COLUMNS

    def _apply_declaration(self, comment: str, number: int) -> str:
        """Returns the comment as it is to be written again. No line can be read after a bad declaration."""
        try:
            columns = None if isinstance(comment, Unreadable) else declared_columns(comment)
            if columns and self._words:
                raise InputError("global.columns must stand before a sentence")
        except InputError as error:
            raise InputError(f"{self._name}:{number}: {error}") from None
        if columns is None:
            return comment
        self._declare(columns)
        return comment if self._is_plain else declaration(COLUMNS + self._extra)

    def _end_sentence(self) -> Sentence | None:
        if not self._is_invalid and self._covered > len(self._words):
            self._reject(self._start, "a multiword token reaches past the end of this sentence")
        if self._is_invalid:
            self._begin_sentence()
        if not self._words:  # comments that a blank line cuts off stay with the next sentence
            return None
        sentence = Sentence(self._words, self._other_lines, f"{self._name}:{self._start}")
        if self._extra:
            sentence.extra_columns = dict(zip(self._extra, zip(*self._extra_cells, strict=True), strict=True))
        self._begin_sentence()
        return sentence

    def _reject(self, number: int, reason: str) -> None:
        self._is_invalid = True
        self._on_invalid(InputError(f"{self._name}:{number}: {reason}"))

    def _add(self, line: str) -> None:
        if isinstance(line, Unreadable):
            raise InputError(line.reason)
        self._characters += len(line)
        if self._characters > MAX_CHARACTERS:
            raise InputError(f"the sentence has over {MAX_CHARACTERS:,} characters")
        # Where FORM comes first, a word may start with # too.
        may_be_word = self._columns[0] != "ID" and line.count("\t") == len(self._columns) - 1 and line[:2] != "# "
        if line[0] == "#" and not may_be_word:
            self._add_other(line)
            return
        position = len(self._words) + 1
        cells = line.rstrip(" \t").split("\t")
        if len(cells) != len(self._columns) or "" in cells:
            raise InputError(_explain_cells(line, cells, self._columns))
        if not self._is_plain:
            named = {"ID": str(position), **dict(zip(self._columns, cells, strict=True))}
            cells = [named.get(column, EMPTY) for column in COLUMNS + self._extra]
        if cells[0] != str(position):
            self._covered = _last_covered(cells[0], position, self._covered)
            self._add_other("\t".join(cells))
            return
        if self._extra:
            self._extra_cells.append(cells[len(COLUMNS) :])
            del cells[len(COLUMNS) :]
        self._words.append(_word(position, cells))

    def _add_other(self, line: str) -> None:
        if len(self._other_lines) >= MAX_OTHER_LINES:
            raise InputError(f"the sentence has over {MAX_OTHER_LINES:,} lines that are not words")
        self._other_lines.append((len(self._words), line))


def _word(position: int, cells: list[str]) -> Word:
    _, form, lemma, upos, xpos, feats, head, label, deps, misc = cells
    if position > MAX_WORDS:
        raise InputError(f"the sentence has over {MAX_WORDS:,} words")
    if head != EMPTY and not _HEAD.fullmatch(head):
        raise InputError(f"HEAD must be a number or _, found {head[:20]!r}")
    number = None if head == EMPTY else int(head)
    confidence = written_confidence(misc) if CONFIDENCE in misc else None
    return as_word((position, form, lemma, upos, xpos, feats, number, label, deps, misc, confidence, None, None))


def _last_covered(index: str, position: int, covered: int) -> int:
    """The last word that lies in a multiword token, after a line whose ID is not the next word's."""
    if not _TOKEN_OR_EMPTY_NODE.fullmatch(index):
        hint = "; is a blank line missing?" if index == "1" else ""
        raise InputError(f"expected ID {position}, found {index[:20]!r}{hint}")
    if "." in index:
        return covered
    first, last = map(int, index.split("-"))
    if not covered < first == position < last:
        raise InputError(f"the multiword token {index} must stand just before its own two or more words")
    return last


def _explain_cells(line: str, cells: list[str], columns: Columns) -> str:
    if len(cells) == len(columns):
        return f"{columns[cells.index('')]} is empty; write _ for no value"
    pieces = line.split()
    if len(pieces) == len(columns) and pieces[0][0].isdigit():
        return "columns are separated by spaces, but CoNLL needs tabs"
    if len(cells) == 1:
        return f"not CoNLL: no tabs in {line[:20]!r}; for other input, use --input tokens or --input text"
    declared = "" if columns == COLUMNS else "; see global.columns"
    return f"expected {len(columns)} tab-separated columns, found {len(cells)}{declared}"
