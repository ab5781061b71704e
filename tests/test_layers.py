import random
import sys
import unicodedata

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import random_word
from tfcharparse import layers
from tfcharparse.layers.bilstm import Packing
from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.layers.normalization import FIRST_INERT_CODE
from tfcharparse.layers.tag_embedding import TagEmbedding
from tfcharparse.layers.vocabulary import fingerprints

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


def test_the_parsers_own_tag_embedding_survives_saving(tmp_path):
    tags, layer = keras.Input((), dtype="int32"), TagEmbedding([[0, 1], [2], [1, 3]], 4)
    keras.Model(tags, layer(tags)).save(tmp_path / "model.keras")
    loaded, rows = keras.saving.load_model(tmp_path / "model.keras"), layer.embeddings.numpy()
    assert loaded.output.shape == (None, 4)
    np.testing.assert_allclose(loaded(tf.constant([2, 0])), [rows[1] + rows[3], rows[0] + rows[1]], atol=1e-6)


SENTENCES = [["Öl", "öl", "a"], ["b", "a"], ["öl"]]
PADDED = tf.ragged.constant(SENTENCES).to_tensor()


@pytest.mark.parametrize(
    "data",
    [
        SENTENCES,
        PADDED,
        PADDED.numpy(),
        tf.ragged.constant(SENTENCES),
        tf.data.Dataset.from_tensor_slices(PADDED).batch(2),
    ],
    ids=["lists", "tensor", "array", "ragged", "dataset"],
)
def test_adapt_puts_the_commonest_first_and_leaves_out_padding(data):
    lookup, padding = layers.WordLookup(embedding_dim=4, lowercase=True), layers.CharacterPadding(length=5)
    lookup.adapt(data)
    padding.adapt(data, min_count=2)
    assert (lookup.get_vocabulary(), lookup.vocabulary_size()) == (["<UNK>", "öl", "a", "b"], 4)
    assert (padding.get_vocabulary()[5:], padding.vocabulary_size()) == (["l", "ö", "a"], 8)
    np.testing.assert_equal(lookup(tf.constant(["ÖL", "b", "c"])).numpy(), lookup.embeddings.numpy()[[1, 3, 0]])
    assert padding(tf.constant(["Öla"])).numpy().tolist() == [[2, 1, 5, 7, 3]]


@pytest.mark.parametrize("kind", [layers.WordLookup, layers.CharacterPadding])
def test_a_lookup_says_how_it_was_misused(kind):
    layer = kind()
    with pytest.raises(ValueError, match="has no vocabulary; give it one, or call adapt first"):
        layer(WORDS)
    with pytest.raises(TypeError, match="takes words alone, but the data holds a value of type int"):
        layer.adapt(tf.data.Dataset.from_tensor_slices((WORDS, [0, 1, 2])))
    layer.adapt(WORDS)
    layer(WORDS)
    with pytest.raises(ValueError, match="is in use already"):
        layer.adapt(SENTENCES)


def test_the_cnn_refuses_rows_that_are_narrower_than_a_kernel():
    with pytest.raises(ValueError, match="needs rows of a fixed length of at least 13, not 12"):
        layers.CharCNN(40, kernel_widths=(3, 13))(IDS)


def test_pretrained_vectors_are_corrected_for_the_adapted_words():
    layer = layers.PretrainedLookup(["a", *fingerprints(["c"])], embedding_dim=2)
    with pytest.raises(ValueError, match=r"needs vectors of shape \(2, 2\), not \(3, 2\)"):
        layer.set_vectors(np.ones([3, 2]))
    layer.set_vectors(np.array([[1.0, 2.0], [3.0, 4.0]]))
    layer.adapt(SENTENCES, min_count=2)
    found = layer(tf.constant(["a", "c", "öl"]))
    [corrections] = layer.trainable_weights
    assert (layer.vocabulary_size(), corrections.shape) == (3, (3, 2))
    np.testing.assert_allclose(found - corrections.numpy()[[2, 0, 1]], [[1, 2], [3, 4], [0, 0]], atol=1e-6)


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


def test_the_normalization_tables_leave_out_only_inert_characters():
    rest = "".join(map(chr, range(FIRST_INERT_CODE, sys.maxunicode + 1)))
    assert unicodedata.is_normalized("NFD", rest)
    assert not any(map(unicodedata.combining, rest))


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


def test_the_char_bilstm_reads_shared_prefixes_once_and_equals_keras_in_values_and_gradients():
    ids = layers.CharacterPadding(LATIN, 12)(tf.constant(["hat", "hatban", "a", "hat", "kertben", "hatan", "ban"]))
    lstm = layers.CharBiLSTM(40, 4, 5)
    lstm.build(ids.shape)
    lstm.initial_states.assign(tf.random.stateless_normal(lstm.initial_states.shape, [0, 0]))
    with tf.GradientTape(persistent=True) as tape:
        results = lstm(ids), lstm._encode_fixed(ids)
    np.testing.assert_allclose(*results, atol=1e-6)
    for pair in zip(*(tape.gradient(result, lstm.trainable_weights) for result in results), strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, pair), atol=1e-5)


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


def test_the_sentence_bilstm_takes_a_mask_and_sentence_ids_together():
    layer, inputs = layers.SentenceBiLSTM(3), tf.random.stateless_normal([1, 5, 4], [0, 0])
    masked = keras.layers.Masking()(inputs * [[1], [0], [1], [1], [1]])
    found = layer(masked, tf.constant([[0, 0, 0, 1, 1]]))[0]
    first, second = (layer(tf.gather(inputs, words, axis=1))[0] for words in ([0, 2], [3, 4]))
    np.testing.assert_allclose(found, [first[0], np.zeros(6), first[1], *second], atol=1e-6)


def test_weight_dropout_changes_only_what_recurs_and_only_in_training():
    layer, inputs = layers.SentenceBiLSTM(8, weight_dropout=0.5), tf.random.stateless_normal([1, 5, 4], [0, 0])
    plain, noisy = layer(inputs)[0, :, :8], layer(inputs, training=True)[0, :, :8]  # the forward direction
    np.testing.assert_array_equal(layer(inputs)[0, :, :8], plain)
    assert (np.abs(noisy - plain).max(1) > 1e-4).tolist() == [False, True, True, True, True]


def test_head_selection_does_not_depend_on_a_sentences_place():
    layer, sentence = HeadSelection(4), tf.random.stateless_normal([70, 5], [0, 0])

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
