"""Copies a UD treebank with the tags that `train --jackknife` predicts, so that many parsers can share them.

The copy is to the treebank what SPMRL's `pred` files are to its `gold` ones. It resumes.
"""

import argparse
import json
import logging
from pathlib import Path

from benchmarks.common import split_file
from tfcharparse import evaluate, read_conll, write_conll
from tfcharparse.cli.common import start_tensorflow
from tfcharparse.training import Options
from tfcharparse.training.workspace import Workspace

SPLITS = ("train", "dev", "test")
ACCURACY = "accuracy.json"  # written last


def predict(treebank: Path, output: Path) -> None:
    from tfcharparse.data.treebank import Treebank
    from tfcharparse.training.jackknife import retagged
    from tfcharparse.training.read import read
    from tfcharparse.training.run import Stages

    gold = {split: split_file(treebank, split) for split in SPLITS}
    options = Options(
        train=gold["train"],
        dev=gold["dev"],
        output=output / "taggers",
        preset="ballesteros2015-chars-pos",  # its oracle leaves no tree out
        jackknife=5,
        settings={"tagger.tokenizer": False, "tagger.lemmatizer": False},
    )
    config = options.config(None)
    with Workspace(output / "taggers", resume=True, overwrite=False) as workspace:
        workspace.begin({})
        corpus = read(options, config, None)
        tagging, predicted = Stages(options, corpus, workspace).predict_tags()
    test = Treebank.from_files([gold["test"]]).examples("train", config.oracle)
    splits = {"train": predicted.train, "dev": predicted.dev, "test": retagged(test, tagging.scorer)}

    accuracy = {}
    for split, examples in splits.items():
        copy = output / gold[split].name
        write_conll((example.as_sentence() for example in examples), copy)
        # This also refuses a copy that has lost words.
        accuracy[split] = round(evaluate(read_conll(gold[split]), read_conll(copy)).as_dict()["upos"], 2)
    (output / ACCURACY).write_text(json.dumps(accuracy) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, help="a folder with UD's file names")
    parser.add_argument("output", type=Path, help="a folder for the copy")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tfcharparse").setLevel(logging.INFO)
    start_tensorflow(with_keras=True)
    predict(options.treebank, options.output)


if __name__ == "__main__":
    main()
