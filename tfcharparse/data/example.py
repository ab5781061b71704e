"""A training sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfcharparse.treebank.sentence import Sentence, Word


@dataclass(slots=True)
class Example:
    """A tree with one oracle's actions, which are empty if its system cannot derive the tree.

    `context` holds a frozen transformer's vectors, [words, features], for models that use one.
    `tokens`, `token_sizes` and `spaces` have an entry for each piece of the text.
    """

    words: list[str]
    upos: list[str]
    xpos: list[str]
    feats: list[str]
    heads: list[int]
    labels: list[str]
    actions: list[str]
    context: np.ndarray | None = None
    lemmas: Sequence[str] = ()
    tokens: Sequence[str] = ()
    token_sizes: Sequence[int] = ()
    spaces: Sequence[bool] = ()

    def __len__(self) -> int:
        return len(self.words)

    @property
    def tags(self) -> list[tuple[str, str, str]]:
        return list(zip(self.upos, self.xpos, self.feats, strict=True))

    def as_sentence(self) -> Sentence:
        rows = zip(self.words, self.tags, self.heads, self.labels, strict=True)
        return Sentence([Word(i, form, "_", *tag, head, label) for i, (form, tag, head, label) in enumerate(rows, 1)])
