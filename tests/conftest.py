import os
import random
import shutil
import tempfile

import pytest

from tests.helpers import SMALL_BILSTM, SMALL_FEEDFORWARD, SMALL_STACK_LSTM, cli, settings, toy_sentence
from tfcharparse import load, read_conll, write_conll


def pytest_configure(config):
    # TFDS reads this as it is imported.
    folder = os.environ["TFDS_DATA_DIR"] = tempfile.mkdtemp(prefix="tfds-")
    config.add_cleanup(lambda: shutil.rmtree(folder))


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("toy"), random.Random(0)
    for split, size in (("train", 300), ("dev", 60), ("test", 60)):
        write_conll([toy_sentence(generator) for _ in range(size)], folder / f"{split}.conllu")
    lines = (" ".join(toy_sentence(generator).forms) + "\n" for _ in range(400))
    (folder / "text.txt").write_text("".join(lines), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def toy_files(toy):
    return ["--train", toy / "train.conllu", "--dev", toy / "dev.conllu"]


@pytest.fixture(scope="session")
def gold(toy):
    return list(read_conll(toy / "test.conllu"))


@pytest.fixture(scope="session")
def bilstm_options(toy_files):
    return [*toy_files, *settings(**SMALL_BILSTM, steps=300, check_every=50, dropout=0.1)]


@pytest.fixture(scope="session")
def bilstm_model(toy, bilstm_options):
    assert cli("train", *bilstm_options, "--output", toy / "bilstm") == 0
    return toy / "bilstm"


@pytest.fixture(scope="session")
def feedforward_model(toy, toy_files):
    options = settings(**SMALL_FEEDFORWARD, steps=600, check_every=200, average=0.9)
    assert cli("train", *toy_files, "--preset", "yu2017-cnn", *options, "--output", toy / "feedforward") == 0
    return toy / "feedforward"


@pytest.fixture(scope="session")
def stack_lstm_model(toy, toy_files):
    # Adam learns the toy language in a fraction of the steps that the paper's SGD needs.
    training = {"optimizer": "adamw", "learning_rate": 0.02, "steps": 250, "check_every": 250}
    options = ["--preset", "ballesteros2015-chars-pos", *settings(**SMALL_STACK_LSTM, **training)]
    assert cli("train", *toy_files, *options, "--output", toy / "stack_lstm") == 0
    return toy / "stack_lstm"


@pytest.fixture(scope="session")
def text_parser(bilstm_model):
    with load(bilstm_model) as parser:
        yield parser


@pytest.fixture(scope="session", params=["bilstm", "feedforward", "stack_lstm"])
def model(request):
    return request.getfixturevalue(f"{request.param}_model")


@pytest.fixture(scope="session")
def parser(model):
    with load(model) as parser:
        yield parser
