"""Edit rules, read off pairs of a word and its lemma or expansion. Imports no TensorFlow."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

LONGEST_PREFIX, LONGEST_SUFFIX = 4, 16  # that a rule removes
CONTEXT = 2
MOST_ENTRIES = 100_000
LEAST_PREFIX_COUNT = 3


class Pair(NamedTuple):
    word: str
    category: int  # such as a part of speech; each has its own rules
    result: str


@dataclass(frozen=True)
class Edits:
    """A rule is (category, context, addition): it replaces an affix of any length with `addition`.

    The context is the affix's innermost two characters, read outwards, so a rule also cuts off chains of
    suffixes that training never saw.

    Attributes:
        dictionary: `Pair`s, for words that need no rule.
        prefixes, suffixes: Rules, commonest first.
    """

    dictionary: Sequence[Sequence[Any]] = ()
    prefixes: Sequence[Sequence[Any]] = ()
    suffixes: Sequence[Sequence[Any]] = ()

    def grown(self, pairs: Iterable[Pair]) -> "Edits":
        dictionary: dict[tuple[str, int], str] = {}
        prefixes: Counter[tuple] = Counter()
        suffixes: Counter[tuple] = Counter()
        for (word, category, result), _ in Counter(pairs).most_common():
            dictionary.setdefault((word, category), result)
            prefix, new_prefix, suffix, new_suffix = min(
                (_affixes(base, result) for base in {word.lower(): 0, word: 0}), key=lambda parts: len("".join(parts))
            )
            if len(prefix) <= LONGEST_PREFIX and len(suffix) <= LONGEST_SUFFIX:
                prefixes[category, prefix[::-1][:CONTEXT], new_prefix] += 1
                suffixes[category, suffix[:CONTEXT], new_suffix] += 1
        for word, category, result in self.dictionary:
            dictionary.setdefault((word, category), result)
        return Edits(
            [Pair(*key, result) for key, result in dictionary.items()][:MOST_ENTRIES],
            _merged([rule for rule, count in prefixes.most_common() if count >= LEAST_PREFIX_COUNT], self.prefixes),
            _merged([rule for rule, _ in suffixes.most_common()], self.suffixes),
        )


def _affixes(word: str, result: str) -> tuple[str, str, str, str]:
    """What stands before and after the stem that the two share."""
    start, new_start, size = 0, 0, len(commonprefix([word, result]))
    if size + 1 < min(len(word), len(result)):
        match = SequenceMatcher(None, word, result, autojunk=False).find_longest_match()
        if match.size > size + 1:
            start, new_start, size = match
    return word[:start], result[:new_start], word[start + size :], result[new_start + size :]


def _merged(new: Sequence[tuple], old: Sequence[Sequence[Any]]) -> list[tuple]:
    return list(dict.fromkeys([*new, *map(tuple, old)]))
