"""Write a model as a wheel, which pip installs and every command then finds by name."""

import argparse

from tfcharparse.cli.common import start_tensorflow
from tfcharparse.files import read_lines


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument("--name", required=True, help="a language's code, and any more after _, as in hu_szeged")
    parser.add_argument("-o", "--output", default=".", metavar="DIR", help="gets the wheel")
    parser.add_argument("--model-version", default="1.0.0", metavar="N.N.N", help="default: %(default)s")
    parser.add_argument("--notes", metavar="FILE", help="Markdown for the model's card, such as credits")


def run(options: argparse.Namespace) -> None:
    notes = "\n".join(line for _, line in read_lines(options.notes)) if options.notes else ""
    start_tensorflow(with_keras=True)
    from tfcharparse.storage.package import package

    print(package(options.model, options.name, options.output, version=options.model_version, notes=notes))
