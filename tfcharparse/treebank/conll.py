"""A streaming reader and writer for CoNLL-U and CoNLL-X."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, display_name, read_lines, text_output
from tfcharparse.treebank.sentence import EMPTY, MAX_WORDS, Sentence, Word

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
MAX_OTHER_LINES = 2 * MAX_WORDS
_TOKEN_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}")
_HEAD = re.compile(r"-?[0-9]{1,9}")


def read_conll(path: PathLike, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Yields the sentences of a file, a .gz file or "-" for standard input.

    Raises:
        InputError: At the first malformed line. Trees are not checked.
    """
    return read_sentences(read_lines(path, encoding), display_name(path))


def read_sentences(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Sentence]:
    """From numbered lines without their endings."""
    words: list[Word] = []
    other_lines: list[tuple[int, str]] = []
    start = covered = 0
    for number, line in chain(lines, [(0, "")]):
        if not line or line.isspace():
            # Comments that a blank line cuts off stay with the next sentence.
            if covered > len(words):
                raise InputError(f"{name}:{start}: a multiword token reaches past the end of this sentence")
            if words:
                yield Sentence(words, other_lines, f"{name}:{start}")
                words, other_lines, start, covered = [], [], 0, 0
            continue
        start = start or number
        if len(other_lines) > MAX_OTHER_LINES:
            raise InputError(f"{name}:{number}: the sentence has over {MAX_OTHER_LINES:,} lines that are not words")
        if line[0] == "#":
            other_lines.append((len(words), line))
            continue
        line = line.rstrip(" \t")
        try:
            word = _read_word(line, len(words) + 1)
            if word is None:
                covered = _last_covered(line.partition("\t")[0], len(words) + 1, covered)
        except InputError as error:
            raise InputError(f"{name}:{number}: {error}") from None
        if word is None:
            other_lines.append((len(words), line))
        else:
            words.append(word)
    if other_lines:
        raise InputError(f"{name}:{start}: the file ends with a sentence that has no words")


def _read_word(line: str, position: int) -> Word | None:
    """Returns None for a multiword token or an empty node."""
    columns = line.split("\t")
    if len(columns) != len(COLUMNS):
        raise InputError(_explain_columns(line, len(columns)))
    if "" in columns:
        raise InputError(f"{COLUMNS[columns.index('')]} is empty; write _ for no value")
    index, form, lemma, upos, xpos, feats, head, label, deps, misc = columns
    if index != str(position):
        if _TOKEN_OR_EMPTY_NODE.fullmatch(index):
            return None
        hint = "; is a blank line missing?" if index == "1" else ""
        raise InputError(f"expected ID {position}, found {index[:20]!r}{hint}")
    if position > MAX_WORDS:
        raise InputError(f"the sentence has over {MAX_WORDS:,} words")
    if head != EMPTY and not _HEAD.fullmatch(head):
        raise InputError(f"HEAD must be a number or _, found {head[:20]!r}")
    return Word(position, form, lemma, upos, xpos, feats, None if head == EMPTY else int(head), label, deps, misc)


def _last_covered(index: str, position: int, covered: int) -> int:
    """The last word that lies in a multiword token, after the line with this ID."""
    if "." in index:
        return covered
    first, last = map(int, index.split("-"))
    if not covered < first == position < last:
        raise InputError(f"the multiword token {index} must stand just before its own two or more words")
    return last


def _explain_columns(line: str, count: int) -> str:
    pieces = line.split()
    if len(pieces) == len(COLUMNS) and pieces[0][0].isdigit():
        return "columns are separated by spaces, but CoNLL needs tabs"
    if count == 1:
        return "not CoNLL: the line has no tabs (for other input, use --input tokens or --input text)"
    return f"expected {len(COLUMNS)} tab-separated columns, found {count}"


def format_sentence(sentence: Sentence, confidence: bool = False) -> str:
    """The CoNLL block of a sentence with its closing blank line; `confidence` goes to MISC."""
    lines = [
        f"{index}\t{form}\t{lemma}\t{upos}\t{xpos}\t{feats}\t{EMPTY if head is None else head}\t{label}\t{deps}\t"
        f"{_with_confidence(misc, chance) if confidence and chance is not None else misc}\n"
        for index, form, lemma, upos, xpos, feats, head, label, deps, misc, chance, _, _ in sentence.words
    ]
    for position, line in reversed(sentence.other_lines):
        lines.insert(position, line + "\n")
    return "".join(lines) + "\n"


def _with_confidence(misc: str, chance: float) -> str:
    kept = [item for item in misc.split("|") if item != EMPTY and not item.startswith("Confidence=")]
    return "|".join([f"Confidence={chance:.3f}", *kept])


def write_conll(sentences: Iterable[Sentence], path: PathLike, confidence: bool = False) -> None:
    """Writes UTF-8 to a file, a .gz file or "-". A file is replaced only when all is written."""
    with text_output(path) as stream:
        for sentence in sentences:
            stream.write(format_sentence(sentence, confidence))
