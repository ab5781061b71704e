"""The stage that decides what an epoch holds: weighted sources of trees."""

from collections.abc import Sequence
from typing import NamedTuple

from tfcharparse.data.example import Example
from tfcharparse.data.recombination import recombine
from tfcharparse.data.variants import variants
from tfcharparse.models.config import Config

MOST_COPIES = 40
RECOMBINED_WORDS = 1_000_000  # at most; a larger treebank needs none
GOLD_SHARE = 0.1  # of the model-labelled words


class Source(NamedTuple):
    name: str
    examples: list[Example]
    weight: int = 1  # how often an epoch holds each example


def mix(gold: list[Example], silver: list[Example], config: Config, dotless_i: bool, seed: int) -> list[Source]:
    """The treebank is repeated to hold its share beside model-labelled or recombined trees."""
    words = sum(map(len, gold))
    copies = min(MOST_COPIES, RECOMBINED_WORDS // words) if config.recombination else 0
    weight = max(1, copies // 4, round(GOLD_SHARE * sum(map(len, silver)) / words))
    sources = [
        Source("treebank", gold, weight),
        Source("model-labelled", silver),
        Source("recombined", recombine(gold, copies, config.recombination, config.oracle, seed)),
    ]
    plain = epoch(sources)
    count = round(len(plain) * config.variants / (1 - config.variants))
    sources.append(Source("variants", variants(plain, count, dotless_i, config.oracle, seed)))
    return [source for source in sources if source.examples]


def epoch(sources: Sequence[Source]) -> list[Example]:
    return [example for source in sources for example in source.examples * source.weight]
