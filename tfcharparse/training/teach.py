"""The stage in which a teacher labels text."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.errors import InputError
from tfcharparse.files import text_output
from tfcharparse.graph.decode import decode
from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.models.words import ContextEncoder
from tfcharparse.training.options import Options
from tfcharparse.training.progress import Progress
from tfcharparse.training.sentences import Words, sentences_of, worthwhile
from tfcharparse.training.silver import Arrays, Silver
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.treebank.tokens import escape, join_tokens, read_tokens

WORDS_PER_PART = 16_000
WORDS_AT_ONCE = 4000
CHOICES = 4  # of heads, of labels and of tags, for each word
logger = logging.getLogger(__name__)


def teach(
    teacher: Pipeline, context: ContextEncoder, treebank: Sequence[Example], options: Options, silver: Silver
) -> None:
    """Completes `silver`. What an interrupted run finished is kept."""
    silver.folder.mkdir(exist_ok=True)
    text = silver.folder / "sentences.tokens"
    if not text.exists():
        logger.info("choosing sentences to label")
        with text_output(text) as stream:
            for words in worthwhile(sentences_of(options.texts, teacher), treebank, options.most_words):
                stream.write(join_tokens(words) + "\n")

    def sentences() -> Iterator[Words]:
        return (sentence.forms for sentence in read_tokens(text))

    sizes = [(len(part), sum(map(len, part))) for part in _groups(sentences(), WORDS_PER_PART)]
    if not sizes:
        raise InputError(f"{options.text_name}: no sentences are left without markup, repeats and the treebank's own")
    total_sentences, total_words = map(sum, zip(*sizes, strict=True))
    done = sum(words for number, (_, words) in enumerate(sizes) if silver.path(number).exists())
    label = _labeller(teacher.scorer, context)
    # While one batch is in an op that cannot use all cores, the other takes up the rest.
    with ThreadPoolExecutor(2) as pool, Progress("labelling", total_words, "word", done) as progress:
        for number, part in enumerate(_groups(sentences(), WORDS_PER_PART)):
            if not silver.path(number).exists():
                batches = list(pool.map(label, _groups(part, WORDS_AT_ONCE)))
                silver.write(number, part, {name: np.concatenate([b[name] for b in batches]) for name in batches[0]})
                progress.advance(sizes[number][1])
    silver.complete(len(sizes), total_sentences, total_words, teacher.scorer.known)


def _groups(sentences: Iterable[Words], least_words: int) -> Iterator[list[Words]]:
    group, size = [], 0
    for words in sentences:
        group.append(words)
        size += len(words)
        if size >= least_words:
            yield group
            group, size = [], 0
    if group:
        yield group


def _labeller(model: Scorer, context: ContextEncoder) -> Callable[[list[Words]], Arrays]:
    dtype = tf.bfloat16 if _has_bfloat16() else tf.float32

    def run(words: tf.Tensor, lengths: tf.Tensor) -> Tensors:
        parse = decode(Pipeline(model), {"words": words, **context(words, lengths, dtype)}, lengths, model.tables())
        assert parse.annotation is not None
        nodes = Nodes.from_lengths(lengths).words
        chances, choices = zip(*(_likeliest(tf.gather(x, nodes)) for x in parse.annotation.scores), strict=True)
        distances = HeadSelection.head(nodes[:, None], choices[0]) - nodes[:, None]
        return {
            "heads": parse.heads,
            "labels": tf.gather(parse.annotation.columns["labels"][1], nodes),
            "tags": tf.gather(parse.annotation.tags, nodes),
            "choices": tf.stack([distances, *choices[1:]], 1),
            "chances": tf.cast(tf.stack(chances, 1), tf.float16),
        }

    specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
    traced = tf.function(run, autograph=False).get_concrete_function(*specs)

    def label(sentences: list[Words]) -> Arrays:
        words = tf.constant([escape(word) for words in sentences for word in words])
        return {name: x.numpy() for name, x in traced(words, tf.constant([*map(len, sentences)])).items()}

    return label


def _likeliest(logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The chances of the best few columns, which add up to 1, and those columns."""
    # A tiny treebank may have fewer labels than that. Equal values keep their order, so padding comes last.
    best, columns = tf.math.top_k(tf.pad(logits, [[0, 0], [0, CHOICES]], constant_values=-np.inf), CHOICES)
    return tf.nn.softmax(best), tf.minimum(columns, tf.shape(logits)[1] - 1)


def _has_bfloat16() -> bool:
    """Where oneDNN has instructions for it, it nearly doubles a transformer's speed. Elsewhere it is far slower."""
    info = Path("/proc/cpuinfo")
    is_allowed = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and "ONEDNN_MAX_CPU_ISA" not in os.environ
    return is_allowed and info.exists() and "avx512_bf16" in info.read_text(encoding="utf-8")
