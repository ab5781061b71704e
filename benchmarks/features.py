"""Times what users do before and after a parse, on one core, for one sentence and for a whole treebank."""

import argparse
import gc
import json
import os
from collections.abc import Callable
from pathlib import Path

import spacy

import tfcharparse
from benchmarks.common import TFCHARPARSE, cores, measure, print_table, seconds, split_file
from tfcharparse.treebank.json_lines import json_line


def jobs(parser: "tfcharparse.Parser", nlp: spacy.Language, gold: list[tfcharparse.Sentence]) -> dict[str, Callable]:
    texts = [sentence.text for sentence in gold]
    paragraphs = [" ".join(texts[start : start + 5]) for start in range(0, len(texts), 5)]
    document = "\n\n".join(paragraphs)
    parsed = parser.parse_text(document)
    conllu = parsed.to_conllu()
    return {
        "parse_text": lambda: parser.parse_text(document),
        "spaCy component, paragraphs": lambda: list(nlp.pipe(paragraphs)),
        "spaCy component, one document": lambda: nlp(document),
        "to_conllu": parsed.to_conllu,
        "from_conllu": lambda: tfcharparse.from_conllu(conllu),
        "to_records": parsed.to_records,
        "JSON": lambda: list(map(json_line, parsed)),
        "evaluate, aligned": lambda: tfcharparse.evaluate(gold, parsed),
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model")
    arguments.add_argument("treebank", type=Path, help="a folder with *-train.conllu, which has `# text` lines")
    arguments.add_argument("--json", type=Path, help="also write the figures here")
    options = arguments.parse_args()
    os.sched_setaffinity(0, cores(1))
    parser, nlp = tfcharparse.load(options.model), spacy.blank("xx")
    nlp.add_pipe("tfcharparse", config={"model": options.model})
    gold = list(tfcharparse.read_conll(split_file(options.treebank, "train")))
    gc.freeze()

    def best_time(job: Callable) -> float:
        return min(seconds(job) for _ in range(2))

    small, large = jobs(parser, nlp, gold[:1]), jobs(parser, nlp, gold)
    figures = {
        name: {
            "ms for a sentence": round(1000 * best_time(small[name]), 2),
            "words/s": round(sum(map(len, gold)) / best_time(large[name])),
        }
        for name in small
    }
    print_table(["", "ms for a sentence", "words/s"], [[name, *row.values()] for name, row in figures.items()])
    print(f"info takes {measure([*TFCHARPARSE, 'info', options.model]).seconds:.2f} s")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
