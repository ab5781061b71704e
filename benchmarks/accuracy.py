"""Trains presets on UD treebanks, and scores their test sets with udeval. An interrupted grid resumes.

The parser gets the gold words with every other column blank; one that reads tags also gets those.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import tfcharparse
from benchmarks.common import TFCHARPARSE, measure, print_table, split_file
from benchmarks.runs import COST, add_run_options, steps_per_second, train
from tfcharparse.models.representations.transformer import XLM_R
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest

# Runs that are not simply a preset, with their options.
VARIANTS = {
    "subwords": ["--subwords"],
    "distilled": [],
    "accurate_base": ["--preset", "accurate", "--set", f"transformer={XLM_R}"],
}
GRID = [
    *(f"default/{name}" for name in "hu_szeged tr_imst sv_lines fr_sequoia ko_gsd eu_bdt en_partut zh_gsd".split()),
    *(f"{run}/{name}" for run in ("fast", "accurate", *VARIANTS) for name in ("hu_szeged", "tr_imst")),
    "distilled/fr_sequoia",
    "yu2017-cnn/hu_szeged",
]
COLUMNS = {"UPOS": 2, "UFeats": 2, "Lemmas": 2, "UAS": 2, "LAS": 2, "ECE": 3, "AUROC": 3, **COST}
TEXT_COLUMNS = ("Words", "Sentences", "Lemmas", "LAS")


def arguments(run: str, treebank: Path, texts: Path | None) -> list[object]:
    """`run` is a preset or one of VARIANTS. Only "distilled" has a teacher label the text."""
    given = ["--train", split_file(treebank, "train"), "--dev", split_file(treebank, "dev")]
    given += VARIANTS.get(run, ["--preset", run])
    found = sorted(texts.glob(f"{treebank.name.partition('_')[0]}.*")) if texts and "-" not in run else []
    if not found and run == "distilled":
        raise SystemExit(f"distilled/{treebank.name} needs text in --texts")
    for file in found[:1]:
        given += ["--unlabelled", file, "--input", "text" if ".text" in file.suffixes else "tokens"]
        given += [] if run == "distilled" else ["--no-teacher"]
    return given


def udeval(gold: Path, parsed: Path) -> dict[str, float]:
    command = [Path(sys.executable).with_name("udeval"), "-v", gold, parsed]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {name: float(f1) for name, f1 in re.findall(r"^(\w+) *\|[^|]*\|[^|]*\| *([\d.]+)", table, re.M)}


def score_text(model: Path, gold: Path, on: list[int]) -> dict[str, float]:
    """From the `# text` lines, joined by spaces. Also says whether udvalidate accepts the output."""
    lines = [sentence.text for sentence in tfcharparse.read_conll(gold)]
    if None in lines or not read_manifest(find_export(model) / EXPORT_MANIFEST)["reads_text"]:
        return {}
    text, parsed = model.with_name(f"{model.name}.txt"), model.with_name(f"{model.name}.text.conllu")
    text.write_text(" ".join(lines), encoding="utf-8")
    measure([*TFCHARPARSE, "parse", model, text, "--input", "text", "--confidence", "-o", parsed], on)
    validator = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "2", parsed]
    report = subprocess.run(validator, capture_output=True, text=True)
    scores = udeval(gold, parsed)
    return {**{name: scores[name] for name in TEXT_COLUMNS}, "valid": report.returncode == 0}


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
    pairs = [
        pair for both in zip(sentences, tfcharparse.read_conll(parsed), strict=True) for pair in zip(*both, strict=True)
    ]
    right = np.array([(a.head, a.label) == (b.head, b.label) for a, b in pairs])
    confidence = np.array([float(word.misc.removeprefix("Confidence=")) for _, word in pairs])
    bins = np.minimum(confidence * 10, 9).astype(int)
    calibration_error = np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
    return {**udeval(gold, parsed), "ECE": calibration_error, "AUROC": roc_auc_score(right, confidence)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebanks", type=Path, help="a folder of treebanks, such as hu_szeged/*-train.conllu")
    parser.add_argument("grid", nargs="*", default=GRID, metavar="PRESET/TREEBANK", help="default: the docs' table")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to training")
    parser.add_argument("--texts", type=Path, help="a folder with hu.txt.gz (tokens), tr.text.gz (running text), ...")
    add_run_options(parser, "accuracy")
    options = parser.parse_intermixed_args()

    options.results.mkdir(parents=True, exist_ok=True)
    rows, text_rows, changes = [], [], [f"--set={setting}" for setting in options.set]
    for run in options.grid:
        preset, name = run.split("/")
        treebank, model = options.treebanks / name, options.runs / name / preset
        figures = train(model, arguments(preset, treebank, options.texts) + changes, options.cores)
        figures["steps/s"] = steps_per_second(model)
        figures |= score(model, split_file(treebank, "test"), options.cores)
        figures = {column: round(figures[column], digits) for column, digits in COLUMNS.items()}
        text = score_text(model, split_file(treebank, "test"), options.cores)
        (options.results / f"{name}.{preset}.json").write_text(json.dumps({**figures, "from text": text}) + "\n")
        rows.append([run, *(f"{figures[column]:.{digits}f}" for column, digits in COLUMNS.items())])
        text_rows += [[run, *text.values()]] if text else []
    print_table(["run", *COLUMNS], rows)
    print()
    print_table(["from text", *TEXT_COLUMNS, "valid"], text_rows)


if __name__ == "__main__":
    main()
