"""From multiword tokens to their words."""

import tensorflow as tf

from tfcharparse.layers.folding import fold_characters
from tfcharparse.layers.normalization import decode_utf8, encode_utf8
from tfcharparse.ops import indices_of
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.spelling import Spelling
from tfcharparse.text.tokenizer import Tokens

WORD_SEPARATOR = "\t"  # in the expansion of a multiword token


def split_tokens(tokens: Tokens, expander: Rewriter | None) -> tuple[tf.Tensor, tf.Tensor]:
    """The form of each word, and its token."""
    if expander is None:
        return tokens.forms, tf.range(tf.size(tokens.forms))
    chosen = indices_of(tokens.is_multiword)

    def expand() -> tf.Tensor:
        forms = tf.gather(tokens.forms, chosen)
        expanded = expander(forms, tf.zeros_like(chosen))
        is_split = tf.strings.regex_full_match(expanded, rf".*\S{WORD_SEPARATOR}+\S.*")
        expanded = tf.where(is_split, _as_written(expanded, forms, expander.spelling), forms)
        return tf.tensor_scatter_nd_update(tokens.forms, chosen[:, None], expanded)

    joined = tf.cond(tf.size(chosen) > 0, expand, lambda: tokens.forms)
    places, words, _ = tf.raw_ops.StringSplit(input=joined, delimiter=WORD_SEPARATOR, skip_empty=True)
    return words, tf.cast(places[:, 0], tf.int32)


def _as_written(expanded: tf.Tensor, forms: tf.Tensor, spelling: Spelling) -> tf.Tensor:
    """Where the words are just pieces of their token, as in Do and n’t, cuts them from what the user wrote."""

    def bare(words: tf.Tensor) -> tf.Tensor:
        return spelling.lower(spelling.plain(words))

    is_cut = bare(tf.strings.regex_replace(expanded, WORD_SEPARATOR, "")) == bare(forms)
    # Both spellings have the same length when folded and decomposed, so that measure gives the places to cut.
    _, new_codes, new_places = _measured(expanded)
    splits, codes, places = _measured(forms)
    cuts = tf.gather(new_places, indices_of(new_codes == ord(WORD_SEPARATOR)))  # [cuts], in order
    cuts = tf.concat([cuts, [tf.int64.max]], 0)
    next_cut = tf.gather(cuts, tf.raw_ops.LowerBound(sorted_inputs=cuts[None], values=places[None])[0])
    starts_word = (next_cut == places) & (places != tf.roll(places, 1, 0))  # [characters]

    pairs = tf.stack([tf.where(starts_word, ord(WORD_SEPARATOR), -1), codes], 1)  # [characters, 2]
    added = tf.pad(tf.cumsum(tf.cast(starts_word, tf.int32)), [[1, 0]])
    pieces = encode_utf8(splits + tf.gather(added, splits), tf.gather_nd(pairs, tf.where(pairs >= 0)))
    return tf.where(is_cut, pieces, expanded)


def _measured(words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Row splits, code points, and each one's place: 2 ** 32 * its word + the plain characters before it there."""
    splits, codes = decode_utf8(words)
    characters = encode_utf8(tf.range(tf.size(codes) + 1), codes)
    plain = Spelling().plain(fold_characters(characters), "NFD")
    sizes = tf.where(codes == ord(WORD_SEPARATOR), 0, tf.strings.length(plain, "UTF8_CHAR"))
    before = tf.pad(tf.cumsum(sizes), [[1, 0]])
    word = tf.repeat(tf.range(tf.size(words)), splits[1:] - splits[:-1])
    within = before[:-1] - tf.gather(before, tf.gather(splits, word))
    return splits, codes, tf.cast(word, tf.int64) * 2**32 + tf.cast(within, tf.int64)
