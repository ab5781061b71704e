"""Draw trees in the terminal, or as an SVG or HTML file."""

import argparse
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tfcharparse.cli.common import add_encoding, positive
from tfcharparse.drawing import svg, terminal
from tfcharparse.drawing.arcs import DOUBT, MOST_WORDS, Arc
from tfcharparse.errors import InputError
from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.treebank.alignment import corrections
from tfcharparse.treebank.arcs import arcs_of
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.trees import check_tree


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
    corrected: Iterable[tuple[Sentence, Sequence[str]]]
    if options.gold:
        corrected = corrections(read_conll(options.gold, options.encoding), read_conll(options.file))
    else:
        corrected = ((sentence, ()) for sentence in read_conll(options.file, options.encoding))
    numbered = enumerate(islice(corrected, options.first), 1)
    trees = (arcs_of(_drawable(each, number).words, notes, options.doubt) for number, (each, notes) in numbered)
    with text_output(options.output) as stream:

        def text(trees: Iterable[Sequence[Arc]]) -> Iterator[str]:
            return (terminal.draw(arcs, stream.isatty() and "NO_COLOR" not in os.environ) + "\n" for arcs in trees)

        stream.writelines({"svg": svg.svg_file, "html": svg.html_page, "txt": text}[kind](trees))


def _drawable(sentence: Sentence, number: int) -> Sentence:
    if len(sentence) > MOST_WORDS:
        raise InputError(f"{sentence.origin}: sentence {number} has over {MOST_WORDS:,} words, too many to draw")
    check_tree(sentence, number)
    return sentence
