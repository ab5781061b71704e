"""A training sentence. Imports no TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tfcharparse.treebank.sentence import Sentence, Word

if TYPE_CHECKING:
    import numpy as np

UNKNOWN = ""  # in place of a tag's cell that nobody filled in
Tag = tuple[str, str, str]


class Beliefs(NamedTuple):
    """A teacher's likeliest heads, labels and tags. Both arrays are [words, 3, choices], the likeliest first.

    A head is its distance from the word, or 0 for the root. A label or a tag is its id.
    """

    choices: "np.ndarray"
    chances: "np.ndarray"


@dataclass(slots=True)
class Example:
    """A tree with one oracle's actions, which are empty if its system cannot derive the tree.

    `arrays` holds anything else that has a row a word, by name, such as a transformer's vectors. Recombination
    and batching carry each along. `tokens`, `token_sizes` and `spaces` have an entry for each piece of the text.
    """

    words: list[str]
    upos: list[str]
    xpos: list[str]
    feats: list[str]
    heads: list[int]
    labels: list[str]
    actions: list[str]
    arrays: dict[str, "np.ndarray"] = field(default_factory=dict)
    lemmas: Sequence[str] = ()
    tokens: Sequence[str] = ()
    token_sizes: Sequence[int] = ()
    spaces: Sequence[bool] = ()
    beliefs: Beliefs | None = None

    def __len__(self) -> int:
        return len(self.words)

    @property
    def tags(self) -> list[Tag]:
        return list(zip(self.upos, self.xpos, self.feats, strict=True))

    def as_sentence(self) -> Sentence:
        rows = zip(self.words, self.tags, self.heads, self.labels, strict=True)
        return Sentence([Word(i, form, "_", *tag, head, label) for i, (form, tag, head, label) in enumerate(rows, 1)])
