import io
import json
import os
import random
import shutil
import tarfile
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.helpers import SECRETS, SMALL_BILSTM, SMALL_FEEDFORWARD, SMALL_STACK_LSTM, cli, settings, toy_sentence
from tfcharparse import Sentence, Word, load, read_conll, write_conll
from tfcharparse.environment import import_tensorflow

NO_PARAMETERS = SimpleNamespace(params={})


def pytest_configure(config):
    # TFDS reads this as it is imported.
    folder = os.environ["TFDS_DATA_DIR"] = tempfile.mkdtemp(prefix="tfds-")
    config.add_cleanup(lambda: shutil.rmtree(folder))
    # Each worker has one core's worth of time, and threads only slow such small graphs down.
    os.environ.update(dict.fromkeys(["TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"], "1"))
    import_tensorflow()  # as the product does, before a test module can


@pytest.fixture(scope="session", autouse=True)
def shared_sessions():
    """Preparing a signature takes seconds, so all that open the same graph share what the first has prepared."""
    from tfcharparse.inference.runtime import SavedModel

    prepare, runners = SavedModel._runner, {}

    def runner(model, signature):
        key = json.dumps(model.manifest.get("checksums")), signature.SerializeToString(deterministic=True)
        if key not in runners:
            runners[key] = prepare(model, signature)
            model.close = lambda: None
        return runners[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SavedModel, "_runner", runner)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"toy", "model", "bases", "address"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)

    def turn(item):
        """The first worker starts on the BiLSTM's tests, and the second midway, so neither waits for a model."""
        needs = {*item.fixturenames, *map(str, getattr(item, "callspec", NO_PARAMETERS).params.values())}
        if item.path.name == "test_serving.py":  # it has all three models, and one server
            return 1
        return 0 if needs & {"bilstm_model", "bilstm"} else 3 if needs & {"model", "feedforward_model"} else 2

    result = yield
    items.sort(key=turn)
    return result


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Parallel workers share it, and the models in it. $TOY_FOLDER keeps them from one run to the next."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder, generator = Path(os.environ.get("TOY_FOLDER", shared / "toy")), random.Random(0)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            folder.mkdir()
            for split, size in (("train", 300), ("dev", 60), ("test", 60)):
                sentences = [toy_sentence(generator) for _ in range(size)]
                write_conll(sentences + [private_sentence()] * (split == "train"), folder / f"{split}.conllu")
            lines = [" ".join(toy_sentence(generator).forms) + "\n" for _ in range(400)]
            abbreviated = (f"kb. {line[:-3]} {number % 9}. az ebát .\n" for number, line in enumerate(lines))
            (folder / "more.tokens").write_text("".join(abbreviated), encoding="utf-8")
            (folder / "text.txt").write_text("".join(lines), encoding="utf-8")
    return folder


def private_sentence():
    dash = Word(6, "-", "-", "PUNCT", head=5, label="punct")
    lemmas = [*SECRETS[:2], "Zsuzsika", "egészenmásvalami"]
    nouns = [
        Word(i, *pair, "NOUN", "_", "Case=Nom", 5, "dep") for i, pair in enumerate(zip(SECRETS, lemmas, strict=True), 1)
    ]
    return Sentence([*nouns, Word(5, "fudik", "fudni", "VERB", head=0, label="root"), dash])


def trained(output, *arguments):
    with FileLock(f"{output}.lock"):
        assert (output / "run.json").exists() or cli("train", *arguments, "--output", output) == 0
    return output


@pytest.fixture(scope="session")
def backbone(toy, tmp_path_factory):
    import keras_hub
    import sentencepiece

    folder, proto = tmp_path_factory.mktemp("backbone"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(input=toy / "text.txt", model_writer=proto, vocab_size=40, minloglevel=2)
    tokenizer = keras_hub.tokenizers.XLMRobertaTokenizer(proto.getvalue())
    tokenizer.save_to_preset(folder)
    keras_hub.models.XLMRobertaBackbone(tokenizer.vocabulary_size(), 2, 2, 16, 32, 0, 64).save_to_preset(folder)
    return folder


@pytest.fixture
def mirror(tmp_path, gold, monkeypatch):
    """Options that point `--ud` at a loopback server, which stands in for GitHub."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    wordless = [Sentence([word._replace(form="_") for word in sentence]) for sentence in gold]
    treebanks = {
        "Hungarian-Szeged": {"x-ud-train-a": gold[:20], "x-ud-train-b": gold[20:50], "not-to-release/x-ud-train": gold},
        "Toy-Tiny": {"x-ud-test": gold},
        "Toy-Licensed": {"x-ud-train": wordless},
    }
    for name, files in treebanks.items():
        (tmp_path / name / "not-to-release").mkdir(parents=True)
        for file, sentences in files.items():
            write_conll(sentences, tmp_path / name / f"{file}.conllu")
        (tags := tmp_path / f"UD_{name}/archive/refs/tags").mkdir(parents=True)
        with tarfile.open(tags / "r2.17.tar.gz", "w:gz") as archive:
            archive.add(tmp_path / name, f"UD_{name}-r2.17")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield ["--ud-mirror", f"http://127.0.0.1:{server.server_port}", "--data-dir", tmp_path / "data"]
        server.shutdown()


@pytest.fixture(scope="session")
def toy_files(toy):
    return ["--train", toy / "train.conllu", "--dev", toy / "dev.conllu"]


@pytest.fixture(scope="session")
def gold(toy):
    return list(read_conll(toy / "test.conllu"))


@pytest.fixture(scope="session")
def bilstm_options(toy, toy_files):
    return [
        *toy_files,
        "--unlabelled",
        toy / "more.tokens",
        "--no-teacher",
        *settings(**SMALL_BILSTM, steps=300, check_every=50, dropout=0.1),
    ]


@pytest.fixture(scope="session")
def bilstm_model(toy, bilstm_options):
    return trained(toy / "bilstm", *bilstm_options)


@pytest.fixture(scope="session")
def feedforward_model(toy, toy_files):
    options = settings(**SMALL_FEEDFORWARD, steps=600, check_every=200, average=0.9)
    return trained(toy / "feedforward", *toy_files, "--preset", "yu2017-cnn", *options)


@pytest.fixture(scope="session")
def stack_lstm_model(toy, toy_files):
    # With Adam and convolutions, it learns the toy language in a fraction of the time.
    training = {"optimizer": "adamw", "learning_rate": 0.02, "steps": 250, "check_every": 250, "batch_sentences": 8}
    network = {**SMALL_STACK_LSTM, "representations": "char_cnn", "kernel_widths": 3, "lstm_layers": 1}
    options = ["--preset", "ballesteros2015-chars-pos", *settings(**network, **training)]
    return trained(toy / "stack_lstm", *toy_files, *options)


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
