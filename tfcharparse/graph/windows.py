"""A text that is too long to tokenise at once goes window by window, each starting where a sentence does."""

import tensorflow as tf

from tfcharparse.contract import WINDOW_CHARACTERS
from tfcharparse.graph.frozen import Segmentation
from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.ops import indices_of
from tfcharparse.text.characters import BLANK, kinds_of

LONG_GAP = 1000  # characters of white space before a window's edge that are taken to end a paragraph


def window_of(texts: tf.Tensor, start: tf.Tensor, size: int = WINDOW_CHARACTERS) -> tf.Tensor:
    return tf.strings.substr(texts, start, size, "UTF8_CHAR")


def settled_part(found: Segmentation, text: tf.Tensor, start: tf.Tensor) -> tuple[Segmentation, tf.Tensor]:
    """Drops the sentences that the window's edge may have changed.

    Args:
        found: What was found in the window of `text` that begins at character `start`.
        text: string [1], which goes on after the window.

    Returns:
        What is kept, and the character at which the next window starts.
    """
    # Tokens hold all characters but white space, so counting those leads from a token to its place in the text.
    is_solid = _is_solid(window_of(text, start, WINDOW_CHARACTERS + 1))
    count = _tokens_to_keep(found.tokens.ends_sentence, is_solid)
    tokens = tf.nest.map_structure(lambda column: column[:count], found.tokens)
    solid_kept = tf.reduce_sum(tf.cast(_is_solid(tokens.forms), tf.int32))
    step = tf.concat([indices_of(is_solid), [WINDOW_CHARACTERS]], 0)[solid_kept]

    # The last token ends a sentence. If it filled the window, the text goes on without a space.
    is_last = tf.range(count) == count - 1
    is_glued = is_last & is_solid[step - 1] & is_solid[step]
    tokens = tokens._replace(
        ends_sentence=tokens.ends_sentence | is_last,
        space_after=tokens.space_after & ~is_glued,
        ends_paragraph=tokens.ends_paragraph & ~is_glued,
    )
    words = tf.reduce_sum(tf.cast(found.token < count, tf.int32))
    return Segmentation(tokens, found.forms[:words], found.token[:words]), start + step


def _tokens_to_keep(ends_sentence: tf.Tensor, is_solid: tf.Tensor) -> tf.Tensor:
    """Up to the last sentence end that is well clear of the edge; where there is none, all tokens that are."""
    total = tf.size(ends_sentence)
    clear = tf.where(tf.reduce_any(is_solid[-LONG_GAP:]), total - total // 8 - 1, total)
    # A token at the very start is always kept, or the next window would be this one again.
    clear = tf.maximum(clear, tf.cast(is_solid[0], tf.int32))
    return tf.concat([[clear], indices_of(ends_sentence[:clear]) + 1], 0)[-1]


def _is_solid(strings: tf.Tensor) -> tf.Tensor:
    """For each character of all the strings, whether it is anything but white space."""
    return kinds_of(decode_utf8(strings)[1]) > BLANK
