"""`Parser`: sentences in and out of a model's signature, wherever that runs. Imports no TensorFlow."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, groupby, repeat
from typing import Any, Protocol, Self

import numpy as np

from tfcharparse.contract import BATCH_WORDS, TEXT_SIGNATURES
from tfcharparse.errors import InputError
from tfcharparse.inference.documents import PIECE, Piece, cut, numbered, read_piece
from tfcharparse.storage.manifest import require_tokenizer
from tfcharparse.treebank.sentence import EMPTY, MAX_WORDS, Sentence, Sentences, Word, bare_words, words_from_columns
from tfcharparse.treebank.tokens import join_tokens

SHARED_WORDS = 400  # fewer are not worth sharing among workers
WINDOW_WORDS = 24_000  # how much of a stream is read and sorted at once
_FIELDS = {
    "lemmas": "lemma",
    "upos": "upos",
    "xpos": "xpos",
    "feats": "feats",
    "heads": "head",
    "labels": "label",
    "confidence": "confidence",
}

Input = Sentence | Sequence[str]
Lines = dict[str, list[bytes]]


class Backend(Protocol):
    """Runs a model's signatures."""

    @property
    def manifest(self) -> Mapping[str, Any]: ...

    def predict(self, lines: Lines, signature: str = ...) -> dict[str, np.ndarray]: ...

    def close(self) -> None: ...


class Parser:
    """Tags and parses sentences. Get one from `tfcharparse.load` or `tfcharparse.connect`; threads may share it.

    Args:
        workers: Batches in flight at once.
        batch_size: The most sentences in a batch, which also holds at most about BATCH_WORDS words.
    """

    def __init__(self, backend: Backend, workers: int = 1, batch_size: int | None = None) -> None:
        if workers < 1 or (batch_size is not None and batch_size < 1):
            raise InputError("workers and batch_size must be at least 1")
        self._backend, self._workers, self._batch_size = backend, workers, batch_size
        self._pool = ThreadPoolExecutor(workers)
        self._text = _Decoded()

    @property
    def tag_column(self) -> str | None:
        """The column that the model reads, "upos" or "xpos"; None if it reads only words."""
        return self._backend.manifest.get("tag_column")

    @property
    def reads_text(self) -> bool:
        """Whether the model has a tokenizer."""
        return bool(self._backend.manifest.get("reads_text"))

    def parse(self, sentences: Iterable[Input], tags: Iterable[Sequence[str]] | None = None) -> Sentences:
        """Returns a parsed sentence for each input, in order.

        Args:
            sentences: Lists of words, or `Sentence`s, which keep all that the model does not predict.
            tags: A tag for each word, for a model that reads tags. `Sentence`s can bring their own.
        """
        return Sentences(self.stream(sentences, tags))

    def stream(self, sentences: Iterable[Input], tags: Iterable[Sequence[str]] | None = None) -> Iterator[Sentence]:
        """Like `parse`, but lazy, in constant memory."""
        if isinstance(sentences, str | bytes | Sentence):
            raise InputError('expected a list of sentences, such as [["Az", "eb", "ugat"]]; for text, use parse_text')
        if tags is not None:
            sentences = self._with_tags(sentences, tags)
        # The workers parse one window while the caller takes the last one and supplies the next.
        earlier: Iterator[Sentence] = iter(())
        for window in self._windows(sentences):
            later = self._start(window)
            yield from earlier
            earlier = later
        yield from earlier

    def parse_text(self, text: str, *, by_line: bool = False) -> Sentences:
        """Finds the sentences of a document and parses them. A blank line always ends a sentence.

        Args:
            by_line: Whether each line is one sentence.
        """
        return next(self.parse_texts([text], by_line=by_line))

    def parse_texts(self, texts: Iterable[str], *, by_line: bool = False) -> Iterator[Sentences]:
        """Like `parse_text` for each document, but lazy, and much quicker for short ones."""
        if isinstance(texts, str):
            raise InputError("expected a list of documents; for one, use parse_text")
        for _, pieces in groupby(self._parse_pieces(([text] for text in texts), by_line), lambda pair: pair[0]):
            yield Sentences(numbered(sentence for _, sentences in pieces for sentence in sentences))

    def stream_text(self, chunks: Iterable[str], *, by_line: bool = False) -> Iterator[Sentence]:
        """Like `parse_text`, in constant memory, for one document that comes in parts, such as a file's lines."""
        return numbered(sentence for _, sentences in self._parse_pieces([chunks], by_line) for sentence in sentences)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _parse_pieces(self, documents: Iterable[Iterable[str]], by_line: bool) -> Iterator[tuple[int, list[Sentence]]]:
        """Yields the sentences of each piece, with the number of its document."""
        require_tokenizer(self.reads_text)

        def run(batch: list[tuple[int, Piece]]) -> list[tuple[int, list[Sentence]]]:
            texts = [piece.text.encode() for _, piece in batch]
            outputs = self._backend.predict({"text": texts}, TEXT_SIGNATURES[by_line])
            if any(outputs["status"]):
                raise InputError(max(outputs["status"]).decode())
            answers = zip(batch, outputs["conllu"], outputs["confidence"], strict=True)
            return [(number, read_piece(piece, *answer)) for (number, piece), *answer in answers]

        running: deque[Future] = deque()
        batch: list[tuple[int, Piece]] = []
        size = 0
        for number, chunks in enumerate(documents, 1):
            checked = (_checked_text(chunk, number) for chunk in chunks)
            for piece in cut(checked, by_line, lambda text: run([(0, Piece(text))])[0][1]):
                if batch and (size + len(piece.text) > PIECE or len(batch) == (self._batch_size or 1000)):
                    running.append(self._pool.submit(run, batch))
                    batch, size = [], 0
                batch.append((number, piece))
                size += len(piece.text)
                if len(running) > self._workers:
                    yield from running.popleft().result()
        if running:
            running.append(self._pool.submit(run, batch))
        elif batch:
            yield from run(batch)
        for future in running:
            yield from future.result()

    def _with_tags(self, sentences: Iterable[Input], tags: Iterable[Sequence[str]]) -> Iterator[Sentence]:
        if self.tag_column is None:
            raise InputError("this model reads only words, so it takes no tags")
        rows = iter(tags)
        for number, sentence in enumerate(sentences, 1):
            _check_words(sentence, number)
            row = next(rows, None)
            if row is None or isinstance(row, str) or len(row) != len(sentence) or not all(row):
                raise InputError(f"{_name(sentence, number)}: `tags` needs a list with one tag for each word")
            if not isinstance(sentence, Sentence):
                sentence = Sentence(bare_words(sentence))
            changes: list[dict[str, Any]] = [{self.tag_column: tag} for tag in row]
            words = [word._replace(**change) for word, change in zip(sentence, changes, strict=True)]
            yield Sentence(words, sentence.other_lines, sentence.origin)
        if next(rows, None) is not None:
            raise InputError("`tags` has more rows than there are sentences")

    def _check(self, sentence: Input, number: int) -> None:
        _check_words(sentence, number)
        column = self.tag_column
        if column and len(sentence) and not (isinstance(sentence, Sentence) and set(_tags(sentence, column)) - {EMPTY}):
            raise InputError(f"{_name(sentence, number)}: this model reads {column.upper()} tags, and there are none")

    def _windows(self, sentences: Iterable[Input]) -> Iterator[list[Input]]:
        window: list[Input] = []
        words = 0
        for number, sentence in enumerate(sentences, 1):
            self._check(sentence, number)
            window.append(sentence)
            words += len(sentence) + 1
            if words >= WINDOW_WORDS:
                yield window
                window, words = [], 0
        yield window

    def _start(self, window: list[Input]) -> Iterator[Sentence]:
        batches = self._batches([len(sentence) for sentence in window])
        mapper: Callable = self._pool.map if self._workers > 1 and len(batches) > 1 else map
        results = mapper(self._parse_batch, ([window[index] for index in batch] for batch in batches))

        def in_order() -> Iterator[Sentence]:
            parsed = dict(zip(chain(*batches), chain(*results), strict=True))
            yield from map(parsed.__getitem__, range(len(window)))

        return in_order()

    def _batches(self, lengths: list[int]) -> list[list[int]]:
        """Longest first, in equal shares for the workers."""
        total = sum(lengths) + len(lengths)
        count = -(-total // BATCH_WORDS)
        if total > SHARED_WORDS:
            count += -count % self._workers
        batches: list[list[int]] = []
        done = share = 0
        for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
            if not batches or done * count // total != share or len(batches[-1]) == self._batch_size:
                batches.append([])
                share = done * count // total
            batches[-1].append(index)
            done += lengths[index] + 1
        return batches

    def _parse_batch(self, sentences: list[Input]) -> list[Sentence]:
        lines = {"words": [_line(s.forms if isinstance(s, Sentence) else s) for s in sentences]}
        if column := self.tag_column:
            lines["tags"] = [_line(_tags(s, column) if isinstance(s, Sentence) else []) for s in sentences]
        outputs = self._backend.predict(lines)
        for sentence, status in zip(sentences, outputs["status"], strict=True):
            if status:
                raise InputError(f"{getattr(sentence, 'origin', '') or 'a sentence'}: {status.decode()}")

        present = np.arange(outputs["heads"].shape[1]) < outputs["lengths"][:, None]
        columns: dict[str, Iterable[Any]] = {}
        if present.any() and any(isinstance(sentence, Sentence) for sentence in sentences):
            given = chain(*map(_words, sentences))
            columns.update(zip(Word._fields, zip(*given, strict=True), strict=False))
        else:
            columns["id"] = (np.nonzero(present)[1] + 1).tolist()
            columns["form"] = [form for sentence in sentences for form in sentence]
        for name in _FIELDS.keys() & outputs.keys():
            values = outputs[name][present].tolist()
            # There is no end of new lemmas, so they are not remembered.
            as_text: Callable = bytes.decode if name == "lemmas" else self._text.__getitem__
            columns[_FIELDS[name]] = map(as_text, values) if outputs[name].dtype == object else values
        words = words_from_columns(columns)
        ends = outputs["lengths"].cumsum().tolist()
        return [
            Sentence(words[end - len(s) : end], s.other_lines, s.origin)
            if isinstance(s, Sentence)
            else Sentence(words[end - len(s) : end])
            for s, end in zip(sentences, ends, strict=True)
        ]


class _Decoded(dict[bytes, str]):
    """A model's tags and labels as text, each decoded once."""

    def __missing__(self, key: bytes) -> str:
        return self.setdefault(key, key.decode())


def _name(sentence: Input, number: int) -> str:
    return getattr(sentence, "origin", "") or f"sentence {number}"


def _check_words(sentence: Input, number: int) -> None:
    if isinstance(sentence, str | bytes) or not hasattr(sentence, "__len__"):
        raise InputError(f"sentence {number}: expected a list of words, found {type(sentence).__name__}")
    if len(sentence) > MAX_WORDS:
        raise InputError(f"{_name(sentence, number)}: the sentence has over {MAX_WORDS:,} words")
    forms = sentence.forms if isinstance(sentence, Sentence) else sentence
    if not all(map(isinstance, forms, repeat(str))) or "" in forms:
        raise InputError(f"{_name(sentence, number)}: each word must be a string that is not empty")


def _checked_text(text: object, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(f"document {number}: expected a string, found {type(text).__name__}")
    try:
        text.encode()
    except UnicodeError:
        raise InputError(f"document {number}: the text holds a lone surrogate") from None
    return text


def _words(sentence: Input) -> list[Word]:
    return sentence.words if isinstance(sentence, Sentence) else bare_words(sentence)


def _tags(sentence: Sentence, column: str) -> list[str]:
    return [getattr(word, column) for word in sentence.words]


def _line(items: Sequence[str]) -> bytes:
    return join_tokens(items).encode(errors="replace")
