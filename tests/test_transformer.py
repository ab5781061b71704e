import shutil

import keras
import keras_hub
import numpy as np
import pytest
import tensorflow as tf

import tfcharparse
from tests.helpers import SMALL_BILSTM, assert_tree, cli, command, settings, text_of, trees
from tfcharparse.models.backbone import load_backbone
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.transformer import FrozenTransformer


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder, letters = tmp_path_factory.mktemp("bert"), "abdefikouz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "az", "##ok", *letters, *(f"##{c}" for c in letters)]
    keras_hub.tokenizers.BertTokenizer(pieces).save_to_preset(folder)
    keras_hub.models.BertBackbone(len(pieces), 2, 2, 16, 32, 0, 64).save_to_preset(folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "tokenizer"), [("backbone", "XLMRobertaTokenizer"), ("bert", "BertTokenizer")])
def test_word_vectors_are_means_of_the_backbones_own_output(kind, tokenizer, request, tmp_path):
    words, folder = ["az", "ebok", "中", "fudik"], shutil.copytree(request.getfixturevalue(kind), tmp_path / "copy")
    hub, random = keras_hub.models.Backbone.from_preset(str(folder)), np.random.default_rng(0)
    hub.set_weights([random.normal(0, 0.5, weight.shape) for weight in hub.weights])  # so that every weight matters
    hub.save_to_preset(folder)
    split = getattr(keras_hub.tokenizers, tokenizer).from_preset(str(folder))
    pieces = [np.array(split(word)).tolist() for word in words]
    ids = np.array([[split.start_token_id, *(piece for word in pieces for piece in word), split.end_token_id]])
    inputs = {"token_ids": ids, "padding_mask": np.ones_like(ids), "segment_ids": np.zeros_like(ids)}
    each_layer = keras.Model(hub.input, [layer.output for layer in hub.transformer_layers])
    states = np.mean(each_layer({name: inputs[name] for name in hub.input}), 0)[0, 1:-1]
    means = np.array([part.mean(0) for part in np.split(states, np.cumsum([*map(len, pieces)])[:-1])])
    expected = (means - means.mean(1, keepdims=True)) / means.std(1, keepdims=True)

    transformer = FrozenTransformer(load_backbone(str(folder)), 2)
    for dtype, tolerance in ((tf.float32, 0.03), (tf.bfloat16, 0.15)):
        found = transformer(tf.constant(["a"] * 9 + words), tf.constant([9, 0, 4]), dtype)[9:]
        np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.slow
def test_two_thirds_of_any_transformer_are_run_by_default(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "copy")
    keras_hub.models.BertBackbone(30, 3, 1, 4, 4, 0, 8).save_to_preset(folder)
    for changes, layers in (({}, 2), ({"transformer_layers": 3}, 3)):
        config = PRESETS["accurate"].updated({"transformer": folder, **changes})
        assert len(config.representations[-1].encoder().layers) == layers


def test_accurate_trains_and_its_export_stands_alone(bert, toy_files, gold, tmp_path):
    copy = shutil.copytree(bert, tmp_path / "backbone")
    options = settings(
        **SMALL_BILSTM,
        transformer=copy,
        members=2,
        steps=140,
        check_every=140,
        learning_rate=0.01,
        dropout=0.1,
        lemmatizer=False,
    )
    assert cli("train", *toy_files, "--preset", "accurate", *options, "--output", tmp_path / "model") == 0
    shutil.rmtree(copy)
    assert cli("export", tmp_path / "model", tmp_path / "base") == 0
    parser = tfcharparse.load(tmp_path / "base")
    parsed = parser.parse(gold)
    assert tfcharparse.evaluate(gold, parsed).las > 85
    *_, long, odd, empty = together = parser.parse([*gold, ["az", "ebok"] * 200, ["\u200b", " ", "x" * 999], []])
    assert trees(together[: len(gold)]) == trees(parsed)
    assert_tree(long)
    assert_tree(odd)
    assert len(empty) == len(parser.parse([[]])[0]) == 0
    assert [s.heads for s in parser.parse_text(text_of(gold))] == [s.heads for s in parsed]
    done = command("tfcharparse", "parse", tmp_path / "base", "--input", "tokens", input="az ebok fudik\n")
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 4)
