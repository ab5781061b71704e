"""Runs the `sh` and `python` examples of the README and the manual, on the toy language."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from benchmarks import paper_tables
from tests.helpers import BIN, ROOT, cli, text_of
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.serving.server import start_server
from tfcharparse.storage.folder import load_config
from tfcharparse.storage.manifest import find_export
from tfcharparse.training.read import read

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set up a machine, need Docker, or run for hours.
NOT_RUN = ("make ", "pip ", "docker ", "curl ", "python -m benchmarks")


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def brief_training(bilstm_model, monkeypatch, request):
    """An example's options are checked and its treebank is read, but it gets the toy model. Others test training."""

    def run(options, workspace):
        if options.ud:
            _, options.ud_mirror, _, options.data_dir = request.getfixturevalue("mirror")
        config = options.config(load_config(options.init_from) if options.init_from else None)
        assert read(options, config, None).train
        assert not options.teacher or find_export(options.teacher)
        assert not options.unlabelled or list(options.unlabelled_lines())
        shutil.copytree(bilstm_model, workspace.output, dirs_exist_ok=True)

    monkeypatch.setattr("tfcharparse.training.run.run", run)


def run_line(line, capfd, monkeypatch):
    """Our own commands run in this process, which spares the start of TensorFlow. Files stand in for pipes."""
    if "tfcharparse" not in line.split():
        subprocess.run(["bash", "-o", "pipefail", "-c", line], check=True)
        return
    piped = ""
    for part in line.split(" | "):
        program, *arguments = shlex.split(part, comments=True)
        if program == "echo":
            piped = " ".join(arguments) + "\n"
            continue
        if arguments[0] == "train" and arguments[arguments.index("--output") + 1] == "model":
            arguments.append("--overwrite")  # the page's first example, which finds the toy model there
        with tempfile.TemporaryFile("w+", encoding="utf-8") as stdin:
            stdin.write(piped)
            stdin.seek(0)
            monkeypatch.setattr(sys, "stdin", stdin)
            capfd.readouterr()
            assert cli(*arguments) == 0, line
            output = capfd.readouterr().out
            assert output or not piped or "-o" in arguments
            piped = output


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|python")], ids=lambda page: page.name)
def test_examples_run(page, toy, gold, bilstm_model, brief_training, tmp_path, monkeypatch, request, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(bilstm_model, "model")
    os.symlink("model", "hu")  # a path wins over a ready model's name
    shutil.copytree(ROOT / "datasets/spmrl_oracle/dummy_data", "SPMRL")
    os.symlink(ROOT / "datasets/spmrl_oracle", "spmrl_oracle")
    for name in ("train", "dev", "test", "other", "parsed", "baseline"):
        shutil.copy(toy / "test.conllu", f"{name}.conllu")
    os.mkdir("texts")
    for name in ("text.txt", "texts/a.txt"):
        (tmp_path / name).write_text(text_of(gold), encoding="utf-8")
    (tmp_path / "tokens.gz").write_bytes(gzip.compress((toy / "text.txt").read_bytes()))
    server, address = start_server("model", port=0)
    request.addfinalizer(lambda: server.stop(0))
    names = {}
    for language, code in blocks(page, "sh|python"):
        code = code.replace("localhost:8500", address).replace("\\\n", "")
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            if not line.startswith(NOT_RUN):
                run_line(line, capfd, monkeypatch)


def test_the_rest_examples_have_the_signatures_names_and_shapes(bilstm_model):
    saved, examples = SavedModel(bilstm_model), [code for _, code in blocks(ROOT / "docs/serving.md", "sh|json")]
    pairs = [(a, b) for a, b in zip(examples, examples[1:], strict=False) if a.startswith("curl")]  # noqa: RUF007
    assert len(pairs) == 2
    for curl, answer in pairs:
        body, shown = json.loads(shlex.split(curl.replace("\\\n", ""))[-1]), json.loads(answer)["outputs"]
        lines = {name: [row.encode() for row in rows] for name, rows in body["inputs"].items()}
        outputs = saved.predict(lines, body.get("signature_name", "serving_default"))
        assert {name: np.shape(value) for name, value in shown.items()} == {k: v.shape for k, v in outputs.items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or f"# {anchor}\n".replace("-", " ") in path.read_text("utf-8").lower().replace("-", " ")


def test_the_papers_tables_are_those_that_the_records_make():
    folder = ROOT / "benchmarks/results/papers"
    records = paper_tables.read_records(folder, {path.name.partition(".")[0] for path in folder.iterdir()})
    for table in paper_tables.tables(records).split("\n\n"):
        assert f"\n{table}\n\n" in (ROOT / "docs/papers.md").read_text(encoding="utf-8")
