"""Parse sentences and write CoNLL-U or JSON."""

import argparse
import gc
import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import IO, TYPE_CHECKING

import tfcharparse
from tfcharparse.cli.common import add_confidence, add_encoding, add_text_options, start_tensorflow, text_options
from tfcharparse.errors import InputError
from tfcharparse.files import STANDARD_STREAM, Unreadable, display_name, scan_lines, scan_text, text_output
from tfcharparse.pipes import PAUSE
from tfcharparse.storage.manifest import find_export
from tfcharparse.treebank.blocks import Formatter
from tfcharparse.treebank.conll import LAST_LINE, ConllReader
from tfcharparse.treebank.json_lines import json_line
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import read_token_lines

if TYPE_CHECKING:
    from tfcharparse.inference.parser import Parser

logger = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="a model folder, an export or a name; omit with --server"
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="default: standard input")
    parser.add_argument("--input", choices=["conllu", "tokens", "text"], default="conllu", help="default: conllu")
    add_text_options(parser)
    parser.add_argument("-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    parser.add_argument("--format", choices=["conllu", "json"], default="conllu", help="json is a sentence a line")
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMNS",
        help="leave these as they are: any of lemma,upos,xpos,feats,deps",
    )
    parser.add_argument("--skip-invalid", action="store_true", help="name each bad sentence, leave it out and go on")
    add_confidence(parser)
    add_encoding(parser)
    parser.add_argument("--server", metavar="HOST:PORT", help="use a served model, over gRPC")
    parser.add_argument("--name", default="tfcharparse", help="the served model's name")
    parser.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS", help="for each request")


def run(options: argparse.Namespace) -> None:
    from tfcharparse.inference.results import kept_columns

    if options.file if options.server else not options.model:
        raise InputError("give either MODEL or --server")
    options.text_options = text_options(options)
    options.keep = kept_columns(",".join(options.keep))
    if options.keep and options.input != "conllu":
        raise InputError(f"--keep needs --input conllu, since {options.input} has no columns")
    if not options.server:
        find_export(options.model)
    file = (options.model if options.server else options.file) or STANDARD_STREAM
    invalid = _Invalid(options.skip_invalid)
    with text_output(options.output) as stream, _open_parser(options) as parser:
        gc.freeze()  # or each full collection walks TensorFlow's objects
        parse = _parse_text if options.input == "text" else _parse_sentences
        written = _write(parse(parser, file, options, invalid, stream.flush), stream, options)
        if invalid.count and not written:  # the wrong --input or --encoding must not empty an earlier output
            raise InputError(f"{display_name(file)}: nothing in it is valid")
    if invalid.count:
        logger.warning("tfcharparse: sentences parsed: %d; left out: %d", written, invalid.count)


class _Invalid:
    """What becomes of a bad line."""

    def __init__(self, skip: bool) -> None:
        self.skip, self.count = skip, 0

    def __call__(self, error: InputError) -> None:
        if not self.skip:
            raise InputError(f"{error} (--skip-invalid leaves out what is invalid)") from None
        self.count += 1
        logger.warning("tfcharparse: left out %s", error)


def _open_parser(options: argparse.Namespace) -> "Parser":
    start_tensorflow()
    if options.server:
        return tfcharparse.connect(options.server, model=options.name, timeout=options.timeout)
    return tfcharparse.load(options.model)


def _parse_sentences(
    parser: "Parser", file: str, options: argparse.Namespace, invalid: _Invalid, flush: Callable[[], None]
) -> Iterator[Sentence]:
    """The lines between two pauses are a stream of their own, so all of it is answered before the next wait."""
    name = display_name(file)
    conll = ConllReader(name, invalid)
    read = conll.read if options.input == "conllu" else partial(read_token_lines, name=name, on_invalid=invalid)
    lines = chain(scan_lines(file, options.encoding, pauses=True), [LAST_LINE])
    for is_pause, run_of_lines in groupby(lines, lambda line: line[1] is PAUSE):
        if is_pause:
            flush()
        else:
            yield from parser.stream(read(run_of_lines), keep=options.keep, on_invalid=invalid)
    conll.finish()


def _parse_text(
    parser: "Parser", file: str, options: argparse.Namespace, invalid: _Invalid, flush: Callable[[], None]
) -> Iterator[Sentence]:
    def chunks() -> Iterator[str]:
        for number, part in scan_text(file, options.encoding, pauses=True):
            if isinstance(part, Unreadable):
                invalid(InputError(f"{display_name(file)}:{number}: {part.reason}"))
                part = " " * (len(part) - 1) + "\n"  # as long as it was, so that later offsets hold
            yield part
            if part is PAUSE:  # the parser asks for more only once its answers have been written
                flush()

    return parser.stream_text(chunks(), **options.text_options)


def _write(sentences: Iterable[Sentence], stream: IO[str], options: argparse.Namespace) -> int:
    as_text = json_line if options.format == "json" else Formatter(options.confidence)
    count = 0
    for sentence in sentences:
        stream.write(as_text(sentence))
        count += 1
    return count
