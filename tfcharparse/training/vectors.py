"""Pretrained word vectors: from a word2vec or fastText file, or trained on text."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.extras import require
from tfcharparse.models.config import Config
from tfcharparse.models.vocabularies import spellings
from tfcharparse.treebank.tokens import read_tokens

Vectors = tuple[list[str], np.ndarray]


def read_vectors(path: Path, config: Config) -> Vectors:
    """Reads the first `max_words` of a text file (.vec, .txt) or of word2vec's or fastText's .bin."""
    gensim = require("gensim", "w2v")
    try:
        with gensim.utils.open(str(path), "rb") as file:
            is_fasttext = int.from_bytes(file.read(4), "little") == 793712314
        if is_fasttext:
            vectors = gensim.models.fasttext.load_facebook_vectors(str(path))
        else:
            vectors = gensim.models.KeyedVectors.load_word2vec_format(
                str(path), binary=".bin" in path.suffixes, encoding="utf-8-sig", limit=config.max_words
            )
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a word2vec or fastText file: {error}") from None
    return _by_spelling(vectors.index_to_key[: config.max_words], vectors.vectors, config)


def train_cbow(path: Path, config: Config, seed: int, encoding: str) -> Vectors:
    """CBOW with gensim's defaults, on a file in the `tokens` format. One thread keeps it repeatable."""

    class Corpus:
        def __iter__(self) -> Iterator[list[str]]:
            return (sentence.forms for sentence in read_tokens(path, encoding))

    model = require("gensim", "w2v").models.Word2Vec(
        vector_size=config.word_dim, seed=seed, workers=1, hashfxn=lambda word: zlib.crc32(word.encode())
    )
    model.build_vocab(Corpus())
    if not len(model.wv):
        raise InputError(f"{path}: too little text for word vectors: no word occurs {model.min_count} times")
    model.train(Corpus(), total_examples=model.corpus_count, epochs=model.epochs)
    return _by_spelling(model.wv.index_to_key[: config.max_words], model.wv.vectors, config)


def _by_spelling(words: list[str], vectors: np.ndarray, config: Config) -> Vectors:
    """Keeps the first vector of each normalised spelling, scaled to a mean length of 1. Row 0 is for no word."""
    rows: dict[str, int] = {}
    for row, key in enumerate(spellings([word or " " for word in words], config)[1]):
        rows.setdefault(key, row)
    kept = vectors[list(rows.values())]
    return list(rows), np.pad(kept / np.linalg.norm(kept, axis=1).mean(), [(1, 0), (0, 0)])
