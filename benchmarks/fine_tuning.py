"""Fine-tunes a model with default settings, and scores it before and after on old and new text."""

import argparse
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import tfcharparse
from benchmarks.common import print_table, split_file
from tfcharparse.training import train


def scores(parser: "tfcharparse.Parser", gold: list[tfcharparse.Sentence]) -> dict[str, float]:
    from_words = tfcharparse.evaluate(gold, parser.parse([sentence.forms for sentence in gold])).as_dict()
    from_text = tfcharparse.evaluate(gold, parser.parse_text(" ".join(sentence.text for sentence in gold)))
    figures = {"LAS": from_words["las"], "UPOS": from_words["upos"], "Lemmas": from_words["lemmas"]}
    return figures | {"Words": from_text.words_f1, "Sentences": from_text.sentences_f1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("old", type=Path, help="the folder of the model's treebank")
    parser.add_argument("new", type=Path, help="a treebank whose dev file has the corrections; it may be the same")
    parser.add_argument("--sentences", type=int, default=20)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    corrections = list(islice(tfcharparse.read_conll(split_file(options.new, "dev")), options.sentences))
    sets = {"the corrections": corrections}
    sets |= {f"{t.name} test": list(tfcharparse.read_conll(split_file(t, "test"))) for t in (options.old, options.new)}
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        tuned = train(train=corrections, init_from=options.model, output=Path(scratch, "model"), data_dir=scratch)
        print(f"fine-tuning took {time.perf_counter() - start:.0f} s")
        for when, model in (("before", options.model), ("after", tuned)):
            with tfcharparse.load(model) as loaded:
                for name, gold in sets.items():
                    figures[f"{name}, {when}"] = {key: round(x, 2) for key, x in scores(loaded, gold).items()}
    print_table(
        ["", "LAS", "UPOS", "Lemmas", "Words", "Sentences"],
        [[name, *figures[name].values()] for name in sorted(figures)],
    )
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
