"""Train a parser on a treebank."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tfcharparse.cli.common import add_encoding, start_tensorflow
from tfcharparse.errors import InputError
from tfcharparse.models.presets import PRESETS


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--train", nargs="+", metavar="FILE", help="CoNLL-U or CoNLL-X, .gz too")
    source.add_argument("--dataset", metavar="NAME", help="such as spmrl_oracle/basque or spmrl_oracle/basque-gold")
    source.add_argument("--ud", metavar="NAME", help="download a Universal Dependencies treebank: Hungarian-Szeged")
    source.add_argument("--demo", action="store_true", help="the Turkish Web Treebank")
    parser.add_argument("--dev", nargs="+", default=[], metavar="FILE", help="default: a tenth of --train")
    parser.add_argument("--output", required=True, type=Path, metavar="MODEL", help="the model folder to write")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--preset", choices=PRESETS, default="default", metavar="NAME", help=", ".join(PRESETS))
    start.add_argument("--init-from", type=Path, metavar="MODEL", help="fine-tune this model")
    parser.add_argument("--set", action="append", type=setting, default=[], metavar="KEY=VALUE", help="repeatable")
    parser.add_argument("--seed", type=seed, default=1, metavar="N")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    again.add_argument("--overwrite", action="store_true", help="replace the model in --output")
    parser.add_argument("--teacher", type=Path, metavar="MODEL", help="labels --unlabelled, for distillation")
    parser.add_argument("--unlabelled", type=Path, metavar="FILE", help="for --teacher or word2vec")
    parser.add_argument("--input", choices=["tokens", "text"], default="tokens", help="the format of --unlabelled")
    parser.add_argument("--vectors", type=Path, metavar="FILE", help="word2vec or fastText vectors, for w2v presets")
    parser.add_argument("--skip-invalid", action="store_true", help="leave out and count sentences that are not trees")
    add_encoding(parser)
    parser.add_argument("--ud-mirror", metavar="URL", help="in place of github.com/UniversalDependencies")
    parser.add_argument("--manual-dir", "--manual_dir", metavar="DIR", help="holds the SPMRL release")
    parser.add_argument("--data-dir", "--data_dir", metavar="DIR", help="for built datasets (default: TFDS's)")


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise ValueError(text)
    return int(text)


def run(options: argparse.Namespace) -> None:
    from tfcharparse.training.workspace import Workspace

    if options.dev and not options.train:
        raise InputError("--dev goes with --train")
    settings = dict(options.set)
    config = PRESETS[options.preset] if options.init_from else PRESETS[options.preset].updated(settings)
    workspace = Workspace(options.output, options.resume, options.overwrite)

    start_tensorflow(with_keras=True)
    import tensorflow_datasets as tfds

    from tfcharparse.data.demo import write_demo_treebank
    from tfcharparse.data.treebank import Treebank
    from tfcharparse.data.ud import download_treebank
    from tfcharparse.storage.folder import load_config
    from tfcharparse.training.run import Resources, train

    if options.init_from:
        config = load_config(options.init_from).for_fine_tuning(settings)
    paths = options.init_from, options.vectors, options.teacher, options.unlabelled
    resources = Resources(*paths, options.encoding, options.input == "text")
    resources.check(config)
    reading = {"data_dir": options.data_dir, "encoding": options.encoding, "skip_invalid": options.skip_invalid}
    data_dir = Path(options.data_dir or tfds.core.constants.DATA_DIR).expanduser()
    tfds.disable_progress_bar()
    with redirect_stdout(sys.stderr):  # TFDS prints its reports
        if options.dataset:
            treebank = Treebank.from_name(options.dataset, manual_dir=options.manual_dir, **reading)
        elif options.ud:
            treebank = Treebank.from_files(*download_treebank(options.ud, data_dir, options.ud_mirror), **reading)
        elif options.demo:
            files = write_demo_treebank(data_dir / "turkish_web")
            treebank = Treebank.from_files([files["train"]], [files["dev"]], **reading)
        else:
            treebank = Treebank.from_files(options.train, options.dev, **reading)
        train(treebank, config, workspace, resources, options.seed)
