"""What a drawing shows of each word."""

import re
import unicodedata
from typing import NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import EMPTY, Sentence
from tfcharparse.treebank.trees import check_tree

MOST_WORDS = 1000  # a drawing's size grows with the square of this
DOUBT = 0.6
_CONFIDENCE = re.compile(r"(?:^|\|)Confidence=([01](?:\.\d+)?)")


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


def arcs_of(sentence: Sentence, number: int, gold: Sentence | None = None, doubt: float = DOUBT) -> list[Arc]:
    if len(sentence) > MOST_WORDS:
        raise InputError(f"{sentence.origin}: sentence {number} has over {MOST_WORDS:,} words, too many to draw")
    check_tree(sentence, number)
    arcs = []
    for word, truth in zip(sentence, gold or sentence, strict=True):
        written = _CONFIDENCE.search(word.misc)
        confidence = float(written[1]) if word.confidence is None and written else word.confidence
        right = (word.head, word.label) == (truth.head, truth.label)
        form, tag, label = map(visible, (word.form, "" if word.upos == EMPTY else word.upos, word.label))
        correction = "" if right else visible(f"{truth.label} of {truth.head}")
        doubtful = confidence is not None and confidence < doubt
        arcs.append(Arc(word.id, word.head or 0, form, tag, label, confidence, doubtful, correction))
    return arcs


def visible(text: str) -> str:
    """Spells out the characters that would steer a terminal, turn a line around or break XML."""
    return "".join(ascii(c)[1:-1] if _steers(c) else c for c in text)


def _steers(character: str) -> bool:
    overrides = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in overrides
        or character in "\ufffe\uffff"
    )


def is_right_to_left(text: str) -> bool:
    classes = [unicodedata.bidirectional(character) for character in text]
    return classes.count("R") + classes.count("AL") > classes.count("L")
