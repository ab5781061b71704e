import random
import unicodedata

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import SMALL_BILSTM, as_example, new_scorer
from tfcharparse.layers.subwords import MOST_PIECES, WORD_START, LongestMatch, SubwordVectors
from tfcharparse.models.pieces import choose_pieces, reduced
from tfcharparse.models.presets import PRESETS


def naive_split(word, pieces):
    rest, ids = (WORD_START + word).encode(), []
    while rest and len(ids) < MOST_PIECES:
        fitting = [(len(p.encode()), n) for n, p in enumerate(pieces, 1) if rest.startswith(p.encode())]
        size, number = max(fitting, default=(1, 0))
        rest, ids = rest[size:], [*ids, number]
    return ids


@pytest.mark.parametrize("seed", range(5))
def test_the_longest_match_is_that_of_a_plain_search(seed):
    generator = random.Random(seed)

    def text(longest):
        return "".join(generator.choices("abá한", k=generator.randint(0, longest)))

    pieces = sorted({generator.choice(["", WORD_START]) + text(4) for _ in range(60)} - {""})
    words = [*(text(12) for _ in range(100)), "x", "a" * 5000]
    ids, owners = (x.numpy() for x in LongestMatch(pieces)(tf.constant(words)))
    assert owners[: len(words)].tolist() == list(range(len(words)))
    assert [ids[owners == number].tolist() for number in range(len(words))] == [naive_split(w, pieces) for w in words]


def test_a_word_is_its_first_piece_and_the_scaled_sum_of_all():
    layer = SubwordVectors(["▁ház", "▁h", "ban", "b"], 2)
    layer.set_vectors(np.array([[1, 0.5], [9, 9], [-2, 1], [9, 9]]))
    expected = [[1, 0.5, -(0.5**0.5), 1.5 * 0.5**0.5], [1, 0.5, 1, 0.5]]
    np.testing.assert_allclose(layer(tf.constant(["házban", "ház"])), expected, atol=1e-6)
    assert layer(tf.constant([], tf.string)).shape == (0, 4)


def test_the_last_piece_is_each_words_own():
    layer = SubwordVectors(["▁ház", "▁h", "ban", "b"], 1, with_last=True)
    layer.set_vectors(np.array([[1], [2], [-1], [-2]]))
    traced = tf.function(layer, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    assert traced(tf.constant(["házban", "ház", "hbanb"]))[:, 2].numpy().tolist() == [-1, 1, -2]
    assert traced(tf.constant([], tf.string)).shape == (0, 3)


def test_pieces_that_the_words_use_are_kept_and_then_those_most_like_them():
    spellings = ["", "▁ab", "▁ba", "a", "▁ab", "▁aa", "▁bb", "b", "▁xy"]
    embeddings = np.array([[0, 0], [1, 0], [-1, 0], [1, 0.1], [5, 5], [-1, 0.1], [1, 0.05], [-1, 0], [1, 0]])
    assert choose_pieces(spellings, embeddings, {"aba": 2}, 3) == {"▁ab": 1, "a": 3, "▁bb": 6}


def test_reduced_vectors_keep_the_widest_directions_at_unit_variance():
    vectors = np.random.default_rng(0).normal(3, [0.1, 5, 0.1, 2], (2000, 4))
    found = reduced(vectors, 2)
    np.testing.assert_allclose(np.cov(found.T), np.eye(2), atol=1e-6)
    assert abs(np.corrcoef(found[:, 0], vectors[:, 1])[0, 1]) > 0.99


@pytest.mark.slow
def test_case_and_decomposed_accents_do_not_change_a_words_pieces(backbone, gold):
    config = PRESETS["default"].updated({**SMALL_BILSTM, "representations": "subwords", "subword_source": backbone})
    words = new_scorer(config, [as_example(sentence) for sentence in gold]).words
    plain, capitals, decomposed, other = words(
        tf.constant(["ebát", "EBÁT", unicodedata.normalize("NFD", "ebát"), "ebat"])
    ).numpy()[:, :32]
    assert plain.tolist() == capitals.tolist() == decomposed.tolist() != other.tolist()
