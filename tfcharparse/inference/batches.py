"""How much of a stream is held at once, and how that is shared among workers."""

from collections.abc import Iterable, Iterator

from tfcharparse.contract import BATCH_WORDS
from tfcharparse.errors import InputError, OnInvalid
from tfcharparse.inference.inputs import Input, checked_size

SHARED_WORDS = 400  # fewer are not worth sharing among workers
WINDOW_WORDS = 24_000  # how much of a stream is read and sorted at once
# A sentence weighs its number of words, or its characters over this if that is more, so that huge tokens and
# comments fill a window or a batch too. A fully annotated word of a treebank has about half as many.
CHARACTERS_IN_WORD = 128


def windows(
    sentences: Iterable[Input], tag_column: str | None, on_invalid: OnInvalid
) -> Iterator[tuple[list[Input], list[int]]]:
    """Yields runs of checked sentences, with the weight of each."""
    window: list[Input] = []
    weights: list[int] = []
    total = 0
    for number, sentence in enumerate(sentences, 1):
        try:
            characters = checked_size(sentence, number, tag_column)
        except InputError as error:
            on_invalid(error)
            continue
        window.append(sentence)
        weights.append(1 + max(len(sentence), characters // CHARACTERS_IN_WORD))
        total += weights[-1]
        if total >= WINDOW_WORDS:
            yield window, weights
            window, weights, total = [], [], 0
    yield window, weights


def batches(weights: list[int], workers: int, most_sentences: int | None) -> list[list[int]]:
    """Groups the indices of a window's sentences, heaviest first, in equal shares for the workers."""
    total = sum(weights)
    shares = -(-total // BATCH_WORDS)
    if total > SHARED_WORDS:
        shares += -shares % workers
    groups: list[list[int]] = []
    done, current_share = 0, -1
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        share = done * shares // total
        if share != current_share or len(groups[-1]) == most_sentences:
            groups.append([])
            current_share = share
        groups[-1].append(index)
        done += weights[index]
    return groups
