"""Checking the sentences that a caller gives."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import MAX_BYTES, MAX_WORDS, Sentence
from tfcharparse.treebank.tokens import join_tokens
from tfcharparse.treebank.word import EMPTY, bare_words

Input = Sentence | Sequence[str]
_MOST_BYTES_IN_CHARACTER = 4


def checked_size(sentence: Input, number: int, tag_column: str | None) -> int:
    """The characters that a sentence holds in all its cells and lines. Raises if a model could not take it."""
    _check_shape(sentence, number)
    try:
        forms = cells_of(sentence, "form")
        characters = len("".join(forms)) + _annotation_size(sentence)
    except (TypeError, AttributeError):
        raise _error(sentence, number, "each word must be a string that is not empty, and each tag a string") from None
    if "" in forms:
        raise _error(sentence, number, "each word must be a string that is not empty")
    if tag_column and len(sentence) and set(cells_of(sentence, tag_column)) <= {EMPTY}:
        raise _error(sentence, number, f"this model reads {tag_column.upper()} tags, and there are none")
    if _MOST_BYTES_IN_CHARACTER * (characters + 2 * len(sentence)) > MAX_BYTES:  # seldom, so encode only then
        columns = ["form", tag_column] if tag_column else ["form"]
        if sum(len(line_of(sentence, column)) for column in columns) > MAX_BYTES:
            raise _error(sentence, number, f"the sentence has over {MAX_BYTES:,} bytes")
    return characters


def cells_of(sentence: Input, column: str) -> Sequence[str]:
    if isinstance(sentence, Sentence):
        return sentence.forms if column == "form" else [getattr(word, column) or EMPTY for word in sentence.words]
    return sentence if column == "form" else [EMPTY] * len(sentence)


def line_of(sentence: Input, column: str) -> bytes:
    """A column as a row of a signature's input."""
    return join_tokens(cells_of(sentence, column)).encode(errors="replace")


def with_tags(sentences: Iterable[Input], tags: Iterable[Sequence[str]], column: str | None) -> Iterator[Sentence]:
    if column is None:
        raise InputError("this model reads only words, so it takes no tags; to keep tags of your own, use `keep`")
    rows = iter(tags)
    for number, sentence in enumerate(sentences, 1):
        _check_shape(sentence, number)
        row = next(rows, None)
        if row is None or isinstance(row, str) or len(row) != len(sentence) or not all(row):
            raise _error(sentence, number, "`tags` needs a list with one tag for each word")
        if not isinstance(sentence, Sentence):
            sentence = Sentence(bare_words(sentence))
        changes: list[dict[str, Any]] = [{column: tag} for tag in row]
        yield replace(sentence, words=[word._replace(**change) for word, change in zip(sentence, changes, strict=True)])
    if next(rows, None) is not None:
        raise InputError("`tags` has more rows than there are sentences")


def _check_shape(sentence: Input, number: int) -> None:
    if isinstance(sentence, str | bytes) or not hasattr(sentence, "__len__"):
        raise InputError(f"sentence {number}: expected a list of words, found {type(sentence).__name__}")
    if len(sentence) > MAX_WORDS:
        raise _error(sentence, number, f"the sentence has over {MAX_WORDS:,} words")


def _annotation_size(sentence: Input) -> int:
    if not isinstance(sentence, Sentence):
        return 0
    cells = [
        len(lemma) + len(upos) + len(xpos) + len(feats) + len(label) + len(deps) + len(misc)
        for _, _, lemma, upos, xpos, feats, _, label, deps, misc, _, _, _ in sentence.words
    ]
    lines = [len(line) for _, line in sentence.other_lines]
    extra = [len(cell) for column in (sentence.extra_columns or {}).values() for cell in column]
    return sum(cells) + sum(lines) + sum(extra)


def _error(sentence: Input, number: int, reason: str) -> InputError:
    return InputError(f"{getattr(sentence, 'origin', '') or f'sentence {number}'}: {reason}")
