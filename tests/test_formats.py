"""What format version 1 wrote has to open in every later release. Never make the archive again."""

import tarfile

import pytest
import tensorflow_datasets as tfds

import tfcharparse
from tests.helpers import ROOT, text_of, trees
from tfcharparse.storage.folder import load_model, write_export


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ROOT / "tests/data/format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("scorer", ["bilstm", "feedforward", "stack_lstm"])
def test_model_folders_open_and_their_weights_mean_the_same(stored, scorer, tmp_path):
    expected = list(tfcharparse.read_conll(stored / f"{scorer}.conllu"))
    write_export(load_model(stored / scorer), None, tmp_path / "again")
    for path in (stored / scorer, tmp_path / "again", *[stored / "export"] * (scorer == "bilstm")):
        with tfcharparse.load(path) as parser:
            parsed = parser.parse_text(text_of(expected)) if parser.reads_text else parser.parse(expected)
        assert trees(parsed) == trees(expected)
        assert [w.lemma for s in parsed for w in s] == [w.lemma for s in expected for w in s]


def test_a_built_dataset_opens(stored):
    [example] = tfds.as_numpy(tfds.load("spmrl_oracle/hungarian", split="dev", data_dir=stored / "data"))
    assert example["words"].tolist() == example["tokens"].tolist() == [b"A", b"macska", b"alszik"]
    assert example["actions"]["attardi"][-1] == b"RIGHT:root"
