"""Words and sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, NamedTuple

EMPTY = "_"
MAX_WORDS = 10_000
MAX_BYTES = 1_000_000  # in a row of any signature
NO_SPACE = "SpaceAfter=No"


class Word(NamedTuple):
    """The ten CoNLL columns, and the chance that a predicted head and label are right.

    `head` is 0 for a root and None where unknown. In CoNLL-X, `deps` and `misc` hold PHEAD and PDEPREL.
    A word that was found in raw text has its token at `text[start:end]`.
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
    start: int | None = None
    end: int | None = None


class Token(NamedTuple):
    """A piece of the text: one word, or a multiword token of `size` words."""

    form: str
    size: int
    space_after: bool


_NO_ANNOTATION = [repeat(value) for value in Word._field_defaults.values()]


def words_from_columns(columns: Mapping[str, Iterable[Any]]) -> list[Word]:
    """Builds words from columns named as their fields; a column that is not given is empty.

    This is several times quicker than calling `Word`, which shows at tens of thousands of words a second.
    """
    filled = (columns[name] if name in columns else repeat(Word._field_defaults[name]) for name in Word._fields)
    return list(map(tuple.__new__, repeat(Word), zip(*filled, strict=False)))


def bare_words(forms: Iterable[str]) -> list[Word]:
    return list(map(tuple.__new__, repeat(Word), zip(count(1), forms, *_NO_ANNOTATION)))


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
        return self._comment("sent_id")

    @property
    def text(self) -> str | None:
        return self._comment("text")

    def tokens(self) -> list[Token]:
        tokens = [Token(word.form, 1, NO_SPACE not in word.misc) for word in self.words]
        for position, line in reversed(self.other_lines):
            span, *columns = line.split("\t")
            if line[0] != "#" and "-" in span:
                size = int(span.partition("-")[2]) - position
                tokens[position : position + size] = [Token(columns[0], size, NO_SPACE not in columns[-1])]
        return tokens

    def _comment(self, name: str) -> str | None:
        for _, line in self.other_lines:
            key, _equals, value = line.partition("=")
            if key.strip("# ") == name:
                return value.strip()
        return None

    def _repr_html_(self) -> str | None:
        return Sentences([self])._repr_html_()


class Sentences(list[Sentence]):
    """A list that draws itself in Jupyter."""

    def _repr_html_(self) -> str | None:
        from tfcharparse.drawing.svg import notebook_html

        return notebook_html(self)
