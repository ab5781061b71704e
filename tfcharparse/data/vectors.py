"""Pretrained word vectors: from a word2vec or fastText file, or trained on text."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.extras import require

Vectors = tuple[list[str], np.ndarray]
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
CBOW_RATE = 0.05  # gensim's default is half of word2vec's
# After five passes over a million words, all vectors still point much the same way.
WORDS_TO_SEE, MOST_PASSES = 15_000_000, 30
logger = logging.getLogger(__name__)


def read_vectors(path: Path, most: int) -> Vectors:
    """Reads the first `most` words of a text file (.vec, .txt) or of word2vec's or fastText's .bin.

    word2vec cuts long words, even in the middle of a character. Such a word ends in U+FFFD, and matches nothing.
    """
    gensim = require("gensim", "w2v")
    try:
        with gensim.utils.open(str(path), "rb") as file:
            is_fasttext = file.read(4) == FASTTEXT_MAGIC
        if is_fasttext:
            table = gensim.models.fasttext.load_facebook_vectors(str(path))
        elif ".bin" in path.suffixes:
            load = gensim.models.KeyedVectors.load_word2vec_format
            table = load(str(path), binary=True, unicode_errors="replace", limit=most)
        else:
            with gensim.utils.open(str(path), encoding="utf-8-sig", errors="replace", newline="\n") as lines:
                return _read_rows(lines, path, most)
    except InputError:
        raise
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a word2vec or fastText file: {error}") from None
    return table.index_to_key[:most], table.vectors[:most]


def _read_rows(lines: Iterable[str], path: Path, most: int) -> Vectors:
    """gensim's reader would spread a row's only number over the whole vector, and names no line."""
    rows = ((number, line.rstrip(" \t\r\n")) for number, line in enumerate(lines, 1) if not line.isspace())
    number, header = next(rows, (1, ""))
    sizes = header.split()
    if len(sizes) != 2 or not all(size.isdecimal() and int(size) for size in sizes):
        raise InputError(f"{path}:{number}: expected the number of words and of dimensions, such as 200000 300")
    count, width = min(int(sizes[0]), most), int(sizes[1])
    words, vectors = [], []
    for _, (number, line) in zip(range(count), rows, strict=False):
        word, *numbers = line.split(" ")
        try:
            vector = np.array(numbers, np.float32)
        except ValueError:
            vector = np.zeros(0, np.float32)
        if len(vector) != width or not np.isfinite(vector).all():
            raise InputError(f"{path}:{number}: expected a word and {width} numbers, with a space between each two")
        words.append(word)
        vectors.append(vector)
    if len(words) < count:
        raise InputError(f"{path}:{number}: the file ends after {len(words):,} of its {int(sizes[0]):,} words")
    if count < int(sizes[0]):
        logger.info("%s: keeping the first %s words; --set max_words=N changes that", path, f"{count:,}")
    return words, np.stack(vectors)


def train_cbow(sentences: Callable[[], Iterable[Sequence[str]]], width: int, most: int, seed: int) -> Vectors:
    """CBOW with word2vec's defaults, but more passes over a small text. One thread keeps it repeatable."""

    class Corpus:
        def __iter__(self) -> Iterator[Sequence[str]]:
            return iter(sentences())

    model = require("gensim", "w2v").models.Word2Vec(
        vector_size=width, alpha=CBOW_RATE, seed=seed, workers=1, hashfxn=lambda word: zlib.crc32(word.encode())
    )
    model.build_vocab(Corpus())
    if not len(model.wv):
        raise InputError(f"--unlabelled has too little text for word vectors: no word occurs {model.min_count} times")
    passes = min(max(model.epochs, WORDS_TO_SEE // model.corpus_total_words), MOST_PASSES)
    model.train(Corpus(), total_examples=model.corpus_count, epochs=passes)
    return model.wv.index_to_key[:most], model.wv.vectors[:most]


def first_of_each(keys: Sequence[int], vectors: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Keeps the first vector of each key, scaled to a mean length of 1."""
    rows: dict[int, int] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, row)
    kept = vectors[list(rows.values())]
    kept /= np.sqrt(np.einsum("ij,ij->i", kept, kept)).mean()
    return list(rows), kept
