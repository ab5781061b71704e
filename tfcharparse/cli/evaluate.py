"""Score a parser's output against gold trees."""

import argparse
import json

from tfcharparse.analysis.report import format_table
from tfcharparse.cli.common import add_encoding, add_metric
from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.scoring import TAG_SCORES, evaluate

SEGMENTATION = {"tokens_f1": "Tokens", "sentences_f1": "Sentences", "words_f1": "Words"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD")
    parser.add_argument("system", metavar="SYSTEM", help="UTF-8, as `parse` writes it; - for standard input")
    add_metric(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    add_encoding(parser)


def run(options: argparse.Namespace) -> None:
    scores = evaluate(read_conll(options.gold, options.encoding), read_conll(options.system), options.metric).as_dict()
    if options.json:
        print(json.dumps(scores, indent=2))
        return
    names = {**SEGMENTATION, **{name: name.upper() for name in ("uas", "las", *TAG_SCORES)}}
    width = 1 + max(map(len, names.values()))
    with text_output(STANDARD_STREAM) as stream:
        stream.write(f"{scores['words']} words, scored as in {scores['metric']}\n")
        for name, heading in names.items():
            figure = "-" if scores[name] is None else f"{scores[name]:.2f}"
            stream.write(f"{heading:<{width}}{figure:>6}\n")
        stream.write("\n" + format_table([{"label": label, **row} for label, row in scores["labels"].items()]))
