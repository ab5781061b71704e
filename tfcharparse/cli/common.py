"""What several commands share."""

import argparse
import os
import sys
from typing import Any

from tfcharparse.contract import NEWLINES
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


def add_text_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by-line", action="store_true", help="each line of text is one sentence")
    parser.add_argument("--newlines", choices=NEWLINES, default="auto", help="what one line break means in text")
    parser.add_argument("--abbreviations", metavar="FILE", help="words whose period ends no sentence, one a line")


def text_options(options: argparse.Namespace) -> dict[str, Any]:
    """The keywords for a parser's text methods, checked."""
    from tfcharparse.inference.texts import TextOptions, read_abbreviations

    given = {
        "--by-line": options.by_line,
        "--newlines": options.newlines != "auto",
        "--abbreviations": options.abbreviations,
    }
    for name in given if options.input in ("conllu", "tokens") else ():
        if given[name]:
            raise InputError(f"{name} is for text, such as --input text")
    listed = read_abbreviations(options.abbreviations, options.encoding) if options.abbreviations else ()
    return TextOptions(options.by_line, options.newlines, listed).keywords()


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
