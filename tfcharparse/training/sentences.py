"""From unlabelled text to the sentences that are worth a teacher's time."""

import hashlib
import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.data.unlabelled import Text
from tfcharparse.errors import InputError
from tfcharparse.inference.documents import cut
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.text.multiword import split_tokens
from tfcharparse.text.spelling import as_strings
from tfcharparse.text.tokenizer import Reading
from tfcharparse.treebank.tokens import composed

LONGEST = 150  # words; anything longer is mostly a list or a table
_TAG = re.compile(r"</?[A-Za-z][\w:-]*(?:\s[^<>]{0,500})?/?>")
_MARKUP = re.compile(r"\{\{|\}\}|\[\[|\]\]|\]\(|==|\*\*|__|'''|[|\\\ufffd]|</|/>|<[A-Za-z!]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")

Words = Sequence[str]


def sentences_of(texts: Sequence[Text], teacher: Pipeline) -> Iterator[Words]:
    """The teacher's tokenizer splits running text, without its HTML tags and without lines of other markup."""
    segment = _segmenter(teacher)
    for text in texts:
        if not text.is_running_text:
            yield from text.sentences()
            continue
        lines = (html.unescape(_TAG.sub(" ", line)) for line in text.lines())
        prose = ("\n\n" if _MARKUP.search(line) else line for line in lines)
        for piece in cut(prose, True, lambda _: ()):
            forms, ends = segment(piece.text)
            words, ends = as_strings(forms), ends.numpy().tolist()
            yield from (words[start:end] for start, end in zip([0, *ends], ends, strict=False))


def _segmenter(teacher: Pipeline) -> Callable[[str], tuple[tf.Tensor, tf.Tensor]]:
    @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    def segment(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The words, and the number of words up to each sentence's end."""
        if teacher.tokenizer is None:
            raise InputError("the teacher has no tokenizer, so it cannot label running text")
        tokens = teacher.tokenizer(text[None], Reading(tf.constant(["auto"]), tf.constant([""])))
        forms, token = split_tokens(tokens, teacher.expander)
        sizes = tf.math.unsorted_segment_sum(tf.ones_like(token), token, tf.size(tokens.forms))
        return forms, tf.boolean_mask(tf.cumsum(sizes), tokens.ends_sentence)

    return segment


def worthwhile(sentences: Iterable[Words], treebank: Iterable[Example], most_words: float) -> Iterator[Words]:
    """Without markup, repeats, and the sentences of `treebank`, whatever their case, spaces and punctuation."""
    seen = {_key(words) for example in treebank for words in (example.words, example.tokens)}
    for words in sentences:
        if len(words) <= LONGEST and _is_prose("".join(words)) and (key := _key(words)) not in seen:
            seen.add(key)
            yield words
            most_words -= len(words)
            if most_words <= 0:
                return


def _is_prose(text: str) -> bool:
    return not _MARKUP.search(text) and 3 * sum(map(str.isalpha, text)) > len(text)


def _key(words: Words) -> int:
    letters = _NOT_ALPHANUMERIC.sub("", composed("".join(words)).casefold())
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=7).digest())
