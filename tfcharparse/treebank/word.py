"""A word: one line of a CoNLL file."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import count, repeat
from typing import Any, NamedTuple

EMPTY = "_"
NO_SPACE = "SpaceAfter=No"
CONFIDENCE = "Confidence="
_WRITTEN_CONFIDENCE = re.compile(rf"(?:^|\|){CONFIDENCE}(0(?:\.[0-9]+)?|1(?:\.0+)?)(?=\||$)")


class Word(NamedTuple):
    """The ten CoNLL columns, and the chance that a predicted head and label are right.

    `head` is 0 for a root and None where unknown. In CoNLL-X, `deps` and `misc` hold PHEAD and PDEPREL.
    A word that was found in raw text has its token at `text[start:end]`.
    """

    id: int
    form: str
    lemma: str = EMPTY
    upos: str = EMPTY
    xpos: str = EMPTY
    feats: str = EMPTY
    head: int | None = None
    label: str = EMPTY
    deps: str = EMPTY
    misc: str = EMPTY
    confidence: float | None = None
    start: int | None = None
    end: int | None = None

    @property
    def features(self) -> dict[str, str]:
        """FEATS as a dict. A repeated name has its values joined by commas; an item without `=` has the value ""."""
        features: dict[str, str] = {}
        for item in _items(self.feats):
            name, _, value = item.partition("=")
            features[name] = f"{features[name]},{value}" if features.get(name) else value
        return features


# From all thirteen fields. It is several times quicker than calling `Word`, which shows at tens of thousands of
# words a second.
as_word: Callable[[tuple], Word] = partial(tuple.__new__, Word)
_NO_ANNOTATION = [repeat(value) for value in Word._field_defaults.values()]


def words_from_columns(columns: Mapping[str, Iterable[Any]]) -> list[Word]:
    """Builds words from columns named as their fields; a column that is not given is empty."""
    filled = (columns[name] if name in columns else repeat(Word._field_defaults[name]) for name in Word._fields)
    return list(map(as_word, zip(*filled, strict=False)))


def bare_words(forms: Iterable[str]) -> list[Word]:
    return list(map(as_word, zip(count(1), forms, *_NO_ANNOTATION)))


def has_space_after(misc: str) -> bool:
    # The item must be whole: CorrectSpaceAfter=No tells of a space that is there by mistake.
    return NO_SPACE not in misc or NO_SPACE not in _items(misc)


def written_confidence(misc: str) -> float | None:
    match = _WRITTEN_CONFIDENCE.search(misc)
    return float(match[1]) if match else None


def without_confidence(misc: str) -> str:
    return _WRITTEN_CONFIDENCE.sub("", misc).removeprefix("|") or EMPTY


def with_confidence(misc: str, chance: float) -> str:
    others = [item for item in _items(misc) if not item.startswith(CONFIDENCE)]
    return "|".join([f"{CONFIDENCE}{chance:.3f}", *others])


def _items(cell: str) -> list[str]:
    return [item for item in cell.split("|") if item and item != EMPTY]
