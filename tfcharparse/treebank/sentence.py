"""Sentences, and the ways to walk their trees."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tfcharparse.treebank.arcs import for_notebook
from tfcharparse.treebank.blocks import Formatter
from tfcharparse.treebank.columns import COLUMNS
from tfcharparse.treebank.word import EMPTY, NO_SPACE, Word, bare_words, has_space_after

__all__ = ["EMPTY", "MAX_BYTES", "MAX_WORDS", "NO_SPACE", "Sentence", "Sentences", "Token", "Word", "bare_words"]

MAX_WORDS = 10_000
MAX_BYTES = 1_000_000  # in a row of any signature
_MISC = COLUMNS.index("MISC")


class Token(NamedTuple):
    """A piece of the text: one word, or a multiword token of `size` words."""

    form: str
    size: int
    space_after: bool


@dataclass(slots=True)
class Sentence:
    """A sequence of words, with the other lines of its CoNLL block.

    Attributes:
        words: The syntactic words.
        other_lines: Comments, multiword tokens and empty nodes, verbatim, each with the number of
            words before it.
        origin: "file:line" of a sentence that was read from a file.
        extra_columns: The columns that a CoNLL-U Plus file has beyond the ten, each with a cell for each word.
    """

    words: list[Word]
    other_lines: Sequence[tuple[int, str]] = ()
    origin: str = ""
    extra_columns: Mapping[str, Sequence[str]] | None = None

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
        return self._comment("sent_id")

    @property
    def text(self) -> str | None:
        return self._comment("text")

    @property
    def root(self) -> Word | None:
        """The word whose head is 0; the first, if there are several. None before parsing."""
        return next((word for word in self.words if word.head == 0), None)

    def head_of(self, word: Word) -> Word | None:
        """None for a root, and for a word whose head is not in the sentence."""
        return self.words[word.head - 1] if word.head and 0 < word.head <= len(self.words) else None

    def children(self, word: Word) -> list[Word]:
        """The words whose head is `word`, in the sentence's order."""
        return [child for child in self.words if child.head == word.id]

    def subtree(self, word: Word) -> list[Word]:
        """`word` and all that depend on it, directly or not, in the sentence's order."""
        children = defaultdict(list)
        for child in self.words:
            children[child.head].append(child.id)
        reached = [word.id]
        for index in reached:  # grows as it is walked
            reached += children.pop(index, ())  # popped, so that a cycle in a file ends too
        return [self.words[index - 1] for index in sorted(set(reached))]

    def phrase(self, word: Word) -> str:
        """The text of the subtree of `word`, spaced as in the sentence. A gap in it becomes one space.

        A multiword token is spelled as in the text if all its words are in the subtree.
        """
        inside = {member.id for member in self.subtree(word)}
        pieces, first = [], 1
        for token in self.tokens():
            after = first + token.size
            forms = [self.words[index - 1].form for index in range(first, after) if index in inside]
            if forms:
                pieces.append(token.form if len(forms) == token.size else " ".join(forms))
                touches_next = not token.space_after and after - 1 in inside and after in inside
                pieces.append("" if touches_next else " ")
            first = after
        return "".join(pieces[:-1])

    def tokens(self) -> list[Token]:
        tokens = [Token(word.form, 1, has_space_after(word.misc)) for word in self.words]
        for position, line in reversed(self.other_lines):
            if line[0] != "#" and "-" in (cells := line.split("\t"))[0]:
                size = int(cells[0].partition("-")[2]) - position
                tokens[position : position + size] = [Token(cells[1], size, has_space_after(cells[_MISC]))]
        return tokens

    def to_conllu(self, confidence: bool = False) -> str:
        """The sentence's block, with its closing blank line; `confidence` goes to MISC."""
        return Formatter(confidence)(self)

    def to_records(self) -> list[dict[str, Any]]:
        """A dict for each word, with the names of its attributes and of the extra columns."""
        records = [word._asdict() for word in self.words]
        for name, cells in (self.extra_columns or {}).items():
            for record, cell in zip(records, cells, strict=True):
                record.setdefault(name, cell)
        return records

    def _comment(self, name: str) -> str | None:
        for _, line in self.other_lines:
            key, _equals, value = line.partition("=")
            if key.strip("# ") == name:
                return value.strip()
        return None

    def _repr_html_(self) -> str | None:
        return for_notebook([self.words])


class Sentences(list[Sentence]):
    """A list that converts to CoNLL-U and to records, and draws itself in Jupyter. So do its slices."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Sentences(found) if isinstance(index, slice) else found

    def to_conllu(self, confidence: bool = False) -> str:
        """What `write_conll` would write."""
        return "".join(map(Formatter(confidence), self))

    def to_records(self) -> list[dict[str, Any]]:
        """A dict for each word, as `pandas.DataFrame` takes them. "sentence" is the place in this list, from 0."""
        return [{"sentence": index, **record} for index, each in enumerate(self) for record in each.to_records()]

    def _repr_html_(self) -> str | None:
        return for_notebook([sentence.words for sentence in self])
