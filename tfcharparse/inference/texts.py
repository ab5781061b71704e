"""Documents through a model's text signatures, in batches."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfcharparse.contract import MAX_ABBREVIATION_BYTES, NEWLINES, OPTIONS_SIGNATURE, TEXT_SIGNATURES
from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, display_name, read_lines
from tfcharparse.inference.documents import PIECE, Piece, cut, divided, read_piece
from tfcharparse.treebank.sentence import Sentence

ABBREVIATION_SHARE = 10  # each row carries the list, so that counts towards a batch's size, by one in so many
SHARED_CHARACTERS = 1500  # fewer are not worth a worker of their own
MOST_PIECES = 1000  # in a batch, unless the caller says otherwise
Batch = list[tuple[int, Piece]]  # each piece with the number of its document
Parsed = tuple[int, list[Sentence]]  # likewise, a piece's sentences


@dataclass(frozen=True)
class TextOptions:
    """How text is to be read. The text methods of `Parser` take these as keywords."""

    by_line: bool = False  # each line is exactly one sentence
    newlines: str = "auto"  # what a single line break is: a "space", the end of a "sentence", or as the text suggests
    abbreviations: Iterable[str] | PathLike = ()  # words whose period ends no sentence, or a file of them
    listed: tuple[str, ...] = field(init=False)  # those words

    def __post_init__(self) -> None:
        if self.newlines not in NEWLINES:
            raise InputError(f"unknown newlines {self.newlines!r}; choose from {', '.join(NEWLINES)}")
        if self.by_line and self.newlines != "auto":
            raise InputError("give either --by-line or --newlines")
        given = self.abbreviations
        words = read_abbreviations(given) if isinstance(given, str | os.PathLike) else tuple(given)
        if bad := [word for word in words if not isinstance(word, str) or len(word.split()) != 1]:
            raise InputError(f"an abbreviation is one word, such as dr.; found {bad[0]!r}")
        if len(" ".join(words).encode()) > MAX_ABBREVIATION_BYTES:
            raise InputError(f"the abbreviations have over {MAX_ABBREVIATION_BYTES:,} bytes")
        object.__setattr__(self, "listed", words)

    @property
    def lines_end_sentences(self) -> bool:
        return self.by_line or self.newlines == "sentence"

    @property
    def are_usual(self) -> bool:
        """Whether a signature that takes nothing but text will do."""
        return self.newlines == "auto" and not self.listed

    @property
    def signature(self) -> str:
        return TEXT_SIGNATURES[self.by_line] if self.are_usual else OPTIONS_SIGNATURE

    def keywords(self) -> dict[str, Any]:
        """For a text method, with any file read."""
        return {"by_line": self.by_line, "newlines": self.newlines, "abbreviations": self.listed}

    def inputs(self, texts: list[str]) -> dict[str, list[bytes]]:
        """For `signature`."""
        lines = {"text": [text.encode() for text in texts]}
        if self.are_usual:
            return lines
        options = {
            "newlines": "line" if self.by_line else self.newlines,
            "abbreviations": " ".join(self.listed),
        }
        return lines | {name: [value.encode()] * len(texts) for name, value in options.items()}


def read_abbreviations(path: PathLike, encoding: str = "utf-8") -> tuple[str, ...]:
    """A word a line, with or without its period."""
    words = []
    for number, line in read_lines(path, encoding):
        if len(line.split()) > 1:
            raise InputError(f"{display_name(path)}:{number}: expected one abbreviation a line, with no space in it")
        words += line.split()
    return tuple(words)


@dataclass(frozen=True)
class TextRun:
    """One call of a text method."""

    predict: Callable[[dict[str, list[bytes]], str], dict[str, np.ndarray]]
    options: TextOptions
    pool: Executor
    workers: int
    batch_size: int | None

    def parse(self, documents: Iterable[Iterable[str]]) -> Iterator[Parsed]:
        """Each document comes in parts. All that was read is answered before the next part after a pause."""
        running: deque[Future[list[Parsed]]] = deque()
        for batch, is_awaited in self._batches(documents):
            shares = self._shares(batch) if is_awaited or not running else [batch]
            if is_awaited and not running and len(shares) == 1:
                yield from self._parse_batch(batch)  # a worker would only add delay
                continue
            running += [self.pool.submit(self._parse_batch, share) for share in shares]
            while len(running) > (0 if is_awaited else self.workers):
                yield from running.popleft().result()

    def _batches(self, documents: Iterable[Iterable[str]]) -> Iterator[tuple[Batch, bool]]:
        """Yields each batch, and whether the input ends or pauses after it."""
        batch: Batch = []
        size, listed = 0, len(" ".join(self.options.listed))
        for number, chunks in enumerate(documents, 1):
            checked = (_checked_text(chunk, number) for chunk in chunks)
            for piece in cut(checked, self.options.lines_end_sentences, self._parse_alone):
                if batch and (size + len(piece.text) > PIECE or len(batch) == (self.batch_size or MOST_PIECES)):
                    yield batch, False
                    batch, size = [], 0
                batch.append((number, piece))
                size += len(piece.text) + listed // ABBREVIATION_SHARE
                if piece.before_pause:
                    yield batch, True
                    batch, size = [], 0
        yield batch, True

    def _shares(self, batch: Batch) -> list[Batch]:
        """The first and the last batch are divided, or a short text would leave all workers but one idle."""
        size = max(SHARED_CHARACTERS, -(-sum(len(piece.text) for _, piece in batch) // self.workers))
        shares: list[Batch] = [[]]
        filled = 0
        for number, piece in batch:
            for part in divided(piece, size, self.options.lines_end_sentences):
                if filled >= size:
                    shares.append([])
                    filled = 0
                shares[-1].append((number, part))
                filled += len(part.text)
        return shares

    def _parse_alone(self, text: str) -> list[Sentence]:
        [(_, sentences)] = self._parse_batch([(0, Piece(text))])
        return sentences

    def _parse_batch(self, batch: Batch) -> list[Parsed]:
        if not any(piece.text for _, piece in batch):
            return [(number, []) for number, _ in batch]
        outputs = self.predict(self.options.inputs([piece.text for _, piece in batch]), self.options.signature)
        if any(outputs["status"]):
            raise InputError(max(outputs["status"]).decode())
        answers = zip(batch, outputs["conllu"], outputs["confidence"], strict=True)
        return [(number, read_piece(piece, *answer)) for (number, piece), *answer in answers]


def _checked_text(text: object, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(f"document {number}: expected a string, found {type(text).__name__}")
    try:
        text.encode()
    except UnicodeError:
        raise InputError(f"document {number}: the text holds a lone surrogate") from None
    return text
