"""Times our models, spaCy and UDPipe in turn, on the same sentences, each pinned to one core.

Each system runs in a process of its own, and no process sees a sentence twice while it is timed. LAS is on the test set.
"""

import argparse
import json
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

ROUNDS = 5
LONE_SENTENCES = 30  # in each round


def our_parser(path: Path) -> peers.Parse:
    from tfcharparse.cli.common import start_tensorflow

    start_tensorflow()
    return tfcharparse.load(path).parse


def work(load: Callable[[], peers.Parse], on: list[int], test: Path, pipe: Connection) -> None:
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
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()

    spacy, udpipe = (options.peers / f"{options.treebank.name}.{peer}" for peer in ("spacy", "udpipe"))
    options.peers.mkdir(parents=True, exist_ok=True)
    for path, train in ((spacy, peers.train_spacy), (udpipe, peers.train_udpipe)):
        if not path.exists():
            train(options.treebank, path)
    rivals = {
        "spaCy": partial(peers.spacy_parser, spacy),
        "UDPipe": partial(peers.udpipe_parser, udpipe, ""),
        "UDPipe, beam 1": partial(peers.udpipe_parser, udpipe, "beam_search=1"),
    }
    systems = {model.name: (partial(our_parser, model), cores(1)) for model in options.models}
    systems[f"{options.models[0].name}, two cores"] = (partial(our_parser, options.models[0]), cores(2))
    systems |= {name: (load, cores(1)) for name, load in rivals.items()}

    files = [split_file(options.treebank, split) for split in ("train", "dev", "test")]
    sentences = [sentence.forms for file in files for sentence in tfcharparse.read_conll(file)]
    random.Random(0).shuffle(sentences)
    shares = [sentences[start :: ROUNDS + 1] for start in range(ROUNDS + 1)]
    context = multiprocessing.get_context("spawn")
    pipes = {}
    rates: dict[str, list[float]] = {name: [] for name in systems}
    latencies: dict[str, list[float]] = {name: [] for name in systems}
    for name, (load, on) in systems.items():
        pipes[name], far_end = context.Pipe()
        context.Process(target=work, args=(load, on, files[-1], far_end), daemon=True).start()
        far_end.close()
    for number, share in enumerate(shares):
        lone, batch = share[:LONE_SENTENCES], share[LONE_SENTENCES:]
        for name, pipe in pipes.items():
            pipe.send([batch, *([sentence] for sentence in lone)])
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
            n: {"words/s": round(rate[n]), "lone ms": round(lone_ms[n], 2), "LAS": round(las[n], 2)} for n in rate
        }
        options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
