import random

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import SMALL_FEEDFORWARD, cli, settings
from tfcharparse import InputError
from tfcharparse.data.unlabelled import TextFile
from tfcharparse.data.vectors import read_vectors, train_cbow
from tfcharparse.storage.folder import load_model

CLEAN = "3 2\naz 1 0\nkés 0 1\nfa 0 -1\n".encode()


def test_vectors_cover_words_outside_the_treebank(toy_files, tmp_path):
    (tmp_path / "v.vec").write_text("3 2\naz 1 0\nke\u0301s 0 1\nfa 0 -1\n", encoding="utf-8")
    options = ["--preset", "yu2017-w2v", "--vectors", tmp_path / "v.vec", *settings(**SMALL_FEEDFORWARD, steps=3)]
    assert cli("train", *toy_files, *options, "--output", tmp_path / "model") == 0
    knife, tree = load_model(tmp_path / "model").scorer.words(tf.constant(["kés", "fa"])).numpy()
    np.testing.assert_allclose(knife - tree, [0, 2], atol=1e-6)


def test_word_vectors_learn_from_running_text_without_its_punctuation_stuck_on(tmp_path):
    (tmp_path / "text").write_text("«Bai», esan zuen.\n\nhe\u0301: e-posta ... हिंदी।\n", encoding="utf-8")
    assert list(TextFile(tmp_path / "text", True, "utf-8").sentences()) == [
        ["«", "Bai", "»", ",", "esan", "zuen", "."],
        ["he\u0301", ":", "e-posta", "...", "हिंदी", "।"],
    ]


def test_vectors_from_a_small_text_tell_kinds_of_words_apart():
    generator = random.Random(0)
    kinds = [[f"{kind}{number}" for number in range(40)] for kind in "abcd"]
    text = [generator.choices(generator.choice(kinds), k=6) for _ in range(600)]
    words, vectors = train_cbow(lambda: text, 32, 1000, 1)
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    is_alike = np.array([[a[0] == b[0] for a in words] for b in words])
    cosines = vectors @ vectors.T
    assert cosines[is_alike].mean() > cosines[~is_alike].mean() + 0.5


@pytest.mark.parametrize(
    "saved", [CLEAN, b"\xef\xbb\xbf" + CLEAN, CLEAN.replace(b"\n", b" \r\n"), b"\n" + CLEAN.replace(b"\n", b"\n\n")]
)
def test_a_text_file_as_it_is_saved(tmp_path, saved):
    (tmp_path / "v.vec").write_bytes(saved)
    words, vectors = read_vectors(tmp_path / "v.vec", 10)
    assert (words, vectors.tolist()) == (["az", "kés", "fa"], [[1, 0], [0, 1], [0, -1]])


def test_reading_stops_at_the_limit_and_a_cut_word_costs_no_other(tmp_path):
    (tmp_path / "v.vec").write_bytes(b"9 2\nk\xc3 1 0\nfa 0 1\nnever read")
    assert read_vectors(tmp_path / "v.vec", 2)[0] == ["k\ufffd", "fa"]
    (tmp_path / "v.bin").write_bytes(b"2 1\nk\xc3 \0\0\0\0\nfa \0\0\0\0\n")
    assert read_vectors(tmp_path / "v.bin", 2)[0] == ["k\ufffd", "fa"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((f"2 2\naz 1 0\nfa {row}\n", ":3: expected a word and 2 numbers") for row in ("1", "1 2 3", "1 x", "1 nan")),
        ("az 1 0\n", ":1: expected the number of words"),
        ("3 2\naz 1 0\n", ":2: the file ends after 1 of its 3 words"),
    ],
)
def test_a_bad_row_is_named(tmp_path, content, message):
    (tmp_path / "v.vec").write_text(content)
    with pytest.raises(InputError, match=f"v.vec{message}"):
        read_vectors(tmp_path / "v.vec", 10)


def test_binary_vector_files(tmp_path):
    from gensim.models import fasttext

    model = fasttext.FastText([["a", "b"]] * 5, vector_size=4, bucket=10)
    fasttext.save_facebook_model(model, str(tmp_path / "fasttext.bin"))
    model.wv.save_word2vec_format(tmp_path / "word2vec.bin", binary=True)
    first, second = (read_vectors(tmp_path / f"{name}.bin", 10) for name in ("fasttext", "word2vec"))
    assert sorted(first[0]) == sorted(second[0]) == ["a", "b"]
    np.testing.assert_allclose(first[1], second[1], atol=1e-5)
