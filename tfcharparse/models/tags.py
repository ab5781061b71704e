"""The (UPOS, XPOS, FEATS) triples that a model chooses among, and which of them fit a word's known cells."""

import re
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.data.example import UNKNOWN, Tag
from tfcharparse.layers.vocabulary import StringIndex
from tfcharparse.models.vocabularies import fitting_tag
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape

ANY = -1  # the id of a cell that any value fits


class TagSet:
    """`cells` is int [tags, 3]: the id of each tag's value in each column."""

    def __init__(self, tags: Sequence[Tag]) -> None:
        self.tags = tags
        self._values = [
            {value: i for i, value in enumerate(dict.fromkeys(column))} for column in zip(*tags, strict=True)
        ]
        self._ids = {tag: index for index, tag in enumerate(tags)}
        self.cells = np.array([self.cell_ids(tag) for tag in tags], np.int32)

    def cell_ids(self, tag: Tag) -> list[int]:
        """ANY for a cell that is UNKNOWN."""
        return [values.get(cell, ANY) for values, cell in zip(self._values, tag, strict=True)]

    def id_of(self, tag: Tag) -> int:
        """For a partly known tag, that of the commonest that fits."""
        if tag not in self._ids:
            whole = fitting_tag(tag, self.tags) or fitting_tag((tag[0], UNKNOWN, UNKNOWN), self.tags)
            self._ids[tag] = self._ids[whole] if whole else 0
        return self._ids[tag]

    def given_cell_ids(self, columns: Sequence[tf.Tensor]) -> tf.Tensor:
        """From a string [words] for each column to int [words, 3]: ANY where the value is `_` or was never seen."""
        ids = [
            tf.where(given == EMPTY, ANY, StringIndex([escape(value) for value in values])(given) - 1)
            for values, given in zip(self._values, columns, strict=True)
        ]
        return tf.stack(ids, 1)

    def parts(self) -> list[list[int]]:
        """A triple's parts are itself, its UPOS, and its XPOS and FEATS both whole and in pieces."""
        ids: dict[tuple[int, str], int] = {}
        parts = []
        for tag in self.tags:
            pieces = [(i, piece) for i, value in enumerate(tag) for piece in (value, *re.split(r"[|+:]", value))]
            parts.append([ids.setdefault(part, len(ids)) for part in dict.fromkeys([(-1, "\t".join(tag)), *pieces])])
        return parts


def misfits(given: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    """int [words, 3] and [tags, 3] -> float [words, tags]: 0 where a tag fits. UPOS counts more than the others."""
    total = 0.0
    for column, weight in enumerate((4.0, 2.0, 1.0)):
        wanted = given[:, column, None]
        total += weight * tf.cast((wanted != ANY) & (wanted != cells[:, column]), tf.float32)
    return total
