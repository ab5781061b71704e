"""Matching two segmentations of one text, by the rules of the CoNLL 2018 shared task.

Tokens and sentences match where they cover the same characters, not counting white space. So do words, except
around multiword tokens, whose words have no characters of their own and are matched by their forms.
"""

import os
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import Sentence

Span = tuple[int, int]


class Placed(NamedTuple):
    """A word, at the characters of its token."""

    start: int
    end: int
    in_multiword: bool
    spelling: str  # what it is matched by near a multiword token


class Segmentation:
    """The text of some sentences without white space, and where each sentence, token and word lies in it."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.origins = [sentence.origin or f"sentence {number}" for number, sentence in enumerate(sentences, 1)]
        self.sentences: list[Span] = []
        self.tokens: list[Span] = []
        self.words: list[Placed] = []
        pieces, end = [], 0
        for sentence in sentences:
            sentence_start, forms = end, iter(sentence.forms)
            for token in sentence.tokens():
                pieces.append(squeezed(token.form))
                start, end = end, end + len(pieces[-1])
                self.tokens.append((start, end))
                for _ in range(token.size):
                    self.words.append(Placed(start, end, token.size > 1, squeezed(next(forms)).lower()))
            self.sentences.append((sentence_start, end))
        self.text = "".join(pieces)

    def describe(self, offset: int) -> str:
        if offset >= len(self.text):
            return "has ended"
        origin = self.origins[bisect_right(self.sentences, offset, key=lambda span: span[1])]
        return f"has {unicodedata.normalize('NFC', self.text[offset : offset + 20])!r} at {origin}"


def squeezed(form: str) -> str:
    """Decomposed, so that its length does not depend on how the accents were typed."""
    return unicodedata.normalize("NFD", "".join(form.split()))


def check_same_text(gold: Segmentation, system: Segmentation) -> None:
    if gold.text != system.text:
        offset = len(os.path.commonprefix([gold.text, system.text]))
        raise InputError(f"the texts differ: the gold one {gold.describe(offset)}, the other {system.describe(offset)}")


def matching_words(gold: Sequence[Placed], system: Sequence[Placed]) -> Iterator[tuple[int, int]]:
    """Yields the indices of each gold word and system word that stand for each other."""
    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g].in_multiword or system[s].in_multiword:
            ours, theirs = _multiword_region(gold, system, g, s)
            for i, j in _common_subsequence([gold[i].spelling for i in ours], [system[j].spelling for j in theirs]):
                yield ours[i], theirs[j]
            g, s = ours.stop, theirs.stop
        elif (gold[g].start, gold[g].end) == (system[s].start, system[s].end):
            yield g, s
            g, s = g + 1, s + 1
        elif gold[g].start <= system[s].start:
            g += 1
        else:
            s += 1


def _multiword_region(gold: Sequence[Placed], system: Sequence[Placed], g: int, s: int) -> tuple[range, range]:
    """The words of each side in the shortest stretch that holds the multiword token here and cuts no other."""
    opener = gold[g] if gold[g].in_multiword else system[s]
    # A plain word that begins before the token is no part of the region.
    first_g = g = g + (not gold[g].in_multiword and gold[g].start < opener.start)
    first_s = s = s + (not system[s].in_multiword and system[s].start < opener.start)
    end = opener.end

    def is_inside(words: Sequence[Placed], index: int) -> bool:
        return index < len(words) and (
            words[index].start < end if words[index].in_multiword else words[index].end <= end
        )

    while is_inside(gold, g) or is_inside(system, s):
        if s == len(system) or (g < len(gold) and gold[g].start <= system[s].start):
            taken, g = gold[g], g + 1
        else:
            taken, s = system[s], s + 1
        if taken.in_multiword:
            end = max(end, taken.end)
    return range(first_g, g), range(first_s, s)


def _common_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    """The indices of a longest one. Of several, it is the one that the shared task takes, which difflib's is not."""
    longest = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]  # of first[i:] and second[j:]
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            same = first[i] == second[j]
            longest[i][j] = 1 + longest[i + 1][j + 1] if same else max(longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while longest[i][j]:
        if first[i] == second[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i + 1][j] == longest[i][j]:
            i += 1
        else:
            j += 1
