"""Write a model as the next numbered version for TF Serving."""

import argparse
from pathlib import Path

from tfcharparse.cli.common import start_tensorflow


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("base", type=Path, metavar="BASE", help="gets BASE/1, then BASE/2, ...")


def run(options: argparse.Namespace) -> None:
    start_tensorflow()
    from tfcharparse.serving import export

    print(export(options.model, options.base))
