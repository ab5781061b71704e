"""Scores a trained or installed model on any treebanks' test sets, as `benchmarks.accuracy` does."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.accuracy import score, score_text
from benchmarks.common import cores, print_table, split_file
from tfcharparse.storage.names import locate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder or a name")
    parser.add_argument("treebanks", type=Path, nargs="+", help="folders with *-test.conllu")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")  # the parses are written beside it
        model.symlink_to(locate(options.model).resolve())
        for treebank in options.treebanks:
            test = split_file(treebank, "test")
            words, text = score(model, test, cores(2)), score_text(model, test, cores(2))
            rows.append([treebank.name, words["LAS"], text.get("LAS", ""), text.get("valid", "")])
    print_table([options.model, "LAS from gold words", "LAS from text", "valid"], rows)


if __name__ == "__main__":
    main()
