"""Finds tokens, multiword tokens and sentences in raw text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers.dropout import HashDropout
from tfcharparse.layers.vocabulary import Index, StringIndex
from tfcharparse.ops import indices_of, pad_rows, positions
from tfcharparse.text.atoms import NO_GAP, ONE_BLANK, Atoms
from tfcharparse.text.characters import KINDS, UPPER
from tfcharparse.text.conventions import Dotted, deliberate_breaks, within_numbers
from tfcharparse.text.features import COMMON, TEMPLATES, Words, feature_keys
from tfcharparse.text.spelling import Spelling

# What the network decides of each atom. In training, each is a bit of the label of its last character.
DECISIONS = TOKEN_ENDS, SENTENCE_ENDS, IS_MULTIWORD = range(3)
WINDOW = np.arange(-3, 5, dtype=np.int32)
EMBEDDING_DIM, HIDDEN_DIM = 32, 96
LONGEST_SENTENCE, LONGEST_LINE = 1000, 5000  # tokens; a longer one is cut


@dataclass(frozen=True)
class TextVocabularies:
    """What a tokenizer knows of its language. Words stand as their fingerprints.

    Attributes:
        templates: How many of the feature templates it reads.
        features: Keys; the list only ever grows at the end.
        common_words, names: Lower-cased words that, inside a sentence, mostly have a small or a capital letter.
        joins: The kinds of characters that were seen on either side of a space within a token.
        abbreviations: The `abbreviation_types` after which a sentence mostly goes on.
        contractions: Lower-cased tokens that the treebank has only as multiword tokens.
        keeps_periods: Whether the treebank has an abbreviation and its period as one token.
    """

    templates: int = TEMPLATES
    features: Sequence[int] = ()
    common_words: Sequence[int] = ()
    names: Sequence[int] = ()
    joins: Sequence[Sequence[int]] = ()
    abbreviations: Sequence[int] = ()
    contractions: Sequence[int] = ()
    keeps_periods: bool = True


class Reading(NamedTuple):
    """How to read each document; both are string [documents]."""

    newlines: tf.Tensor  # "auto", "space", "sentence", or "line" if each line is exactly one sentence
    abbreviations: tf.Tensor  # the user's own, with spaces between them


class Tokens(NamedTuple):
    """An entry a token."""

    forms: tf.Tensor
    document: tf.Tensor
    space_after: tf.Tensor
    ends_sentence: tf.Tensor
    ends_paragraph: tf.Tensor
    is_multiword: tf.Tensor


class Tokenizer(keras.Model):
    """A feed-forward network over a window of atoms, each the sum of its features' embeddings.

    `text.conventions` overrules it where a treebank has too little to learn from. No feature reaches across a
    paragraph's edge, so a paragraph's tokens depend on nothing outside it.
    """

    def __init__(self, known: TextVocabularies, spelling: Spelling) -> None:
        super().__init__()
        self.known, self.spelling, self.index = known, spelling, Index(known.features)
        self.lexicon = StringIndex([*known.common_words, *known.names])
        self.abbreviations = StringIndex(known.abbreviations)
        self.contractions = StringIndex(known.contractions)
        rows = keras.initializers.RandomNormal(stddev=0.02)
        self.embeddings = self.add_weight((1 + len(known.features), EMBEDDING_DIM), rows, name="embeddings")
        self.hidden, self.decisions = keras.layers.Dense(HIDDEN_DIM, "relu"), keras.layers.Dense(len(DECISIONS))
        self.hidden.build((None, len(WINDOW) * EMBEDDING_DIM))
        self.decisions.build((None, HIDDEN_DIM))
        self.drop_features, self.drop = HashDropout(0.2), HashDropout(0.2)
        self.built = True

    def call(self, texts: tf.Tensor, reading: Reading) -> Tokens:
        """`texts` is string [documents] in valid UTF-8. Until the tokens are formed, each tensor is [atoms]."""
        atoms, words = self.read(texts)
        by_line = tf.gather(reading.newlines == "line", atoms.document)
        starts_sentence = (words.spread(words.usage) == COMMON) & (atoms.first_kind == UPPER)
        cut_off = self._cut_off(atoms, words, starts_sentence, reading.newlines)
        logits = self.decisions(self.states(atoms, words, cut_off))[: tf.size(cut_off)]
        token_ends, sentence_ends, multiword = tf.unstack(logits > 0, len(DECISIONS), 1)

        plain = words.spread(words.plain)
        dotted = Dotted.find(atoms, plain, self.spelling)
        learned = dotted.among(atoms, dotted.are_learned(self.abbreviations, self.spelling))
        given = dotted.among(atoms, dotted.are_given(atoms, reading.abbreviations, self.spelling))
        # After an abbreviation, only a word that is otherwise never capitalised can start a sentence.
        goes_on = given.at_period | learned.at_period & ~tf.roll(starts_sentence, -1, 0)
        sentence_ends &= ~goes_on & ~by_line & ~self._is_followed_by_comma(atoms, plain)
        is_glued = within_numbers(atoms, plain) | given.inside
        if self.known.keeps_periods:
            is_glued |= learned.inside & self._until_period(~(sentence_ends | cut_off), learned.at_period)

        is_forced = ~self._may_go_on(atoms) | cut_off | atoms.whole | tf.roll(atoms.whole, -1, 0)
        last = indices_of((token_ends | is_forced) & ~is_glued | cut_off)  # from here on, [tokens]
        first = tf.pad(last + 1, [[1, 0]])[:-1]
        gaps = tf.cumsum(atoms.gap, exclusive=True)
        is_solid = tf.gather(gaps, last) == tf.gather(gaps, first)
        ends_sentence = tf.gather(cut_off | sentence_ends, last)
        longest = tf.where(tf.gather(by_line, last), LONGEST_LINE, LONGEST_SENTENCE)
        is_contraction = tf.gather(words.spread(self.contractions(words.lowered) > 0), last) & (first == last)
        return Tokens(
            atoms.text(tf.gather(atoms.starts, first), tf.gather(atoms.ends, last)),
            tf.gather(atoms.document, last),
            tf.gather(atoms.gap, last) != NO_GAP,
            ends_sentence | ((positions(ends_sentence) + 1) % longest == 0),
            tf.gather(atoms.line_breaks, last) >= 2,
            tf.gather(multiword & ~atoms.whole, last) & is_solid | is_contraction,
        )

    def read(self, texts: tf.Tensor) -> tuple[Atoms, Words]:
        atoms = Atoms.from_texts(texts, self.spelling.folding)
        return atoms, Words.of(atoms, self.spelling, self.lexicon, len(self.known.common_words))

    def _cut_off(self, atoms: Atoms, words: Words, starts_sentence: tf.Tensor, newlines: tf.Tensor) -> tf.Tensor:
        """The atoms after which the layout ends a sentence."""
        always = tf.gather((newlines == "line") | (newlines == "sentence"), atoms.document)
        is_open = tf.gather(newlines == "auto", atoms.document) & (atoms.line_breaks == 1)
        deliberate = tf.cond(
            tf.reduce_any(is_open),
            lambda: (
                is_open & deliberate_breaks(atoms, words.spread(words.plain), words.match(r"\p{Ll}.*"), starts_sentence)
            ),
            lambda: is_open,
        )
        return deliberate | (atoms.line_breaks >= tf.where(always, 1, 2))

    def _may_go_on(self, atoms: Atoms) -> tf.Tensor:
        """A token holds a space only between such characters as the treebank shows."""
        joins = np.zeros((len(KINDS), len(KINDS)), bool)
        for left, right in self.known.joins:
            joins[left, right] = True
        may_join = tf.gather(joins.ravel(), atoms.last_kind * len(KINDS) + tf.roll(atoms.first_kind, -1, 0))
        return (atoms.gap == NO_GAP) | (atoms.gap == ONE_BLANK) & may_join

    def _is_followed_by_comma(self, atoms: Atoms, plain: tf.Tensor) -> tf.Tensor:
        return tf.roll(plain == ",", -1, 0) & (atoms.gap == NO_GAP)

    def _until_period(self, values: tf.Tensor, at_period: tf.Tensor) -> tf.Tensor:
        """For each atom, the value at the next atom that is `at_period`."""
        periods = tf.pad(indices_of(at_period), [[0, 1]])
        return tf.gather(values, tf.gather(periods, tf.cumsum(tf.cast(at_period, tf.int32), exclusive=True)))

    def states(self, atoms: Atoms, words: Words, cut_off: tf.Tensor, training: bool = False) -> tf.Tensor:
        """The hidden layer: [atoms and `pad_rows`' spares, HIDDEN_DIM]."""
        keys = feature_keys(atoms, words, cut_off)[:, : self.known.templates]
        ids = tf.reshape(self.index(tf.reshape(keys, [-1])), tf.shape(keys))
        rows = tf.gather(self.embeddings, ids)  # [atoms, templates, EMBEDDING_DIM]
        if training:
            rows *= self.drop_features(tf.ones(tf.shape(ids)), training=True)[..., None]
        vectors = tf.pad(tf.reduce_sum(rows, 1), [[1, 0], [0, 0]])  # row 0 is for what lies past a cut

        places = tf.range(tf.size(cut_off))
        before = positions(cut_off)  # atoms since the last cut
        after = positions(tf.roll(cut_off, 1, 0)[::-1])[::-1]  # and until the next
        seen = (WINDOW >= -before[:, None]) & (WINDOW <= after[:, None])  # [atoms, window]
        window = tf.gather(vectors, pad_rows(tf.where(seen, places[:, None] + 1 + WINDOW, 0)))
        hidden = self.hidden(tf.reshape(window, [-1, len(WINDOW) * EMBEDDING_DIM]))
        return self.drop(hidden, training=training)
