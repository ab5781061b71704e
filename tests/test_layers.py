import random
import unicodedata

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import random_word
from tfcharparse import layers
from tfcharparse.layers.bilstm import Packing

LATIN = "abcdefghijklmnopqrstuvwxyzä"
WORDS = tf.constant(["ein", "prächtiger", "<PAD>"])
IDS = layers.CharacterPadding(LATIN, 12)(WORDS)


def padded(word, length):
    layer = layers.CharacterPadding(LATIN, length)
    return " ".join(layer.vocabulary[index] for index in layer(tf.constant([word]))[0])


@pytest.mark.parametrize(
    ("word", "length", "expected"),
    [
        ("ein", 9, "<PAD> <PAD> <SOW> e i n <EOW> <PAD> <PAD>"),
        ("prächtiger", 9, "<SOW> p r ä <MUL> g e r <EOW>"),
        ("prächtiger", 10, "<SOW> p r ä <MUL> i g e r <EOW>"),
        ("ein", 8, "<PAD> <SOW> e i n <EOW> <PAD> <PAD>"),
        ("ein", 5, "<SOW> e i n <EOW>"),
        ("<PAD>", 7, "<SOW> <UNK> <UNK> <UNK> <UNK> <UNK> <EOW>"),
    ],
)
def test_padding(word, length, expected):
    assert padded(word, length) == expected


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (layers.UnicodeNormalization("NFC"), WORDS),
        (layers.CharacterPadding(LATIN, 12), WORDS),
        (layers.WordLookup(["ein", "zwei"], 4, lowercase=True), WORDS),
        (layers.PretrainedLookup(["ein", "zwei"], ["ein"], 4), WORDS),
        (layers.CharCNN(40, 4, (2, 3), 5), IDS),
        (layers.CharBiLSTM(40, 4, 5), IDS),
        (layers.PeepholeCharBiLSTM(40, 4, 5), IDS),
        (layers.SentenceBiLSTM(3), tf.random.stateless_normal([2, 5, 4], [0, 0])),
        (layers.TagEmbedding([[0, 1], [2], [1, 3]], 4), tf.constant([2, 0])),
        (layers.HashDropout(0.5), tf.ones([2, 3])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_layer_works_alone_in_a_saved_keras_model(tmp_path, layer, inputs):
    symbolic = keras.Input(inputs.shape[1:], dtype=inputs.dtype.name)
    model = keras.Model(symbolic, layer(symbolic))
    model.save(tmp_path / "model.keras")
    loaded = tf.function(keras.saving.load_model(tmp_path / "model.keras"), autograph=False)
    expected = layer(inputs)
    assert model.output.shape[1:] == expected.shape[1:]
    same = (
        np.testing.assert_allclose if expected.dtype.is_floating else lambda a, b, atol: np.testing.assert_equal(a, b)
    )
    same(loaded(inputs).numpy(), expected.numpy(), atol=1e-6)


def normalized(form, words):
    return [word.decode() for word in layers.UnicodeNormalization(form)(tf.constant(words)).numpy()]


def test_normalization_agrees_with_unicodedata():
    characters = [chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000]
    for form in ("NFD", "NFC"):
        assert normalized(form, characters) == [unicodedata.normalize(form, c) for c in characters]
    # Alone, a word may take the short cut for text that is composed already.
    for word in ("\u212b", "\u1100\u1161", "\u0b47\u0b3e", "a\u0316\u0334", "\u0958", "kés"):
        assert normalized("NFC", [word]) == [unicodedata.normalize("NFC", word)]
    assert normalized("NFC", [b"\xff"]) == ["\ufffd"]
    generator = random.Random(0)
    words = ["", *(random_word(generator) for _ in range(2000))]
    marks = "aeα\u0627\u0300\u0301\u0302\u0313\u0316\u0323\u0345\u064e\u0654"
    words += ["".join(generator.choices(marks, k=5)) for _ in words]
    for form in ("NFD", "NFC"):
        assert normalized(form, words) == [unicodedata.normalize(form, word) for word in words]


def test_the_cnn_equals_a_plain_convolution_over_the_padded_row():
    ids = layers.CharacterPadding(LATIN, 16)(tf.constant([LATIN[:size] for size in range(20)]))
    cnn = layers.CharCNN(40, 4, (3, 5, 9), 6)
    cnn.build(ids.shape)
    cnn.bias.assign(np.linspace(-1, 1, 18))
    with tf.GradientTape(persistent=True) as tape:
        rows = tf.gather(cnn.embeddings, ids)
        pooled = [tf.reduce_max(tf.nn.conv1d(rows, tf.reshape(k, [-1, 4, 6]), 1, "VALID"), 1) for k in cnn.kernels]
        results = cnn(ids), tf.nn.relu(tf.concat(pooled, 1) + cnn.bias)
    np.testing.assert_allclose(*results, atol=1e-5)
    np.testing.assert_allclose(*(tape.gradient(result, cnn.kernels[1]) for result in results), atol=1e-4)


def test_the_char_bilstm_ignores_padding_and_neighbours():
    lstm = layers.CharBiLSTM(40, 4, 5)
    np.testing.assert_allclose(lstm(IDS)[:1], lstm(layers.CharacterPadding(LATIN, 31)(WORDS[:1])), atol=1e-6)


def test_the_sentence_bilstm_equals_keras_in_values_and_gradients():
    lengths, inputs = [3, 1, 5, 3], tf.random.stateless_normal([12, 4], [0, 0])
    ours = layers.SentenceBiLSTM(3)
    ours.build((None, None, 4))
    ours.bias.assign(tf.random.stateless_normal(ours.bias.shape, [0, 1]))
    stock = keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))
    stock.build((None, None, 4))

    def in_keras_order(weights):
        return [np.take(w[side], np.r_[0:6, 9:12, 6:9], -1).squeeze() for side in range(2) for w in weights]

    stock.set_weights(in_keras_order(ours.get_weights()))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        expected = tf.concat([stock(sentence[None])[0] for sentence in tf.split(inputs, lengths)], 0)
        grid = tf.reshape(ours(inputs[None], tf.repeat(tf.range(4), lengths)[None]), [12, 6])
        losses = [tf.reduce_sum(tf.sin(3 * outputs)) for outputs in (grid, expected)]
    packed = tf.function(lambda: ours.packed(inputs, Packing.from_lengths(tf.constant(lengths))), autograph=False)()
    np.testing.assert_allclose(grid, expected, atol=1e-5)
    np.testing.assert_allclose(packed[:12], expected, atol=1e-5)
    np.testing.assert_allclose(*(tape.gradient(loss, inputs) for loss in losses), atol=1e-4)
    found = in_keras_order([gradient.numpy() for gradient in tape.gradient(losses[0], ours.weights)])
    for pair in zip(found, tape.gradient(losses[1], stock.weights), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-4)


def test_head_selection_does_not_depend_on_a_sentences_place():
    layer, sentence = layers.HeadSelection(4), tf.random.stateless_normal([70, 5], [0, 0])

    def chances(before):
        scores = layer(tf.pad(sentence, [[before, 0], [0, 0]]), tf.repeat([0, 1], [before, 70]))
        columns, within = layer.column(before + tf.range(70)[:, None], before + tf.range(70))
        return np.where(within, np.exp(tf.gather(scores[before:], columns, batch_dims=1)), 0)

    np.testing.assert_allclose(chances(0).sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(chances(0), chances(31), atol=1e-5)


def test_dropout_masks_are_fresh_and_independent():
    layer = layers.HashDropout(0.25)
    first, second = (layer(tf.ones([400, 500]), training=True).numpy() for _ in range(2))
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(1 / 16, abs=0.005)
    assert np.mean((first[:, 1:] == 0) & (first[:, :-1] == 0)) == pytest.approx(1 / 16, abs=0.005)
