"""The stage that trains the tokenizer and the rewriters. Each takes seconds, so none keeps a checkpoint."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import keras

from tfcharparse.data.example import UNKNOWN, Example
from tfcharparse.models.pipeline import Pipeline, lemma_categories
from tfcharparse.models.tags import TagSet
from tfcharparse.models.words import spelling_of
from tfcharparse.text.multiword import WORD_SEPARATOR
from tfcharparse.training.options import Options
from tfcharparse.training.rewriter import Triple, train_rewriter
from tfcharparse.training.running_text import tokens_of
from tfcharparse.training.tokenizer import train_tokenizer
from tfcharparse.training.usage import Usage
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape

logger = logging.getLogger(__name__)


def read_usage(pipeline: Pipeline, options: Options) -> Usage:
    """Before the scorer is trained, so that a bad line in the text costs no time."""
    config = pipeline.scorer.settings
    lines = options.unlabelled_lines() if config.tokenizer or config.lemmatizer else ()
    return Usage.of(lines, spelling_of(pipeline.scorer.known))


def with_text_models(pipeline: Pipeline, examples: Sequence[Example], usage: Usage, options: Options) -> Pipeline:
    """Trains those that the config asks for and the treebank can teach, going on from any that `pipeline` has."""
    keras.utils.set_random_seed(options.seed)
    config, known = pipeline.scorer.settings, pipeline.scorer.known
    spelling, is_gentle = usage.spelling, options.is_gentle
    tokenizer = expander = lemmatizer = None
    if config.lemmatizer:
        logger.info("learning lemmas")
        triples, categories = _lemma_triples(examples, TagSet(known.tags)), lemma_categories(known.tags)
        lemmatizer = train_rewriter(
            triples, categories, spelling, usage.inner, pipeline.lemmatizer, is_gentle, options.seed
        )
    if config.tokenizer:
        logger.info("learning tokens and sentences")
        sentences = [tokens_of(example) for example in examples]
        multiword = [token for tokens in sentences for token in tokens if len(token.words) > 1]
        triples = [Triple(token.form, 0, WORD_SEPARATOR.join(token.words)) for token in multiword]
        expander = train_rewriter(triples, [0], spelling, {}, pipeline.expander, is_gentle, options.seed)
        tokenizer = train_tokenizer(sentences, usage, pipeline.tokenizer, is_gentle, options.seed)
    return replace(pipeline, tokenizer=tokenizer, expander=expander, lemmatizer=lemmatizer)


def _lemma_triples(examples: Sequence[Example], tags: TagSet) -> list[Triple]:
    """Not from a misspelt word or a part of one: its lemma is that of the word that was meant."""
    triples = []
    for example in examples:
        arcs = enumerate(zip(example.heads, example.labels, strict=True), 1)
        broken = {end for word, (head, label) in arcs if label == "goeswith" for end in (word, head)}
        for position, (word, tag, lemma) in enumerate(zip(example.words, example.tags, example.lemmas, strict=True), 1):
            if lemma != EMPTY and tag[0] != UNKNOWN and position not in broken and "Typo=Yes" not in tag[2].split("|"):
                triples.append(Triple(escape(word), tags.id_of(tag), escape(lemma)))
    return triples
