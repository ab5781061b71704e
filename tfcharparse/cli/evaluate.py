"""Score a parser's output against gold trees."""

import argparse
import json

from tfcharparse.cli.common import add_encoding
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.scoring import METRICS, evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD")
    parser.add_argument("system", metavar="SYSTEM", help="UTF-8, as `parse` writes it; - for standard input")
    parser.add_argument("--metric", choices=METRICS, default="conll18", help="whose convention (default: conll18)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    add_encoding(parser)


def run(options: argparse.Namespace) -> None:
    scores = evaluate(read_conll(options.gold, options.encoding), read_conll(options.system), options.metric).as_dict()
    if options.json:
        print(json.dumps(scores, indent=2))
        return
    print(f"{scores['words']} words, scored as in {scores['metric']}")
    for name in ("uas", "las", "upos", "xpos", "feats"):
        print(f"{name.upper():<6}{scores[name]:6.2f}")
    labels = {label if label.isprintable() else repr(label): row for label, row in scores["labels"].items()}
    width = max(map(len, ["label", *labels]))
    print(f"\n{'label':<{width}}    gold  system  precision  recall      f1")
    for label, row in labels.items():
        counts = f"{row['gold']:8}{row['system']:8}"
        print(f"{label:<{width}}{counts}{row['precision']:11.2f}{row['recall']:8.2f}{row['f1']:8.2f}")
