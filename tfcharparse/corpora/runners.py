"""Beam's options, and running a pipeline so that a failure is one line."""

import logging
import re
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

from tfcharparse.errors import Error, InputError
from tfcharparse.extras import require

DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"  # Beam does not know it by its short name
DASK_PARTITIONS = 256
# Their job servers define further options, which Beam passes on.
PORTABLE_RUNNERS = ("flink", "spark", "portable")


def new_pipeline(flags: Sequence[str]) -> beam.Pipeline:
    """Also gives Beam's file systems their options, so it must come before any use of them."""
    # Beam's default runner would download a program; a later --runner overrides this one.
    flags = ["--runner=FnApiRunner", *flags]
    runner = PipelineOptions(flags).view_as(StandardOptions).runner.lower().rpartition(".")[2].removesuffix("runner")
    if runner == "dask":
        flags += _dask_flags(flags)
    if runner == "dataflow":
        require("google.cloud.storage", "gcs")
    if runner not in PORTABLE_RUNNERS:
        _refuse_unknown(flags)
    try:
        return beam.Pipeline(options=PipelineOptions(flags))
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from None


def _dask_flags(flags: list[str]) -> list[str]:
    require("distributed", "dask")
    from apache_beam.runners.dask.dask_runner import DaskOptions

    options = DaskOptions(flags)
    # Dask would otherwise start a cluster whose status pages listen on every interface.
    if not options.address and not options.scheduler_file:
        raise InputError("DaskRunner needs a scheduler: give --dask_client_address or --dask_scheduler_file")
    # Beam's default gives up to 128 files to a single worker.
    spread = [] if options.npartitions or options.partition_size else [f"--dask_npartitions={DASK_PARTITIONS}"]
    return [f"--runner={DASK_RUNNER}", *spread]


def _refuse_unknown(flags: list[str]) -> None:
    """Beam ignores an option that it does not know, which would hide a misspelt one of ours."""

    def check(beams_parser: ArgumentParser) -> None:
        if unknown := beams_parser.parse_known_args(flags)[1]:
            raise InputError(f"unknown option {unknown[0]}")

    PipelineOptions(flags).get_all_options(add_extra_args_fn=check)


def options_for_workers(pipeline: beam.Pipeline) -> PipelineOptions | None:
    """What a worker must give to `FileSystems.set_options`. Beam does that itself on most runners, but not on Dask."""
    return None if pipeline.runner.is_fnapi_compatible() else pipeline.options


def run(pipeline: beam.Pipeline) -> None:
    try:
        with _on_loopback(), _without_tracebacks():
            result = pipeline.run()
            with getattr(result, "client", nullcontext()):  # Dask's runner leaves its client open
                result.wait_until_finish()
    except Exception as error:
        # What a worker raised comes back in a type of the runner's choice, often as the text of a traceback.
        last_line = str(error).strip().rpartition("\n")[2] or type(error).__name__
        reason = re.sub(r"^([\w.]+Error: )+| \[while running .*", "", last_line)
        raise Error(f"the job failed: {reason}") from error


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Beam logs the traceback of each error that it goes on to raise, and of streams that close as a job ends."""

    def has_none(record: logging.LogRecord) -> bool:
        return not record.exc_info and "Traceback (most recent call last)" not in record.getMessage()

    handlers = list(logging.getLogger().handlers)
    for handler in handlers:
        handler.addFilter(has_none)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(has_none)


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Keeps the local runner's servers, which take any caller for one of its workers, off the network.

    Nothing public will do: Beam 2.79 has the address "[::]:0" written into `worker_handlers.GrpcServer` and
    `local_job_service.SubprocessSdkWorker`, with no option or hook for it, and gRPC has no setting that overrides an
    address. So `grpc.server` is wrapped while the job runs. Only the command does this, never `ParseDocuments`.
    """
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
