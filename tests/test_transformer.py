import shutil

import keras_hub
import numpy as np
import tensorflow as tf

import tfcharparse
from tests.helpers import SMALL_BILSTM, assert_tree, cli, command, settings, text_of, trees
from tfcharparse.models.transformer import FrozenTransformer


def test_word_vectors_are_means_of_the_backbones_own_output(backbone):
    words = ["az", "ebok", "中", "fudik"]
    transformer = FrozenTransformer(str(backbone), 2)
    transformer.layers, hub = transformer.layers[:1], transformer.backbone
    pieces = [
        np.array(keras_hub.tokenizers.XLMRobertaTokenizer.from_preset(str(backbone))(word)).tolist() for word in words
    ]
    ids = tf.constant([[0, *(piece for word in pieces for piece in word), 2]])
    states = hub.transformer_layers[0](hub.embeddings_layer_norm(hub.embeddings(ids)))[0, 1:-1]
    means = np.array([part.numpy().mean(0) for part in tf.split(states, [len(word) for word in pieces])])
    expected = (means - means.mean(1, keepdims=True)) / means.std(1, keepdims=True)
    found = transformer(tf.constant(["x"] * 9 + words), tf.constant([9, 0, 4]))[9:]
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_accurate_trains_and_its_export_stands_alone(backbone, toy_files, gold, tmp_path):
    copy = shutil.copytree(backbone, tmp_path / "backbone")
    options = settings(
        **SMALL_BILSTM, transformer=copy, steps=140, check_every=140, learning_rate=0.01, dropout=0.1, lemmatizer=False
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
