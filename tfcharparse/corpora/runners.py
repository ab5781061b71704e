"""Beam's options, and running a pipeline so that a failure is one line."""

import logging
import re
import shlex
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from tfcharparse.errors import Error, InputError
from tfcharparse.extras import require

DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"  # Beam does not know it by its short name
DASK_PARTITIONS = 256
# Their job servers define further options, which Beam passes on.
PORTABLE_RUNNERS = ("flink", "spark", "portable")
_NOISE = re.compile(r"Traceback \(most recent call last\)|No semi_persistent_directory")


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
    options = PipelineOptions(flags)
    try:
        return beam.Pipeline(_quiet_runner(options) if runner == "fnapi" else None, options)
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from None


def _quiet_runner(options: PipelineOptions) -> FnApiRunner:
    local = options.view_as(DirectOptions)
    if local.direct_running_mode != "multi_processing":
        return FnApiRunner()
    local.direct_running_mode = None  # or Beam would start its own workers in place of these
    # A worker sends its log and its errors to this process, so it need not print them too.
    command = f"{shlex.quote(sys.executable)} -m apache_beam.runners.worker.sdk_worker_main 2>/dev/null"
    return FnApiRunner(SubprocessSDKEnvironment.from_command_string(command))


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


def run(pipeline: beam.Pipeline) -> None:
    with _on_loopback(), _without_noise() as from_threads:
        try:
            result = pipeline.run()
            with getattr(result, "client", nullcontext()):  # Dask's runner leaves its client open
                result.wait_until_finish()
        except Exception as error:
            # Only a thread of the local runner knows that a worker process has died.
            reasons = dict.fromkeys(filter(None, map(_reason, [error, *from_threads])))
            raise Error(f"the job failed: {'; '.join(reasons) or type(error).__name__}") from error


def _reason(error: object) -> str:
    """What a worker raised comes back in a type of the runner's choice, often as the text of a traceback."""
    last_line = str(error).strip().rpartition("\n")[2]
    return re.sub(r"^([\w.]+Error: )+| \[while running .*", "", last_line).removesuffix(".")


@contextmanager
def _without_noise() -> Iterator[list[object]]:
    """Beam shows a traceback for each error that it goes on to raise, and for streams that close as a job ends.

    Yields a list that collects the errors of threads.
    """

    def is_useful(record: logging.LogRecord) -> bool:
        return not record.exc_info and not _NOISE.search(record.getMessage())

    errors: list[object] = []
    handlers, hook = list(logging.getLogger().handlers), threading.excepthook
    threading.excepthook = lambda failure: errors.append(failure.exc_value)
    for handler in handlers:
        handler.addFilter(is_useful)
    try:
        yield errors
    finally:
        threading.excepthook = hook
        for handler in handlers:
            handler.removeFilter(is_useful)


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
