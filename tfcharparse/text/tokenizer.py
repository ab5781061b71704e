"""Finds tokens, multiword tokens and sentences in raw text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.layers import HashDropout, UnicodeNormalization
from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index, StringIndex, fingerprint
from tfcharparse.ops import indices_of, pad_rows
from tfcharparse.text.atoms import NO_GAP, ONE_BLANK, Atoms
from tfcharparse.text.characters import KINDS, LOWER, UNSPACED, affix_keys, edge

# What the network decides of each atom. In training, each is a bit of the label of its last character.
DECISIONS = TOKEN_ENDS, SENTENCE_ENDS, IS_MULTIWORD = range(3)
WINDOW = np.arange(-3, 5, dtype=np.int32)
EMBEDDING_DIM, HIDDEN_DIM = 32, 96
LONGEST_SENTENCE, LONGEST_LINE = 1000, 5000  # tokens; a longer one is cut
# Features see these characters as one, since a treebank seldom has them all.
_ALIKE = {
    variant: alike[0]
    for alike in (
        "0123456789",
        '"“”„«»「」『』',
        "'’‘`",
        ".。…।",
        ",，、،",
        "?？؟",
        "!！",
        ":：",
        ";；؛",
        "(（[",
        ")）]",
        "-‐‑",
    )
    for variant in alike[1:]
}


@dataclass(frozen=True)
class TextVocabularies:
    """What a tokenizer knows of its treebank.

    Attributes:
        features: Keys; the list only ever grows at the end.
        common_words, names: Lower-cased words that, inside a sentence, mostly have a small or a capital letter.
        joins: The kinds of characters that were seen on either side of a space within a token.
    """

    features: Sequence[int] = ()
    common_words: Sequence[str] = ()
    names: Sequence[str] = ()
    joins: Sequence[Sequence[int]] = ()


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

    No feature reaches across a paragraph's edge, so a paragraph's tokens depend on nothing outside it.
    """

    def __init__(self, known: TextVocabularies) -> None:
        super().__init__()
        self.known, self.index = known, Index(known.features)
        self.lexicon = StringIndex([*known.common_words, *known.names])
        self.normalization = UnicodeNormalization("NFC")
        rows = keras.initializers.RandomNormal(stddev=0.02)
        self.embeddings = self.add_weight((1 + len(known.features), EMBEDDING_DIM), rows, name="embeddings")
        self.hidden, self.decisions = keras.layers.Dense(HIDDEN_DIM, "relu"), keras.layers.Dense(len(DECISIONS))
        self.hidden.build((None, len(WINDOW) * EMBEDDING_DIM))
        self.decisions.build((None, HIDDEN_DIM))
        self.drop_features, self.drop = HashDropout(0.2), HashDropout(0.2)
        self.built = True

    def call(self, texts: tf.Tensor, by_line: tf.Tensor) -> Tokens:
        """`texts` is string [documents] in valid UTF-8. If `by_line`, each line is one sentence."""
        atoms = Atoms.from_texts(texts)
        cut_off = atoms.line_breaks >= tf.where(by_line, 1, 2)
        token_ends, sentence_ends, multiword = tf.unstack(self._logits(atoms, cut_off) > 0, len(DECISIONS), 1)
        joins = np.array([[left, right] in map(list, self.known.joins) for left in KINDS for right in KINDS])
        may_join = tf.gather(joins, atoms.last_kind * len(KINDS) + tf.roll(atoms.first_kind, -1, 0))
        may_go_on = (atoms.gap == NO_GAP) | (atoms.gap == ONE_BLANK) & may_join
        last = indices_of(token_ends | ~may_go_on | atoms.whole | tf.roll(atoms.whole, -1, 0))
        first = tf.pad(last + 1, [[1, 0]])[:-1]
        gaps = tf.cumsum(atoms.gap, exclusive=True)
        is_solid = tf.gather(gaps, last) == tf.gather(gaps, first)
        ends_sentence = tf.gather(cut_off | sentence_ends & ~by_line, last)
        return Tokens(
            atoms.text(tf.gather(atoms.starts, first), tf.gather(atoms.ends, last)),
            tf.gather(atoms.document, last),
            tf.gather(atoms.gap, last) != NO_GAP,
            ends_sentence | ((positions(ends_sentence) + 1) % tf.where(by_line, LONGEST_LINE, LONGEST_SENTENCE) == 0),
            tf.gather(atoms.line_breaks, last) >= 2,
            tf.gather(multiword & ~atoms.whole, last) & is_solid,
        )

    def features(self, atoms: Atoms, cut_off: tf.Tensor) -> tf.Tensor:
        """Keys, int64 [atoms, features]. `cut_off` marks the atoms that do not see the next."""
        distinct, ids = tf.unique(atoms.text(atoms.starts, atoms.ends))
        lowered = tf.strings.lower(self.normalization(distinct), "utf-8")
        splits, codes = decode_utf8(lowered)
        alike = Index([*map(ord, _ALIKE)])(codes)
        codes = tf.where(alike == 0, codes, tf.gather([0, *map(ord, _ALIKE.values())], alike))
        prefixes, suffixes = (affix_keys(edge(codes, splits[:-1], splits[1:], *end)) for end in ((3, False), (6, True)))
        spelling = tf.gather(tf.concat([prefixes, fingerprint(lowered)[:, None] // 32, suffixes], 1), ids)
        entry = self.lexicon(lowered)
        usage = tf.gather(tf.sign(entry) + tf.cast(entry > len(self.known.common_words), tf.int32), ids)
        is_roman = tf.strings.regex_full_match(distinct, "[IVXLCDM]+")
        size = tf.gather(tf.where(is_roman, 0, tf.minimum(splits[1:] - splits[:-1], 6)), ids)

        shape = tf.cast((atoms.first_kind * len(KINDS) + atoms.last_kind) * 2 + tf.sign(atoms.gap), tf.int64)
        this = (spelling[:, -1] + shape) % (2**28 - 57)
        following = tf.where(cut_off, 0 * this, tf.roll(this, -1, 0))
        place = tf.cast(_place_in_chunk(atoms), tf.int64)
        in_context = [shape * 8 + tf.cast(part, tf.int64) for part in (usage, size, place)]
        in_context += [place, this, this * 2**28 + following]
        keys = tf.concat([spelling, tf.stack(in_context, 1)], 1)
        return keys * 32 + np.arange(keys.shape[1])

    def _logits(self, atoms: Atoms, cut_off: tf.Tensor, training: bool = False) -> tf.Tensor:
        keys = self.features(atoms, cut_off)
        ids = tf.reshape(self.index(tf.reshape(keys, [-1])), tf.shape(keys))
        rows = tf.gather(self.embeddings, ids)
        if training:
            rows *= self.drop_features(tf.ones(tf.shape(ids)), training=True)[..., None]
        vectors = tf.pad(tf.reduce_sum(rows, 1), [[1, 0], [0, 0]])
        places = tf.range(tf.size(cut_off))
        before = positions(cut_off)
        after = positions(tf.roll(cut_off, 1, 0)[::-1])[::-1]
        seen = (WINDOW >= -before[:, None]) & (WINDOW <= after[:, None])
        window = tf.gather(vectors, pad_rows(tf.where(seen, places[:, None] + 1 + WINDOW, 0)))
        hidden = self.hidden(tf.reshape(window, [-1, len(WINDOW) * EMBEDDING_DIM]))
        return self.decisions(self.drop(hidden, training=training))[: tf.size(places)]

    def gradients(self, batch: dict[str, tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The batch has one `text`, and `labels` for its characters."""
        atoms = Atoms.from_texts(batch["text"])
        cut_off = atoms.line_breaks >= 2
        truth = tf.cast(tf.gather(batch["labels"], atoms.ends - 1)[:, None] // [1, 2, 4] % 2, tf.float32)
        # The other two decisions are asked only where a token ends.
        asked = tf.maximum(truth[:, :1], [1.0, 0.0, 0.0])
        with tf.GradientTape() as tape:
            losses = tf.nn.sigmoid_cross_entropy_with_logits(truth, self._logits(atoms, cut_off, training=True))
            loss = tf.reduce_mean(losses * asked)
        return loss, tape.gradient(loss, self.trainable_weights)


def _place_in_chunk(atoms: Atoms) -> tf.Tensor:
    """Three bits: whether there are letters or digits before, in and after each atom, with no space between."""
    is_word = tf.cast((atoms.first_kind >= LOWER) & (atoms.first_kind <= UNSPACED), tf.int32)
    chunk = tf.cumsum(tf.sign(atoms.gap), exclusive=True)
    totals = tf.math.segment_sum(is_word, chunk)
    before = tf.cumsum(is_word, exclusive=True) - tf.gather(tf.cumsum(totals, exclusive=True), chunk)
    return 4 * tf.sign(before) + 2 * is_word + tf.sign(tf.gather(totals, chunk) - before - is_word)


def positions(ends: tf.Tensor) -> tf.Tensor:
    """Each item's place in its group, from 0, given which items end a group."""
    firsts = tf.pad(indices_of(ends) + 1, [[1, 0]])
    return tf.range(tf.size(ends)) - tf.gather(firsts, tf.cumsum(tf.cast(ends, tf.int32), exclusive=True))
