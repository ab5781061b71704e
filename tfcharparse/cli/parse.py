"""Parse sentences and write CoNLL-U."""

import argparse
import gc

import tfcharparse
from tfcharparse.cli.common import add_by_line, add_confidence, add_encoding, check_by_line, start_tensorflow
from tfcharparse.errors import InputError
from tfcharparse.files import STANDARD_STREAM, read_text
from tfcharparse.storage.manifest import find_export

READERS = {"conllu": tfcharparse.read_conll, "tokens": tfcharparse.read_tokens}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a model folder or an export; omit with --server")
    parser.add_argument("file", nargs="?", metavar="FILE", help="default: standard input")
    parser.add_argument("--input", choices=[*READERS, "text"], default="conllu", help="default: conllu, or CoNLL-X")
    add_by_line(parser)
    parser.add_argument("-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    add_confidence(parser)
    add_encoding(parser)
    parser.add_argument("--server", metavar="HOST:PORT", help="use a served model, over gRPC")
    parser.add_argument("--name", default="tfcharparse", help="the served model's name")
    parser.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS", help="for each request")


def run(options: argparse.Namespace) -> None:
    if options.file if options.server else not options.model:
        raise InputError("give either MODEL or --server")
    check_by_line(options)
    if not options.server:
        find_export(options.model)
    start_tensorflow()
    if options.server:
        parser, file = tfcharparse.connect(options.server, model=options.name, timeout=options.timeout), options.model
    else:
        parser, file = tfcharparse.load(options.model), options.file
    gc.freeze()  # or each full collection walks TensorFlow's objects
    with parser:
        if options.input == "text":
            parsed = parser.stream_text(read_text(file or STANDARD_STREAM, options.encoding), by_line=options.by_line)
        else:
            parsed = parser.stream(READERS[options.input](file or STANDARD_STREAM, options.encoding))
        tfcharparse.write_conll(parsed, options.output, options.confidence)
