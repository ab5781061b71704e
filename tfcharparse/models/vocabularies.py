"""What a model knows of its treebank."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.errors import InputError
from tfcharparse.layers import UnicodeNormalization
from tfcharparse.models.config import Config
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape

T = TypeVar("T", bound=Hashable)
TAG_COLUMNS = ("upos", "xpos", "feats")


@dataclass(frozen=True)
class Vocabularies:
    """Lists only ever grow at the end, so that fine-tuning keeps every id.

    Attributes:
        tags: The (UPOS, XPOS, FEATS) triples seen.
        labels: All labels; `root_labels` were seen on roots and `word_labels` on other words.
        pretrained_words: The words that have a pretrained vector, each `pretrained_dim` wide.
        context_dim: The width of the frozen transformer's vectors, if there is one.
    """

    alphabet: Sequence[str] = ()
    words: Sequence[str] = ()
    tags: Sequence[Sequence[str]] = ()
    labels: Sequence[str] = ()
    root_labels: Sequence[str] = ()
    word_labels: Sequence[str] = ()
    single_root: bool = True
    pretrained_words: Sequence[str] = field(default=(), repr=False)
    pretrained_dim: int = 0
    context_dim: int = 0

    @property
    def filled_columns(self) -> list[str]:
        return [name for i, name in enumerate(TAG_COLUMNS) if any(tag[i] != EMPTY for tag in self.tags)]

    def grown(self, examples: Sequence[Example], config: Config) -> "Vocabularies":
        """These vocabularies with what is new in `examples`, whose shape alone decides what roots may be."""
        forms = Counter(word for example in examples for word in example.words)
        characters: Counter[str] = Counter()
        words: Counter[str] = Counter()
        for spelling, key, count in zip(*spellings(list(forms), config), forms.values(), strict=True):
            words[key] += count
            for character in spelling:
                characters[character] += count
        arcs = Counter((h == 0, label) for e in examples for h, label in zip(e.heads, e.labels, strict=True))
        word_labels = sorted(label for on_root, label in arcs if not on_root)
        if not word_labels:
            raise InputError("the training data has no arc between two words")
        tags = Counter(tag for example in examples for tag in example.tags)
        return replace(
            self,
            alphabet=_extended(self.alphabet, _frequent(characters, config.char_min_count)),
            words=_extended(self.words, _frequent(words, config.word_min_count)[: config.max_words]),
            tags=_extended([tuple(tag) for tag in self.tags], _frequent(tags, 1)),
            labels=_extended(self.labels, sorted(label for _, label in arcs)),
            root_labels=sorted(label for on_root, label in arcs if on_root),
            word_labels=word_labels,
            single_root=all(example.heads.count(0) == 1 for example in examples),
        )


def spellings(forms: Sequence[str], config: Config) -> tuple[list[str], list[str]]:
    """Each form as the character layers see it, and as a lookup does. Runs the model's own ops."""
    spelled = UnicodeNormalization(config.normalization)(tf.constant([escape(form) for form in forms], tf.string))
    keys = tf.strings.lower(spelled, "utf-8") if config.lowercase else spelled
    return [form.decode() for form in spelled.numpy()], [key.decode() for key in keys.numpy()]


def _frequent(counts: Counter[T], least: int) -> list[T]:
    return [item for item, count in counts.most_common() if count >= least]


def _extended(old: Sequence[T], new: Iterable[T]) -> list[T]:
    return list(dict.fromkeys([*old, *new]))
