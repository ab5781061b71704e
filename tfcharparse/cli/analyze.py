"""Run one of the papers' analyses on a model or its output."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

import tfcharparse
from tfcharparse.cli.common import add_encoding, add_metric, positive, start_tensorflow
from tfcharparse.errors import InputError
from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.trees import check_tree

if TYPE_CHECKING:
    from tfcharparse.analysis.report import Report

ANALYSES = {
    "oov": ("LAS on arcs within and outside the training vocabulary", ["system", "baseline?", "--train", "--plot"]),
    "mask": ("LAS with thirds of each word masked", ["model", "--plot"]),
    "unknown": ("LAS with each unknown word replaced by UNK", ["model", "--train", "--plot"]),
    "errors": ("precision and recall by label, arc length and projectivity", ["system", "--plot"]),
    "compare": ("a paired bootstrap test", ["system", "baseline"]),
    "vectors": ("a t-SNE map of word vectors", ["model", "--count", "--plot"]),
    "neighbours": ("the nearest words", ["model", "words", "--count"]),
}
_ARGUMENTS: dict[str, dict] = {
    "system": {"help": "a parsed file, or a model to parse GOLD with"},
    "baseline": {"help": "likewise"},
    "baseline?": {"nargs": "?", "help": "likewise, to show the gain over it"},
    "model": {},
    "words": {"nargs": "+"},
    "--train": {"nargs": "+", "required": True, "metavar": "FILE", "help": "whose words are in the vocabulary"},
    "--count": {"type": positive, "metavar": "N", "help": "words to show"},
    "--plot": {"type": Path, "metavar": "FILE", "help": "ends in .png, .svg or .pdf"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    analyses = parser.add_subparsers(dest="analysis", required=True)
    for name, (summary, arguments) in ANALYSES.items():
        analysis = analyses.add_parser(name, help=summary, description=summary)
        analysis.add_argument("gold", metavar="GOLD")
        for argument in arguments:
            argument_name = argument.rstrip("?")
            analysis.add_argument(argument_name, **{"metavar": argument_name.upper(), **_ARGUMENTS[argument]})
        if "--count" not in arguments:
            add_metric(analysis)
        analysis.add_argument("--json", action="store_true", help="print JSON in place of the tables")
        add_encoding(analysis)


def run(options: argparse.Namespace) -> None:
    from tfcharparse.analysis.report import format_table

    gold = list(tfcharparse.read_conll(options.gold, options.encoding))
    if not gold:
        raise InputError(f"{options.gold}: no sentences")
    report = _of_vectors(gold, options) if "count" in options else _of_trees(gold, options)
    if getattr(options, "plot", None):
        report.plot(options.plot)
    with text_output(STANDARD_STREAM) as stream:
        text = json.dumps(report.tables, indent=2) + "\n"
        stream.write(text if options.json else "\n".join(map(format_table, report.tables.values())))


def _of_vectors(gold: list[Sentence], options: argparse.Namespace) -> "Report":
    start_tensorflow(with_keras=True)
    from tfcharparse.analysis.vectors import neighbours, word_map
    from tfcharparse.storage.folder import load_model
    from tfcharparse.storage.names import locate

    encoder = load_model(locate(options.model)).scorer.words
    if options.analysis == "vectors":
        return word_map(gold, encoder, options.count or 1000)
    return neighbours(gold, encoder, options.words, options.count or 10)


def _of_trees(gold: list[Sentence], options: argparse.Namespace) -> "Report":
    from tfcharparse.analysis.errors import compare, errors
    from tfcharparse.analysis.vocabulary import Vocabulary, mask, oov, unknown

    def load(model: Path) -> "tfcharparse.Parser":
        start_tensorflow()
        return tfcharparse.load(model)

    def checked(sentences: list[Sentence]) -> list[Sentence]:
        for number, sentence in enumerate(sentences, 1):
            check_tree(sentence, number)
        return sentences

    checked(gold)
    paths = [Path(path) for name in ("system", "baseline") if (path := getattr(options, name, None))]
    systems = [
        load(path).parse(gold) if path.is_dir() else checked(list(tfcharparse.read_conll(path))) for path in paths
    ]
    known = Vocabulary(
        s for path in getattr(options, "train", ()) for s in tfcharparse.read_conll(path, options.encoding)
    )
    match options.analysis:
        case "oov":
            return oov(gold, systems, known, options.metric)
        case "mask":
            return mask(gold, load(options.model), options.metric)
        case "unknown":
            return unknown(gold, load(options.model), known, options.metric)
        case "errors":
            return errors(gold, systems[0], options.metric)
    return compare(gold, systems[0], systems[1], options.metric)
