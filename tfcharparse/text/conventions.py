"""What holds in any text, whether or not a treebank shows it: line breaks, numbers and abbreviations.

Each function gives an entry an atom, which speaks of the gap after that atom.
"""

from typing import NamedTuple

import tensorflow as tf

from tfcharparse.layers.vocabulary import StringIndex, fingerprint
from tfcharparse.ops import indices_of
from tfcharparse.text.atoms import NO_GAP, ONE_BLANK, Atoms
from tfcharparse.text.characters import DIGIT, LOWER, STOP, UNSPACED
from tfcharparse.text.spelling import Spelling

NARROWEST_WRAP, WIDEST_WRAP = 30, 160  # characters in the lines of hard-wrapped text
FULL_LINE = 0.8  # of its longest neighbour, with the next line's first word


class Abbreviated(NamedTuple):
    inside: tf.Tensor  # the gap lies within an abbreviation
    at_period: tf.Tensor  # the atom is its last period


def deliberate_breaks(atoms: Atoms, plain: tf.Tensor, starts_small: tf.Tensor, is_common: tf.Tensor) -> tf.Tensor:
    """The line breaks that a writer made to end a headline or an item, and not for want of room.

    Args:
        plain: Each atom's plain text, by which lines are measured.
        starts_small: Whether it starts with a lower-case letter.
        is_common: Whether it is a word that has a capital only at the start of a sentence.
    """
    sizes = tf.strings.length(plain, "UTF8_CHAR")
    starts = tf.cumsum(sizes + tf.sign(atoms.gap), exclusive=True)
    ends = starts + sizes
    last = indices_of(atoms.line_breaks > 0)  # from here on, an entry a line
    first = tf.pad(last + 1, [[1, 0]])[:-1]
    length = tf.gather(ends, last) - tf.gather(starts, first)
    goes_on = tf.gather(atoms.line_breaks, last) == 1  # in the same paragraph
    width = tf.maximum(tf.roll(tf.where(goes_on, length, 0), 1, 0), tf.maximum(length, tf.roll(length, -1, 0)))

    following = tf.roll(first, -1, 0)
    spaced = indices_of(atoms.gap != NO_GAP)
    word_end = tf.gather(spaced, tf.raw_ops.LowerBound(sorted_inputs=spaced[None], values=following[None])[0])
    word = tf.gather(ends, word_end) - tf.gather(starts, following)
    # Text without spaces can be wrapped anywhere.
    word = tf.where(tf.gather(atoms.first_kind, following) == UNSPACED, 1, word)
    is_full = tf.cast(length + 1 + word, tf.float32) > FULL_LINE * tf.cast(width, tf.float32)
    is_wrapped = is_full & (width >= NARROWEST_WRAP) & (length <= WIDEST_WRAP)

    ends_in_comma = tf.gather(plain, last) == ","
    ends_in_word = tf.gather(atoms.last_kind, last) <= UNSPACED
    # A paragraph's first line is a headline, however long, if the next starts as only a sentence does.
    is_headline = ends_in_word & tf.gather(is_common, following) & ~tf.roll(goes_on, 1, 0)
    is_break = (~is_wrapped | is_headline) & ~tf.gather(starts_small, following) & ~ends_in_comma
    return tf.scatter_nd(last[:, None], tf.cast(is_break, tf.int32), tf.shape(atoms.starts)) > 0


def within_numbers(atoms: Atoms, plain: tf.Tensor) -> tf.Tensor:
    """The gaps inside 1,250.50, 1'000, and 10 000 with a no-break space. `plain` is each atom's plain text."""
    is_digits, touches = atoms.first_kind == DIGIT, atoms.gap == NO_GAP
    is_group = is_digits & (atoms.ends - atoms.starts == 3)
    after_digits = tf.roll(is_digits & touches, 1, 0)
    is_point = ((plain == ".") | (plain == ",")) & tf.roll(is_digits, -1, 0)
    is_separator = after_digits & touches & (is_point | (plain == "'") & tf.roll(is_group, -1, 0))
    space = tf.gather(atoms.codes, atoms.ends)
    is_no_break = (atoms.gap == ONE_BLANK) & ((space == 0xA0) | (space == 0x202F) | (space == 0x2009))
    is_grouped = is_digits & (atoms.ends - atoms.starts <= 3) & is_no_break & tf.roll(is_group, -1, 0)
    return is_separator | tf.roll(is_separator, -1, 0) | is_grouped


class Dotted(NamedTuple):
    """The runs of letters, digits and periods that end in a period, such as "dr.", "e.g." and "end."."""

    first: tf.Tensor  # atoms
    last: tf.Tensor
    text: tf.Tensor  # in plain spelling

    @classmethod
    def find(cls, atoms: Atoms, plain: tf.Tensor, spelling: Spelling) -> "Dotted":
        is_period = (plain == ".") & (atoms.first_kind == STOP)
        is_part = (is_period | (atoms.first_kind >= LOWER) & (atoms.first_kind <= DIGIT)) & ~atoms.whole
        goes_on = is_part & (atoms.gap == NO_GAP) & tf.roll(is_part, -1, 0)
        firsts, lasts = indices_of(is_part & ~tf.roll(goes_on, 1, 0)), indices_of(is_part & ~goes_on)
        chosen = indices_of(tf.gather(is_period, lasts) & (firsts < lasts))
        first, last = tf.gather(firsts, chosen), tf.gather(lasts, chosen)
        return cls(first, last, spelling.plain(atoms.text(tf.gather(atoms.starts, first), tf.gather(atoms.ends, last))))

    def among(self, atoms: Atoms, is_listed: tf.Tensor) -> Abbreviated:
        """Spreads a verdict on each run over the atoms."""

        def marks(places: tf.Tensor) -> tf.Tensor:
            return tf.scatter_nd(places[:, None], tf.cast(is_listed, tf.int32), tf.shape(atoms.starts))

        return Abbreviated(tf.cumsum(marks(self.first) - marks(self.last)) > 0, marks(self.last) > 0)

    def are_learned(self, learned: StringIndex, spelling: Spelling) -> tf.Tensor:
        return learned(abbreviation_types(self.text, spelling)) > 0

    def are_given(self, atoms: Atoms, lists: tf.Tensor, spelling: Spelling) -> tf.Tensor:
        """`lists` is string [documents]: each document's own abbreviations, with spaces between them."""
        distinct, list_of_document = tf.unique(lists)
        places, entries, _ = tf.raw_ops.StringSplit(input=distinct, delimiter=" \t\r\n", skip_empty=True)
        entries = tf.strings.regex_replace(spelling.plain(entries), r"\.?$", ".")
        listed = fingerprint(spelling.lower(entries)) + places[:, 0]
        own_list = tf.gather(list_of_document, tf.gather(atoms.document, self.last))
        wanted = fingerprint(spelling.lower(self.text)) + tf.cast(own_list, tf.int64)
        # What is listed comes first, so it gets the lowest ids.
        ids = tf.unique(tf.concat([listed, wanted], 0)).idx
        return ids[tf.size(listed) :] < tf.size(tf.unique(listed).y)


def abbreviation_types(words: tf.Tensor, spelling: Spelling) -> tf.Tensor:
    """Words with their period, in lower case. Initials, Roman numerals and numbers of a length are one type each."""
    types = tf.strings.regex_replace(spelling.lower(words), r"\p{Nd}", "0")
    types = tf.where(tf.strings.regex_full_match(words, r"\p{Lu}\."), "<initial>", types)
    return tf.where(tf.strings.regex_full_match(words, r"[IVX]{2,}\."), "<roman>", types)
