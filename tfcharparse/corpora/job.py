"""The corpus job: a CoNLL-U file for each input file, in its order, and a list of the records that failed."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from os.path import commonprefix
from typing import IO, Any, NamedTuple

import apache_beam as beam
import grpc
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from tfcharparse.corpora.transform import ParseDocuments
from tfcharparse.errors import InputError
from tfcharparse.files import GZIP_ERRORS, as_text

ERRORS = "errors.jsonl"
PART_CHARACTERS = 1_000_000  # of input whose results a worker holds at once
MAX_RECORD = 50_000_000  # characters
_SENT_ID = re.compile(rb"^# sent_id = \d+$", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    """`input` is "text", "jsonl", "tokens" or "conllu"."""

    model: str
    pattern: str
    output: str
    input: str
    by_line: bool = False
    confidence: bool = False
    encoding: str = "utf-8"

    @property
    def scratch(self) -> str:
        return FileSystems.join(self.output, ".partial")


class Place(NamedTuple):
    file: str
    part: int
    line: int
    id: str | None = None


def run_job(job: Job, beam_options: Sequence[str]) -> int:
    """Returns the number of records that failed."""
    files = sorted(file.path for file in FileSystems.match([job.pattern])[0].metadata_list)
    if not files:
        raise InputError(f"{job.pattern}: no file matches")
    folder = commonprefix(files).rfind("/") + 1
    targets = {file: FileSystems.join(job.output, file[folder:] + ".conllu") for file in files}
    errors = FileSystems.join(job.output, ERRORS)
    # That file is written last, so a job that was cut off can simply be run again.
    if FileSystems.exists(errors):
        raise InputError(f"{job.output} holds a finished job; choose another --output")
    was_cut_off = FileSystems.match([FileSystems.join(job.scratch, "*")])[0].metadata_list
    if not was_cut_off and (taken := next(filter(FileSystems.exists, targets.values()), None)):
        raise InputError(f"{taken} exists; choose another --output")

    kind = "text" if job.input == "jsonl" else job.input
    # Beam's default runner would download a program; a later --runner overrides this one.
    with _on_loopback(), beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner", *beam_options])) as pipeline:
        names = pipeline | beam.Create(files)
        read = names | beam.FlatMap(_read, job).with_outputs("failed", main="records")
        results = read.records | beam.Reshuffle() | ParseDocuments(job.model, kind, job.by_line, job.confidence)
        parts = (
            results["parsed"]
            | "By part" >> beam.GroupBy(lambda result: tuple(result[0][:2]))
            | beam.MapTuple(lambda key, group: (key[0], (key[1], _write_part(group, job))))
        )
        _ = (
            (parts, names | beam.Map(lambda file: (file, (-1, ""))))  # an empty file gets its output too
            | "With empty files" >> beam.Flatten()
            | beam.GroupByKey()
            | beam.MapTuple(lambda file, group: _join_parts(group, targets[file], job))
        )
        failures = (read.failed, results["failed"]) | beam.Flatten() | beam.MapTuple(_describe)
        _ = failures | beam.io.WriteToText(FileSystems.join(job.scratch, ERRORS), shard_name_template="")
    FileSystems.rename([FileSystems.join(job.scratch, ERRORS)], [errors])
    # A bucket takes a folder by its closing slash, where a disk would only empty it.
    FileSystems.delete([job.scratch + "/" * bool(FileSystems.get_scheme(job.output))])
    with FileSystems.open(errors) as stream:
        return sum(1 for _ in stream)


@contextmanager
def _on_loopback() -> Iterator[None]:
    """For worker processes, Beam's local runner listens on every interface, and has no option against it."""
    create = grpc.server

    def local_server(*arguments: Any, **options: Any) -> Any:
        server = create(*arguments, **options)
        listen = server.add_insecure_port
        server.add_insecure_port = lambda address: listen(address.replace("[::]", "localhost"))
        return server

    grpc.server = local_server
    try:
        yield
    finally:
        grpc.server = create


def _read(file: str, job: Job) -> Iterator[Any]:
    line = seen = 0
    try:
        with as_text(
            FileSystems.open(file, compression_type=CompressionTypes.UNCOMPRESSED), file, job.encoding
        ) as text:
            for line, record in _records(text, whole_lines=job.input in ("tokens", "jsonl")):
                place = Place(file, seen // PART_CHARACTERS, line)
                seen += len(record)
                try:
                    record.encode()
                    yield _from_json(place, record) if job.input == "jsonl" else (place, record)
                except UnicodeError:
                    yield beam.pvalue.TaggedOutput("failed", (place, f"not valid {job.encoding}"))
                except InputError as error:
                    yield beam.pvalue.TaggedOutput("failed", (place, str(error)))
    except (*GZIP_ERRORS, UnicodeError, InputError) as error:
        yield beam.pvalue.TaggedOutput("failed", (Place(file, 0, line + 1), f"cannot read the rest: {error}"))


def _records(text: IO[str], whole_lines: bool) -> Iterator[tuple[int, str]]:
    """Lines, or runs of lines between blank ones, each with the number of its first."""
    lines: list[str] = []
    size = 0
    for number in count(1):
        line = text.readline(MAX_RECORD + 1)
        if (size := size + len(line)) > MAX_RECORD:
            raise InputError(f"a record has over {MAX_RECORD:,} characters")
        is_blank = not line.lstrip("\ufeff").strip()
        lines += [] if is_blank else [line.lstrip("\ufeff")]
        if is_blank or whole_lines:
            if lines:
                yield number - len(lines) + (not is_blank), "".join(lines)
            lines, size = [], 0
        if not line:
            return


def _from_json(place: Place, line: str) -> tuple[Place, str]:
    try:
        record = json.loads(line)
        name = str(record.get("id", place.line))
        (name + record["text"]).encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError('expected a JSON object such as {"id": "a1", "text": "..."}') from None
    if not name.isprintable() or name.split() != [name]:
        raise InputError("an id cannot be empty or hold spaces")
    return place._replace(id=name), record["text"]


def _write_part(results: Iterable[tuple[Place, str]], job: Job) -> str:
    path = FileSystems.join(job.scratch, uuid.uuid4().hex)
    with FileSystems.create(path) as stream:
        for place, conllu in sorted(results, key=lambda result: result[0].line):
            stream.write((f"# newdoc id = {place.id}\n{conllu}" if place.id and conllu else conllu).encode())
    return path


def _join_parts(parts: Iterable[tuple[int, str]], target: str, job: Job) -> None:
    numbers, scratch = count(1), FileSystems.join(job.scratch, uuid.uuid4().hex)
    with FileSystems.create(scratch) as stream:
        for _, path in sorted(parts)[1:]:
            with FileSystems.open(path) as part:
                content = part.read()
            if job.input in ("text", "jsonl"):
                content = _SENT_ID.sub(lambda _: b"# sent_id = %d" % next(numbers), content)
            stream.write(content)
    with suppress(OSError):  # it may exist
        FileSystems.mkdirs(FileSystems.split(target)[0])
    FileSystems.rename([scratch], [target])


def _describe(place: Place, reason: str) -> str:
    """A reader's reason starts with the line within the record."""
    within = re.match(r"(\d+): (.*)", reason)
    line, reason = (place.line + int(within[1]) - 1, within[2]) if within else (place.line, reason)
    return json.dumps({"file": place.file, "line": line, "id": place.id, "error": reason})
