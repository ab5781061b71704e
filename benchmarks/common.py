"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

TFCHARPARSE = [sys.executable, "-m", "tfcharparse"]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def split_file(treebank: Path, split: str) -> Path:
    """A treebank is a folder with UD's file names."""
    return next(treebank.glob(f"*-{split}.conllu"))


def cores(count: int) -> list[int]:
    return sorted(os.sched_getaffinity(0))[:count]


def seconds(action: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def measure(command: Sequence[object], on: Sequence[int] | None = None) -> Usage:
    """Runs a command, pinned to the cores `on`, for its wall time and peak memory."""
    pin = ["taskset", "-c", ",".join(map(str, on))] if on else []
    start = time.perf_counter()
    process = subprocess.Popen([*pin, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024)


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = (header, ["---"] + ["---:"] * (len(header) - 1), *rows)
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(markdown_table(header, rows))
