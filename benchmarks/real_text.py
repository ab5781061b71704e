"""Scores a model on a treebank's sentences as people also write them, on unseen forms, and from raw text."""

import argparse
import json
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import tfcharparse
from benchmarks.common import print_table, split_file

DOTLESS_SHARE = 0.1


def rewritings(is_turkic: bool) -> dict[str, Callable[[str], str]]:
    """Written apart from the product's own variants, so that a fault there cannot hide."""

    def capitals(word: str) -> str:
        return (word.replace("i", "İ") if is_turkic else word).upper()

    def lower_case(word: str) -> str:
        return (word.replace("I", "ı").replace("İ", "i") if is_turkic else word).lower()

    def no_accents(word: str) -> str:
        letters = unicodedata.normalize("NFD", word.replace("ı", "i"))
        return "".join(letter for letter in letters if not unicodedata.combining(letter)) or word

    def typography(word: str) -> str:
        return "–" if word == "-" else word.translate(str.maketrans({"'": "’", '"': "”", "-": "\u2011"}))

    def soft_hyphens(word: str) -> str:
        return word[:3] + "\u00ad" + word[3:] if len(word) > 5 else word

    return {
        "capitals": capitals,
        "lower case": lower_case,
        "no accents": no_accents,
        "typography": typography,
        "soft hyphens": soft_hyphens,
    }


def measure(model: Path, treebank: Path, split: str) -> dict[str, float]:
    train, gold = (list(tfcharparse.read_conll(split_file(treebank, name))) for name in ("train", split))
    parser, seen = tfcharparse.load(model), {word.form for sentence in train for word in sentence}
    letters = Counter("".join(seen))

    def las(rewrite: Callable[[str], str]) -> float:
        written = [tfcharparse.Sentence([word._replace(form=rewrite(word.form)) for word in s]) for s in gold]
        return tfcharparse.evaluate(written, parser.parse([sentence.forms for sentence in written])).las

    figures = {"LAS": las(str)}
    for name, rewrite in rewritings(letters["ı"] > DOTLESS_SHARE * letters["i"]).items():
        figures[f"lost to {name}"] = figures["LAS"] - las(rewrite)

    parsed = parser.parse([sentence.forms for sentence in gold])
    pairs = [pair for both in zip(gold, parsed, strict=True) for pair in zip(*both, strict=True)]
    unseen = [truth.lemma == found.lemma for truth, found in pairs if truth.form not in seen and truth.lemma != "_"]
    figures["lemmas of unseen forms"] = 100 * sum(unseen) / len(unseen)
    subjects = (Counter(word.head for word in sentence if word.label == "nsubj") for sentence in parsed)
    figures["sentences with two subjects on a head"] = sum(max(c.values(), default=0) > 1 for c in subjects)
    if parser.reads_text and all(sentence.text for sentence in gold):
        scores = tfcharparse.evaluate(gold, parser.parse_text(" ".join(s.text for s in gold))).as_dict()
        figures |= {f"{name} from text": scores[name] for name in ("words_f1", "sentences_f1", "las")}
    return {name: round(value, 2) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("treebank", type=Path, help="a folder with *-train.conllu, *-dev.conllu and *-test.conllu")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    figures = measure(options.model, options.treebank, options.split)
    print_table([options.treebank.name, ""], list(figures.items()))
    if options.json:
        options.json.write_text(json.dumps(figures) + "\n")


if __name__ == "__main__":
    main()
