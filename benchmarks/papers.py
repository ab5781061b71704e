"""Runs the two papers' experiments, keeps a record of each run, and prints the tables that the records make.

It resumes, and leaves out a run that has a record already.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import paper_tables, predicted_tags
from benchmarks.common import TFCHARPARSE, measure, split_file
from benchmarks.runs import add_run_options, logged, train
from tfcharparse import evaluate, read_conll
from tfcharparse.data.spmrl import LANGUAGES, find_splits
from tfcharparse.models.presets import PRESETS
from tfcharparse.treebank.scoring import verdicts

METRIC = "eval07"  # whole labels, with punctuation, as both papers score SPMRL
UD_GRID = [
    *(f"{preset}/eu_bdt" for preset in paper_tables.PAPERS),
    *(f"{preset}/hu_szeged" for preset in paper_tables.PAPERS if preset.startswith("ballesteros")),
    *(f"yu2017-{words}/{name}" for name in ("hu_szeged", "fr_sequoia") for words in ("word", "cnn")),
]
# Of `tfcharparse analyze`, on dev as in the papers.
ANALYSES = {
    "yu2017-word": ["oov"],
    "yu2017-lstm": ["oov"],
    "yu2017-cnn": ["oov", "mask"],
    "ballesteros2015-chars": ["unknown"],
    "ballesteros2015-chars-pos": ["unknown"],
}


def spmrl_files(release: Path, language: str) -> dict[str, Path]:
    return {split: paths[0] for split, paths in find_splits(release, language, "pred").items()}


def files(preset: str, name: str, options: argparse.Namespace) -> dict[str, Path]:
    """With predicted tags, if the preset reads tags."""
    if name in LANGUAGES:
        return spmrl_files(options.treebanks, name)
    folder = options.treebanks / name
    if PRESETS[preset].as_dict()["tag_column"] != "none":
        gold, folder = folder, options.runs / name / "predicted"
        if not (folder / predicted_tags.ACCURACY).exists():
            measure([sys.executable, "-m", predicted_tags.__name__, gold, folder], options.cores)
    return {split: split_file(folder, split) for split in predicted_tags.SPLITS}


def text_arguments(folder: Path, name: str) -> list[object]:
    """The file is named after the language, and `.text` in its name marks running text."""
    language = name.partition("_")[0]
    if not (found := sorted(folder.glob(f"{language}.*"))):
        raise SystemExit(f"{folder} has no text for word2vec: expected a file such as {language}.gz")
    return ["--unlabelled", found[0], "--input", "text" if ".text" in found[0].suffixes else "tokens"]


def analyze(analysis: str, model: Path, splits: dict[str, Path]) -> list[dict[str, Any]]:
    known = [] if analysis == "mask" else ["--train", splits["train"]]
    command = [*TFCHARPARSE, "analyze", analysis, splits["dev"], model, *known, "--metric", METRIC, "--json"]
    return list(json.loads(subprocess.check_output([*map(str, command)]))[analysis])


def run(preset: str, name: str, options: argparse.Namespace) -> dict[str, Any]:
    """The record has all that the tables need, so that they can be made without the models."""
    model, splits = options.runs / name / preset, files(preset, name, options)
    arguments: list[object] = ["--train", splits["train"], "--dev", splits["dev"], "--preset", preset]
    if preset.endswith("w2v"):
        arguments += text_arguments(options.unlabelled, name)
    if options.steps:
        arguments += ["--set", f"steps={options.steps}"]
    train(model, arguments, options.cores)

    parsed = model.with_name(f"{preset}.test.conllu")
    measure([*TFCHARPARSE, "parse", model, splits["test"], "-o", parsed], options.cores)
    gold, system = list(read_conll(splits["test"])), list(read_conll(parsed))
    scores, right = evaluate(gold, system, METRIC), [0] * len(gold)
    for verdict in verdicts(gold, system, METRIC):
        right[verdict.sentence] += verdict.right
    return {
        "UAS": round(scores.uas, 2),
        "LAS": round(scores.las, 2),
        **{
            name: {check.step: round(check.value, 2) for check in logged(model, name)}
            for name in ("dev/uas", "dev/las")
        },
        **{analysis: analyze(analysis, model, splits) for analysis in ANALYSES.get(preset, ())},
        "words": [len(sentence) for sentence in gold],
        "right": right,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebanks", type=Path, help="the SPMRL release, or a folder of UD treebanks such as hu_szeged")
    parser.add_argument("grid", nargs="*", metavar="PRESET/TREEBANK", help="default: all of SPMRL, or the docs' grid")
    parser.add_argument(
        "--unlabelled", type=Path, help="a folder of text for word2vec, such as basque.gz or eu.text.gz"
    )
    parser.add_argument("--steps", type=int, help="a trial: stop each run there, and keep it apart from full ones")
    add_run_options(parser, "papers")
    options = parser.parse_intermixed_args()
    languages = [name for name in LANGUAGES if spmrl_files(options.treebanks, name)]
    spmrl = [f"{preset}/{name}" for name in languages for preset in paper_tables.PAPERS]
    grid = [item.split("/") for item in options.grid or spmrl or UD_GRID]
    if options.steps:
        options.runs = options.results = options.runs / f"{options.steps}-steps"
    records = {(preset, name): options.results / f"{name}.{preset}.json" for preset, name in grid}
    missing = [key for key, record in records.items() if not record.exists()]
    if options.unlabelled is None and any(preset.endswith("w2v") for preset, _ in missing):
        parser.error("the w2v presets need --unlabelled")

    options.results.mkdir(parents=True, exist_ok=True)
    for preset, name in missing:
        records[preset, name].write_text(json.dumps(run(preset, name, options), separators=(",", ":")) + "\n")
    print(paper_tables.tables(paper_tables.read_records(options.results, {name for _, name in grid})))


if __name__ == "__main__":
    main()
