"""Trains for one step on a large treebank, and reports the longest that training prints nothing afterwards.

The treebank is a model's own parse of a text, so that any size can be had.
"""

import argparse
import subprocess
import tempfile
import time
from itertools import accumulate, pairwise, takewhile, tee
from pathlib import Path

import tfcharparse
from benchmarks.common import TFCHARPARSE, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path, help="a sentence a line")
    parser.add_argument("--words", type=int, default=800_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sentences, counted = tee(tfcharparse.read_tokens(options.text))
        pairs = takewhile(
            lambda pair: pair[1] <= options.words, zip(sentences, accumulate(map(len, counted)), strict=True)
        )
        treebank = Path(scratch, "train.conllu")
        tfcharparse.write_conll(tfcharparse.load(options.model).stream(s for s, _ in pairs), treebank)
        arguments = ["--train", treebank, "--set", "steps=1", "--data-dir", scratch, "--output", Path(scratch, "model")]
        with subprocess.Popen([*TFCHARPARSE, "train", *arguments], stderr=subprocess.PIPE, text=True) as training:
            lines = [(line.strip(), time.perf_counter()) for line in training.stderr]
    if training.returncode:
        raise SystemExit(lines[-1][0])
    print_table(["after", "seconds"], [[line, f"{end - start:.0f}"] for (line, start), (_, end) in pairwise(lines)])


if __name__ == "__main__":
    main()
