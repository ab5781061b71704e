"""Text in, CoNLL-U out: the function behind the signatures that take text."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tfcharparse.contract import MAX_ABBREVIATION_BYTES, MAX_REPLY_BYTES, NEWLINES, WINDOW_CHARACTERS
from tfcharparse.graph.batches import batch_end, offsets_of, vector_parts
from tfcharparse.graph.decode import Decoder
from tfcharparse.graph.frozen import Segmentation
from tfcharparse.graph.signature import REQUEST_FULL, refuse, size_status, with_rows
from tfcharparse.graph.windows import settled_part, window_of
from tfcharparse.models.scorer import Tensors
from tfcharparse.ops import indices_of, positions
from tfcharparse.text.tokenizer import Reading, Tokens
from tfcharparse.treebank.sentence import EMPTY, NO_SPACE
from tfcharparse.treebank.tokens import NO_BREAK_SPACE

BAD_NEWLINES = f"newlines must be one of {', '.join(NEWLINES)} and line"
TOO_MANY_ABBREVIATIONS = f"the abbreviations have over {MAX_ABBREVIATION_BYTES:,} bytes"
NOT_UTF8 = "the text is not valid UTF-8"
Segmenter = Callable[[tf.Tensor, Reading], Segmentation]


class Cursor(NamedTuple):
    """Where the next window starts. Only a row that is longer than a window is ever entered midway."""

    row: tf.Tensor
    character: tf.Tensor
    sentences: tf.Tensor  # of this row, before the window
    starts_paragraph: tf.Tensor

    @classmethod
    def at_row(cls, row: tf.Tensor | int) -> "Cursor":
        return cls(tf.convert_to_tensor(row), tf.constant(0), tf.constant(0), tf.constant(True))


def parse_text(segment: Segmenter, decoder: Decoder, texts: tf.Tensor, reading: Reading) -> Tensors:
    """Parses a document a row. A row that cannot be parsed gets a status, and fails no other.

    To bound memory it takes a window at a time: as many whole rows as fit, or a part of one long row.
    """
    rows = tf.size(texts)
    newlines, abbreviations = (with_rows(option, rows) for option in reading)
    status = size_status(tf.strings.length(texts) + tf.strings.length(abbreviations))
    status = refuse(status, ~tf.reduce_any(newlines[:, None] == [*NEWLINES, "line"], 1), BAD_NEWLINES)
    status = refuse(status, tf.strings.length(abbreviations) > MAX_ABBREVIATION_BYTES, TOO_MANY_ABBREVIATIONS)
    abbreviations = tf.where(status == "", abbreviations, "")
    texts = tf.where(status == "", texts, "")
    status = refuse(status, tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") != texts, NOT_UTF8)
    texts = tf.where(status == "", texts, "")
    offsets = offsets_of(tf.strings.length(texts, "UTF8_CHAR"))

    def goes_on(cursor: Cursor, reply_bytes: tf.Tensor, _: dict) -> tf.Tensor:
        return (cursor.row < rows) & (reply_bytes < MAX_REPLY_BYTES)

    def advance(cursor: Cursor, reply_bytes: tf.Tensor, parts: dict) -> tuple[Cursor, tf.Tensor, dict]:
        end = batch_end(offsets, cursor.row, WINDOW_CHARACTERS)
        chosen = texts[cursor.row : end]
        found = segment(
            window_of(chosen, cursor.character), Reading(newlines[cursor.row : end], abbreviations[cursor.row : end])
        )
        is_cut = offsets[end] - offsets[cursor.row] - cursor.character > WINDOW_CHARACTERS
        found, following = tf.cond(is_cut, lambda: _cut(found, chosen, cursor), lambda: (found, Cursor.at_row(end)))
        part = {**_write(decoder, found, cursor, tf.size(chosen)), "row": tf.range(cursor.row, end)}
        parts = {name: array.write(array.size(), part[name]) for name, array in parts.items()}
        return following, reply_bytes + tf.reduce_sum(tf.strings.length(part["conllu"])), parts

    parts = {"conllu": vector_parts(tf.string), "confidence": vector_parts(tf.string), "row": vector_parts(tf.int32)}
    cursor, _, parts = tf.while_loop(goes_on, advance, (Cursor.at_row(0), 0, parts), parallel_iterations=1)

    # If the reply filled up, the row under the cursor is unfinished, and what there is of it is dropped.
    row = parts["row"].concat()
    finished = tf.reduce_sum(tf.cast(row < cursor.row, tf.int32))
    conllu, confidence = (
        tf.strings.unsorted_segment_join(parts[name].concat()[:finished], row[:finished], rows)
        for name in ("conllu", "confidence")
    )
    status = refuse(status, tf.range(rows) >= cursor.row, REQUEST_FULL)
    return {"conllu": conllu, "confidence": tf.strings.strip(confidence), "status": status}


def _cut(found: Segmentation, text: tf.Tensor, cursor: Cursor) -> tuple[Segmentation, Cursor]:
    """For a row that goes on after the window: what to keep of the window, and where to go on."""
    found, character = settled_part(found, text, cursor.character)
    sentences = cursor.sentences + tf.reduce_sum(tf.cast(found.tokens.ends_sentence, tf.int32))
    starts_paragraph = tf.concat([[cursor.starts_paragraph], found.tokens.ends_paragraph], 0)[-1]
    return found, Cursor(cursor.row, character, sentences, starts_paragraph)


def _write(decoder: Decoder, found: Segmentation, cursor: Cursor, documents: tf.Tensor) -> Tensors:
    """Parses a window's sentences. Returns the CoNLL-U and the confidences, each string [documents]."""
    tokens, forms, token = found
    ends_sentence = _ends_group(token) & tf.gather(tokens.ends_sentence, token)
    ids = positions(ends_sentence) + 1
    columns, confidence = _annotate(decoder, forms, tf.gather(ids, indices_of(ends_sentence)))

    sizes = tf.math.unsorted_segment_sum(tf.ones_like(token), token, tf.size(tokens.forms))
    misc = tf.where(tokens.space_after, EMPTY, NO_SPACE)
    own_misc = tf.gather(tf.where(sizes == 1, misc, EMPTY), token)
    lines = tf.strings.join(
        [_numerals(ids), forms, columns, EMPTY, own_misc + tf.where(ends_sentence, "\n\n", "\n")], "\t"
    )
    first_word = tf.cumsum(sizes, exclusive=True)

    multiword = indices_of(sizes > 1)
    first, size, form, misc = (tf.gather(x, multiword) for x in (first_word, sizes, tokens.forms, misc))
    span = _numerals(tf.gather(ids, first)) + "-" + _numerals(tf.gather(ids, first) + size - 1)
    lines = _prepend(lines, first, tf.strings.join([span, form, *[EMPTY] * 7, misc + "\n"], "\t"))
    lines = _prepend(lines, indices_of(ids == 1), _comments(tokens, cursor))

    document = tf.gather(tokens.document, token)
    return {
        "conllu": tf.strings.unsorted_segment_join(lines, document, documents),
        "confidence": tf.strings.unsorted_segment_join(confidence, document, documents),
    }


def _annotate(decoder: Decoder, forms: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each word's columns from LEMMA to DEPREL, and its confidence with a space after it."""
    parse = decoder({"words": tf.strings.regex_replace(forms, " ", NO_BREAK_SPACE)}, lengths)
    found = {name: tf.gather(*column) for name, column in parse.columns.items()}
    tags = [found.get(name, EMPTY) for name in ("lemmas", "upos", "xpos", "feats")]
    columns = tf.strings.join([*tags, _numerals(parse.heads), found["labels"]], "\t")
    chances = tf.constant([f"{thousandths / 1000:.3f} " for thousandths in range(1001)])
    return columns, tf.gather(chances, tf.cast(tf.round(1000 * parse.confidence), tf.int32))


def _comments(tokens: Tokens, cursor: Cursor) -> tf.Tensor:
    """The lines before each sentence."""
    last = indices_of(tokens.ends_sentence)
    sentence = tf.cumsum(tf.cast(tokens.ends_sentence, tf.int32), exclusive=True)
    spaced = tokens.forms + tf.where(tokens.space_after & ~tokens.ends_sentence, " ", "")
    text = tf.strings.unsorted_segment_join(spaced, sentence, tf.size(last))
    number = cursor.sentences + positions(_ends_group(tf.gather(tokens.document, last))) + 1
    starts_paragraph = tf.concat([[cursor.starts_paragraph], tf.gather(tokens.ends_paragraph, last)], 0)[:-1]
    paragraph = tf.where(starts_paragraph, "# newpar\n", "")
    return tf.strings.join([paragraph, "# sent_id = ", _numerals(number), "\n# text = ", text, "\n"])


def _ends_group(groups: tf.Tensor) -> tf.Tensor:
    return groups != tf.pad(groups, [[0, 1]], constant_values=-1)[1:]


def _prepend(lines: tf.Tensor, places: tf.Tensor, before: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(lines, places[:, None], before + tf.gather(lines, places))


def _numerals(numbers: tf.Tensor) -> tf.Tensor:
    """Formatting is slow, so each number is formatted once."""
    distinct, ids = tf.unique(numbers)
    return tf.gather(tf.strings.as_string(distinct), ids)
