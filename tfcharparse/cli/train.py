"""Train a parser on a treebank."""

import argparse
import dataclasses
import os
from pathlib import Path

from tfcharparse.cli.common import add_encoding
from tfcharparse.models.presets import PRESETS


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--train", nargs="+", metavar="FILE", help="CoNLL-U or CoNLL-X, .gz too")
    source.add_argument("--dataset", metavar="NAME", help="such as spmrl_oracle/basque or spmrl_oracle/basque-gold")
    source.add_argument("--ud", metavar="NAME", help="download a UD treebank: hu, hu_szeged or Hungarian-Szeged")
    source.add_argument("--demo", action="store_true", help="the Turkish Web Treebank")
    parser.add_argument("--dev", nargs="+", metavar="FILE", help="default: a tenth of --train")
    parser.add_argument("--output", required=True, type=Path, metavar="MODEL", help="the model folder to write")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--preset", choices=PRESETS, metavar="NAME", help=", ".join(PRESETS))
    start.add_argument("--init-from", metavar="MODEL", help="fine-tune this model")
    parser.add_argument("--subwords", action="store_true", help="add vectors from XLM-R, which is downloaded")
    parser.add_argument(
        "--jackknife",
        type=int,
        nargs="?",
        const=5,
        metavar="FOLDS",
        help="for a preset that reads tags: train on predicted ones, and carry the tagger (default: 5 folds)",
    )
    parser.add_argument("--new-scheme", action="store_true", help="with --init-from: the old labels no longer apply")
    parser.add_argument("--set", action="append", type=setting, default=[], metavar="KEY=VALUE", help="repeatable")
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    again.add_argument("--overwrite", action="store_true", help="replace the model in --output")
    parser.add_argument(
        "--unlabelled",
        nargs="+",
        metavar="TEXT",
        help="files, folders or tfds://wikipedia/LANGUAGE: a teacher labels it, and the model learns from that too",
    )
    teacher = parser.add_mutually_exclusive_group()
    teacher.add_argument("--teacher", metavar="MODEL", help="default: one is trained, on XLM-R")
    teacher.add_argument("--no-teacher", action="store_true", help="learn only abbreviations and stems from the text")
    parser.add_argument(
        "--text-words", type=int, metavar="N", help="to label (default: all, or a million of a dataset)"
    )
    parser.add_argument("--input", choices=["tokens", "text"], default="tokens", help="the format of --unlabelled")
    parser.add_argument("--vectors", type=Path, metavar="FILE", help="word2vec or fastText vectors, for w2v presets")
    parser.add_argument("--skip-invalid", action="store_true", help="leave out and count sentences that are not trees")
    parser.add_argument("--licence", metavar="NAME", help="to record in the model (default: a UD treebank's own)")
    add_encoding(parser)
    parser.add_argument("--ud-mirror", metavar="URL", help="in place of github.com/UniversalDependencies")
    parser.add_argument("--manual-dir", "--manual_dir", metavar="DIR", help="holds the SPMRL release")
    parser.add_argument("--data-dir", "--data_dir", metavar="DIR", help="for built datasets (default: TFDS's)")


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def run(options: argparse.Namespace) -> None:
    from tfcharparse.training import Options, train

    os.environ["KERAS_BACKEND"] = "tensorflow"
    options.settings = dict(options.set)
    train(**{field.name: getattr(options, field.name) for field in dataclasses.fields(Options)})
