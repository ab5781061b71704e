"""What several commands share."""

import argparse
import os
import sys

from tfcharparse.environment import import_tensorflow
from tfcharparse.errors import InputError
from tfcharparse.treebank.scoring import METRICS


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", type=encoding, default="utf-8", help="of the input files (default: utf-8)")


def add_metric(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", choices=METRICS, default="conll18", help="whose convention (default: conll18)")


def add_confidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--confidence", action="store_true", help="write each arc's confidence to MISC")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_by_line(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by-line", action="store_true", help="each line of text is one sentence")


def check_by_line(options: argparse.Namespace) -> None:
    if options.by_line and options.input in ("conllu", "tokens"):
        raise InputError("--by-line is for text, such as --input text")


def encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}") from None
    return name


def start_tensorflow(with_keras: bool = False) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # TensorFlow imports Keras if it can, which takes half of its start-up.
    if hidden := not with_keras and "keras" not in sys.modules:
        sys.modules["keras"] = None  # type: ignore[assignment]
    try:
        import_tensorflow()
    finally:
        if hidden:
            del sys.modules["keras"]
