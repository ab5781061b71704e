"""The stage that decides what the scorer sees: the treebank, model-labelled trees, recombined trees and variants."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from random import Random
from typing import NamedTuple

from tfcharparse.data.example import Example
from tfcharparse.data.recombination import recombine
from tfcharparse.data.variants import variants
from tfcharparse.models.config import Config
from tfcharparse.models.scorer import Batch, Scorer
from tfcharparse.models.words import ContextEncoder
from tfcharparse.training.context import add_arrays
from tfcharparse.training.silver import Silver

MOST_COPIES = 40
RECOMBINED_WORDS = 1_000_000  # at most; a larger treebank needs none
GOLD_SHARE = 0.1  # of the model-labelled words
STUDENT_COPIES = 2  # recombined, of that share
PARTS_PER_ROUND = 8


class Lessons(NamedTuple):
    epoch_steps: float
    batches: Callable[[int], Iterator[Batch]]  # without end, from the given step on


class TreebankShare(NamedTuple):
    """How much of the treebank an epoch of a student has, in passes over it."""

    repeats: float  # as it is
    hosts: float  # of those, the passes that are also recombined
    copies: int  # recombined, of each host

    @property
    def passes(self) -> float:
        return self.repeats + self.copies * self.hosts


def treebank_share(text_words: float, treebank_words: int, config: Config) -> TreebankShare:
    """It makes up GOLD_SHARE. A treebank larger than that is still seen whole, but only so much of it is recombined."""
    share = GOLD_SHARE * text_words / treebank_words
    return TreebankShare(max(1.0, share), share, STUDENT_COPIES if config.recombination else 0)


def from_treebank(model: Scorer, gold: list[Example], config: Config, context: ContextEncoder, seed: int) -> Lessons:
    """The treebank is repeated to hold its share beside recombined trees."""
    copies = min(MOST_COPIES, RECOMBINED_WORDS // sum(map(len, gold))) if config.recombination else 0
    plain = gold * max(1, copies // 4) + recombine(gold, copies, config.recombination, config.oracle, seed)
    examples = _with_variants(plain, model, config, seed)
    add_arrays(examples, context)
    return Lessons(model.epoch_steps(examples), lambda start: model.batches(examples, seed, start))


def from_teacher(
    model: Scorer, gold: list[Example], silver: Silver, config: Config, context: ContextEncoder, seed: int
) -> Lessons:
    """Round by round: a few parts of the model-labelled text, and a sample of the treebank. So memory stays level.

    The sample is also recombined, to give more of the annotators' own decisions than repeating it would.
    """
    rounds_per_epoch = silver.parts / PARTS_PER_ROUND
    share = treebank_share(silver.size["words"], sum(map(len, gold)), config)
    silver_steps = sum(silver.size.values()) / config.as_dict()["batch_words"]  # a sentence's root counts as a word
    epoch_steps = silver_steps + share.passes * model.epoch_steps(gold)
    round_steps = math.ceil(epoch_steps / rounds_per_epoch / (1 - config.variants))

    def batches(start: int) -> Iterator[Batch]:
        first, skipped = divmod(start, round_steps)
        for number in count(first):
            random = Random(f"{seed} {number}")
            parts = islice(_shuffled(silver.parts, seed), number * PARTS_PER_ROUND, (number + 1) * PARTS_PER_ROUND)
            plain = [example for part in parts for example in silver.examples(part, model.known)]
            sample = random.choices(gold, k=round(share.repeats * len(gold) / rounds_per_epoch))
            hosts = sample[: round(len(sample) * share.hosts / share.repeats)]
            recombined = recombine(hosts, share.copies, config.recombination, config.oracle, random.getrandbits(31))
            plain += sample + recombined
            examples = _with_variants(plain, model, config, random.getrandbits(31))
            add_arrays(examples, context)
            yield from islice(model.batches(examples, random.getrandbits(31), skipped), round_steps - skipped)
            skipped = 0

    return Lessons(epoch_steps, batches)


def _shuffled(parts: int, seed: int) -> Iterator[int]:
    """One epoch after another."""
    random = Random(seed)
    while True:
        yield from random.sample(range(parts), parts)


def _with_variants(plain: Sequence[Example], model: Scorer, config: Config, seed: int) -> list[Example]:
    number = round(len(plain) * config.variants / (1 - config.variants))
    return [*plain, *variants(plain, number, model.known.dotless_i, config.oracle, seed)]
