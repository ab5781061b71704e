"""Documents through a model's text signatures, in batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from tfcharparse.contract import TEXT_SIGNATURES
from tfcharparse.errors import InputError
from tfcharparse.inference.documents import PIECE, Piece, cut, read_piece
from tfcharparse.treebank.sentence import Sentence

MOST_PIECES = 1000  # in a batch, unless the caller says otherwise
Batch = list[tuple[int, Piece]]  # each piece with the number of its document
Parsed = tuple[int, list[Sentence]]  # likewise, a piece's sentences


@dataclass(frozen=True)
class TextOptions:
    """How text is to be read. The text methods of `Parser` take these as keywords."""

    by_line: bool = False

    def request(self, texts: list[str]) -> tuple[dict[str, list[bytes]], str]:
        """The inputs, and the signature that takes them."""
        return {"text": [text.encode() for text in texts]}, TEXT_SIGNATURES[self.by_line]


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
            if is_awaited and not running:
                yield from self._parse_batch(batch)  # a worker would only add delay
                continue
            running.append(self.pool.submit(self._parse_batch, batch))
            while len(running) > (0 if is_awaited else self.workers):
                yield from running.popleft().result()

    def _batches(self, documents: Iterable[Iterable[str]]) -> Iterator[tuple[Batch, bool]]:
        """Yields each batch, and whether the input ends or pauses after it."""
        batch: Batch = []
        size = 0
        for number, chunks in enumerate(documents, 1):
            checked = (_checked_text(chunk, number) for chunk in chunks)
            for piece in cut(checked, self.options.by_line, self._parse_alone):
                if batch and (size + len(piece.text) > PIECE or len(batch) == (self.batch_size or MOST_PIECES)):
                    yield batch, False
                    batch, size = [], 0
                batch.append((number, piece))
                size += len(piece.text)
                if piece.before_pause:
                    yield batch, True
                    batch, size = [], 0
        yield batch, True

    def _parse_alone(self, text: str) -> list[Sentence]:
        [(_, sentences)] = self._parse_batch([(0, Piece(text))])
        return sentences

    def _parse_batch(self, batch: Batch) -> list[Parsed]:
        if not any(piece.text for _, piece in batch):
            return [(number, []) for number, _ in batch]
        outputs = self.predict(*self.options.request([piece.text for _, piece in batch]))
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
