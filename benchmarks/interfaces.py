"""Times one model through each interface: Python, the command line, gRPC and the dataset builder."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import tfcharparse
from benchmarks.common import TFCHARPARSE, cores, measure, print_table, seconds, split_file
from tfcharparse.cli.common import start_tensorflow
from tfcharparse.storage.manifest import find_export

ALL_CORES = cores(2)
ONE_CORE = cores(1)
Figures = dict[str, float]


def rate(parser: "tfcharparse.Parser", sentences: list) -> float:
    return sum(map(len, sentences)) / seconds(parser.parse, sentences)


def pin(on: list[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), on)


def read_text(options: argparse.Namespace, sentences: int) -> list[list[str]]:
    return [sentence.forms for sentence in islice(tfcharparse.read_tokens(options.text), sentences)]


@contextmanager
def served(model: Path, on: list[int]) -> Iterator[tuple[str, int]]:
    """The server's address and process id."""
    command = ["taskset", "-c", ",".join(map(str, on)), *TFCHARPARSE, "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1], server.pid
        finally:
            server.terminate()


def start_up(options: argparse.Namespace, scratch: Path) -> Figures:
    (scratch / "one").write_text("A kutya ugat .\n")
    export = find_export(options.model)
    bare_load = f"import tensorflow as tf; tf.saved_model.load({str(export)!r})"
    commands = {
        "a bare TensorFlow load": [sys.executable, "-c", bare_load],
        "first result from words": [*TFCHARPARSE, "parse", options.model, scratch / "one", "--input", "tokens"],
        "first result from text": [*TFCHARPARSE, "parse", options.model, scratch / "one", "--input", "text"],
        "--help": [*TFCHARPARSE, "--help"],
    }
    rounds = [[measure(command) for command in commands.values()] for _ in range(3)]
    figures = {"export, MB": sum(path.stat().st_size for path in export.rglob("*") if path.is_file()) / 1e6}
    for name, usages in zip(commands, zip(*rounds, strict=True), strict=True):
        figures[f"{name}, s"], figures[f"{name}, MB"] = map(median, zip(*usages, strict=True))
    return figures


def habits(options: argparse.Namespace, scratch: Path) -> Figures:
    """What a program loses that does not follow docs/python.md. Each streams 10,000 sentences on one core."""
    programs = {
        "with gc.freeze()": "parser = tfcharparse.load(sys.argv[1]); gc.freeze()",
        "without it": "parser = tfcharparse.load(sys.argv[1])",
        "without it, TensorFlow imported first": "import tensorflow; parser = tfcharparse.load(sys.argv[1])",
    }
    job = """
parser.parse([["word"]])
sentences, start = itertools.islice(tfcharparse.read_tokens(sys.argv[2]), 10_000), time.perf_counter()
print(sum(map(len, parser.stream(sentences))) / (time.perf_counter() - start))"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    figures = {}
    for name, opening in programs.items():
        program = f"import gc, itertools, sys, time, tfcharparse; {opening}{job}"
        command = ["taskset", "-c", str(ONE_CORE[0]), sys.executable, "-c", program, options.model, options.text]
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        figures[f"stream, {name}, words/s"] = float(done.stdout)
    return figures


def command_line(options: argparse.Namespace, scratch: Path) -> Figures:
    """Start-up is what a file of one sentence takes."""
    (scratch / "one").write_text("A kutya ugat .\n")
    parse = [*TFCHARPARSE, "parse", options.model, "--input", "tokens"]
    start = measure([*parse[:-2], scratch / "one", *parse[-2:]], ONE_CORE).seconds
    whole = measure([*parse[:-2], options.text, *parse[-2:]], ONE_CORE)
    words = sum(map(len, tfcharparse.read_tokens(options.text)))
    return {"command line, one core, words/s": words / (whole.seconds - start), "its memory, MB": whole.megabytes}


def memory(options: argparse.Namespace, scratch: Path) -> Figures:
    text = gzip.decompress(options.text.read_bytes()) if options.text.suffix == ".gz" else options.text.read_bytes()
    figures = {}
    for times in (1, 10):
        with (scratch / "text").open("wb") as file:
            file.writelines([text] * times)
        usage = measure([*TFCHARPARSE, "parse", options.model, scratch / "text", "--input", "tokens"], ALL_CORES)
        figures[f"command line, two cores, {times}x the text, MB"] = usage.megabytes
    return figures


def python_and_grpc(options: argparse.Namespace, scratch: Path) -> Figures:
    """In turn, on new sentences each round. A server shares its cores with its clients."""
    start_tensorflow()
    from benchmarks import tf_serving
    from tfcharparse.serving import export

    text, rounds = read_text(options, 14_000), 7
    with ExitStack() as stack:
        one, _ = stack.enter_context(served(options.model, ONE_CORE))
        addresses = {"serve": stack.enter_context(served(options.model, ALL_CORES))[0]}
        if shutil.which(tf_serving.BINARY):
            bases = {"tfcharparse": export(options.model, scratch).parent}
            addresses["TF Serving"] = stack.enter_context(tf_serving.running(bases)).address
        parsers = {
            "Python, one core": (tfcharparse.load(options.model, workers=1), ONE_CORE),
            "serve, one core": (tfcharparse.connect(one), ONE_CORE),
            "Python, two cores": (tfcharparse.load(options.model, workers=2), ALL_CORES),
            **{f"{name}, two cores": (tfcharparse.connect(at), ALL_CORES) for name, at in addresses.items()},
        }
        rates: dict[str, list[float]] = {name: [] for name in parsers}
        for start in range(rounds):
            for name, (parser, on) in parsers.items():
                pin(on)
                rates[name].append(rate(parser, text[3200 + start :: rounds]))
        figures = {f"{name}, words/s": median(values[1:]) for name, values in rates.items()}
        for name, address in addresses.items():
            figures |= {f"{name}, 32 clients, {unit}": x for unit, x in lone_clients(address, text[:3200], 32).items()}
    return figures


def lone_clients(address: str, sentences: list[list[str]], clients: int) -> Figures:
    """Each sends a sentence as soon as it has the answer to its last."""
    parsers = [tfcharparse.connect(address) for _ in range(clients)]

    def client(index: int) -> list[float]:
        return [1000 * seconds(parsers[index].parse, [sentence]) for sentence in sentences[index::clients]]

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        percentiles = quantiles([ms for times in pool.map(client, range(clients)) for ms in times], n=100)
    words_a_second = sum(map(len, sentences)) / (time.perf_counter() - start)
    return {"words/s": words_a_second, "p50 ms": percentiles[49], "p99 ms": percentiles[98]}


def load(options: argparse.Namespace, scratch: Path) -> Figures:
    """Eight clients send 50,000 lone sentences in all, every word of them new."""
    text, rounds, clients, each = read_text(options, 1000), 5, 8, 1250
    answered, megabytes = 0, []
    with served(options.model, ALL_CORES) as (address, pid), ThreadPoolExecutor(clients) as pool:
        parsers = [tfcharparse.connect(address) for _ in range(clients)]

        def client(turn: int) -> int:
            numbers = range(turn * each, (turn + 1) * each)
            sentences = ([f"{number:x}{word}" for word in text[number % len(text)][:10]] for number in numbers)
            return sum(parsers[turn % clients].parse([words])[0].heads.count(0) == 1 for words in sentences)

        for start in range(0, rounds * clients, clients):
            answered += sum(pool.map(client, range(start, start + clients)))
            megabytes.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
    return {"requests answered": answered, "server after 10,000, MB": megabytes[0], "after 50,000, MB": megabytes[-1]}


def corpus(options: argparse.Namespace, scratch: Path) -> Figures:
    """Beam's local runner with two worker processes, start-up included."""
    arguments = [options.model, options.text, "--input", "tokens"]
    workers = ["--direct_num_workers", 2, "--direct_running_mode", "multi_processing"]
    plain = measure([*TFCHARPARSE, "parse", *arguments, "-o", scratch / "plain"], ALL_CORES)
    beam = measure([*TFCHARPARSE, "corpus", *arguments, "--output", scratch, *workers], ALL_CORES)
    pairs = zip(*map(tfcharparse.read_conll, (scratch / "plain", *scratch.glob("*.conllu"))), strict=True)
    same, words = zip(*((a.words == b.words, len(a)) for a, b in pairs), strict=True)
    rates = {f"{name}, two cores, words/s": sum(words) / x.seconds for name, x in (("parse", plain), ("corpus", beam))}
    return rates | {"sentences in which they differ": same.count(False)}


def long_sentence(options: argparse.Namespace, scratch: Path) -> Figures:
    start_tensorflow()
    pin(ONE_CORE)
    parser, text = tfcharparse.load(options.model), read_text(options, 4000)
    words = iter([word for sentence in text[300:] for word in sentence])
    parser.parse(text[:50])

    def per_word(length: int, others: list, repeats: int) -> float:
        jobs = [[list(islice(words, length)), *others] for _ in range(repeats)]
        return 1e6 / median(rate(parser, job) for job in jobs)

    figures = {
        "50 words alone, us a word": per_word(50, [], 41),
        "5,000 words alone, us a word": per_word(5000, [], 3),
        "5,000 words among 63 short sentences, us a word": per_word(5000, text[50:113], 1),
    }
    pin(ALL_CORES)
    return figures


def builder(options: argparse.Namespace, scratch: Path) -> Figures:
    start_tensorflow(with_keras=True)
    from tfcharparse.data.treebank import Treebank

    files = [split_file(options.treebank, split) for split in ("train", "dev", "test")]
    words = sum(len(sentence) for file in files for sentence in tfcharparse.read_conll(file))
    with redirect_stdout(sys.stderr):
        times = [seconds(lambda run: Treebank.from_files(files, data_dir=scratch / run), run) for run in "abc"]
    return {"building the dataset, words/s": words / median(times)}


def matrix_limit(options: argparse.Namespace, scratch: Path) -> Figures:
    start_tensorflow()
    import tensorflow as tf

    pin(ONE_CORE)
    left, right = tf.random.normal([2048, 512]), tf.random.normal([512, 1024])
    best = min(seconds(tf.matmul, left, right) for _ in range(30))
    pin(ALL_CORES)
    return {"float32 products, one core, GFLOP/s": 2 * 2048 * 512 * 1024 / best / 1e9}


def treebank_rate(options: argparse.Namespace, scratch: Path) -> Figures:
    """For any model, also one that reads tags: the test set, after the dev set has warmed it up."""
    start_tensorflow()
    dev, test = (list(tfcharparse.read_conll(split_file(options.treebank, split))) for split in ("dev", "test"))
    parser = tfcharparse.load(options.model)
    parser.parse(dev[:200])
    return {f"test set, {len(ALL_CORES)} cores, words/s": rate(parser, test)}


# The builder needs Keras, so it comes before the parts that start TensorFlow without it.
PARTS = [
    start_up,
    habits,
    command_line,
    memory,
    builder,
    python_and_grpc,
    load,
    corpus,
    long_sentence,
    matrix_limit,
    treebank_rate,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("treebank", type=Path, help="a folder with *-train.conllu, *-dev.conllu and *-test.conllu")
    parser.add_argument("text", type=Path, help="a sentence a line; at least 14,000 of them")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS])
    parser.add_argument("--json", type=Path, help="also add the figures to this file")
    options = parser.parse_args()
    figures = {}
    for part in PARTS:
        if not options.only or part.__name__ in options.only:
            with tempfile.TemporaryDirectory() as scratch:
                figures |= {name: round(value, 2) for name, value in part(options, Path(scratch)).items()}
    print_table([options.model.name, ""], [[name, f"{value:,}"] for name, value in figures.items()])
    if options.json:
        earlier = json.loads(options.json.read_text()) if options.json.exists() else {}
        options.json.write_text(json.dumps(earlier | figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
