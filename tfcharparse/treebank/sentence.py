"""Words and sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

EMPTY = "_"
MAX_WORDS = 10_000


class Word(NamedTuple):
    """The ten CoNLL columns, and the chance that a predicted head and label are right.

    `head` is 0 for a root and None where unknown. In CoNLL-X, `deps` and `misc` hold PHEAD and PDEPREL.
    """

    id: int
    form: str
    lemma: str = EMPTY
    upos: str = EMPTY
    xpos: str = EMPTY
    feats: str = EMPTY
    head: int | None = None
    label: str = EMPTY
    deps: str = EMPTY
    misc: str = EMPTY
    confidence: float | None = None


@dataclass(slots=True)
class Sentence:
    """A sequence of words, with the other lines of its CoNLL block.

    Attributes:
        words: The syntactic words.
        other_lines: Comments, multiword tokens and empty nodes, verbatim, each with the number of
            words before it.
        origin: "file:line" of a sentence that was read from a file.
    """

    words: list[Word]
    other_lines: Sequence[tuple[int, str]] = ()
    origin: str = ""

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __getitem__(self, index: int) -> Word:
        return self.words[index]

    @property
    def forms(self) -> list[str]:
        return [word.form for word in self.words]

    @property
    def heads(self) -> list[int | None]:
        return [word.head for word in self.words]

    @property
    def labels(self) -> list[str]:
        return [word.label for word in self.words]

    @property
    def sent_id(self) -> str | None:
        for _, line in self.other_lines:
            key, _equals, value = line.partition("=")
            if key.strip("# ") == "sent_id":
                return value.strip()
        return None
