"""Training the tokenizer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.data.example import UNKNOWN
from tfcharparse.layers.vocabulary import fingerprints
from tfcharparse.models.scorer import Tensors, dense
from tfcharparse.models.weights import copy_weights
from tfcharparse.text.characters import kind_of, last_kind
from tfcharparse.text.features import feature_keys
from tfcharparse.text.spelling import Spelling, as_strings
from tfcharparse.text.tokenizer import HIDDEN_DIM, TextVocabularies, Tokenizer
from tfcharparse.training.optimizer import take_steps
from tfcharparse.training.running_text import GoldToken, carelessly, running_text, with_usual_spacing
from tfcharparse.training.usage import Usage

MOST_FEATURES, MOST_SENTENCES = 30_000, 30_000
TOKENS_PER_BATCH, EFFORT, MOST_EPOCHS = 600, 8, 60
LEAST_STEPS, MOST_STEPS = 50, 4000
RATE, WEIGHT_DECAY = 0.005, 0.1
CLASS_WEIGHT = 0.1
GENTLE_RATE, GENTLE_EPOCHS = 0.0005, 10

Sentences = Sequence[Sequence[GoldToken]]


class TokenizerTrainer(keras.Model):
    """The tokenizer's loss. Its hidden layer also has to tell parts of speech, on which many of its decisions hang."""

    def __init__(self, tokenizer: Tokenizer, class_count: int) -> None:
        super().__init__()
        self.tokenizer, self.class_count = tokenizer, class_count
        self.classifier = dense(HIDDEN_DIM, 1 + class_count)
        self.built = True

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The batch has one `text`, and `labels` and `classes` for its characters."""
        atoms, words = self.tokenizer.read(batch["text"])
        labels, classes = (tf.gather(batch[name], atoms.ends - 1) for name in ("labels", "classes"))
        truth = tf.cast(labels[:, None] // [1, 2, 4] % 2, tf.float32)  # [atoms, decisions]
        # The other two decisions are asked only where a token ends.
        asked = tf.maximum(truth[:, :1], [1.0, 0.0, 0.0])
        with tf.GradientTape() as tape:
            states = self.tokenizer.states(atoms, words, atoms.line_breaks >= 2, training=True)[: tf.size(labels)]
            decisions = tf.nn.sigmoid_cross_entropy_with_logits(truth, self.tokenizer.decisions(states)) * asked
            tags = -tf.one_hot(classes, 1 + self.class_count) * tf.nn.log_softmax(self.classifier(states))
            loss = tf.reduce_mean(decisions) + CLASS_WEIGHT * tf.reduce_mean(tf.reduce_sum(tags[:, 1:], 1))
        return loss, tape.gradient(loss, self.trainable_weights)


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
    steps = max(LEAST_STEPS, round(min(EFFORT * tokens**0.5, MOST_EPOCHS * tokens / TOKENS_PER_BATCH, MOST_STEPS)))
    rate, decay = RATE, WEIGHT_DECAY
    if start and is_gentle:
        rate, decay, steps = GENTLE_RATE, 0.0, min(steps, 1 + GENTLE_EPOCHS * tokens // TOKENS_PER_BATCH)

    tags = sorted({token.upos for tokens in sentences for token in tokens} - {UNKNOWN})
    classes = {upos: number for number, upos in enumerate(tags, 1)}

    def batch() -> dict[str, np.ndarray]:
        chosen = [carelessly(tokens, spelling.dotless_i, random) for tokens in random.choices(sentences, k=size)]
        return running_text(chosen, classes, random)

    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.PolynomialDecay(rate, steps, 0.0), decay)
    take_steps(
        TokenizerTrainer(model, 0 if start and is_gentle else len(classes)), optimizer, steps, batch, "tokenizer"
    )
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
        contractions=_contractions(known.contractions, sentences, usage.spelling, is_new=old is None),
        abbreviations=sorted({*known.abbreviations, *fingerprints(usage.abbreviations())}),
    )


def _contractions(old: Sequence[int], sentences: Sentences, spelling: Spelling, is_new: bool) -> list[int]:
    """A few corrections can take a token off the list, but show too little to put one on it."""
    tokens = list({(token.form, len(token.words) > 1) for tokens in sentences for token in tokens})
    keys = fingerprints(as_strings(spelling.lower(spelling.plain(tf.constant([form for form, _ in tokens])))))
    split = {key for key, (_, is_split) in zip(keys, tokens, strict=True) if is_split}
    whole = {key for key, (_, is_split) in zip(keys, tokens, strict=True) if not is_split}
    return sorted((split if is_new else set(old)) - whole)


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
    text = running_text([carelessly(tokens, model.spelling.dotless_i, random) for tokens in sample], {}, random)["text"]
    atoms, words = model.read(tf.constant(text))
    keys = feature_keys(atoms, words, atoms.line_breaks >= 2)[:, : model.known.templates]
    keys, counts = np.unique(keys, return_counts=True)
    frequent = keys[np.argsort(-counts, kind="stable")][: min(MOST_FEATURES, np.sum(counts > 1))]
    return replace(model.known, features=list(dict.fromkeys([*model.known.features, *frequent.tolist()])))
