"""What several commands share."""

import argparse
import logging
import os
import sys
from importlib import import_module

from tfcharparse.environment import set_tensorflow_defaults
from tfcharparse.errors import InputError
from tfcharparse.treebank.scoring import METRICS


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", type=encoding, default="utf-8", help="of the input files (default: utf-8)")


def add_metric(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", choices=METRICS, default="conll18", help="whose convention (default: conll18)")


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
    """Imports TensorFlow without its log noise, unless TF_CPP_MIN_LOG_LEVEL asks for that."""
    if "tensorflow" in sys.modules:
        return
    set_tensorflow_defaults()
    quiet = "TF_CPP_MIN_LOG_LEVEL" not in os.environ
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if not with_keras:
        # TensorFlow imports Keras if it can, which takes half of its start-up.
        sys.modules["keras"] = None  # type: ignore[assignment]
    stderr = os.dup(2)
    try:
        if quiet:
            # Its first lines come before it reads its log level.
            with open(os.devnull, "w") as sink:
                os.dup2(sink.fileno(), 2)
        import_module("tensorflow")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        if not with_keras:
            del sys.modules["keras"]
    if quiet:
        for name in ("tensorflow", "absl"):
            logging.getLogger(name).setLevel(logging.ERROR)
