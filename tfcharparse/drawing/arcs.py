"""What a drawing shows of each word."""

import unicodedata
from typing import NamedTuple

MOST_WORDS = 1000  # a drawing's size grows with the square of this
DOUBT = 0.6


class Arc(NamedTuple):
    """All text is `visible`. `correction` is the gold arc where this one is wrong, and otherwise empty."""

    word: int
    head: int
    form: str
    tag: str
    label: str
    confidence: float | None
    doubtful: bool
    correction: str


def is_right_to_left(text: str) -> bool:
    classes = [unicodedata.bidirectional(character) for character in text]
    return classes.count("R") + classes.count("AL") > classes.count("L")
