"""What a model knows of its treebank. Imports no TensorFlow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from tfcharparse.contract import TAG_COLUMNS
from tfcharparse.data.example import UNKNOWN, Example, Tag
from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import EMPTY

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T", str, int, Tag)
# A head takes a label only once if, of at least this many heads that have it, no more than this share has two.
LEAST_HEADS, MOST_REPEATS = 30, 0.015
LEAST_WORDS, FIXED_SHARE = 100, 0.995  # likewise for a UPOS to have a fixed label


@dataclass(frozen=True)
class Vocabularies:
    """Lists only ever grow at the end, so that fine-tuning keeps every id.

    Attributes:
        normalization, folding, fold_case, dotless_i: How the words were spelled; see `models.words`.
        words: Fingerprints, as are `pretrained_words`, each of which has a vector `pretrained_dim` wide.
        tags: The (UPOS, XPOS, FEATS) triples seen.
        labels: All labels; `root_labels` were seen on roots and `word_labels` on other words.
        unique_labels: Groups of labels; a head has at most one dependent from each.
        fixed_labels: For each UPOS that nearly always has one label, such as PUNCT, that label.
        context_dim: The width of the contextual representations' vectors, if there are any.
        context_means, context_scales: What standardises each of their dimensions. A transformer has a few huge ones.
        pieces: Fingerprints of subwords, each of which has a vector `piece_dim` wide.
        pretrained_vectors, piece_vectors: Only while a new model is made; a stored one has them among its weights.
    """

    normalization: str = "NFC"
    folding: bool = False
    fold_case: bool = False
    dotless_i: bool = False
    alphabet: Sequence[str] = ()
    words: Sequence[int] = field(default=(), repr=False)
    tags: Sequence[Tag] = ()
    labels: Sequence[str] = ()
    root_labels: Sequence[str] = ()
    word_labels: Sequence[str] = ()
    unique_labels: Sequence[Sequence[str]] = ()
    fixed_labels: Mapping[str, str] = field(default_factory=dict)
    single_root: bool = True
    pretrained_words: Sequence[int] = field(default=(), repr=False)
    pretrained_dim: int = 0
    context_dim: int = 0
    context_means: Sequence[float] = field(default=(), repr=False)
    context_scales: Sequence[float] = field(default=(), repr=False)
    pieces: Sequence[int] = field(default=(), repr=False)
    piece_dim: int = 0
    piece_vectors: "np.ndarray | None" = field(default=None, repr=False, compare=False)
    pretrained_vectors: "np.ndarray | None" = field(default=None, repr=False, compare=False)

    @property
    def filled_columns(self) -> list[str]:
        return [name for i, name in enumerate(TAG_COLUMNS) if any(tag[i] != EMPTY for tag in self.tags)]

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_vectors")}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Vocabularies":
        values = {name: stored[name] for name in cls().as_dict()}
        return cls(**{**values, "tags": [tuple(tag) for tag in stored["tags"]]})

    def without_scheme(self) -> "Vocabularies":
        """Forgets which labels may be given and how, so that the next treebank alone decides."""
        return replace(self, root_labels=(), word_labels=(), unique_labels=(), fixed_labels={}, single_root=True)

    def with_annotation(self, examples: Sequence[Example]) -> "Vocabularies":
        """These vocabularies with the tags and labels of `examples`."""
        arcs = {(head == 0, label) for e in examples for head, label in zip(e.heads, e.labels, strict=True)}
        if not self.word_labels and all(on_root for on_root, _ in arcs):
            raise InputError("the training data has no arc between two words")

        def allowed(old: Sequence[str], on_root: bool) -> list[str]:
            seen = {*old, *(label for side, label in arcs if side == on_root)}
            return sorted(seen - {EMPTY}) or [EMPTY]  # trees with no labels at all get none

        root_labels, word_labels = allowed(self.root_labels, True), allowed(self.word_labels, False)
        usual = _usual_labels(examples)
        if self.word_labels:  # what an earlier treebank showed holds until the new one contradicts it
            fixed = {upos: x for upos, x in self.fixed_labels.items() if upos not in usual or usual[upos][0] == x}
            unique = [group for group in self.unique_labels if _repeats(examples, group)[1] <= MOST_REPEATS]
        else:
            fixed = {upos: label for upos, (label, count) in usual.items() if label and count >= LEAST_WORDS}
            unique = _unique_labels(examples, word_labels)
        return replace(
            self,
            tags=_with_tags(self.tags, Counter(tag for example in examples for tag in example.tags)),
            labels=extended(self.labels, sorted({*root_labels, *word_labels})),
            root_labels=root_labels,
            word_labels=word_labels,
            unique_labels=unique,
            fixed_labels=fixed,
            single_root=self.single_root and all(example.heads.count(0) == 1 for example in examples),
        )


def fitting_tag(partial: Tag, tags: Iterable[Tag]) -> Tag | None:
    """The first of `tags` that agrees with each cell of `partial` that is known."""
    for tag in tags:
        if all(cell in (UNKNOWN, value) for cell, value in zip(partial, tag, strict=True)):
            return tag
    return None


def _with_tags(old: Sequence[Tag], counts: Counter[Tag]) -> list[Tag]:
    """A partly known tag is added only if no whole one fits it, and then with its other cells empty."""
    tags = extended(old, (tag for tag in frequent(counts, 1) if UNKNOWN not in tag))
    for upos, xpos, feats in (tag for tag in frequent(counts, 1) if UNKNOWN in tag):
        if upos != UNKNOWN and fitting_tag((upos, xpos, feats), tags) is None:
            tags.append((upos, xpos or EMPTY, feats or EMPTY))
    return tags


def _usual_labels(examples: Sequence[Example]) -> dict[str, tuple[str | None, int]]:
    """For each UPOS below the root: the label that it nearly always has, if there is one, and its number of words."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for upos, head, label in zip(example.upos, example.heads, example.labels, strict=True):
            if head and label != EMPTY:
                counts[upos][label] += 1
    usual = {}
    for upos, labels in counts.items():
        [(label, count)] = labels.most_common(1)
        usual[upos] = label if count >= FIXED_SHARE * labels.total() else None, labels.total()
    return usual


def _unique_labels(examples: Sequence[Example], labels: Sequence[str]) -> list[Sequence[str]]:
    """A label with all its subtypes where that holds, such as nsubj and nsubj:pass; else each on its own."""

    def is_unique(group: Sequence[str]) -> bool:
        heads, share = _repeats(examples, group)
        return heads >= LEAST_HEADS and share <= MOST_REPEATS

    families: dict[str, list[str]] = {}
    for label in labels:
        families.setdefault(label.partition(":")[0], []).append(label)
    groups: list[Sequence[str]] = []
    for family in families.values():
        groups += [family] if is_unique(family) else [[label] for label in family if is_unique([label])]
    # A word must always have a label left to take.
    return groups if sum(map(len, groups)) < len(labels) else []


def _repeats(examples: Sequence[Example], group: Sequence[str]) -> tuple[int, float]:
    """The number of heads that have a dependent from `group`, and the share of those that have several."""
    dependents = Counter(
        (number, head)
        for number, example in enumerate(examples)
        for head, label in zip(example.heads, example.labels, strict=True)
        if label in group and head
    )
    return len(dependents), sum(count > 1 for count in dependents.values()) / max(1, len(dependents))


def frequent(counts: Counter[T], least: int) -> list[T]:
    """Commonest first. Ties are sorted, since the order in which items were met would spell out rare text."""
    return sorted((item for item, count in counts.items() if count >= least), key=lambda item: (-counts[item], item))


def extended(old: Sequence[T], new: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(chain(old, new)))
