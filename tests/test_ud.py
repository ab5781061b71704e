"""`--ud`, against a loopback server that stands in for GitHub."""

import pytest

from tests.helpers import SMALL_FEEDFORWARD, cli, settings


def test_several_training_files_and_no_dev_file_are_downloaded_once(mirror, tmp_path, capfd):
    options = ["--preset", "yu2017-word", *settings(**SMALL_FEEDFORWARD, steps=1), "--output", tmp_path / "model"]
    assert cli("train", "--ud", "Hungarian-Szeged", *mirror, *options) == 0
    log = capfd.readouterr().err
    assert "holding out 5 training sentences" in log
    assert "training on 45 sentences" in log
    assert "GET /UD_Hungarian-Szeged" in log
    assert cli("train", "--ud", "UD_Hungarian-Szeged", *mirror, *options, "--overwrite") == 0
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
