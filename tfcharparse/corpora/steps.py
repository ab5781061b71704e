"""What the workers do: split each file into parts, parse each part, join each file's parts, list the bad records.

A runner may run a step twice, or stop it halfway. So a step writes under a new name each time and passes that name
on only when it is done, and the output files, whose content is the same each time, appear whole or not at all.
The text itself goes through the scratch folder, so that no runner has to hold it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import IO

from apache_beam.utils.shared import Shared

from tfcharparse.corpora.filesystems import create_whole, is_local, new_name, open_bytes
from tfcharparse.corpora.records import Record, read_records
from tfcharparse.corpora.transform import BATCH_CHARACTERS, Outcome, ParserHandler
from tfcharparse.files import as_text
from tfcharparse.inference.documents import NEW_PARAGRAPH

PART_CHARACTERS = 500_000  # of input, which a worker parses in one go
_SENT_ID = re.compile(rb"^# sent_id = \d+$", re.MULTILINE)
# A record that was lent its file's declaration of columns gives it back with ? in front, which no other line has.
_DECLARATION = re.compile(rb"^(?P<lent>\?)?(?P<line>#[# \t]*global\.columns[# \t]*=.*\n)", re.MULTILINE)


@dataclass(frozen=True)
class File:
    number: int
    name: str  # as the pattern matched it
    source: str
    target: str


@dataclass(frozen=True)
class Part:
    """`path` holds records after `split`, and CoNLL-U after `parse`. `errors` is the path of their list, if any."""

    file: File
    number: int
    path: str
    errors: str | None = None


@dataclass(frozen=True)
class Steps:
    """`input` is "text", "jsonl", "tokens" or "conllu"."""

    handler: ParserHandler
    input: str
    encoding: str
    scratch: str
    errors: str
    model: Shared  # one for each worker process

    def split(self, file: File) -> Iterator[tuple[tuple[int, int], Part]]:
        """At least one part, so that an empty file gets its output too. Each has a key of its own."""
        self.handler.prepare_worker()
        for number, records in enumerate(_in_groups(self._read(file), PART_CHARACTERS)):
            # A JSON escape in the input can leave a lone surrogate, which `parse` will set aside.
            path = self._write(json.dumps(records, ensure_ascii=False).encode(errors="backslashreplace"))
            yield (file.number, number), Part(file, number, path)

    def parse(self, _: object, copies: Iterable[Part]) -> tuple[int, Part]:
        self.handler.prepare_worker()
        part = next(iter(copies))
        records = [Record(*fields) for fields in json.loads(_content(part.path))]
        parser = self.model.acquire(self.handler.load_model)
        blocks, errors = [], [_describe(part.file, record, record.error) for record in records if record.error]
        for batch in _in_groups((record for record in records if not record.error), BATCH_CHARACTERS):
            outcomes = self.handler.run_inference([record.declaration + record.text for record in batch], parser)
            for record, outcome in zip(batch, outcomes, strict=True):
                if outcome.error:
                    errors.append(_describe(part.file, record, outcome.error))
                else:
                    blocks.append(_conllu(record, outcome))
        listed = "".join(json.dumps(error) + "\n" for error in sorted(errors, key=lambda error: error["line"]))
        paths = self._write("".join(blocks).encode()), self._write(listed.encode()) if errors else None
        return part.file.number, Part(part.file, part.number, *paths)

    def join(self, file_number: int, group: Iterable[Part]) -> tuple[None, tuple[int, list[str]]]:
        """Writes a file's output, and passes on where its bad records are listed."""
        self.handler.prepare_worker()
        parts = [part for _, part in sorted({part.number: part for part in group}.items())]
        contents = (_content(part.path) for part in parts)
        with create_whole(parts[0].file.target, self.scratch, self.handler.options) as output:
            output.writelines(_renumbered(contents) if self.input in ("text", "jsonl") else _declared_once(contents))
        return None, (file_number, [part.errors for part in parts if part.errors])

    def list_errors(self, _: None, group: Iterable[tuple[int, list[str]]]) -> None:
        self.handler.prepare_worker()
        with create_whole(self.errors, self.scratch, self.handler.options) as output:
            for _number, paths in sorted(dict(group).items()):
                output.writelines(map(_content, paths))

    def _read(self, file: File) -> Iterator[Record]:
        try:
            binary: IO[bytes] = open_bytes(file.source)
        except OSError as error:
            if not is_local(file.source) and not isinstance(error, FileNotFoundError):
                raise  # the runner may try again
            yield Record(1, error=f"cannot open the file: {error.strerror}")
            return
        with binary, as_text(binary, file.source, self.encoding) as text:
            yield from read_records(text, self.encoding, self.input, self.handler.text.by_line)

    def _write(self, content: bytes) -> str:
        path = new_name(self.scratch)
        with create_whole(path, self.scratch, self.handler.options) as stream:
            stream.write(content)
        return path


def _content(path: str) -> bytes:
    with open_bytes(path) as stream:
        return stream.read()


def _in_groups(records: Iterable[Record], characters: int) -> Iterator[list[Record]]:
    """Groups of about that size. With no records there is one group, which is empty."""
    group: list[Record] = []
    size = 0
    for record in records:
        if size >= characters:
            yield group
            group, size = [], 0
        group.append(record)
        size += 1 + len(record.text) + len(record.error)
    yield group


def _conllu(record: Record, outcome: Outcome) -> str:
    """A record was parsed as a whole document; this puts it back into its place."""
    if record.declaration:
        return "?" + outcome.conllu
    conllu = outcome.conllu if record.starts_paragraph else outcome.conllu.removeprefix(NEW_PARAGRAPH[1] + "\n")
    return f"# newdoc id = {record.id}\n{conllu}" if record.id and conllu else conllu


def _renumbered(contents: Iterable[bytes]) -> Iterator[bytes]:
    numbers = count(1)
    return (_SENT_ID.sub(lambda _: b"# sent_id = %d" % next(numbers), content) for content in contents)


def _declared_once(contents: Iterable[bytes]) -> Iterator[bytes]:
    """Drops each lent declaration, unless the record that lent it was left out."""
    current = b""

    def replace(match: re.Match[bytes]) -> bytes:
        nonlocal current
        earlier, current = current, match["line"]
        return b"" if match["lent"] and current == earlier else current

    return (_DECLARATION.sub(replace, content) if b"global.columns" in content else content for content in contents)


def _describe(file: File, record: Record, reason: str) -> dict:
    """A reader's reason starts with the line within the record."""
    line = record.line
    if within := re.match(r"(\d+): (.*)", reason):
        lent_lines = 1 if record.declaration else 0
        line, reason = line + max(0, int(within[1]) - 1 - lent_lines), within[2]
    return {"file": file.name, "line": line, "id": record.id, "error": reason}
