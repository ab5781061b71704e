"""The vectors that a model composes for words, out of context."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfcharparse.analysis.report import Report
from tfcharparse.errors import InputError
from tfcharparse.extras import require
from tfcharparse.models.words import WordEncoder
from tfcharparse.printable import visible
from tfcharparse.treebank.sentence import EMPTY, Sentence
from tfcharparse.treebank.tokens import escape

WORDS_AT_ONCE = 2000
NAMED_WORDS, COLOURED_TAGS = 30, 9


def word_map(sentences: Iterable[Sentence], encoder: WordEncoder, count: int) -> Report:
    """Ballesteros et al.'s Figure 4: t-SNE of a sample of the distinct words, each with its commonest tag."""
    tags = _tags(sentences)
    if min(len(tags), count) < 4:
        raise InputError("a map needs at least four distinct words")
    forms = list(tags)
    words = [forms[index] for index in np.random.default_rng(0).permutation(len(forms))[:count]]
    tsne = require("sklearn.manifold", "analysis").TSNE(perplexity=min(30, (len(words) - 1) / 3), random_state=0)
    points = tsne.fit_transform(_unit_vectors(words, encoder)).tolist()
    table = [{"word": word, "tag": tags[word], "x": x, "y": y} for word, (x, y) in zip(words, points, strict=True)]

    def draw(figure: Any) -> None:
        figure.set_size_inches(9, 7)
        axes = figure.subplots()
        common = [tag for tag, _ in Counter(tags[word] for word in words).most_common(COLOURED_TAGS)]
        for tag in [*common, None]:
            if rows := [row for row in table if (row["tag"] if row["tag"] in common else None) == tag]:
                axes.scatter([row["x"] for row in rows], [row["y"] for row in rows], 14, label=visible(tag or "other"))
        for row in table[:NAMED_WORDS]:
            axes.annotate(visible(row["word"]), (row["x"], row["y"]), fontsize=8)
        axes.set(xticks=[], yticks=[])
        figure.legend(loc="outside right upper")

    return Report({"map": table}, draw)


def neighbours(sentences: Iterable[Sentence], encoder: WordEncoder, queries: Sequence[str], count: int) -> Report:
    """The nearest of the sentences' words, by cosine. A query need not be among them."""
    tags = _tags(sentences)
    words = list(tags)
    table = []
    for query, cosines in zip(queries, _unit_vectors(queries, encoder) @ _unit_vectors(words, encoder).T, strict=True):
        nearest = [index for index in np.argsort(-cosines, kind="stable")[: count + 1] if words[index] != query]
        table += [
            {"word": query, "neighbour": words[index], "tag": tags[words[index]], "cosine": float(cosines[index])}
            for index in nearest[:count]
        ]
    return Report({"neighbours": table})


def _tags(sentences: Iterable[Sentence]) -> dict[str, str]:
    counts = Counter((w.form, w.xpos if w.upos == EMPTY else w.upos) for sentence in sentences for w in sentence)
    return dict(pair for pair, _ in reversed(counts.most_common()))


def _unit_vectors(words: Sequence[str], encoder: WordEncoder) -> np.ndarray:
    batches = (words[start : start + WORDS_AT_ONCE] for start in range(0, len(words), WORDS_AT_ONCE))
    vectors = [encoder(tf.constant([escape(word) for word in batch])) for batch in batches]
    return np.asarray(tf.math.l2_normalize(tf.concat(vectors, 0), 1))
