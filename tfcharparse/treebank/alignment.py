"""Which of a system's words stand for which gold words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.spans import Segmentation, check_same_text, matching_words
from tfcharparse.treebank.tokens import composed
from tfcharparse.treebank.word import Word

NO_SUCH_WORD = "no such word"


class Overlap(NamedTuple):
    """How many things of some kind each side has, and how many they share."""

    gold: int
    system: int
    shared: int


class Stretch(NamedTuple):
    """Sentences of both sides that cover the same text. Ids and heads count through the whole stretch."""

    gold: list[Word]
    system: list[Word]
    partners: dict[int | None, int]  # from a system word's id to its gold word's, and from the root's 0 to 0
    tokens: Overlap
    sentences: Overlap
    system_sentences: list[Sentence]

    def gold_word(self, word: Word) -> Word | None:
        return self.gold[self.partners[word.id] - 1] if word.id in self.partners else None

    def has_gold_head(self, word: Word, truth: Word) -> bool:
        return word.head in self.partners and self.partners[word.head] == truth.head


def stretches(gold: Iterable[Sentence], system: Iterable[Sentence]) -> Iterator[Stretch]:
    """A sentence at a time while the words are the same. From the first difference, all the rest is one stretch."""
    gold, system = _with_heads(gold), iter(system)
    for number, (expected, found) in enumerate(zip_longest(gold, system), 1):
        _check_both_there(expected, found, number)
        if not _have_same_words(expected, found):
            yield _by_text([expected, *gold], [found, *system])
            return
        yield _word_for_word(expected, found)


def paired(gold: Iterable[Sentence], system: Iterable[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Pairs the sentences, which must have the same words."""
    for number, (expected, found) in enumerate(zip_longest(_with_heads(gold), system), 1):
        _check_both_there(expected, found, number)
        if not _have_same_words(expected, found):
            raise InputError(f"{found.origin}: sentence {number} has other words than {expected.origin}")
        yield expected, found


def corrections(gold: Iterable[Sentence], system: Iterable[Sentence]) -> Iterator[tuple[Sentence, list[str]]]:
    """Each system sentence, with the gold arc of each word whose own is wrong, and "" for the others."""
    for stretch in stretches(gold, system):
        before = 0
        for sentence in stretch.system_sentences:
            words = stretch.system[before : before + len(sentence)]
            # The number that a drawing shows for each gold word that this sentence has.
            shown = {0: 0} | {stretch.partners[w.id]: w.id - before for w in words if w.id in stretch.partners}
            yield sentence, [_correction(word, stretch, shown) for word in words]
            before += len(sentence)


def _correction(word: Word, stretch: Stretch, shown: dict[int, int]) -> str:
    truth = stretch.gold_word(word)
    if truth is None:
        return NO_SUCH_WORD
    if stretch.has_gold_head(word, truth) and word.label == truth.label:
        return ""
    head = truth.head or 0
    if head in shown or not 0 < head <= len(stretch.gold):
        return f"{truth.label} of {shown.get(head, '?')}"
    return f'{truth.label} of "{stretch.gold[head - 1].form}"'


def _word_for_word(gold: Sentence, system: Sentence) -> Stretch:
    """The texts may differ here: a parser that was given words knows nothing of multiword tokens."""
    ours, theirs = _word_ranges(gold), _word_ranges(system)
    tokens = Overlap(len(ours), len(theirs), len(ours & theirs))
    partners: dict[int | None, int] = {index: index for index in range(len(gold) + 1)}
    return Stretch(_numbered([gold]), _numbered([system]), partners, tokens, Overlap(1, 1, 1), [system])


def _by_text(gold: list[Sentence], system: list[Sentence]) -> Stretch:
    ours, theirs = Segmentation(gold), Segmentation(system)
    check_same_text(ours, theirs)
    partners: dict[int | None, int] = {0: 0}
    partners.update((s + 1, g + 1) for g, s in matching_words(ours.words, theirs.words))
    tokens, sentences = _overlap(ours.tokens, theirs.tokens), _overlap(ours.sentences, theirs.sentences)
    return Stretch(_numbered(gold), _numbered(system), partners, tokens, sentences, system)


def _overlap(gold: Sequence[object], system: Sequence[object]) -> Overlap:
    return Overlap(len(gold), len(system), len(set(gold) & set(system)))


def _word_ranges(sentence: Sentence) -> set[tuple[int, int]]:
    """Of its tokens, as (last word, number of words)."""
    sizes = [token.size for token in sentence.tokens()]
    return set(zip(accumulate(sizes), sizes, strict=True))


def _numbered(sentences: list[Sentence]) -> list[Word]:
    """A head that lies outside its sentence becomes -1, and so matches none."""
    words: list[Word] = []
    for sentence in sentences:
        before = len(words)
        for index, word in enumerate(sentence, before + 1):
            head = word.head and (word.head + before if 0 < word.head <= len(sentence) else -1)
            words.append(word if (word.id, word.head) == (index, head) else word._replace(id=index, head=head))
    return words


def _with_heads(gold: Iterable[Sentence]) -> Iterator[Sentence]:
    for number, sentence in enumerate(gold, 1):
        if None in (heads := sentence.heads):
            raise InputError(f"{sentence.origin}: sentence {number}: gold word {heads.index(None) + 1} has no head")
        yield sentence


def _check_both_there(gold: Sentence | None, system: Sentence | None, number: int) -> None:
    if gold is None or system is None:
        extra = gold or system
        other = "gold" if gold is None else "system"
        raise InputError(f"{extra.origin if extra else ''}: sentence {number} is missing from the {other} file")


def _have_same_words(gold: Sentence, system: Sentence) -> bool:
    return gold.forms == system.forms or [*map(composed, gold.forms)] == [*map(composed, system.forms)]
