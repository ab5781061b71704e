"""The first stage: from a treebank to examples to train on, and examples to check with."""

import logging
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tensorflow_datasets as tfds

from tfcharparse.data.demo import write_demo_treebank
from tfcharparse.data.example import Example
from tfcharparse.data.gaps import mark_gaps
from tfcharparse.data.licences import licence_beside
from tfcharparse.data.treebank import Treebank
from tfcharparse.data.ud import download_treebank
from tfcharparse.errors import InputError
from tfcharparse.files import PathLike
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import scorer_type
from tfcharparse.training.options import Options, Trees
from tfcharparse.treebank.conll import write_conll
from tfcharparse.treebank.sentence import EMPTY, Sentence
from tfcharparse.treebank.trees import check_tree

MOST_HELD_OUT = 1000
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    dev: list[Example]
    fingerprint: str
    name: str
    licence: str | None


def read(options: Options, config: Config, start: Pipeline | None) -> Corpus:
    treebank, name, licence = _treebank(options)
    train, dev = (treebank.examples(split, config.oracle) for split in ("train", "dev"))
    # Corrections are there to be learned, all of them, and the model has its calibration already.
    if not dev and not options.is_gentle:
        stride = max(min(10, len(train)), len(train) // MOST_HELD_OUT)
        dev = train[stride - 1 :: stride]
        del train[stride - 1 :: stride]
        logger.info("no dev data: holding out %d training sentences", len(dev))
    train = _usable(train, config, start)
    mark_gaps(train, start.scorer.known.filled_columns if start else ())
    return Corpus(train, dev, treebank.fingerprint, name, options.licence or licence)


def _treebank(options: Options) -> tuple[Treebank, str, str | None]:
    """With its name, and its licence if that is known."""
    reading: dict = {"data_dir": options.data_dir, "encoding": options.encoding, "skip_invalid": options.skip_invalid}
    data_dir = Path(options.data_dir or tfds.core.constants.DATA_DIR).expanduser()
    if options.dataset:
        return Treebank.from_name(options.dataset, manual_dir=options.manual_dir, **reading), options.dataset, None
    if options.demo:
        files = write_demo_treebank(data_dir / "turkish_web")
        return Treebank.from_files([files["train"]], [files["dev"]], **reading), "Turkish Web Treebank", "Apache-2.0"
    with tempfile.TemporaryDirectory() as scratch:
        if options.ud:
            train, dev = download_treebank(options.ud, data_dir, options.ud_mirror)
        else:
            train = _files(options.train, Path(scratch, "sentences"), options)
            dev = _files(options.dev, Path(scratch, "dev"), options)
        if not train:
            raise InputError("there are no sentences to train on")
        name = ", ".join(path.name for path in train)
        return Treebank.from_files(train, dev, **reading), name, licence_beside(train)


def _files(trees: Trees | None, scratch: Path, options: Options) -> list[Path]:
    """`Sentence`s are written to `scratch`, since all training reads through the dataset builder."""
    items: list[PathLike | Sentence] = [trees] if isinstance(trees, str | os.PathLike) else list(trees or ())
    files = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    sentences = [item for item in items if isinstance(item, Sentence)]
    if len(items) not in (len(files), len(sentences)):
        raise InputError("train and dev are each a file, a list of files, or a list of Sentences")
    if not sentences:
        return files
    if options.encoding != "utf-8":
        raise InputError("an encoding is for files, and these are Sentences")
    for number, sentence in enumerate(sentences, 1) if not options.skip_invalid else ():
        check_tree(sentence, number, " (skip_invalid=True leaves such sentences out)")
    write_conll(sentences, scratch)
    return [scratch]


def _usable(examples: Sequence[Example], config: Config, start: Pipeline | None) -> list[Example]:
    usable = [example for example in examples if example.actions]
    if dropped := len(examples) - len(usable):
        logger.warning("left out %d of %d training trees that %s cannot derive", dropped, len(examples), config.oracle)
    labels = {label for example in usable for label in example.labels}.union(start.scorer.known.labels if start else ())
    if scorer_type(config.scorer).labelled_actions and EMPTY in labels and len(labels) > 1:
        # These scorers choose a label with each move, and read it afterwards.
        labelled = [example for example in usable if EMPTY not in example.labels]
        logger.warning("left out %d training trees in which a label is missing", len(usable) - len(labelled))
        usable = labelled
    if not usable:
        raise InputError("no sentences are left to train on")
    return usable
