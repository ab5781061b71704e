"""Predicted tags for a parser that reads tags, so that it trains on the kind of mistakes that it will meet."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tfcharparse.data.example import Example
from tfcharparse.errors import InputError
from tfcharparse.models.scorer import Scorer
from tfcharparse.training.dev import DevSet


def jackknifed(examples: Sequence[Example], folds: int, train: Callable[[str, list[Example]], Scorer]) -> list[Example]:
    """Each example with the tags of a tagger that has not seen it. `train` makes one from a name and examples.

    A fold is a run of sentences, since those of one document share words that new text would not have.
    """
    if len(examples) < folds:
        raise InputError(f"--jackknife {folds} needs at least as many training sentences")
    predicted = []
    for fold in range(folds):
        start, end = len(examples) * fold // folds, len(examples) * (fold + 1) // folds
        tagger = train(f"tagger-{fold + 1}", [*examples[:start], *examples[end:]])
        predicted += retagged(examples[start:end], tagger)
    return predicted


def retagged(examples: Sequence[Example], tagger: Scorer) -> list[Example]:
    if not examples:
        return []
    parsed, _ = DevSet(tagger, examples).parse_with_features()
    return [
        replace(example, upos=[w.upos for w in words], xpos=[w.xpos for w in words], feats=[w.feats for w in words])
        for example, words in zip(examples, parsed, strict=True)
    ]
