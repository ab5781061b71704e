"""All that a model folder holds: a scorer, and the small models around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras

from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.models.weights import named_weights
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Pipeline:
    """`tagger` is a second network, which gives its tags to a `scorer` that reads tags and predicts none."""

    scorer: Scorer
    tokenizer: Tokenizer | None = None
    expander: Rewriter | None = None
    lemmatizer: Rewriter | None = None
    tagger: Scorer | None = None

    @property
    def first_reader(self) -> Scorer:
        """The network that takes the caller's input, and predicts the tags if any does."""
        return self.scorer if self.tagger is None else self.tagger

    def tables(self) -> Tensors:
        return {**self.first_reader.tables(), **self.scorer.tables()}

    def weights(self, *parts: str) -> dict[str, keras.Variable]:
        """Those of the parts that are named, or of all."""
        chosen = {name: part for name, part in vars(self).items() if name in parts or not parts}
        return {key: weight for name, part in chosen.items() for key, weight in named_weights(part, name).items()}


def lemma_categories(tags: Sequence[Sequence[str]]) -> list[int]:
    """Each tag's UPOS, as a number."""
    ids: dict[str, int] = {}
    return [ids.setdefault(tag[0], len(ids)) for tag in tags]
