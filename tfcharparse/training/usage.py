"""What plain text shows of a language: its words, which of them are names, and which are abbreviations.

Abbreviations are found much as Punkt (Kiss & Strunk, 2006) finds them. Its first test, that a word nearly always has
a period, also passes the verbs of a verb-final language, so here what follows the period decides.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import tensorflow as tf

from tfcharparse.text.conventions import abbreviation_types
from tfcharparse.text.spelling import Spelling, as_strings

MOST_CHARACTERS = 30_000_000  # of the text; more adds little, and memory stays bounded
MOST_WORDS = 40_000
LEAST_COUNT = 2
LEAST_WITH_PERIOD, LEAST_GOING_ON = 0.6, 0.7  # shares of an abbreviation's occurrences
LONGEST_TITLE, LEAST_TITLES = 5, 4  # characters, with the period; and occurrences
_PUNCTUATION = re.escape("".join(c for c in map(chr, range(0x3100)) if unicodedata.category(c)[0] in "PS"))
_WORD = rf"[^\s{_PUNCTUATION}]+"
# A word, which may hold periods; the period after it, which a tokenised text sets apart; and other punctuation.
_ITEM = re.compile(rf"({_WORD}(?:\.{_WORD})*)( ?\.(?!\.))?|(\S)")


@dataclass
class Usage:
    """Counts. `inner` has the words that cannot start a sentence, and `dotted` (word and period, what follows)."""

    inner: Counter[str]
    words: Counter[str]
    dotted: Counter[tuple[str, str]]
    spelling: Spelling

    @classmethod
    def of(cls, lines: Iterable[str], spelling: Spelling) -> "Usage":
        usage = cls(Counter(), Counter(), Counter(), spelling)
        for line in _plain(lines, spelling):
            items = _ITEM.findall(line)
            is_inner = False
            for (word, period, mark), following in zip(items, chain(items[1:], [("", "", "")]), strict=False):
                if word:
                    usage.words[word] += 1
                    usage.inner[word] += is_inner
                if period:
                    usage.dotted[word + ".", following[0] or following[2]] += 1
                is_inner = (bool(word) and not period) or mark == ","
        return usage

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.inner + other.inner, self.words + other.words, self.dotted + other.dotted, self.spelling)

    def usual_forms(self) -> dict[str, str]:
        """For the commonest words in lower case, how each is mostly written inside a sentence."""
        forms = [form for form, count in self.inner.most_common(MOST_WORDS) if count >= LEAST_COUNT][::-1]
        return dict(zip(self._lowered(forms), forms, strict=True))

    def abbreviations(self) -> list[str]:
        """The `abbreviation_types` that mostly have a period, after which the sentence mostly goes on."""
        usual = self.usual_forms()
        words = [word + "." for word in self.words]
        types = dict(
            zip(words, as_strings(abbreviation_types(tf.constant(words, tf.string), self.spelling)), strict=True)
        )
        total: Counter[str] = Counter()
        for word, count in self.words.items():
            total[types[word + "."]] += count
        with_period: Counter[str] = Counter()
        going_on: Counter[str] = Counter()
        capitalised: Counter[str] = Counter()
        lowered = self._lowered([following for _, following in self.dotted])
        for ((word, following), count), lower in zip(self.dotted.items(), lowered, strict=True):
            with_period[types[word]] += count
            capitalised[types[word]] += count * word.istitle()
            going_on[types[word]] += count * _shows_no_end(following, usual.get(lower, following))

        def is_abbreviation(kind: str) -> bool:
            # A short word that always has both a capital and a period is a title, even if lines were cut after it.
            if len(kind) <= LONGEST_TITLE and capitalised[kind] >= max(LEAST_TITLES, 0.9 * total[kind]):
                return True
            is_class = kind[0] in "<0"  # numbers and capitals are common without a period too
            usually_dotted = is_class or with_period[kind] >= LEAST_WITH_PERIOD * total[kind]
            # One imagined sentence end keeps a word with little evidence out.
            return usually_dotted and going_on[kind] >= LEAST_GOING_ON * (with_period[kind] + 1)

        return sorted(filter(is_abbreviation, with_period))

    def _lowered(self, words: list[str]) -> list[str]:
        return as_strings(self.spelling.lower(tf.constant(words, tf.string)))


def _shows_no_end(following: str, usual_form: str) -> bool:
    """Of the word after a period. A capital on a name is no sign of an end; a script without case shows nothing."""
    first = following[:1]
    return first.islower() or first.isdigit() or first == "," or (first.isupper() and not usual_form.islower())


def _plain(lines: Iterable[str], spelling: Spelling) -> Iterator[str]:
    lines, characters = iter(lines), 0
    while characters < MOST_CHARACTERS and (chunk := list(islice(lines, 1000))):
        characters += sum(map(len, chunk))
        yield from as_strings(Spelling().plain(spelling.folded(tf.constant(chunk))))
