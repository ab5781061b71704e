"""Text in, CoNLL-U out: the function behind `parse_text` and `parse_text_lines`."""

import tensorflow as tf

from tfcharparse.contract import BATCH_WORDS
from tfcharparse.graph.decode import Decoder
from tfcharparse.graph.frozen import Frozen
from tfcharparse.graph.signature import TOO_LARGE
from tfcharparse.models.scorer import Tensors
from tfcharparse.ops import indices_of
from tfcharparse.text.tokenizer import Tokens, positions
from tfcharparse.treebank.sentence import EMPTY, MAX_BYTES, NO_SPACE
from tfcharparse.treebank.tokens import NO_BREAK_SPACE

NOT_UTF8 = "the text is not valid UTF-8"


def parse_text(model: Frozen, texts: tf.Tensor, by_line: tf.Tensor) -> Tensors:
    """Parses a document a row. A row that cannot be parsed gets a status, and fails no other."""
    too_large = tf.strings.length(texts) > MAX_BYTES
    texts = tf.where(too_large, "", texts)
    is_valid = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts
    tokens, forms, token = model.segment(tf.where(is_valid, texts, ""), by_line)

    ends_token = _ends_group(token)
    ends_sentence = ends_token & tf.gather(tokens.ends_sentence, token)
    ids, last = positions(ends_sentence) + 1, indices_of(ends_sentence)
    columns, confidence = _annotate(model.decode, forms, last + 1, tf.gather(ids, last))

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
    lines = _prepend(lines, indices_of(ids == 1), _comments(tokens))

    document = tf.gather(tokens.document, token)
    return {
        "conllu": tf.strings.unsorted_segment_join(lines, document, tf.size(texts)),
        "confidence": tf.strings.unsorted_segment_join(confidence, document, tf.size(texts), " "),
        "status": tf.where(too_large, TOO_LARGE, tf.where(is_valid, "", NOT_UTF8)),
    }


def _annotate(decoder: Decoder, forms: tf.Tensor, ends: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
    """Each word's columns from LEMMA to DEPREL, and its confidence. Batches bound the memory of a long text."""
    lengths, order = tf.math.top_k(lengths, tf.size(lengths))
    places = tf.ragged.range(tf.gather(ends, order) - lengths, tf.gather(ends, order)).values
    words = tf.strings.regex_replace(tf.gather(forms, places), " ", NO_BREAK_SPACE)
    offsets = tf.pad(tf.cumsum(lengths), [[1, 0]])
    chances = tf.constant([f"{thousandths / 1000:.3f}" for thousandths in range(1001)])

    def advance(start: tf.Tensor, parts: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        end = tf.maximum(start + 1, tf.reduce_sum(tf.cast(offsets[1:] <= offsets[start] + BATCH_WORDS, tf.int32)))
        parse = decoder({"words": words[offsets[start] : offsets[end]]}, lengths[start:end])
        found = {name: tf.gather(*column) for name, column in parse.columns.items()}
        tags = [found.get(name, EMPTY) for name in ("lemmas", "upos", "xpos", "feats")]
        columns = tf.strings.join([*tags, _numerals(parse.heads), found["labels"]], "\t")
        confidence = tf.gather(chances, tf.cast(tf.round(1000 * parse.confidence), tf.int32))
        return end, parts.write(parts.size(), tf.stack([columns, confidence], 1))

    parts = tf.TensorArray(tf.string, 0, dynamic_size=True, infer_shape=False, element_shape=[None, 2])
    _, parts = tf.while_loop(lambda start, _: start < tf.size(lengths), advance, (0, parts), parallel_iterations=1)
    return tf.unstack(tf.gather(tf.reshape(parts.concat(), [-1, 2]), tf.math.invert_permutation(places)), 2, 1)


def _comments(tokens: Tokens) -> tf.Tensor:
    """The lines before each sentence."""
    last, sentence = (
        indices_of(tokens.ends_sentence),
        tf.cumsum(tf.cast(tokens.ends_sentence, tf.int32), exclusive=True),
    )
    spaced = tokens.forms + tf.where(tokens.space_after & ~tokens.ends_sentence, " ", "")
    text = tf.strings.unsorted_segment_join(spaced, sentence, tf.size(last))
    document = tf.gather(tokens.document, last)
    number = positions(_ends_group(document)) + 1
    paragraph = tf.where(tf.roll(tf.gather(tokens.ends_paragraph, last), 1, 0), "# newpar\n", "")
    return tf.strings.join([paragraph, "# sent_id = ", _numerals(number), "\n# text = ", text, "\n"])


def _ends_group(groups: tf.Tensor) -> tf.Tensor:
    return groups != tf.pad(groups, [[0, 1]], constant_values=-1)[1:]


def _prepend(lines: tf.Tensor, places: tf.Tensor, before: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(lines, places[:, None], before + tf.gather(lines, places))


def _numerals(numbers: tf.Tensor) -> tf.Tensor:
    """Formatting is slow, so each number is formatted once."""
    distinct, ids = tf.unique(numbers)
    return tf.gather(tf.strings.as_string(distinct), ids)
