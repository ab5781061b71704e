"""Training the tokenizer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.vocabulary import fingerprints
from tfcharparse.models.weights import copy_weights
from tfcharparse.text.characters import kind_of, last_kind
from tfcharparse.text.features import feature_keys
from tfcharparse.text.tokenizer import TextVocabularies, Tokenizer
from tfcharparse.training.optimizer import take_steps
from tfcharparse.training.running_text import GoldToken, carelessly, running_text, with_usual_spacing
from tfcharparse.training.usage import Usage

MOST_FEATURES, MOST_SENTENCES = 30_000, 30_000
TOKENS_PER_BATCH, EFFORT, MOST_EPOCHS, LEAST_STEPS = 600, 8, 60, 50
RATE, WEIGHT_DECAY = 0.005, 0.1
GENTLE_RATE, GENTLE_EPOCHS = 0.0005, 10

Sentences = Sequence[Sequence[GoldToken]]


def train_tokenizer(
    sentences: Sentences, usage: Usage, start: Tokenizer | None, is_gentle: bool, seed: int
) -> Tokenizer:
    """`usage` is that of unlabelled text. If `is_gentle`, the network of `start` changes only a little."""
    random, spelling = Random(seed), usage.spelling
    if all(token.space_after for tokens in sentences for token in tokens):
        sentences = [with_usual_spacing(tokens, random) for tokens in sentences]
    lines = ("".join(token.form + " " * token.space_after for token in tokens) for tokens in sentences)
    known = _with_usage(start.known if start else None, sentences, usage + Usage.of(lines, spelling))
    model = Tokenizer(_with_features(Tokenizer(known, spelling), sentences, random), spelling)
    if start:
        copy_weights(start, model)

    tokens = sum(map(len, sentences))
    size = max(2, TOKENS_PER_BATCH * len(sentences) // tokens)
    steps = max(LEAST_STEPS, round(min(EFFORT * tokens**0.5, MOST_EPOCHS * tokens / TOKENS_PER_BATCH)))
    rate, decay = RATE, WEIGHT_DECAY
    if start and is_gentle:
        rate, decay, steps = GENTLE_RATE, 0.0, min(steps, 1 + GENTLE_EPOCHS * tokens // TOKENS_PER_BATCH)

    def batch() -> dict[str, np.ndarray]:
        chosen = [carelessly(tokens, spelling.dotless_i, random) for tokens in random.choices(sentences, k=size)]
        return running_text(chosen, random)

    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.PolynomialDecay(rate, steps, 0.0), decay)
    take_steps(model, optimizer, steps, batch, "tokenizer")
    return model


def _with_usage(old: TextVocabularies | None, sentences: Sentences, usage: Usage) -> TextVocabularies:
    """What an earlier model knew of a word stands: it has seen more than a few corrections show."""
    known = old or TextVocabularies(keeps_periods=_keeps_periods(sentences))
    usual = usage.usual_forms()
    forms = dict(zip(fingerprints(list(usual)), usual.values(), strict=True))
    forms |= dict.fromkeys(known.names, "Name") | dict.fromkeys(known.common_words, "common")
    pieces = (token.form.split() for tokens in sentences for token in tokens)
    joins = {(last_kind(left), kind_of(right[0])) for parts in pieces for left, right in pairwise(parts)}
    return replace(
        known,
        common_words=sorted(key for key, form in forms.items() if form.islower()),
        names=sorted(key for key, form in forms.items() if form[0].isupper()),
        joins=sorted({*map(tuple, known.joins), *joins}),
        abbreviations=sorted({*known.abbreviations, *fingerprints(usage.abbreviations())}),
    )


def _keeps_periods(sentences: Sentences) -> bool:
    """Whether a period that touches a word inside a sentence is mostly part of it."""
    votes: Counter[bool] = Counter()
    for tokens in sentences:
        for token, following in pairwise(tokens[:-2]):
            if token.form.removesuffix(".").isalpha():
                votes[True] += token.form.endswith(".")
                votes[False] += following.form == "." and not token.space_after
    return votes[True] >= votes[False]


def _with_features(model: Tokenizer, sentences: Sentences, random: Random) -> TextVocabularies:
    """What was seen once is left out, so that training meets unknown features too, and no rare word is kept."""
    sample = random.sample(sentences, min(len(sentences), MOST_SENTENCES))
    text = running_text([carelessly(tokens, model.spelling.dotless_i, random) for tokens in sample], random)["text"]
    atoms, words = model.read(tf.constant(text))
    keys = feature_keys(atoms, words, atoms.line_breaks >= 2)[:, : model.known.templates]
    keys, counts = np.unique(keys, return_counts=True)
    frequent = keys[np.argsort(-counts, kind="stable")][: min(MOST_FEATURES, np.sum(counts > 1))]
    return replace(model.known, features=list(dict.fromkeys([*model.known.features, *frequent.tolist()])))
