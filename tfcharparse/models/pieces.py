"""Choosing the pieces of a transformer's vocabulary that a language needs, and shrinking their embeddings."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.layers.subwords import LONGEST_PIECE, WORD_START, LongestMatch

RIDGE = 0.05  # of the mean variance
SAMPLE = 30_000  # rows, enough to estimate a covariance


def choose_pieces(
    spellings: Sequence[str], embeddings: np.ndarray, words: Mapping[str, int], count: int
) -> dict[str, int]:
    """Up to `count` pieces, each with its row of `embeddings`. Of pieces that are spelled alike, the first stands.

    Those that `words` use come first. A treebank uses only a few thousand, so the rest are the ones whose embeddings
    are most like theirs, which are mostly of the same language.
    """
    alphabet, rows = {WORD_START, *"".join(words)}, {}
    for row, piece in enumerate(spellings):
        if piece not in rows and 0 < len(piece.encode()) <= LONGEST_PIECE and alphabet.issuperset(piece):
            rows[piece] = row
    pieces = list(rows)
    ids, owners = (x.numpy() for x in LongestMatch(pieces)(tf.constant(list(words), tf.string)))
    uses = np.bincount(ids, np.array(list(words.values()))[owners], 1 + len(pieces))[1:]
    likeness = _likeness(embeddings[list(rows.values())], uses > 0)
    return {pieces[index]: rows[pieces[index]] for index in np.sort(np.lexsort((-likeness, -uses))[:count])}


def _likeness(vectors: np.ndarray, are_used: np.ndarray) -> np.ndarray:
    """Fisher's discriminant between the used vectors and all."""
    covariance = np.cov(vectors[:: 1 + len(vectors) // SAMPLE].T)
    covariance += RIDGE * covariance.diagonal().mean() * np.eye(len(covariance))
    direction = np.linalg.solve(covariance, vectors[are_used].mean(0) - vectors.mean(0))
    return vectors @ direction.astype(np.float32)


def reduced(vectors: np.ndarray, width: int) -> np.ndarray:
    """The first principal components, each with a variance of 1."""
    centred = vectors - vectors.mean(0)
    variances, axes = np.linalg.eigh(np.cov(centred.T))
    return centred @ (axes / np.sqrt(np.maximum(variances, 1e-12)))[:, ::-1][:, :width]
