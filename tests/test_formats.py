"""What each format version wrote has to open in every later release. Never make an archive again."""

import json
import shutil
import tarfile
from dataclasses import replace

import pytest
import tensorflow_datasets as tfds

import tfcharparse
from tests.helpers import ROOT, as_example, cli, text_of, trees
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_config, load_model, write_model
from tfcharparse.training import train
from tfcharparse.training.dev import DevSet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for version, place in ((1, folder), (2, folder / "2"), (3, folder / "3")):
        with tarfile.open(ROOT / f"tests/data/format-{version}.tar.xz") as archive:
            archive.extractall(place, filter="data")
    return folder


@pytest.mark.parametrize("scorer", ["bilstm", "feedforward", "stack_lstm"])
def test_model_folders_open_and_their_weights_mean_the_same(stored, scorer, tmp_path):
    expected = list(tfcharparse.read_conll(stored / f"{scorer}.conllu"))
    pipeline = load_model(stored / scorer)
    write_model(pipeline, ContextEncoder(pipeline.scorer.settings), tmp_path / "again", {})
    for path in (stored / scorer, tmp_path / "again", *[stored / "export"] * (scorer == "bilstm")):
        with tfcharparse.load(path) as parser:
            parsed = parser.parse_text(text_of(expected)) if parser.reads_text else parser.parse(expected)
        assert trees(parsed) == trees(expected)
        assert [w.lemma for s in parsed for w in s] == [w.lemma for s in expected for w in s]


@pytest.mark.parametrize("name", ["2/bilstm", "2/feedforward", "2/stack_lstm", "3/bilstm"])
def test_a_later_version_parses_the_same_and_gives_up_its_weights(stored, name):
    expected, model = list(tfcharparse.read_conll(stored / f"{name}.conllu")), stored / name
    assert trees(tfcharparse.load(model).parse(expected)) == trees(expected)
    pipeline = load_model(model)
    dev = DevSet(pipeline.scorer, [as_example(sentence) for sentence in expected])
    assert trees(dev.parse_with_features()[0]) == trees(expected)


def test_a_model_exports_and_is_fine_tuned_in_place(stored, tmp_path):
    expected, model = list(tfcharparse.read_conll(stored / "bilstm.conllu")), tmp_path / "model"
    shutil.copytree(stored / "bilstm", model)
    assert cli("export", model, tmp_path / "base") == 0
    train(train=expected[:3], init_from=model, output=model, overwrite=True)
    assert not list(model.glob("*.h5"))
    for path in (tmp_path / "base", model):
        assert trees(tfcharparse.load(path).parse_text(text_of(expected))) == trees(expected)


def test_a_stored_model_takes_no_setting_from_a_preset(feedforward_model, tmp_path, monkeypatch):
    before = load_config(feedforward_model)
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, folding=True, learning_rate=9.0))
    assert load_config(feedforward_model) == before
    content = json.loads((feedforward_model / "model.json").read_bytes())
    for key in content["config"]:
        lacking = {**content, "config": {name: value for name, value in content["config"].items() if name != key}}
        (tmp_path / "model.json").write_text(json.dumps(lacking))
        with pytest.raises(tfcharparse.ModelError, match=f"damaged model: it lacks '{key}'"):
            load_config(tmp_path)


def test_a_built_dataset_opens(stored):
    [example] = tfds.as_numpy(tfds.load("spmrl_oracle/hungarian", split="dev", data_dir=stored / "data"))
    assert example["words"].tolist() == example["tokens"].tolist() == [b"A", b"macska", b"alszik"]
    assert example["actions"]["attardi"][-1] == b"RIGHT:root"
