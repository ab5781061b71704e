"""A treebank's sentences as people also write them: in capitals, in lower case, without accents, after a dash."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

from tfcharparse.data.example import Example, Tag
from tfcharparse.transitions.oracles import oracle_actions

# The chance that a variant is written in each way. Accents and punctuation vary whatever the case.
CASES = {"capitals": 0.15, "lower": 0.45, "title": 0.05, "same": 0.35}
NO_ACCENTS, DASH_FIRST, NO_STOP = 0.4, 0.15, 0.1
_MARKED_LETTER = re.compile(r"(LATIN \w+ LETTER) (?:DOTLESS (\w)|(\w) WITH .*)")


def variants(examples: Sequence[Example], count: int, dotless_i: bool, oracle: str, seed: int) -> list[Example]:
    """`count` sentences drawn from `examples` and rewritten. They carry no `arrays`, since their words differ."""
    random, punctuation = Random(seed), _usual_punctuation(examples)
    made = []
    for example in random.choices(examples, k=count):
        [case] = random.choices(list(CASES), list(CASES.values()))
        words = [recased(word, case, dotless_i) for word in example.words]
        if random.random() < NO_ACCENTS:
            words = [without_accents(word) for word in words]
        example = replace(example, words=words, arrays={})
        if punctuation and random.random() < DASH_FIRST and words[0].isalnum():
            example = _after_dash(example, *punctuation, oracle)
        if random.random() < NO_STOP and len(example) > 1 and words[-1] == "." and _ends_in_leaf(example):
            example = _without_last(example, oracle)
        made.append(example)
    return [example for example in made if example.actions]


def recased(word: str, case: str, dotless_i: bool) -> str:
    if case == "capitals":
        return (word.replace("i", "İ") if dotless_i else word).upper()
    if case == "lower":
        return (word.replace("I", "ı") if dotless_i else word).replace("İ", "i").lower()
    return recased(word[:1], "capitals", dotless_i) + word[1:] if case == "title" else word


def without_accents(word: str) -> str:
    return word if word.isascii() else "".join(map(_bare, word)) or word


@cache
def _bare(character: str) -> str:
    """As on a keyboard that lacks it. The marks of scripts that cannot do without them stay."""
    if marked := _MARKED_LETTER.fullmatch(unicodedata.name(character, "")):
        return unicodedata.lookup(f"{marked[1]} {marked[2] or marked[3]}")
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", character)))


def _usual_punctuation(examples: Sequence[Example]) -> tuple[Tag, str] | None:
    """The commonest tag and label of a dash, or of any punctuation if there are no dashes."""
    for categories in ("Pd", "P"):
        found = Counter(
            (example.tags[index], example.labels[index])
            for example in examples[:5000]
            for index, word in enumerate(example.words)
            if len(word) == 1 and unicodedata.category(word).startswith(categories)
        )
        if found:
            return found.most_common(1)[0][0]
    return None


def _after_dash(example: Example, tag: Tag, label: str, oracle: str) -> Example:
    root = example.heads.index(0) + 2
    heads, labels = [root, *(head + 1 if head else 0 for head in example.heads)], [label, *example.labels]
    upos, xpos, feats = (
        [cell, *rest] for cell, rest in zip(tag, (example.upos, example.xpos, example.feats), strict=True)
    )
    return Example(["-", *example.words], upos, xpos, feats, heads, labels, oracle_actions(oracle, heads, labels))


def _ends_in_leaf(example: Example) -> bool:
    return len(example) not in example.heads and example.heads[-1] != 0


def _without_last(example: Example, oracle: str) -> Example:
    columns = {name: getattr(example, name)[:-1] for name in ("words", "upos", "xpos", "feats", "heads", "labels")}
    return replace(
        example, **columns, beliefs=None, actions=oracle_actions(oracle, columns["heads"], columns["labels"])
    )
