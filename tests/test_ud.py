"""`--ud`, against a loopback server that stands in for GitHub."""

import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import SMALL_FEEDFORWARD, cli, settings
from tfcharparse import Sentence, write_conll
from tfcharparse.data.ud import RELEASE


@pytest.fixture
def mirror(tmp_path, gold, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    wordless = [Sentence([word._replace(form="_") for word in sentence]) for sentence in gold]
    treebanks = {
        "Toy-Split": {"xx-ud-train-a": gold[:20], "xx-ud-train-b": gold[20:50], "not-to-release/xx-ud-train": gold},
        "Toy-Tiny": {"xx-ud-test": gold},
        "Toy-Licensed": {"xx-ud-train": wordless},
    }
    for name, files in treebanks.items():
        (tmp_path / name / "not-to-release").mkdir(parents=True)
        for file, sentences in files.items():
            write_conll(sentences, tmp_path / name / f"{file}.conllu")
        (tags := tmp_path / f"UD_{name}/archive/refs/tags").mkdir(parents=True)
        with tarfile.open(tags / f"r{RELEASE}.tar.gz", "w:gz") as archive:
            archive.add(tmp_path / name, f"UD_{name}-r{RELEASE}")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield ["--ud-mirror", f"http://127.0.0.1:{server.server_port}", "--data-dir", tmp_path / "data"]
        server.shutdown()


def test_several_training_files_and_no_dev_file_are_downloaded_once(mirror, tmp_path, capfd):
    options = ["--preset", "yu2017-word", *settings(**SMALL_FEEDFORWARD, steps=1), "--output", tmp_path / "model"]
    assert cli("train", "--ud", "Toy-Split", *mirror, *options) == 0
    log = capfd.readouterr().err
    assert "holding out 5 training sentences" in log
    assert "training on 45 sentences" in log
    assert "GET /UD_Toy-Split" in log
    assert cli("train", "--ud", "UD_Toy-Split", *mirror, *options, "--overwrite") == 0
    assert "GET" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Toy-Tiny", "has no training set"),
        ("Toy-Licensed", "comes without its words"),
        ("Toy-Absent", "cannot download Toy-Absent"),
        ("../hungarian", "is no treebank's name"),
    ],
)
def test_a_treebank_that_cannot_be_trained_on_says_why(mirror, tmp_path, capfd, name, message):
    assert cli("train", "--ud", name, *mirror, "--output", tmp_path / "model") == 1
    assert message in capfd.readouterr().err.splitlines()[-1]
