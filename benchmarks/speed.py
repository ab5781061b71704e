"""Times our models, spaCy and UDPipe in turn, on the same sentences, each pinned to one core.

Each system runs in a process of its own, and no process sees a sentence twice while it is timed.
LAS is on the test set. With --text the job is text to CoNLL-U, in paragraphs of five sentences.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import tfcharparse
from benchmarks import peers
from benchmarks.common import cores, print_table, split_file
from tfcharparse.treebank.conll import format_sentence

ROUNDS = 5
LONE_SENTENCES = 30  # in each round


def our_parser(path: Path, text: bool) -> peers.Parse:
    parser = tfcharparse.load(path)

    def parse_text(paragraphs: list[list[str]]) -> list[str]:
        return ["".join(map(format_sentence, found)) for found in parser.parse_texts(map(" ".join, paragraphs))]

    return parse_text if text else parser.parse


def work(load: Callable[[], peers.Parse], on: list[int], test: Path | None, pipe: Connection) -> None:
    os.sched_setaffinity(0, on)
    parse = load()
    while calls := pipe.recv():
        seconds = []
        for sentences in calls:
            start = time.perf_counter()
            parsed = parse(sentences)
            seconds.append(time.perf_counter() - start)
            assert len(parsed) == len(sentences)
        pipe.send(seconds)
    if test is None:
        return pipe.send(math.nan)
    gold = list(tfcharparse.read_conll(test))
    system = [
        tfcharparse.Sentence([w._replace(head=h, label=name) for w, (h, name) in zip(s, peers.arcs(p), strict=True)])
        for s, p in zip(gold, parse([sentence.forms for sentence in gold]), strict=True)
    ]
    pipe.send(tfcharparse.evaluate(gold, system).las)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, help="a folder with *-train.conllu, *-dev.conllu and *-test.conllu")
    parser.add_argument("models", type=Path, nargs="+", help="our model folders; the first is also timed on two cores")
    parser.add_argument("--peers", type=Path, default=Path("runs/peers"), help="missing peers are trained into it")
    parser.add_argument("--text", action="store_true", help="start from the `# text` lines")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()

    spacy, udpipe = (options.peers / f"{options.treebank.name}.{peer}" for peer in ("spacy", "udpipe"))
    options.peers.mkdir(parents=True, exist_ok=True)
    for path, train in ((spacy, peers.train_spacy), (udpipe, peers.train_udpipe)):
        if not path.exists():
            train(options.treebank, path)
    load_udpipe = peers.udpipe_text_parser if options.text else peers.udpipe_parser
    rivals = {
        "spaCy": partial(peers.spacy_text_parser if options.text else peers.spacy_parser, spacy),
        "UDPipe": partial(load_udpipe, udpipe, ""),
        "UDPipe, beam 1": partial(load_udpipe, udpipe, "beam_search=1"),
    }
    systems = {model.name: (partial(our_parser, model, options.text), cores(1)) for model in options.models}
    systems[f"{options.models[0].name}, two cores"] = (partial(our_parser, options.models[0], options.text), cores(2))
    systems |= {name: (load, cores(1)) for name, load in rivals.items()}

    files = [split_file(options.treebank, split) for split in ("train", "dev", "test")]
    sentences = [sentence for file in files for sentence in tfcharparse.read_conll(file)]
    random.Random(0).shuffle(sentences)
    shares = [sentences[start :: ROUNDS + 1] for start in range(ROUNDS + 1)]
    context = multiprocessing.get_context("spawn")
    pipes = {}
    rates: dict[str, list[float]] = {name: [] for name in systems}
    latencies: dict[str, list[float]] = {name: [] for name in systems}
    for name, (load, on) in systems.items():
        pipes[name], far_end = context.Pipe()
        context.Process(target=work, args=(load, on, None if options.text else files[-1], far_end), daemon=True).start()
        far_end.close()
    for number, share in enumerate(shares):
        lone, batch = share[:LONE_SENTENCES], share[LONE_SENTENCES:]
        calls = [[s.forms for s in batch], *([s.forms] for s in lone)]
        if options.text:
            calls = [[[s.text for s in batch[i : i + 5]] for i in range(0, len(batch), 5)], *([[s.text]] for s in lone)]
        for name, pipe in pipes.items():
            pipe.send(calls)
            seconds = pipe.recv()
            if number:  # the first round warms up
                rates[name].append(sum(map(len, batch)) / seconds[0])
                latencies[name] += seconds[1:]
    for pipe in pipes.values():
        pipe.send(None)
    las = {name: pipe.recv() for name, pipe in pipes.items()}

    rate = {name: median(values) for name, values in rates.items()}
    lone_ms = {name: 1000 * median(values) for name, values in latencies.items()}
    print_table(
        [options.treebank.name, "words/s", "range", *(f"x {name}" for name in rivals), "ms a lone sentence", "LAS"],
        [
            [
                name,
                f"{rate[name]:,.0f}",
                f"{min(rates[name]):,.0f}-{max(rates[name]):,.0f}",
                *(f"{rate[name] / rate[rival]:.2f}" for rival in rivals),
                f"{lone_ms[name]:.2f}",
                f"{las[name]:.1f}",
            ]
            for name in systems
        ],
    )
    if options.json:
        figures = {
            n: {"words/s": round(rate[n]), "lone ms": round(lone_ms[n], 2)}
            | ({} if options.text else {"LAS": round(las[n], 2)})
            for n in rate
        }
        options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
