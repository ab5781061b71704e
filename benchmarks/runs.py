"""Training runs that a benchmark needs. Finished ones are kept, and interrupted ones resume."""

import argparse
import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from benchmarks.common import TFCHARPARSE, measure

COST = {"minutes": 1, "steps/s": 1, "GB": 1, "cores": 0}  # with the digits to show


class Check(NamedTuple):
    step: int
    time: float
    value: float


def add_run_options(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("--runs", type=Path, default=Path("runs", name), help="for the models")
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results", name), help="for the figures")
    parser.add_argument("--cores", type=int, nargs="+", default=[0, 1], help="the cores to run on")


def train(model: Path, arguments: Sequence[object], cores: Sequence[int]) -> dict[str, float]:
    """Returns the cost. The time is that of the last, or only, attempt."""
    record = model.with_name(f"{model.name}.training.json")
    if not record.exists():
        usage = measure([*TFCHARPARSE, "train", *arguments, "--output", model, "--resume"], cores)
        cost = {"minutes": usage.seconds / 60, "GB": usage.megabytes / 1024, "cores": len(cores)}
        record.write_text(json.dumps(cost))
    return json.loads(record.read_text())


def steps_per_second(model: Path) -> float:
    """The median between dev checks, so that neither compiling nor an interruption counts."""
    paces = [(b.step - a.step) / (b.time - a.time) for a, b in pairwise(logged(model, "loss"))]
    return median(paces) if paces else float("nan")  # a trial may have only one check


def logged(model: Path, figure: str) -> list[Check]:
    events = EventAccumulator(str(model / "logs"), {"tensors": 0}).Reload().Tensors(figure)
    return [Check(event.step, event.wall_time, float(make_ndarray(event.tensor_proto))) for event in events]
