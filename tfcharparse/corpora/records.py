"""Cuts an input file into records, each of which is parsed, or left out, by itself. Imports no Beam."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO, NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.files import GZIP_ERRORS
from tfcharparse.treebank.columns import declared_columns

MAX_RECORD = 50_000_000  # characters
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


class Record(NamedTuple):
    """A bad record has an `error` and no `text`."""

    line: int
    text: str = ""
    error: str = ""
    id: str | None = None
    starts_paragraph: bool = True
    declaration: str = ""  # the `# global.columns` line that holds here, if it stood in an earlier record


def read_records(text: IO[str], encoding: str, input: str, by_line: bool) -> Iterator[Record]:
    lines = _lines(text, encoding)
    if input == "jsonl":
        return _documents(_each_line(lines))
    if input == "tokens" or by_line:
        return _each_line(lines)
    return _blocks(lines, is_conll=input == "conllu")


def _lines(text: IO[str], encoding: str) -> Iterator[Record]:
    """A record for every line. A blank line's has neither text nor error."""
    for number in count(1):
        try:
            line = rest = text.readline(MAX_RECORD + 1)
            while len(rest) > MAX_RECORD and not rest.endswith("\n"):
                rest = text.readline(MAX_RECORD + 1)
        except (*GZIP_ERRORS, UnicodeError) as error:
            yield Record(number, error=f"cannot read the rest: {error}")
            return
        if not line:
            return
        if len(line) > MAX_RECORD:
            yield _too_long(number)
        elif _SURROGATE.search(line):
            yield Record(number, error=f"not valid {encoding}; give the file's encoding with --encoding")
        else:
            yield Record(number, line.lstrip("\ufeff") if _NOT_BLANK.search(line) else "")


def _too_long(line: int) -> Record:
    return Record(line, error=f"the record has over {MAX_RECORD:,} characters")


def _each_line(lines: Iterable[Record]) -> Iterator[Record]:
    starts_paragraph = True
    for line in lines:
        if line.error:
            yield line
        elif line.text:
            yield line._replace(starts_paragraph=starts_paragraph)
            starts_paragraph = False
        else:
            starts_paragraph = True


def _blocks(lines: Iterable[Record], is_conll: bool) -> Iterator[Record]:
    """A record for each run of lines between blank ones. One with a bad line is reported at that line."""
    texts: list[str] = []
    fault: Record | None = None
    first = size = 0
    has_content = False
    inherited = latest = ""  # declarations of columns
    for line in lines:
        if line.text or line.error:
            first = first or line.line
            has_content = has_content or not (is_conll and line.text.startswith("#"))
            if is_conll and _declares_columns(line.text):
                inherited, latest = "", line.text
        elif has_content:
            yield fault or Record(first, "".join(texts), declaration=inherited)
            texts, fault, first, size, has_content = [], None, 0, 0, False
            inherited = latest
        # As in `read_sentences`, comments that a blank line cuts off stay with the next sentence.
        if first and not fault:
            texts.append(line.text or "\n")
            size += len(texts[-1])
            fault = line if line.error else _too_long(first) if size > MAX_RECORD else None
    if first:
        yield fault or Record(first, "".join(texts), declaration=inherited)


def _declares_columns(line: str) -> bool:
    try:
        return declared_columns(line) is not None
    except InputError:
        return True  # so that no later record is read with the wrong columns


def _documents(lines: Iterable[Record]) -> Iterator[Record]:
    line_of: dict[str, int] = {}
    for line in lines:
        if line.error:
            yield line
            continue
        try:
            name, text = _from_json(line)
        except InputError as error:
            yield Record(line.line, error=str(error))
            continue
        if not isinstance(text, str):
            yield Record(line.line, id=name, error='expected a string under "text"')
        elif line_of.setdefault(name, line.line) != line.line:
            yield Record(line.line, id=name, error=f"line {line_of[name]} has the same id")
        else:
            yield Record(line.line, text, id=name)


def _from_json(line: Record) -> tuple[str, object]:
    """The id, and whatever stands under "text"."""
    expected = 'expected a JSON object on one line, such as {"id": "a1", "text": "..."}'
    try:
        fields = json.loads(line.text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{expected}: {getattr(error, 'msg', error)}") from None
    if not isinstance(fields, dict):
        raise InputError(expected)
    value = fields.get("id", line.line)
    if type(value) not in (str, int):
        raise InputError("an id must be a string or a whole number")
    name = str(value)
    if not name.isprintable() or name.split() != [name]:
        raise InputError("an id cannot be empty or hold spaces")
    return name, fields.get("text")
