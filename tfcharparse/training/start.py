"""The stage that makes the model to be trained, new or from another."""

from collections.abc import Sequence
from dataclasses import replace

from tfcharparse.data.example import Example
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import create_scorer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import with_words
from tfcharparse.text.spelling import has_dotless_i
from tfcharparse.training.options import Options
from tfcharparse.training.schedule import are_few_corrections


def initial_pipeline(
    examples: Sequence[Example], config: Config, options: Options, start: Pipeline | None, context_dim: int
) -> Pipeline:
    if start is None:
        dotless_i = config.folding and has_dotless_i(word for example in examples for word in example.words)
        known = Vocabularies(config.normalization, config.folding, config.fold_case, dotless_i, context_dim=context_dim)
        return Pipeline(create_scorer(config, with_words(known.with_annotation(examples), examples, config, options)))
    known = start.scorer.known.without_scheme() if options.new_scheme else start.scorer.known
    if start.scorer.tag_column:  # or "auto" might choose another
        config = config.updated({"tag_column": start.scorer.tag_column})
    counting = config.updated({"word_min_count": 1}) if are_few_corrections(examples, config, options) else config
    scorer = create_scorer(config, with_words(known.with_annotation(examples), examples, counting))
    scorer.inherit(start.scorer)
    return replace(start, scorer=scorer)
