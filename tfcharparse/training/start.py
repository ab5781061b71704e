"""The stage that makes the model to be trained, new or from another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfcharparse.data.example import Example
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import create_scorer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import with_words
from tfcharparse.text.spelling import has_dotless_i
from tfcharparse.training.options import Options
from tfcharparse.training.schedule import are_few_corrections

SAMPLED_SENTENCES = 1000


def initial_pipeline(examples: Sequence[Example], config: Config, options: Options, start: Pipeline | None) -> Pipeline:
    if start is None:
        dotless_i = config.folding and has_dotless_i(word for example in examples for word in example.words)
        known = _with_context(Vocabularies(config.normalization, config.folding, config.fold_case, dotless_i), examples)
        return Pipeline(create_scorer(config, with_words(known.with_annotation(examples), examples, config, options)))
    known = start.scorer.known.without_scheme() if options.new_scheme else start.scorer.known
    if start.scorer.tag_column:  # or "auto" might choose another
        config = config.updated({"tag_column": start.scorer.tag_column})
    counting = config.updated({"word_min_count": 1}) if are_few_corrections(examples, config, options) else config
    scorer = create_scorer(config, with_words(known.with_annotation(examples), examples, counting))
    scorer.inherit(start.scorer)
    return replace(start, scorer=scorer)


def _with_context(known: Vocabularies, examples: Sequence[Example]) -> Vocabularies:
    rows = [example.arrays["context"] for example in examples[:SAMPLED_SENTENCES] if example.arrays]
    if not rows:
        return known
    vectors = np.concatenate(rows, dtype=np.float32)
    means, scales = vectors.mean(0), 1 / (vectors.std(0) + 0.01)
    return replace(known, context_dim=len(means), context_means=means.tolist(), context_scales=scales.tolist())
