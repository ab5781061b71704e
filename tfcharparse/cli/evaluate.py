"""Score a parser's output against gold trees."""

import argparse
import json

from tfcharparse.analysis.report import format_table
from tfcharparse.cli.common import add_encoding, add_metric
from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.scoring import TAG_SCORES, evaluate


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
    table = format_table([{"label": label, **row} for label, row in scores["labels"].items()])
    with text_output(STANDARD_STREAM) as stream:
        stream.write(f"{scores['words']} words, scored as in {scores['metric']}\n")
        stream.writelines(f"{name.upper():<7}{scores[name]:6.2f}\n" for name in ("uas", "las", *TAG_SCORES))
        stream.write("\n" + table)
