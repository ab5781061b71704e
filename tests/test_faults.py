"""Kills, full disks and damaged files."""

import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tfcharparse
from tests.helpers import BIN, cli, command
from tfcharparse import Error, ModelError
from tfcharparse.extras import require
from tfcharparse.storage.folder import load_model
from tfcharparse.storage.manifest import FORMAT_VERSION

NEXT_FORMAT = {"format_version": FORMAT_VERSION + 1}


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def test_a_full_disk_destroys_nothing(feedforward_model, toy, tmp_path):
    file = Path(shutil.copy(toy / "train.conllu", tmp_path))
    assert cli("export", feedforward_model, tmp_path / "base") == 0
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for arguments in (["parse", feedforward_model, file, "-o", file], ["export", feedforward_model, tmp_path / "base"]):
        done = command("tfcharparse", *arguments, preexec_fn=small_disk)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert "File too large" in done.stderr
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("name", ["parse", "export"])
def test_a_kill_leaves_no_half_written_result(feedforward_model, toy, tmp_path, name):
    content = (toy / "train.conllu").read_bytes() * 100
    (file := tmp_path / "in").write_bytes(content)
    arguments = [file, "-o", file] if name == "parse" else [tmp_path]
    process = subprocess.Popen([BIN / "tfcharparse", name, feedforward_model, *arguments])
    while not any(path.stat().st_size for path in tmp_path.glob(".partial-*/*")):
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["in"]
    assert file.read_bytes() == content


def one_bit_changed(content):
    return content[:-2000] + bytes([content[-2000] ^ 1]) + content[-1999:]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("saved_model/saved_model.pb", one_bit_changed, "damaged model"),
        ("saved_model/saved_model.pb", lambda _: b"", "damaged model"),
        ("saved_model/assets.extra/tfcharparse.json", lambda _: b"{", "damaged model"),
        (
            "saved_model/assets.extra/tfcharparse.json",
            lambda _: json.dumps(NEXT_FORMAT).encode(),
            "needs a newer tfcharparse",
        ),
        # The rest are opened as for fine-tuning.
        ("./saved_model/saved_model.pb", one_bit_changed, "damaged model"),
        ("model.json", lambda content: content.replace(b'"vocabularies"', b'"other"'), "damaged model"),
        ("model.json", lambda content: json.dumps(json.loads(content) | NEXT_FORMAT).encode(), "newer"),
    ],
)
def test_a_damaged_or_newer_model_is_a_clear_error(bilstm_model, tmp_path, file, change, message):
    copy = shutil.copytree(bilstm_model, tmp_path / "copy")
    (copy / file).write_bytes(change((copy / file).read_bytes()))
    with pytest.raises(ModelError, match=message):
        (tfcharparse.load if file.startswith("saved_model") else load_model)(copy)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(Error, match=r"pip install '\.\[w2v\]'"):
        require("gensim", "w2v")
