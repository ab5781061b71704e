"""What a rewriter knows: edits, read off pairs of a word and its lemma or expansion.

Words and results are held as hashes, and a dictionary entry is an edit of its word, so none is spelled out.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.layers.vocabulary import fingerprints
from tfcharparse.text.characters import affix_key
from tfcharparse.text.spelling import Spelling, as_strings

LONGEST_PREFIX, LONGEST_SUFFIX = 4, 16  # that a rule removes
CONTEXT = 2
ONSET, ONSET_SALT = 3, 2**31 + 11  # the first characters of a suffix, and what sets their keys apart from others
MOST_ENTRIES, MOST_EVIDENCE = 100_000, 150_000
LEAST_PREFIX_COUNT, LEAST_CHAINED_COUNT = 3, 10
LEAST_VOTING_COUNT = 2  # of a replacement that may vote for a result
MOST_PRIVATE_LETTERS = 4  # that an edit may hold of a word that was seen once
SHORT_KEYS = 2**32  # `evidence` is large, and a rare clash there does no harm
LEVELS = 64  # votes are kept up to this, and a count as its number of binary digits


class Pair(NamedTuple):
    word: str
    category: int  # such as a part of speech; each has its own rules
    result: str


class Edit(NamedTuple):
    """Take the word, in lower case if `lowers`; cut `front` and `back` characters; add `beginning` and `ending`."""

    lowers: bool = False
    front: int = 0
    beginning: str = ""
    back: int = 0
    ending: str = ""


@dataclass(frozen=True)
class Edits:
    """A rule is (category, context, addition): it replaces an affix of any length with `addition`.

    The context is the affix's innermost two characters, read outwards, so a rule also cuts off chains of
    suffixes that training never saw.

    Attributes:
        features: Those that the ranking weighs; see `Rewriter`.
        edits: Distinct `Edit`s; the first changes nothing.
        dictionary: (a word's fingerprint + its category, the number of its edit).
        lexicon: (a result's fingerprint, its commonest category).
        prefixes, suffixes: Rules, commonest first.
        support: (a `replacement_key`, the number of words that had that suffix replaced so). It also counts the
            words by their suffixes' first ONSET characters.
        evidence: What unlabelled text says of a possible result. Each number is its short key * LEVELS ** 2,
            plus LEVELS * its `_votes`, plus its own count.
    """

    features: Sequence[str]
    edits: Sequence[Sequence[Any]] = (Edit(),)
    dictionary: Sequence[Sequence[int]] = ()
    lexicon: Sequence[Sequence[int]] = ()
    prefixes: Sequence[Sequence[Any]] = ()
    suffixes: Sequence[Sequence[Any]] = ()
    support: Sequence[Sequence[int]] = ()
    evidence: Sequence[int] = ()

    def grown(self, pairs: Counter[Pair], spelling: Spelling, text: Mapping[str, int] | None = None) -> "Edits":
        """With `pairs`, whose entries replace older ones. `text` counts the words of unlabelled text."""
        lowered = as_strings(spelling.lower(tf.constant([pair.word for pair in pairs], tf.string)))
        edits = {pair: _edit(pair, lower) for pair, lower in zip(pairs, lowered, strict=True)}
        public = _without_private(edits, pairs)
        prefixes: Counter[tuple] = Counter()
        seen: Counter[tuple[int, str, str]] = Counter()  # category, suffix and ending
        for (pair, edit), lower in zip(edits.items(), lowered, strict=True):
            if pair in public and edit.front <= LONGEST_PREFIX and edit.back <= LONGEST_SUFFIX:
                base = lower if edit.lowers else pair.word
                prefix, suffix = base[: edit.front], base[len(base) - edit.back :]
                prefixes[pair.category, prefix[::-1][:CONTEXT], edit.beginning] += 1
                seen[pair.category, suffix, edit.ending] += 1
        suffixes: Counter[tuple] = Counter()
        replacements: Counter[tuple[str, str]] = Counter()
        for (category, suffix, ending), count in (seen + _chained(seen)).items():
            suffixes[category, suffix[:CONTEXT], ending] += count
            replacements[suffix, ending] += count
        support: Counter[int] = Counter()
        for (suffix, ending), count in replacements.items():
            support[replacement_key(suffix, ending)] += count
            if len(suffix) >= ONSET:
                support[(affix_key(suffix[:ONSET]) + ONSET_SALT) % SHORT_KEYS] += count
        for key, count in self.support:
            support[key] += count
        return replace(
            self._with_entries({pair: edits[pair] for pair in public}, pairs),
            prefixes=_merged(self.prefixes, prefixes, LEAST_PREFIX_COUNT),
            suffixes=_merged(self.suffixes, suffixes, 1),
            support=sorted(support.items()),
            evidence=self.evidence or _evidence(text or {}, replacements),
        )

    def _with_entries(self, edits: Mapping[Pair, Edit], counts: Counter[Pair]) -> "Edits":
        # Whoever tries all card numbers could find one by its hash, and such a word needs no entry.
        pairs = [pair for pair in edits if counts[pair] > 1 or not _is_code(pair.word) or edits[pair] != Edit()]
        pairs.sort(key=lambda pair: -counts[pair])
        entries: dict[int, Edit] = {}
        for key, pair in zip(fingerprints([pair.word for pair in pairs]), pairs, strict=True):
            entries.setdefault(key + pair.category, edits[pair])
        for key, number in self.dictionary:
            entries.setdefault(key, Edit(*self.edits[number]))
        kept = list(entries.items())[:MOST_ENTRIES]
        numbers = {edit: number for number, edit in enumerate(dict.fromkeys([Edit(), *sorted({e for _, e in kept})]))}

        results = Counter(
            (pair.result, pair.category) for pair in pairs if counts[pair] > 1 or not _is_code(pair.result)
        )
        commonest = dict(result for result, _ in reversed(results.most_common(MOST_ENTRIES)))
        lexicon = dict(zip(fingerprints(list(commonest)), commonest.values(), strict=True))
        return replace(
            self,
            edits=list(numbers),
            dictionary=sorted((key, numbers[edit]) for key, edit in kept),
            lexicon=sorted((lexicon | {row[0]: row[1] for row in self.lexicon}).items()),
        )


def replacement_key(suffix: str, ending: str) -> int:
    """Outside the graph, what `rules.Match.affix` and the addition's key add up to inside it."""
    return (affix_key(suffix[::-1]) + zlib.crc32(ending.encode())) % SHORT_KEYS


def _edit(pair: Pair, lowered: str) -> Edit:
    """The shorter of the edits from the word as it is and in lower case."""
    options = [_affixes(lowered, pair.result, lowers=lowered != pair.word), _affixes(pair.word, pair.result, False)]
    return min(options, key=lambda edit: edit.front + edit.back + len(edit.beginning + edit.ending))


def _affixes(word: str, result: str, lowers: bool) -> Edit:
    """What stands before and after the stem that the two share."""
    start, new_start, size = 0, 0, len(commonprefix([word, result]))
    if size + 1 < min(len(word), len(result)):
        match = SequenceMatcher(None, word, result, autojunk=False).find_longest_match()
        if match.size > size + 1:
            start, new_start, size = match
    return Edit(lowers, start, result[:new_start], len(word) - start - size, result[new_start + size :])


def _without_private(edits: Mapping[Pair, Edit], counts: Counter[Pair]) -> dict[Pair, None]:
    """Leaves out each pair whose edit would spell out a result that was seen once, or much of one."""
    uses: Counter[object] = Counter()
    for pair, edit in edits.items():
        uses.update(dict.fromkeys([pair.result, (edit.beginning, edit.ending)], counts[pair]))

    def is_private(pair: Pair, edit: Edit) -> bool:
        letters = sum(map(str.isalnum, edit.beginning + edit.ending))
        is_whole = letters and edit.beginning + edit.ending == pair.result
        is_alone = uses[pair.result] == 1 and uses[edit.beginning, edit.ending] == 1
        return is_alone and bool(is_whole or letters > MOST_PRIVATE_LETTERS)

    return dict.fromkeys(pair for pair, edit in edits.items() if not is_private(pair, edit))


def _chained(seen: Counter[tuple[int, str, str]]) -> Counter[tuple[int, str, str]]:
    """Where a suffix is replaced by what is itself a usual suffix, that may have to go too."""
    chained: Counter[tuple[int, str, str]] = Counter()
    for (category, suffix, ending), count in seen.items():
        if suffix and ending and seen[category, ending, ""] >= LEAST_CHAINED_COUNT:
            chained[category, suffix, ""] += count
    return chained


def _is_code(word: str) -> bool:
    return "@" in word or any(map(str.isdigit, word))


def _merged(old: Sequence[Sequence[Any]], counts: Counter[tuple], least: int) -> list[tuple]:
    """Older rules stay first, so that a few corrections cannot crowd them out."""
    new = sorted((rule for rule, count in counts.items() if count >= least), key=lambda rule: (-counts[rule], rule))
    return list(dict.fromkeys([*map(tuple, old), *new]))


def _votes(words: Sequence[str], replacements: Counter[tuple[str, str]]) -> Counter[str]:
    """For each string, the number of `words` that a usual replacement of a suffix turns into it: its paradigm."""
    endings = defaultdict(list)
    for (suffix, ending), count in replacements.items():
        if count >= LEAST_VOTING_COUNT and suffix != ending:
            endings[suffix].append(ending)
    votes: Counter[str] = Counter()
    for word in words:
        cuts = range(max(2, len(word) - LONGEST_SUFFIX), len(word))
        votes.update({word[:cut] + ending for cut in cuts for ending in endings.get(word[cut:], ())})
    return votes


def _evidence(text: Mapping[str, int], replacements: Counter[tuple[str, str]]) -> list[int]:
    words = [word for word in text if not _is_code(word)]
    votes = _votes(words, replacements)
    weights = Counter({word: text[word] for word in words}) + votes
    results = [result for result, weight in weights.most_common(MOST_EVIDENCE) if weight > 1 or result in text]
    keys = np.array(fingerprints(results), np.int64) % SHORT_KEYS
    levels = [LEVELS * min(votes[result], LEVELS - 1) + text.get(result, 0).bit_length() for result in results]
    return sorted(dict(zip(keys.tolist(), (keys * LEVELS**2 + levels).tolist(), strict=True)).values())
