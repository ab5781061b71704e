"""Runs `corpus` on a Dask cluster that reads and writes through S3, kills a worker, and compares with `parse`.

The scheduler, two workers and moto's S3 server are processes of this script, on 127.0.0.1.
"""

import argparse
import gzip
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import boto3
from distributed import Client

import tfcharparse
from benchmarks.common import TFCHARPARSE, measure, print_table
from tfcharparse.storage.manifest import find_export

BUCKET, KEY, REGION = "corpora", "unused", "us-east-1"
SMALL_FILES = 5
BAD_LINE = 100  # of the first small file


def write_inputs(text: Path, words: int, folder: Path) -> int:
    """A large file, small ones and an empty one. Returns the number of words."""
    lines, total = [], 0
    for sentence in tfcharparse.read_tokens(text):
        if total >= words:
            break
        lines.append(" ".join(sentence.forms).encode() + b"\n")
        total += len(sentence)
    half = len(lines) // 2
    folder.mkdir()
    (folder / "large.gz").write_bytes(gzip.compress(b"".join(lines[:half])))
    for number in range(SMALL_FILES):
        (folder / f"small-{number}").write_bytes(b"".join(lines[half + number :: SMALL_FILES]))
    (folder / "with\\backslash, empty").touch()
    return total


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    """Its processes end with `stack`."""

    def __init__(self, stack: ExitStack, scratch: Path) -> None:
        self.stack, self.log = stack, stack.enter_context((scratch / "cluster.log").open("w"))
        s3_port, dask_port = free_port(), free_port()
        endpoint, address = f"http://127.0.0.1:{s3_port}", f"tcp://127.0.0.1:{dask_port}"
        os.environ["AWS_ENDPOINT_URL"] = endpoint  # a worker that loses its options still stays on this machine
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.start("moto.server", "--host", "127.0.0.1", "--port", s3_port)
        self.start("dask", "scheduler", "--port", dask_port, *local)
        # Without a nanny, a worker that is killed stays dead.
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local]
        self.workers = {name: self.start(*worker, "--name", name) for name in ("first", "second")}
        wait_for(lambda: is_open(s3_port) and is_open(dask_port), "the servers")
        self.dask = stack.enter_context(Client(address))
        self.dask.wait_for_workers(len(self.workers), timeout=120)
        self.s3 = boto3.client("s3", REGION, endpoint_url=endpoint, aws_access_key_id=KEY, aws_secret_access_key=KEY)
        self.s3.create_bucket(Bucket=BUCKET)
        self.flags = ["--runner", "DaskRunner", "--dask_client_address", address, "--s3_endpoint_url", endpoint]
        self.flags += ["--s3_region_name", REGION, "--s3_access_key_id", KEY, "--s3_secret_access_key", KEY]

    def start(self, module: str, *arguments: object, shown: bool = False) -> subprocess.Popen:
        command = ["-m", module, *map(str, arguments)]
        print("python", shlex.join(command), file=sys.stderr)
        log = None if shown else self.log
        process = self.stack.enter_context(subprocess.Popen([sys.executable, *command], stdout=log, stderr=log))
        self.stack.callback(process.kill)
        return process

    def upload(self, folder: Path, prefix: str) -> None:
        for path in folder.rglob("*"):
            if path.is_file():
                self.s3.upload_file(str(path), BUCKET, f"{prefix}/{path.relative_to(folder)}")

    def download(self, prefix: str) -> dict[str, bytes]:
        listing = self.s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix + "/").get("Contents", [])
        keys = [entry["Key"] for entry in listing]
        return {key[len(prefix) + 1 :]: self.s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys}

    def corpus(self, output: str) -> subprocess.Popen:
        paths = [f"s3://{BUCKET}/model", f"s3://{BUCKET}/texts/*", "--output", f"s3://{BUCKET}/{output}"]
        return self.start("tfcharparse", "corpus", *paths, "--input", "tokens", *self.flags, shown=True)

    def is_parsing(self, name: str) -> bool:
        """Whether the worker's stack is in the middle of a batch."""
        addresses = {w["name"]: address for address, w in self.dask.scheduler_info()["workers"].items()}
        return "in run_inference" in str(self.dask.call_stack().get(addresses[name]))


def run_with_a_death(cluster: Cluster, output: str) -> int:
    """Kills the first worker in a batch, after it has parsed others. Returns the job's exit status."""
    job = cluster.corpus(output)
    for parsing in (True, False, True):
        wait_for(lambda x=parsing: job.poll() is not None or cluster.is_parsing("first") == x, "the first worker")
    if job.poll() is not None:
        raise SystemExit("the job ended before a worker could be killed")
    cluster.workers["first"].kill()
    return job.wait()


def compare(found: dict[str, bytes], expected: dict[str, bytes]) -> dict[str, Any]:
    errors = [json.loads(line) for line in found.pop("errors.jsonl").splitlines()]
    return {
        "files that differ from parse's": sum(found.get(name) != expected.get(name) for name in {*found, *expected}),
        "bad records listed": [f"{error['file']}:{error['line']}" for error in errors],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path, help="a sentence a line")
    parser.add_argument("--words", type=int, default=200_000)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch = Path(name)
        texts, parsed = scratch / "texts", scratch / "parsed"
        figures: dict[str, Any] = {"words": write_inputs(options.text, options.words, texts)}
        expected = {}
        for path in texts.iterdir():
            measure([*TFCHARPARSE, "parse", options.model, path, "--input", "tokens", "-o", parsed])
            expected[f"{path.name}.conllu"] = parsed.read_bytes()
        lines = (texts / "small-0").read_bytes().splitlines(keepends=True)
        lines.insert(BAD_LINE - 1, b"not UTF-8: \xff\n")
        (texts / "small-0").write_bytes(b"".join(lines))

        cluster = Cluster(stack, scratch)
        cluster.upload(find_export(options.model), "model")
        cluster.upload(texts, "texts")
        status = run_with_a_death(cluster, "parsed")
        figures |= {"files": len(expected), "workers left": len(cluster.dask.nthreads()), "exit status": status}
        figures |= compare(cluster.download("parsed"), expected)
    figures |= {package: version(package) for package in ("apache-beam", "distributed", "moto")}
    print_table(["cluster", ""], list(figures.items()))
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    if figures["files that differ from parse's"]:
        raise SystemExit("the output is not that of parse")
    if figures["bad records listed"] != [f"s3://{BUCKET}/texts/small-0:{BAD_LINE}"]:
        raise SystemExit("errors.jsonl does not list the one bad line")


if __name__ == "__main__":
    main()
