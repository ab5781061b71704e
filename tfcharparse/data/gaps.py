"""Telling a cell that nobody filled in from one whose right value is `_`, as in the FEATS of a full stop."""

from collections import Counter
from collections.abc import Sequence

from tfcharparse.contract import TAG_COLUMNS
from tfcharparse.data.example import UNKNOWN, Example
from tfcharparse.treebank.sentence import EMPTY


def mark_gaps(examples: Sequence[Example], expected: Sequence[str] = ()) -> None:
    """Writes UNKNOWN into each empty cell of UPOS, XPOS and FEATS that should have had a value.

    Args:
        expected: Columns that count as annotated even if no example has them, as those of a model to be tuned.
    """
    for column in TAG_COLUMNS:
        annotated = [example for example in examples if _has(example, column)]
        if not annotated and column not in expected:
            continue
        usually_filled = _usually_filled(annotated, column)
        for example in examples:
            cells = getattr(example, column)
            is_blank = not _has(example, column) and (not annotated or not usually_filled.isdisjoint(example.upos))
            for index, upos in enumerate(example.upos):
                # Any word may lack features, but XPOS is missing by design only for whole parts of speech.
                is_gap = (
                    is_blank or column == "upos" or upos == UNKNOWN or (column == "xpos" and upos in usually_filled)
                )
                if cells[index] == EMPTY and is_gap:
                    cells[index] = UNKNOWN


def _has(example: Example, column: str) -> bool:
    return any(cell != EMPTY for cell in getattr(example, column))


def _usually_filled(examples: Sequence[Example], column: str) -> set[str]:
    """The parts of speech that have a value in `column` more often than not."""
    balance: Counter[str] = Counter()
    for example in examples:
        for upos, cell in zip(example.upos, getattr(example, column), strict=True):
            balance[upos] += 1 if cell != EMPTY else -1
    return set(+balance)
