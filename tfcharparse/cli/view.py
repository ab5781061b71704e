"""Draw trees in the terminal, or as an SVG or HTML file."""

import argparse
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tfcharparse.cli.common import add_encoding, positive
from tfcharparse.drawing import svg, terminal
from tfcharparse.drawing.arcs import DOUBT, Arc, arcs_of
from tfcharparse.errors import InputError
from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.scoring import aligned


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=STANDARD_STREAM, metavar="FILE", help="default: standard input")
    parser.add_argument("-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="ends in .svg, .html or .txt")
    parser.add_argument("--gold", metavar="FILE", help="mark the arcs that differ from these")
    parser.add_argument("--doubt", type=float, default=DOUBT, metavar="P", help="mark arcs of less confidence")
    parser.add_argument("--first", type=positive, metavar="N", help="draw only the first N sentences")
    add_encoding(parser)


def run(options: argparse.Namespace) -> None:
    kind = "txt" if options.output == STANDARD_STREAM else options.output.rpartition(".")[2].lower()
    if kind not in ("svg", "html", "txt"):
        raise InputError(f"{options.output}: the name must end in .svg, .html or .txt")
    if options.gold:
        pairs = aligned(read_conll(options.gold, options.encoding), read_conll(options.file))
    else:
        pairs = ((sentence, sentence) for sentence in read_conll(options.file, options.encoding))
    numbered = enumerate(islice(pairs, options.first), 1)
    trees = (arcs_of(sentence, number, gold, options.doubt) for number, (gold, sentence) in numbered)
    with text_output(options.output) as stream:

        def text(trees: Iterable[Sequence[Arc]]) -> Iterator[str]:
            return (terminal.draw(arcs, stream.isatty() and "NO_COLOR" not in os.environ) + "\n" for arcs in trees)

        stream.writelines({"svg": svg.svg_file, "html": svg.html_page, "txt": text}[kind](trees))
