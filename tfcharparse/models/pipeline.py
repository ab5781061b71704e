"""All that a model folder holds: a scorer, and the small models around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from tfcharparse.models.scorer import Scorer
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.tokenizer import Tokenizer

WORD_SEPARATOR = "\t"  # in the expansion of a multiword token


@dataclass(frozen=True)
class Pipeline:
    scorer: Scorer
    tokenizer: Tokenizer | None = None
    expander: Rewriter | None = None
    lemmatizer: Rewriter | None = None


def lemma_categories(tags: Sequence[Sequence[str]]) -> list[int]:
    """Each tag's UPOS, as a number."""
    ids: dict[str, int] = {}
    return [ids.setdefault(tag[0], len(ids)) for tag in tags]


def copy_weights(source: keras.Model, target: keras.Model) -> None:
    """Into a model whose vocabularies have grown. The new rows and columns keep their initial values."""
    for old, new in zip(source.weights, target.weights, strict=True):
        value = np.array(new.numpy())
        value[tuple(map(slice, old.shape))] = old.numpy()
        new.assign(value)
