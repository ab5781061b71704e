"""The real TF Serving under the flags in export/. Needs tensorflow_model_server on the PATH, and Linux.

python -m benchmarks.serving {speed,memory,load} MODEL --text SENTENCES.txt.gz

speed   compares flags, in interleaved rounds; give it the machine alone
memory  sends the largest requests of each kind, each to a new server (--local: to `tfcharparse serve`)
load    checks every answer to 32 clients, while one more sends awkward requests and a new version is exported
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import grpc
import psutil
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

import tfcharparse
from benchmarks.common import TFCHARPARSE, print_table
from benchmarks.tf_serving import Server, malformed_requests, running, shipped_flags
from tfcharparse import contract
from tfcharparse.serving import export
from tfcharparse.serving.tensors import MESSAGE_LIMITS, predict_request

RESULTS = Path(__file__).parent / "results/speed"
NAME = "tfcharparse"
CLIENTS = 32
Figures = dict[str, dict[str, Any]]


@contextmanager
def predictor(address: str) -> Iterator[Callable]:
    """A plain client on a connection of its own. It does not retry, so every refusal shows."""
    with grpc.insecure_channel(address, [*MESSAGE_LIMITS, ("grpc.use_local_subchannel_pool", 1)]) as channel:
        stub = PredictionServiceStub(channel)
        yield lambda request: stub.Predict(request, timeout=600)


def words_request(rows: list[str]) -> Any:
    return predict_request(NAME, "serving_default", {"words": [row.encode() for row in rows]})


def text_request(rows: list[str]) -> Any:
    return predict_request(NAME, "parse_text", {"text": [row.encode() for row in rows]})


def runs_of(sentences: list[str], words: int, count: int) -> list[str]:
    """`count` rows of so many words of running text."""
    stream = cycle(" ".join(sentences).split())
    return [" ".join(islice(stream, words)) for _ in range(count)]


def speed(options: argparse.Namespace, base: Path, sentences: list[str]) -> Figures:
    def batching(wait: int, threads: int) -> list[str]:
        file = base.parent / f"batching-{wait}"
        values = {"max_batch_size": 128, "batch_timeout_micros": wait, "num_batch_threads": threads}
        file.write_text("".join(f"{k} {{ value: {v} }}\n" for k, v in {**values, "max_enqueued_batches": 256}.items()))
        return ["--enable_batching", f"--batching_parameters_file={file}"]

    defaults = [flag for flag in shipped_flags() if not flag.startswith("--tensorflow_")]
    configs = {
        "default executor, batching": [*defaults, *batching(2000, 4)],
        "export/": shipped_flags(),
        "export/, batching": [*shipped_flags(), *batching(0, psutil.cpu_count())],
    }
    lone = [words_request([sentence]) for sentence in sentences]
    workloads = {  # the clients, and the requests that they share
        "1 client, 1 sentence": (1, lone),
        "32 clients, 1 sentence": (CLIENTS, lone),
        "4 clients, 64 sentences": (4, [words_request(sentences[i : i + 64]) for i in range(0, len(sentences), 64)]),
    }
    rounds: dict[tuple[str, str], list[tuple[float, float]]] = {}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(running({NAME: base}, flags)) for name, flags in configs.items()}
        for _ in range(1 + options.rounds):
            for workload, (clients, requests) in workloads.items():
                for name, server in servers.items():
                    rounds.setdefault((workload, name), []).append(timed_round(server, clients, requests))
    figures: Figures = {name: {} for name in configs}
    for (workload, name), (_, *rates) in rounds.items():  # the first round warms up
        by_wall, by_cpu = (round(statistics.median(column), 1) for column in zip(*rates, strict=True))
        figures[name] |= {f"{workload}: requests/s": by_wall, f"{workload}: per CPU-second": by_cpu}
    return figures


def timed_round(server: Server, clients: int, requests: list[Any]) -> tuple[float, float]:
    """Requests for each second, and for each second of the server's CPU time, over a second and a bit."""

    def client(number: int) -> int:
        answered = 0
        with predictor(server.address) as predict:
            for request in cycle(requests[number::clients]):
                if time.perf_counter() > start + 1.2:
                    break
                predict(request)
                answered += 1
        return answered

    process = psutil.Process(server.pid)
    start, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        answered = sum(pool.map(client, range(clients)))
    return answered / (time.perf_counter() - start), answered / (sum(process.cpu_times()[:2]) - cpu_start)


def memory(options: argparse.Namespace, base: Path, sentences: list[str]) -> Figures:
    megabyte = " ".join(sentences * 3).encode()[:1_000_000].decode(errors="ignore")
    requests = {
        "16 sentences of 10,000 words": words_request(runs_of(sentences, 10_000, 16)),
        "10,000 sentences, padded to 100 words": words_request(
            runs_of(sentences, 100, 1) + runs_of(sentences, 15, contract.MAX_REQUEST_ROWS - 1)
        ),
        "the same cells, from 10,000 words": words_request(
            runs_of(sentences, 10_000, 15) + runs_of(sentences, 100, 85)
        ),
        "4 words of 1 MB": words_request([letter * (999_999 // len(letter.encode())) for letter in "aǖ한ᾂ"]),
        "4 MB of one-letter words": words_request(["a " * 10_000] * 98 + ["a " * 500_000] * 2),
        "4 MB of text": text_request([megabyte] * 4),
        "4 MB of punctuation": text_request([".,;!" * 250_000] * 4),
        "4 MB of text with no break": text_request([letter * (999_999 // len(letter.encode())) for letter in "aǖ한ᾂ"]),
    }
    figures = {}
    for name, request in requests.items():
        if options.only not in name:
            continue
        with local(base) if options.local else running({NAME: base}) as server, predictor(server.address) as predict:
            predict(words_request(sentences[:1]))
            predict(text_request(sentences[:1]))
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # resets the peak
            before = peak_megabytes(server.pid)
            try:
                parsed = predict(request).outputs["status"].string_val[:].count(b"")
            except grpc.RpcError as error:
                parsed = error.details()
            figures[name] = {"rows parsed": parsed, "MB added": peak_megabytes(server.pid) - before}
        print(name, figures[name], file=sys.stderr)
    return figures


@contextmanager
def local(base: Path) -> Iterator[Server]:
    with subprocess.Popen([*TFCHARPARSE, "serve", base, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.stdout.readline().split()[-1], 0, process.pid)
        finally:
            process.terminate()


def peak_megabytes(pid: int) -> int:
    return round(int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)


def load(options: argparse.Namespace, base: Path, sentences: list[str]) -> Figures:
    with tfcharparse.load(options.model) as parser:
        expected = [(s.heads, [label.encode() for label in s.labels]) for s in parser.parse(map(str.split, sentences))]
    requests = [words_request([sentence]) for sentence in sentences]
    awkward = [
        *malformed_requests(NAME),
        words_request(runs_of(sentences, 10_000, 1)),
        words_request(sentences[:200]),
        text_request([" ".join(sentences)[:300_000]] * 2),
        words_request(runs_of(sentences, 10_000, 16)),
        text_request([" ".join(sentences * 3)[:750_000]] * 6),
    ]
    swapped, finished = threading.Event(), threading.Event()

    def client(number: int) -> Counter:
        counts: Counter = Counter()
        with predictor(server.address) as predict:
            for turn in range(number, options.requests, CLIENTS):
                if turn >= options.requests // 2:
                    swapped.wait(2)  # slows down, or the requests could run out before the new version is in
                try:
                    reply = predict(requests[turn % len(requests)])
                except grpc.RpcError:
                    counts["failed"] += 1
                    continue
                if reply.model_spec.version.value == 2:
                    swapped.set()
                tree = reply.outputs["heads"].int_val[:], reply.outputs["labels"].string_val[:]
                counts["same tree as parse" if tree == expected[turn % len(requests)] else "other tree"] += 1
                counts[f"answered by version {reply.model_spec.version.value}"] += 1
        return counts

    def awkward_client(share: list[Any]) -> Counter:
        """Sends each request once at least, and goes on until the others are done."""
        counts: Counter = Counter()
        with predictor(server.address) as predict:
            while not finished.is_set():
                for request in share:
                    try:
                        predict(request)
                        counts["awkward requests answered"] += 1
                    except grpc.RpcError as error:
                        counts[f"awkward requests refused as {error.code().name}"] += 1
                finished.wait(1)
        return counts

    totals = Counter({"same tree as parse": 0, "other tree": 0, "failed": 0, "answered by version 2": 0})
    with running({NAME: base}) as server, ThreadPoolExecutor(CLIENTS + 2) as pool:
        # With 32 others on the cores the large requests take minutes, so the quick ones go on beside them.
        nuisances = [pool.submit(awkward_client, share) for share in (awkward[:-3], awkward[-3:])]
        try:
            clients = [pool.submit(client, number) for number in range(CLIENTS)]
            export(options.model, base)
            for future in clients:
                totals.update(future.result())
        finally:
            swapped.set()
            finished.set()
        for future in nuisances:
            totals.update(future.result())
        totals["server's peak, MB"] = peak_megabytes(server.pid)
    return {name: {"count": count} for name, count in totals.items()}


def main() -> None:
    parts = {part.__name__: part for part in (speed, memory, load)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("model", type=Path)
    parser.add_argument("--text", type=Path, required=True, help="a sentence a line, with spaces between words")
    parser.add_argument("--rounds", type=int, default=5, help="of speed")
    parser.add_argument("--local", action="store_true", help="memory of `tfcharparse serve`")
    parser.add_argument("--only", default="", help="memory of the requests whose names hold this")
    parser.add_argument("--requests", type=int, default=50_000, help="of load")
    parser.add_argument("--save", action="store_true", help="write the figures to benchmarks/results/speed")
    options = parser.parse_args()
    sentences = [" ".join(" ".join(s.forms).split()) for s in islice(tfcharparse.read_tokens(options.text), 5000)]
    with tempfile.TemporaryDirectory() as scratch:
        figures = parts[options.part](options, export(options.model, Path(scratch, "base")).parent, sentences)
    print_table(["", *next(iter(figures.values()))], [[name, *row.values()] for name, row in figures.items()])
    if options.save:
        name = f"serving.{options.part}{'.local' * options.local}.json"
        (RESULTS / name).write_text(json.dumps(figures, indent=1) + "\n")
    if options.part == "load" and figures["same tree as parse"]["count"] != options.requests:
        raise SystemExit("some requests failed or got another tree")
    if options.part == "load" and not figures["answered by version 2"]["count"]:
        raise SystemExit("the new version answered no request")


if __name__ == "__main__":
    main()
