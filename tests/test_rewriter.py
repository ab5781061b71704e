"""Lemmas, and the words of multiword tokens."""

import random
from collections import Counter

import pytest
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.models.tags import TagSet
from tfcharparse.text.multiword import split_tokens
from tfcharparse.text.spelling import Spelling, as_strings
from tfcharparse.text.tokenizer import Tokens
from tfcharparse.training.rewriter import Triple, train_rewriter
from tfcharparse.training.text import _lemma_triples

STEMS = ["".join(random.Random(seed).choices("bcdlmnru", k=5)) for seed in range(200)]


def trained(triples, categories, text=None):
    return train_rewriter([Triple(*t) for t in triples], categories, Spelling(True, True), text or {}, None, False, 0)


def rewritten(rewriter, words, tags):
    return as_strings(rewriter(tf.constant(words), tf.constant(tags)))


@pytest.mark.slow
def test_lemma_rules_reach_new_words():
    shapes = [("{}ok", 0, "{}"), ("leg{}ebb", 1, "{}"), ("K{}nak", 0, "k{}"), ("K{}nak", 2, "K{}"), ("{}át", 0, "{}a")]
    triples = [(word.format(stem), tag, lemma.format(stem)) for stem in STEMS[:60] for word, tag, lemma in shapes]
    known = [("went", 0, "go"), ("go", 0, "go"), ("n't", 1, "not"), ("—", 1, "—")]
    rewriter = trained(triples[:250] + known, [0, 1, 2])
    others = [("x" * 300, 0, "x" * 300), ("?", 1, "?"), ("WENT", 0, "go"), ("n’t", 1, "not"), ("Işıkok", 0, "ışık")]
    others.append(("dumokbrandszertok", 0, "dumokbrandszert"))  # the first "ok" starts no suffix that was seen
    words, tags, lemmas = zip(*triples[250:], *known, *others, strict=True)
    assert rewritten(rewriter, words, tags) == list(lemmas)


@pytest.mark.slow
def test_unlabelled_text_shows_where_a_stem_ends():
    """Half the stems end in a, which is also a suffix. Only their other forms can tell."""
    lemmas = [stem + "a" * (index % 2) for index, stem in enumerate(STEMS)]
    text = Counter(lemma + suffix for lemma in lemmas for suffix in ("", "ban", "nak", "tól"))
    triples = [(stem + "a", 0, lemma) for stem, lemma in zip(STEMS, lemmas, strict=True)]
    others = [(lemma + suffix, 0, lemma) for lemma in lemmas[:6] for suffix in ("ban", "nak", "tól")]
    words, tags, expected = zip(*triples[150:], strict=True)
    assert rewritten(trained(triples[:150] + others, [0], text), words, tags) == list(expected)


@pytest.mark.slow
def test_words_that_are_pieces_of_their_token_keep_its_spelling():
    expander = trained([("don't", 0, "do\tn't"), ("égé", 0, "é\tgé"), ("du", 0, "de\tle")] * 2, [0])
    given = ["Don’t", "DO\u00adN'T", "e\u0301ge\u0301", "du"]
    tokens = Tokens(tf.constant(given), *[None] * 4, tf.constant([True] * 4))
    words, owners = split_tokens(tokens, expander)
    assert as_strings(words) == ["Do", "n’t", "DO", "\u00adN'T", "e\u0301", "ge\u0301", "de", "le"]
    assert owners.numpy().tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_misspelt_words_teach_no_lemma():
    words, lemmas = ["with", "out", "teh", "cats"], ["without", "out", "the", "cat"]
    feats, labels = ["_", "_", "Definite=Def|Typo=Yes", "_"], ["case", "goeswith", "det", "root"]
    example = Example(words, ["X"] * 4, ["_"] * 4, feats, [4, 1, 4, 0], labels, [], lemmas=lemmas)
    assert [triple.result for triple in _lemma_triples([example], TagSet(list(dict.fromkeys(example.tags))))] == ["cat"]
