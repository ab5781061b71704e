"""Trains presets on UD treebanks, and scores their test sets with udeval. An interrupted grid resumes.

The parser gets the gold words with every other column blank; one that reads tags also gets those.
"""

import argparse
import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tfcharparse
from benchmarks.common import TFCHARPARSE, measure, print_table, split_file
from tfcharparse.models.manifest import EXPORT_MANIFEST, find_export, read_manifest

GRID = [
    *(f"default/{name}" for name in "hu_szeged tr_imst sv_lines fr_sequoia ko_gsd eu_bdt en_partut zh_gsd".split()),
    *(f"{preset}/{name}" for preset in ("fast", "accurate") for name in ("hu_szeged", "tr_imst")),
    "distilled/hu_szeged",
    "yu2017-cnn/hu_szeged",
]
COLUMNS = {
    "UPOS": 2,
    "UFeats": 2,
    "UAS": 2,
    "LAS": 2,
    "ECE": 3,
    "AUROC": 3,
    "minutes": 1,
    "steps/s": 1,
    "GB": 1,
    "cores": 0,
}


def train(run: str, options: argparse.Namespace) -> dict[str, float]:
    """The time is that of the last, or only, attempt."""
    preset, name = run.split("/")
    treebank, model = options.treebanks / name, options.runs / name / preset
    record = model.with_name(f"{preset}.training.json")
    if not record.exists():
        choice = ["--preset", preset]
        if preset == "distilled":
            choice = ["--teacher", model.with_name("accurate"), "--unlabelled", options.unlabelled]
        elif preset.endswith("w2v"):
            choice += ["--unlabelled", options.unlabelled]
        files = ["--train", split_file(treebank, "train"), "--dev", split_file(treebank, "dev")]
        usage = measure([*TFCHARPARSE, "train", *files, *choice, "--output", model, "--resume"], options.cores)
        cost = {"minutes": usage.seconds / 60, "GB": usage.megabytes / 1024, "cores": len(options.cores)}
        record.write_text(json.dumps(cost))
    checks = EventAccumulator(str(model / "logs"), {"tensors": 0}).Reload().Tensors("loss")
    pace = np.median([(b.step - a.step) / (b.wall_time - a.wall_time) for a, b in pairwise(checks)])
    return {**json.loads(record.read_text()), "steps/s": pace}


def score(model: Path, gold: Path, on: list[int]) -> dict[str, float]:
    kept = ["id", "form", read_manifest(find_export(model) / EXPORT_MANIFEST)["tag_column"] or "form"]
    sentences = list(tfcharparse.read_conll(gold))
    blank = [
        tfcharparse.Sentence([tfcharparse.Word(**{k: getattr(word, k) for k in kept}) for word in s], s.other_lines)
        for s in sentences
    ]
    words, parsed = model.with_name(f"{model.name}.words.conllu"), model.with_name(f"{model.name}.test.conllu")
    tfcharparse.write_conll(blank, words)
    measure([*TFCHARPARSE, "parse", model, words, "--confidence", "-o", parsed], on)
    udeval = [Path(sys.executable).with_name("udeval"), "-v", gold, parsed]
    table = subprocess.run(udeval, capture_output=True, text=True, check=True).stdout
    scores = {name: float(f1) for name, f1 in re.findall(r"^(\w+) *\|[^|]*\|[^|]*\| *([\d.]+)", table, re.M)}

    pairs = [
        pair for both in zip(sentences, tfcharparse.read_conll(parsed), strict=True) for pair in zip(*both, strict=True)
    ]
    right = np.array([(a.head, a.label) == (b.head, b.label) for a, b in pairs])
    confidence = np.array([float(word.misc.removeprefix("Confidence=")) for _, word in pairs])
    bins = np.minimum(confidence * 10, 9).astype(int)
    calibration_error = np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
    return {**scores, "ECE": calibration_error, "AUROC": roc_auc_score(right, confidence)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebanks", type=Path, help="a folder of treebanks, such as hu_szeged/*-train.conllu")
    parser.add_argument("grid", nargs="*", default=GRID, metavar="PRESET/TREEBANK", help="default: the docs' table")
    parser.add_argument("--unlabelled", type=Path, help="text for `distilled`, which `accurate` teaches")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="for the models")
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results/accuracy"), help="for the figures")
    parser.add_argument("--cores", type=int, nargs="+", default=[0, 1], help="the cores to run on")
    options = parser.parse_intermixed_args()
    if options.unlabelled is None and any(run.startswith("distilled/") for run in options.grid):
        parser.error("distilled needs --unlabelled")

    options.results.mkdir(parents=True, exist_ok=True)
    rows = []
    for run in options.grid:
        preset, name = run.split("/")
        figures = train(run, options)
        figures |= score(options.runs / name / preset, split_file(options.treebanks / name, "test"), options.cores)
        figures = {column: round(figures[column], digits) for column, digits in COLUMNS.items()}
        (options.results / f"{name}.{preset}.json").write_text(json.dumps(figures) + "\n")
        rows.append([run, *(f"{figures[column]:.{digits}f}" for column, digits in COLUMNS.items())])
    print_table(["run", *COLUMNS], rows)


if __name__ == "__main__":
    main()
