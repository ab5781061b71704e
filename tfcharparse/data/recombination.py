"""New trees from old ones, by exchanging subtrees of the same kind."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from tfcharparse.data.example import Example
from tfcharparse.transitions.oracles import oracle_actions

LONGEST = 90  # words; longer sentences stay as they are


class Subtree(NamedTuple):
    """Words `first` to `last` of `example`, under `top`. Subtrees of one `kind` can stand for each other."""

    example: Example
    top: int
    first: int
    last: int
    kind: Hashable


def recombine(examples: Sequence[Example], copies: int, rate: float, oracle: str, seed: int) -> list[Example]:
    """Up to `copies` variants of each example, in which each subtree is replaced with probability `rate`.

    A replacement has the same label and tags, and hangs on the same side of a head with the same UPOS.
    """
    if not copies:
        return []
    generator = random.Random(seed)
    subtrees = [_subtrees(example) for example in examples if len(example) <= LONGEST]
    donors = defaultdict(list)
    for subtree in (subtree for found in subtrees for subtree in found):
        donors[subtree.kind].append(subtree)
    variants = []
    for found in filter(None, subtrees * copies):
        chosen: list[Subtree] = []
        for subtree in generator.sample(found, len(found)):
            if generator.random() < rate and all(subtree.last < o.first or o.last < subtree.first for o in chosen):
                chosen.append(subtree)
        pairs = {old.first: (old, generator.choice(donors[old.kind])) for old in chosen}
        variant = _replace(found[0].example, pairs, oracle)
        if len(variant) <= LONGEST and variant.actions:
            variants.append(variant)
    return variants


def _subtrees(example: Example) -> list[Subtree]:
    """Those without a gap, other than a root's and punctuation."""
    yields = [[word] for word in range(len(example) + 1)]
    for word, head in enumerate(example.heads, 1):
        while head:
            yields[head].append(word)
            head = example.heads[head - 1]
    subtrees = []
    for top, (head, label, tags) in enumerate(zip(example.heads, example.labels, example.tags, strict=True), 1):
        first, last = min(yields[top]), max(yields[top])
        if head and last - first + 1 == len(yields[top]) and any(map(str.isalnum, example.words[top - 1])):
            kind = (label, tags, head > top, example.upos[head - 1], first == 1)
            subtrees.append(Subtree(example, top, first, last, kind))
    return subtrees


def _replace(host: Example, pairs: dict[int, tuple[Subtree, Subtree]], oracle: str) -> Example:
    # A word is named by (0, position) in the host, and by (where its subtree goes, position) in a donor.
    rows: list[tuple[Example, tuple[int, int], tuple[int, int]]] = []
    position = 1
    while position <= len(host):
        if position not in pairs:
            rows.append((host, (0, position), (0, host.heads[position - 1])))
            position += 1
            continue
        old, new = pairs[position]
        for word in range(new.first, new.last + 1):
            head = (0, host.heads[old.top - 1]) if word == new.top else (position, new.example.heads[word - 1])
            rows.append((new.example, (position, word), head))
        position = old.last + 1
    places = {(0, 0): 0} | {name: place for place, (_, name, _) in enumerate(rows, 1)}
    words, upos, xpos, feats, labels = (
        [getattr(source, column)[word - 1] for source, (_, word), _ in rows]
        for column in ("words", "upos", "xpos", "feats", "labels")
    )
    heads = [places[head] for *_, head in rows]
    arrays = {name: np.array([source.arrays[name][word - 1] for source, (_, word), _ in rows]) for name in host.arrays}
    return Example(words, upos, xpos, feats, heads, labels, oracle_actions(oracle, heads, labels), arrays)
