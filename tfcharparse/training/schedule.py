"""How long and how hard to train: from nothing, or gently, so that fine-tuning keeps what a model knew."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfcharparse.data.example import Example
from tfcharparse.models.config import BiLSTMConfig, Config
from tfcharparse.models.representations.lookup import Lookup
from tfcharparse.models.scorer import Scorer
from tfcharparse.models.scorers.joint import steps_for
from tfcharparse.models.weights import named_weights
from tfcharparse.training.options import Options

# A network cannot fit fewer words than this without forgetting. So it stays as it is, and they go into its lookup.
FEW_WORDS = 2000
NEW_WORD_RATE, NEW_ENTRY_RATE = 0.05, 0.006  # for a word's own vector, and for a new label, tag or character
RATE_PER_WORD, LEAST_RATE, MOST_RATE = 2e-7, 1e-4, 2e-3  # for all else
EPOCHS, LEAST_STEPS = 30, 100


class Schedule(NamedTuple):
    config: Config
    steps: int
    shares: list[np.ndarray] | None = None  # of each step, for each element of each trainable weight


def are_few_corrections(examples: Sequence[Example], config: Config, options: Options) -> bool:
    has_lookup = any(isinstance(part, Lookup) for part in config.representations)
    return options.is_gentle and has_lookup and sum(map(len, examples)) < FEW_WORDS


def schedule(scorer: Scorer, examples: Sequence[Example], options: Options, start: Scorer | None) -> Schedule:
    config = scorer.settings
    if start is None or not options.is_gentle:
        return Schedule(config, config.steps or scorer.default_steps(examples))
    are_few = are_few_corrections(examples, config, options)
    rate = 0.0 if are_few else min(max(RATE_PER_WORD * sum(map(len, examples)), LEAST_RATE), MOST_RATE)
    rate = config.learning_rate if "learning_rate" in options.settings else rate
    steps = max(LEAST_STEPS, min(math.ceil(EPOCHS * scorer.epoch_steps(examples)), scorer.default_steps(examples)))

    # The optimiser runs at the highest rate, and each element takes its share of that step.
    names = {id(weight): name for name, weight in named_weights(scorer, "").items()}
    old_weights, shares = named_weights(start, ""), []
    for weight in scorer.trainable_weights:
        name = names[id(weight)]
        is_lookup = are_few and any(f"chains-{kind}" in name for kind in ("lookup", "pretrained"))
        rates = np.full(weight.shape, NEW_WORD_RATE if is_lookup else NEW_ENTRY_RATE, np.float32)
        rates[tuple(map(slice, old_weights[name].shape))] = rate
        shares.append(rates / NEW_WORD_RATE)
    gentle = {"weight_decay": 0.0, "average": 0.0, "recombination": 0.0}
    config = config.updated({name: value for name, value in gentle.items() if name not in options.settings})
    return Schedule(replace(config, optimizer="adamw", learning_rate=NEW_WORD_RATE), config.steps or steps, shares)


def with_steps_for(plan: Schedule, epoch_steps: float) -> Schedule:
    """For a student, of whose text `schedule` has seen only a sample."""
    assert isinstance(plan.config, BiLSTMConfig)
    return plan._replace(steps=plan.config.steps or steps_for(epoch_steps, plan.config))
