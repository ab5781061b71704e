"""Training the tokenizer and the rewriters. Each takes seconds, so none keeps a checkpoint."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

import keras
import numpy as np
import tensorflow as tf
from tqdm import trange

from tfcharparse.data.example import Example
from tfcharparse.models.pipeline import WORD_SEPARATOR, Pipeline, copy_weights, lemma_categories
from tfcharparse.models.scorer import Batch
from tfcharparse.text.atoms import Atoms
from tfcharparse.text.characters import kind_of, last_kind
from tfcharparse.text.edits import Edits, Pair
from tfcharparse.text.rewriter import FEATURES, LONGEST_WORD, Rewriter
from tfcharparse.text.tokenizer import TextVocabularies, Tokenizer
from tfcharparse.training.optimizer import Updater
from tfcharparse.training.running_text import GoldToken, running_text, tokens_of, with_usual_spacing
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import composed, escape

MOST_FEATURES, MOST_WORDS, MOST_SENTENCES = 30_000, 20_000, 30_000
TOKENS_PER_BATCH, TOKENIZER_EFFORT, TOKENIZER_EPOCHS, TOKENIZER_RATE = 600, 8, 60, 0.005
WORDS_PER_BATCH, REWRITER_EPOCHS, MOST_REWRITER_STEPS, REWRITER_RATE, FEATURE_DROPOUT = 128, 8, 4000, 0.15, 0.3


def with_text_models(pipeline: Pipeline, examples: Sequence[Example], seed: int) -> Pipeline:
    """Trains those that the config asks for and the treebank can teach, going on from any that `pipeline` has."""
    keras.utils.set_random_seed(seed)
    config, tags = pipeline.scorer.settings, pipeline.scorer.known.tags
    tokenizer = expander = lemmatizer = None
    if config.lemmatizer:
        ids = {tuple(tag): index for index, tag in enumerate(tags)}
        rows = (row for e in examples for row in zip(e.words, e.tags, e.lemmas, strict=True))
        triples = [(escape(word), ids[tag], lemma) for word, tag, lemma in rows if lemma != EMPTY]
        lemmatizer = _train_rewriter(triples, lemma_categories(tags), pipeline.lemmatizer, seed, "lemmatizer")
    if config.tokenizer:
        sentences = [tokens_of(example) for example in examples]
        multiword = [t for tokens in sentences for t in tokens if len(t.words) > 1]
        triples = [(token.form, 0, WORD_SEPARATOR.join(token.words)) for token in multiword]
        expander = _train_rewriter(triples, [0], pipeline.expander, seed, "multiword tokens")
        tokenizer = _train_tokenizer(sentences, pipeline.tokenizer, Random(seed))
    return replace(pipeline, tokenizer=tokenizer, expander=expander, lemmatizer=lemmatizer)


def _train_rewriter(
    triples: list[tuple[str, int, str]], categories: Sequence[int], source: Rewriter | None, seed: int, name: str
) -> Rewriter | None:
    """`triples` are (word, tag, result). Each distinct one counts once, since the ranking serves rare words."""
    triples = [(composed(word), tag, composed(result)) for word, tag, result in triples if len(word) < LONGEST_WORD]
    if not triples and not source:
        return None
    known = (source.known if source else Edits()).grown(Pair(w, categories[tag], r) for w, tag, r in triples)
    model = Rewriter(known, categories)
    if source:
        copy_weights(source, model)
    if not triples:
        return model
    # A word must not find its own entry, or the ranking would trust the dictionary blindly.
    forms = Counter(result for _, result in {(word, result) for word, _, result in known.dictionary})
    rows = [(word, tag, result, result if forms[result] < 2 else "") for word, tag, result in dict.fromkeys(triples)]
    words, tags, results, withheld = (np.array(column, object) for column in zip(*rows, strict=True))
    random = np.random.default_rng(seed)

    def batch() -> Batch:
        chosen = random.integers(len(rows), size=min(WORDS_PER_BATCH, len(rows)))
        kept = (random.random((len(chosen), len(FEATURES))) > FEATURE_DROPOUT) / (1 - FEATURE_DROPOUT)
        texts = {"words": words[chosen], "results": results[chosen], "withheld": withheld[chosen]}
        return {**texts, "tags": tags[chosen].astype(np.int32), "kept": kept.astype(np.float32)}

    steps = min(max(50, REWRITER_EPOCHS * len(rows) // WORDS_PER_BATCH), MOST_REWRITER_STEPS)
    _fit(model, keras.optimizers.Adagrad(REWRITER_RATE), steps, batch, name)
    return model


def _train_tokenizer(sentences: list[list[GoldToken]], source: Tokenizer | None, random: Random) -> Tokenizer:
    if all(token.space_after for tokens in sentences for token in tokens):
        sentences = [with_usual_spacing(tokens, random) for tokens in sentences]
    model = Tokenizer(_grown(source.known if source else TextVocabularies(), sentences, random))
    if source:
        copy_weights(source, model)
    tokens = sum(map(len, sentences))
    size = max(2, TOKENS_PER_BATCH * len(sentences) // tokens)
    steps = max(50, round(min(TOKENIZER_EFFORT * tokens**0.5, TOKENIZER_EPOCHS * tokens / TOKENS_PER_BATCH)))
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.PolynomialDecay(TOKENIZER_RATE, steps, 0.0), 0.1)
    _fit(model, optimizer, steps, lambda: running_text(random.choices(sentences, k=size), random), "tokenizer")
    return model


def _grown(old: TextVocabularies, sentences: list[list[GoldToken]], random: Random) -> TextVocabularies:
    """What was seen once is left out, so that training meets unknown words and features too."""
    inner = Counter(composed(token.form) for tokens in sentences for token in tokens[1:])
    usage = {form.lower(): form for form, count in reversed(inner.most_common(MOST_WORDS)) if count > 1}
    usage = dict.fromkeys(old.names, "Name") | dict.fromkeys(old.common_words, "common") | usage
    pieces = (token.form.split() for tokens in sentences for token in tokens)
    joins = {(last_kind(left), kind_of(right[0])) for parts in pieces for left, right in pairwise(parts)}
    known = TextVocabularies(
        common_words=[word for word, form in usage.items() if form.islower()],
        names=[word for word, form in usage.items() if form[0].isupper()],
        joins=sorted({*map(tuple, old.joins), *joins}),
    )
    sample = random.sample(sentences, min(len(sentences), MOST_SENTENCES))
    atoms = Atoms.from_texts(tf.constant(running_text(sample, random)["text"]))
    keys, counts = np.unique(Tokenizer(known).features(atoms, atoms.line_breaks >= 2), return_counts=True)
    frequent = keys[np.argsort(-counts, kind="stable")][: min(MOST_FEATURES, np.sum(counts > 1))]
    return replace(known, features=list(dict.fromkeys([*old.features, *frequent.tolist()])))


def _fit(model: keras.Model, optimizer: keras.Optimizer, steps: int, batch: Callable[[], Batch], name: str) -> None:
    updater = Updater(model, optimizer)
    for _ in trange(steps, desc=name, unit="step", disable=None):
        updater(batch())
