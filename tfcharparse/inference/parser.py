"""`Parser`: sentences in and out of a model's signature, wherever that runs. Imports no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat
from typing import Any, Protocol, Self

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import EMPTY, MAX_WORDS, Sentence, Word, bare_words, words_from_columns
from tfcharparse.treebank.tokens import join_tokens

BATCH_WORDS = 4000
SHARED_WORDS = 400  # fewer are not worth sharing among workers
WINDOW_WORDS = 24_000  # how much of a stream is read and sorted at once
_FIELDS = {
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
    """Runs the `serving_default` signature."""

    @property
    def tag_column(self) -> str | None: ...

    def predict(self, lines: Lines) -> dict[str, np.ndarray]: ...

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
        return self._backend.tag_column

    def parse(self, sentences: Iterable[Input], tags: Iterable[Sequence[str]] | None = None) -> list[Sentence]:
        """Returns a parsed sentence for each input, in order.

        Args:
            sentences: Lists of words, or `Sentence`s, which keep all that the model does not predict.
            tags: A tag for each word, for a model that reads tags. `Sentence`s can bring their own.
        """
        return list(self.stream(sentences, tags))

    def stream(self, sentences: Iterable[Input], tags: Iterable[Sequence[str]] | None = None) -> Iterator[Sentence]:
        """Like `parse`, but lazy, in constant memory."""
        if isinstance(sentences, str | bytes | Sentence):
            raise InputError('expected a list of sentences, such as [["A", "kutya", "ugat", "."]]')
        if tags is not None:
            sentences = self._with_tags(sentences, tags)
        # The workers parse one window while the caller takes the last one and supplies the next.
        earlier: Iterator[Sentence] = iter(())
        for window in self._windows(sentences):
            later = self._start(window)
            yield from earlier
            earlier = later
        yield from earlier

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
            columns[_FIELDS[name]] = map(self._text.__getitem__, values) if outputs[name].dtype == object else values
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


def _words(sentence: Input) -> list[Word]:
    return sentence.words if isinstance(sentence, Sentence) else bare_words(sentence)


def _tags(sentence: Sentence, column: str) -> list[str]:
    return [getattr(word, column) for word in sentence.words]


def _line(items: Sequence[str]) -> bytes:
    return join_tokens(items).encode(errors="replace")
