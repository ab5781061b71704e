"""`--ud`, against a loopback server that stands in for GitHub."""

import gzip
import io
import socket
import sys
import tarfile

import pytest

from tests.helpers import SMALL_FEEDFORWARD, cli, settings
from tfcharparse import InputError
from tfcharparse.data import ud
from tfcharparse.data.ud_names import full_name


@pytest.fixture
def download(mirror):
    _, url, _, data_dir = mirror
    return lambda name: ud.download_treebank(name, data_dir, url)


@pytest.mark.slow
def test_several_training_files_and_no_dev_file_are_downloaded_once(mirror, download, tmp_path, capfd):
    options = ["--preset", "yu2017-word", *settings(**SMALL_FEEDFORWARD, steps=1), "--output", tmp_path / "model"]
    assert cli("train", "--ud", "hu", *mirror, *options) == 0
    log = capfd.readouterr().err
    assert "holding out 5 training sentences" in log
    assert "training the model on 45 sentences" in log
    assert "GET /UD_Hungarian-Szeged" in log
    train, dev = download("UD_Hungarian-Szeged")
    assert ([path.name for path in train], dev) == (["x-ud-train-a.conllu", "x-ud-train-b.conllu"], [])
    assert "GET" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Hungarian-Szeged", "UD_Hungarian-Szeged", "hungarian-szeged", "hu_szeged"], "Hungarian-Szeged"),
        (["hu", "HU", "hungarian", "Hungarian"], "Hungarian-Szeged"),
        (["en", "English", "en_ewt"], "English-EWT"),
        (["en_partut", "english-partut"], "English-ParTUT"),
        (["cu", "Old Church Slavonic", "old_church_slavonic-proiel"], "Old_Church_Slavonic-PROIEL"),
        (["turkish_german", "qtd"], "Turkish_German-SAGT"),
    ],
)
def test_a_treebank_has_several_names(names, expected):
    assert {full_name(name) for name in names} == {expected}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Toy-Tiny", "has no training set"),
        ("Toy-Licensed", "comes without its words"),
        ("Toy-Absent", "cannot download Toy-Absent"),
        ("Basque-BTD", "404: File not found; that language has Basque-BDT"),
        ("../hungarian", "is no treebank's name"),
        ("hungrian", "did you mean Hungarian-Szeged?"),
        ("nl_gsd", "that language has Dutch-Alpino, Dutch-LassySmall"),
        ("xx", "give a language, its code or a treebank"),
    ],
)
def test_a_treebank_that_cannot_be_trained_on_says_why(mirror, tmp_path, capfd, name, message):
    assert cli("train", "--ud", name, *mirror, "--output", tmp_path / "model") == 1
    assert message in capfd.readouterr().err.splitlines()[-1]


def archive_of_a_page():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("site/index.html"))
    return data.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _: b"<html>Please log in</html>", "not a whole, valid .tar.gz archive"),
        (lambda _: gzip.compress(b"<html>Please log in</html>"), "not a whole, valid .tar.gz archive"),
        (lambda good: good[: len(good) // 2], "not a whole, valid .tar.gz archive"),
        (lambda good: good[:-8] + bytes(8), "not a whole, valid .tar.gz archive"),
        (lambda _: archive_of_a_page(), "the archive holds no treebank"),
    ],
    ids=["page", "zipped page", "cut short", "checksum", "other archive"],
)
def test_a_bad_reply_is_not_kept(download, tmp_path, damage, message):
    served = tmp_path / "UD_Hungarian-Szeged/archive/refs/tags/r2.17.tar.gz"
    good = served.read_bytes()
    served.write_bytes(damage(good))
    with pytest.raises(InputError, match=message):
        download("hu")
    assert not list((tmp_path / "data/downloads").iterdir())
    served.write_bytes(good)
    assert len(download("hu")[0]) == 2


def test_a_silent_server_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(ud, "TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match=r"nothing for 0.1 seconds"):
        ud.download_treebank("hu", tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_a_terminal_shows_the_progress(download, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    download("hu")
    assert "downloading:   0%" in terminal.getvalue()


def test_two_runs_may_download_at_once(download, monkeypatch):
    unpack = ud._unpack

    def overtaken(*arguments):
        monkeypatch.setattr(ud, "_unpack", unpack)
        download("hu")
        unpack(*arguments)

    monkeypatch.setattr(ud, "_unpack", overtaken)
    assert len(download("hu")[0]) == 2
