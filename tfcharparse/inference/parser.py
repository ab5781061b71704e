"""`Parser`: sentences in and out of a model's signature, wherever that runs. Imports no TensorFlow."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby
from typing import Any, Protocol, Self

import numpy as np

from tfcharparse.contract import OPTIONS_SIGNATURE, TAG_COLUMNS, TAGGED_SIGNATURE, WORDS_SIGNATURE
from tfcharparse.errors import Error, InputError, OnInvalid, refuse
from tfcharparse.inference.batches import batches, windows
from tfcharparse.inference.documents import numbered
from tfcharparse.inference.info import model_info
from tfcharparse.inference.inputs import Input, cells_of, line_of, with_tags
from tfcharparse.inference.results import annotated, kept_columns
from tfcharparse.inference.texts import Parsed, TextOptions, TextRun
from tfcharparse.storage.manifest import require_tokenizer
from tfcharparse.treebank.sentence import Sentence, Sentences

Lines = dict[str, list[bytes]]
Tags = Iterable[Sequence[str]]
FORK_CURE = 'open it after the fork, or start processes with multiprocessing.get_context("spawn")'


class Backend(Protocol):
    """Runs a model's signatures. One that also works in a forked child has a true `survives_fork`."""

    @property
    def manifest(self) -> Mapping[str, Any]: ...

    def prepare(self, signature: str) -> None: ...

    def predict(self, lines: Lines, signature: str = ...) -> dict[str, np.ndarray]: ...

    def close(self) -> None: ...


class Parser:
    """Tags and parses sentences. Get one from `tfcharparse.load` or `tfcharparse.connect`; threads may share it.

    Args:
        workers: Batches in flight at once.
        batch_size: The most sentences in a batch, which also holds at most about BATCH_WORDS words.
        reopen: Gives such a parser in another process. It is all that a pickle holds.
    """

    def __init__(
        self,
        backend: Backend,
        workers: int = 1,
        batch_size: int | None = None,
        *,
        reopen: Callable[[], "Parser"] | None = None,
    ) -> None:
        if workers < 1 or (batch_size is not None and batch_size < 1):
            raise InputError("workers and batch_size must be at least 1")
        self._backend, self._workers, self._batch_size, self._reopen = backend, workers, batch_size, reopen
        self._pool, self._process = ThreadPoolExecutor(workers), os.getpid()

    @property
    def tag_column(self) -> str | None:
        """The column that the model reads, "upos" or "xpos"; None if it reads only words."""
        return self._backend.manifest.get("tag_column")

    @property
    def reads_text(self) -> bool:
        """Whether the model has a tokenizer."""
        return bool(self._backend.manifest.get("reads_text"))

    @property
    def info(self) -> dict[str, Any]:
        """What the model was trained on and how, its dev scores, labels and licence, and what input it takes."""
        return model_info(self._backend.manifest)

    def parse(self, sentences: Iterable[Input], tags: Tags | None = None, *, keep: Iterable[str] = ()) -> Sentences:
        """Returns a parsed sentence for each input, in order.

        Args:
            sentences: Lists of words, or `Sentence`s. Those keep what the model does not predict, except for what
                belongs to their old trees: DEPS, empty nodes, PHEAD, PDEPREL and a confidence.
            tags: A tag for each word, for a model that reads tags. `Sentence`s can bring their own.
            keep: Columns of the `Sentence`s to leave as they are, of "lemma", "upos", "xpos", "feats" and "deps".
                A cell that is _ is still predicted.
        """
        return Sentences(self.stream(sentences, tags, keep=keep))

    def stream(
        self,
        sentences: Iterable[Input],
        tags: Tags | None = None,
        *,
        keep: Iterable[str] = (),
        on_invalid: OnInvalid = refuse,
    ) -> Iterator[Sentence]:
        """Like `parse`, but lazy, in constant memory.

        Args:
            on_invalid: Is given the error for each sentence that the model cannot take, which is then left out.
        """
        if isinstance(sentences, str | bytes | Sentence):
            raise InputError('expected a list of sentences, such as [["Az", "eb", "ugat"]]; for text, use parse_text')
        kept = kept_columns(keep)
        self._adopt_after_fork()
        if tags is not None:
            sentences = with_tags(sentences, tags, self.tag_column)
        # The workers parse one window while the caller takes the last one and supplies the next.
        earlier: Iterator[Sentence] = iter(())
        for window, weights in windows(sentences, self.tag_column, on_invalid):
            later = self._start(window, weights, kept)
            yield from earlier
            earlier = later
        yield from earlier

    def parse_text(self, text: str, **options: Any) -> Sentences:
        """Finds the sentences of a document and parses them. A blank line always ends a sentence.

        Args:
            options: The fields of `TextOptions`, which are `by_line`, `newlines` and `abbreviations`.
        """
        return next(self.parse_texts([text], **options))

    def parse_texts(self, texts: Iterable[str], **options: Any) -> Iterator[Sentences]:
        """Like `parse_text` for each document, but lazy, and much quicker for short ones."""
        if isinstance(texts, str):
            raise InputError("expected a list of documents; for one, use parse_text")
        pieces = self._parse_pieces(([text] for text in texts), TextOptions(**options))
        for _, document in groupby(pieces, lambda pair: pair[0]):
            yield Sentences(numbered(sentence for _, sentences in document for sentence in sentences))

    def stream_text(self, chunks: Iterable[str], **options: Any) -> Iterator[Sentence]:
        """Like `parse_text`, in constant memory, for one document that comes in parts, such as a file's lines."""
        pieces = self._parse_pieces([chunks], TextOptions(**options))
        return numbered(sentence for _, sentences in pieces for sentence in sentences)

    def close(self) -> None:
        if self._process == os.getpid():  # or the pool and the connection are the parent's
            self._pool.shutdown(cancel_futures=True)
            self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[[], "Parser"], tuple[()]]:
        if self._reopen is None:
            raise TypeError("only a parser from `load` or `connect` can be pickled")
        return self._reopen, ()

    def _adopt_after_fork(self) -> None:
        """A forked child has none of its parent's threads, and would wait for them for ever."""
        if self._process == os.getpid():
            return
        if not getattr(self._backend, "survives_fork", False):
            raise Error(f"this parser was connected or busy when the process forked: {FORK_CURE}")
        self._pool, self._process = ThreadPoolExecutor(self._workers), os.getpid()

    def _has(self, signature: str) -> bool:
        return signature in self._backend.manifest.get("signatures", ())

    def _parse_pieces(self, documents: Iterable[Iterable[str]], options: TextOptions) -> Iterator[Parsed]:
        require_tokenizer(self.reads_text)
        if not options.are_usual and not self._has(OPTIONS_SIGNATURE):
            raise InputError("a model of format 1 takes neither --newlines nor --abbreviations; train it again")
        self._adopt_after_fork()
        self._backend.prepare(options.signature)
        return TextRun(self._backend.predict, options, self._pool, self._workers, self._batch_size).parse(documents)

    def _start(self, window: list[Input], weights: list[int], keep: frozenset[str]) -> Iterator[Sentence]:
        """Sets the workers going on a window. What is returned waits for them only once it is read."""
        groups = batches(weights, self._workers, self._batch_size)
        is_tagged = keep.intersection(TAG_COLUMNS) and self._has(TAGGED_SIGNATURE)
        signature = TAGGED_SIGNATURE if is_tagged else WORDS_SIGNATURE
        if groups:
            self._backend.prepare(signature)
        mapper: Callable = self._pool.map if self._workers > 1 and len(groups) > 1 else map
        parse = partial(self._parse_batch, keep=keep, signature=signature)
        results = mapper(parse, ([window[index] for index in group] for group in groups))

        def in_order() -> Iterator[Sentence]:
            parsed = dict(zip(chain(*groups), chain(*results), strict=True))
            yield from map(parsed.__getitem__, range(len(window)))

        return in_order()

    def _parse_batch(self, sentences: list[Input], keep: frozenset[str], signature: str) -> list[Sentence]:
        lines = {"words": [line_of(sentence, "form") for sentence in sentences]}
        if column := self.tag_column:
            lines["tags"] = [line_of(sentence, column) for sentence in sentences]
        if signature == TAGGED_SIGNATURE:
            # A bare list of words has _ in every column.
            lines |= {
                name: [line_of(s if name in keep else cells_of(s, "form"), name) for s in sentences]
                for name in TAG_COLUMNS
            }
        outputs = self._backend.predict(lines, signature)
        for sentence, status in zip(sentences, outputs["status"], strict=True):
            if status:
                raise InputError(f"{getattr(sentence, 'origin', '') or 'a sentence'}: {status.decode()}")
        return annotated(sentences, outputs, keep)
