"""Runs the two papers' experiments and prints their tables, the published figures in brackets. It resumes."""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks import published
from benchmarks.common import TFCHARPARSE, measure, print_table, split_file
from benchmarks.runs import COST, add_run_options, train
from tfcharparse import evaluate, read_conll
from tfcharparse.data.spmrl import LANGUAGES, find_splits
from tfcharparse.models.presets import PRESETS

PAPERS = [name for name in PRESETS if name.startswith(("yu2017", "ballesteros2015"))]
UD_GRID = [f"{preset}/hu_szeged" for preset in PAPERS] + [
    f"yu2017-{words}/{name}" for name in ("ko_gsd", "fr_sequoia") for words in ("word", "cnn")
]
QUICK = ["--set", "steps=8000", "--set", "batch_sentences=5"]
Table = dict[str, dict[str, float]]  # by row, then treebank


def files(folder: Path, name: str) -> dict[str, Path]:
    if name in LANGUAGES:
        return {split: paths[0] for split, paths in find_splits(folder, name, "pred").items()}
    return {split: split_file(folder / name, split) for split in ("train", "dev", "test")}


def metric(preset: str, name: str) -> str:
    """Both papers count punctuation on SPMRL. Ballesteros et al. skip it in Turkish, Chinese and English."""
    return "conllx" if preset.startswith("ballesteros") and name.startswith(("tr_", "zh_", "en_")) else "eval07"


def analyze(options: argparse.Namespace, label: str, *arguments: object, plot: bool = True) -> dict[str, list[dict]]:
    """Runs `tfcharparse analyze` once, and keeps its tables and plot."""
    record = options.results / f"{label}.json"
    if not record.exists():
        picture = ["--plot", options.runs / f"{label}.png"] if plot else []
        command = [*TFCHARPARSE, "analyze", *map(str, [*arguments, *picture]), "--json"]
        tables = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        tables.pop("map", None)  # it lists the treebank's words
        record.write_text(json.dumps(tables, ensure_ascii=False) + "\n", encoding="utf-8")
    return json.loads(record.read_text(encoding="utf-8"))


def run(preset: str, name: str, options: argparse.Namespace) -> dict[str, Any]:
    model, splits = options.runs / name / preset, files(options.treebanks, name)
    arguments = ["--train", splits["train"], "--dev", splits["dev"], "--preset", preset]
    if preset.endswith("w2v"):
        text = options.unlabelled
        arguments += ["--unlabelled", next(text.glob(f"{name}.*")) if text.is_dir() else text]
    figures = train(model, arguments + QUICK * (options.quick and preset.startswith("yu2017")), options.cores)
    for split in ("dev", "test"):
        if not (parsed := model.with_name(f"{preset}.{split}.conllu")).exists():
            measure([*TFCHARPARSE, "parse", model, splits[split], "-o", parsed], options.cores)
    scores = evaluate(read_conll(splits["test"]), read_conll(parsed), metric(preset, name))
    figures = {"UAS": round(scores.uas, 2), "LAS": round(scores.las, 2)} | {k: round(figures[k], 1) for k in COST}
    (options.results / f"{name}.{preset}.json").write_text(json.dumps(figures) + "\n")
    return figures


def analyses(name: str, presets: list[str], options: argparse.Namespace, tables: dict[str, Table]) -> None:
    """On dev, as in the papers; the significance tests are on test."""
    splits, folder = files(options.treebanks, name), options.runs / name
    dev, known = [splits["dev"], "--metric", "eval07"], ["--train", splits["train"]]
    for preset in ("yu2017-cnn", "yu2017-lstm") if "yu2017-word" in presets else ():
        if preset in presets:
            outputs = [folder / f"{each}.dev.conllu" for each in (preset, "yu2017-word")]
            for row in analyze(options, f"{name}.{preset}.oov", "oov", *dev, *outputs, *known)["oov"][:2]:
                tables["gains"][f"{preset}, {row['arcs']}"][name] = row["gain"]
    for preset in presets:
        label, model = f"{name}.{preset}", folder / preset
        if preset == "yu2017-cnn":
            for row in analyze(options, f"{label}.mask", "mask", *dev, model)["mask"][1:]:
                tables["masked"][row["words"]][name] = row["change"]
            analyze(options, f"{label}.errors", "errors", *dev, folder / f"{preset}.dev.conllu")
        if preset == "ballesteros2015-chars":
            analyze(options, f"{label}.vectors", "vectors", splits["dev"], model)
        if preset in ("yu2017-cnn", "ballesteros2015-chars", "ballesteros2015-chars-pos"):
            row = analyze(options, f"{label}.unknown", "unknown", *dev, model, *known)["unknown"][-1]
            tables["unknown"]["OOV rate"][name], tables["unknown"][preset][name] = row["OOV rate"], row["change"]
    for ours, baseline in (("cnn", "word"), ("cnn", "lstm"), ("chars", "words"), ("chars-pos", "words-pos")):
        if len(pair := [p for end in (ours, baseline) for p in presets if p.partition("-")[2] == end]) == 2:
            outputs = [splits["test"], *(folder / f"{preset}.test.conllu" for preset in pair), "--metric", "eval07"]
            row = analyze(options, f"{name}.{ours}.{baseline}", "compare", *outputs, plot=False)["compare"][-1]
            tables["p"][f"{pair[0]} against {baseline}"][name] = row["p"]


def show(title: str, table: Table, reference: dict[str, tuple[float, ...]], names: list[str], digits: int = 2) -> None:
    def cell(row: str, name: str) -> str:
        if name not in table[row]:
            return ""
        column = published.column(name)
        known = row in reference and column is not None
        return f"{table[row][name]:.{digits}f}" + (f" ({reference[row][column]:.2f})" if known else "")

    def mean(row: str) -> list[str]:
        ours, theirs = sum(table[row].values()) / len(names), sum(reference.get(row, [])) / len(names)
        return [f"{ours:.{digits}f}" + (f" ({theirs:.2f})" if theirs else "")] if names == list(LANGUAGES) else []

    if table:
        print()
        header = [title, *names, *["average"] * (names == list(LANGUAGES))]
        print_table(header, [[row, *(cell(row, name) for name in names), *mean(row)] for row in table])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebanks", type=Path, help="the SPMRL release, or a folder of UD treebanks such as hu_szeged")
    parser.add_argument("grid", nargs="*", metavar="PRESET/TREEBANK", help="default: all of SPMRL, or the docs' grid")
    parser.add_argument(
        "--quick", action="store_true", help="short runs of the yu2017 presets, in place of their schedule"
    )
    parser.add_argument("--train-only", action="store_true", help="skip the analyses")
    parser.add_argument("--unlabelled", type=Path, help="a sentence a line, for word2vec")
    add_run_options(parser, "papers")
    options = parser.parse_intermixed_args()
    spmrl = [f"{preset}/{name}" for name in LANGUAGES if files(options.treebanks, name) for preset in PAPERS]
    grid = [tuple(item.split("/")) for item in options.grid or spmrl or UD_GRID]
    if options.unlabelled is None and any(preset.endswith("w2v") for preset, _ in grid):
        parser.error("the w2v presets need --unlabelled: a file, or a folder with one for each treebank, as basque.gz")

    options.results.mkdir(parents=True, exist_ok=True)
    tables: dict[str, Table] = defaultdict(lambda: defaultdict(dict))
    names = list(dict.fromkeys(name for _, name in grid))
    for preset, name in grid:
        tables["las"][preset][name] = run(preset, name, options)["LAS"]
    for name in [] if options.train_only else names:
        analyses(name, [preset for preset, each in grid if each == name], options, tables)
    show("test LAS", tables["las"], published.LAS, names)
    show("p, paired bootstrap", tables["p"], {}, names, 4)
    show("dev LAS over yu2017-word", tables["gains"], published.GAINS, names)
    show("dev LAS change, yu2017-cnn", tables["masked"], published.MASKED, names)
    show("dev LAS change, unknown words replaced", tables["unknown"], {}, names)


if __name__ == "__main__":
    main()
