"""The corpus job: a CoNLL-U file for each input file, in its order, and a list of the records that failed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.utils.shared import Shared

from tfcharparse.corpora import runners
from tfcharparse.corpora.filesystems import (
    absolute,
    check_access,
    create_whole,
    delete_folder,
    existing,
    find_files,
    open_bytes,
)
from tfcharparse.corpora.steps import File, Steps
from tfcharparse.corpora.transform import ParserHandler
from tfcharparse.errors import Error, InputError
from tfcharparse.inference.texts import TextOptions

ERRORS = "errors.jsonl"
SCRATCH = ".tfcharparse-partial"
CLAIMS = "outputs.json"  # in SCRATCH: the files that an unfinished job set out to write


@dataclass(frozen=True)
class Job:
    """`input` is "text", "jsonl", "tokens" or "conllu"."""

    model: str
    pattern: str
    output: str
    input: str
    text_options: Mapping[str, Any] = field(default_factory=dict)  # as for `Parser.parse_text`
    confidence: bool = False
    encoding: str = "utf-8"
    keep: str = ""  # with commas between the columns

    def path(self, *names: str) -> str:
        """In the output folder."""
        return FileSystems.join(absolute(self.output), *names)


def run_job(job: Job, beam_flags: Sequence[str]) -> int:
    """Returns the number of records that failed."""
    pipeline = runners.new_pipeline(beam_flags)
    kind = "text" if job.input == "jsonl" else job.input
    handler = ParserHandler(absolute(job.model), kind, TextOptions(**job.text_options), job.confidence, job.keep)
    handler.options = pipeline.options
    for path in (job.model, job.pattern, job.output):
        check_access(path, pipeline.options)
    # That file is written last, so a job that was cut off can simply be run again.
    if FileSystems.exists(job.path(ERRORS)):
        raise InputError(f"{job.output} holds a finished job; choose another --output")
    _add_steps(pipeline, job, handler, _claim_outputs(job, pipeline.options))
    runners.run(pipeline)
    if not FileSystems.exists(job.path(ERRORS)):
        raise Error(f"the job did not finish in {job.output}; do the workers see the same folder as this machine?")
    delete_folder(job.path(SCRATCH))
    with open_bytes(job.path(ERRORS)) as stream:
        return sum(1 for _ in stream)


def _claim_outputs(job: Job, options: PipelineOptions) -> list[File]:
    """Finds the input files and names their outputs, which may replace only what an unfinished job wrote."""
    claims = job.path(SCRATCH, CLAIMS)
    ours: set[str] = set()
    if FileSystems.exists(claims):
        with open_bytes(claims) as stream:
            ours = set(json.load(stream))

    # The pattern may reach into the output folder.
    our_paths, scratch = set(map(job.path, ours)), job.path(SCRATCH) + "/"
    matches = find_files(job.pattern)
    names = [name for name in matches if absolute(name) not in our_paths and not absolute(name).startswith(scratch)]
    if not names:
        raise InputError(f"{job.pattern}: no file matches")

    folder = commonprefix(names).rfind("/") + 1
    outputs = [name[folder:] + ".conllu" for name in names]
    if any(".." in output.split("/") for output in outputs):
        raise InputError(f"{job.pattern}: .. after a wildcard would put files outside the output folder")
    if taken := existing(job.output, set(outputs) - ours):
        raise InputError(f"{FileSystems.join(job.output, min(taken))} exists; choose another --output")
    with create_whole(claims, job.path(SCRATCH), options) as stream:
        stream.write(json.dumps(sorted(ours.union(outputs))).encode())
    return [File(number, name, absolute(name), job.path(outputs[number])) for number, name in enumerate(names)]


def _add_steps(pipeline: beam.Pipeline, job: Job, handler: ParserHandler, files: list[File]) -> None:
    steps = Steps(handler, job.input, job.encoding, job.path(SCRATCH), job.path(ERRORS), Shared())
    # One plain chain: Dask's runner mixes up tagged outputs, runs only a pipeline's last branch, and skips Reshuffle.
    _ = (
        pipeline
        | "Files" >> beam.Create(files)
        | "Split" >> beam.FlatMap(steps.split)
        | "Spread the parts" >> beam.GroupByKey()
        | "Parse" >> beam.MapTuple(steps.parse)
        | "By file" >> beam.GroupByKey()
        | "Join" >> beam.MapTuple(steps.join)
        | "All files" >> beam.GroupByKey()
        | "List errors" >> beam.MapTuple(steps.list_errors)
    )
