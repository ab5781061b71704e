"""A training run, stage by stage."""

import logging
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

import keras

from tfcharparse.data.example import Example
from tfcharparse.errors import InputError
from tfcharparse.files import digest
from tfcharparse.models.backbone import load_backbone
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Scorer
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_config, load_model
from tfcharparse.storage.manifest import checksums, find_export
from tfcharparse.training import mix
from tfcharparse.training.calibrate import calibrate
from tfcharparse.training.context import add_arrays
from tfcharparse.training.dev import DevSet
from tfcharparse.training.fit import fit
from tfcharparse.training.jackknife import jackknifed, retagged
from tfcharparse.training.options import Options
from tfcharparse.training.outlook import announce_distillation, announce_downloads
from tfcharparse.training.publish import publish
from tfcharparse.training.read import Corpus, read
from tfcharparse.training.schedule import schedule, with_steps_for
from tfcharparse.training.silver import Silver
from tfcharparse.training.start import initial_pipeline
from tfcharparse.training.teach import teach
from tfcharparse.training.text import read_usage, with_text_models
from tfcharparse.training.workspace import Workspace
from tfcharparse.treebank.scoring import evaluate

SAMPLED_PARTS = 64  # of the model-labelled text, about a million words, from which the vocabularies are made
logger = logging.getLogger(__name__)


class Trained(NamedTuple):
    pipeline: Pipeline
    context: ContextEncoder
    dev: DevSet


def run(options: Options, workspace: Workspace) -> None:
    start = load_model(options.init_from) if options.init_from else None
    config = options.config(start.scorer.settings if start else None)
    given_teacher = load_config(options.teacher) if options.teacher else None
    if given_teacher and not given_teacher.predicts_tags:
        raise InputError(f"{options.teacher} cannot teach: it predicts no tags")
    corpus = read(options, config, start)
    record = _record(options, config, corpus)
    if workspace.is_finished(record):
        logger.info("%s is already trained", workspace.output)
        return
    stages, own_teacher = Stages(options, corpus, workspace), options.own_teacher()
    announce_downloads(options, [config, own_teacher] if own_teacher else [config])
    if teacher := given_teacher or own_teacher:
        announce_distillation(options, teacher, config, sum(map(len, corpus.train)))
    workspace.begin(record)

    silver = stages.labelled_text(config.oracle) if options.is_distilled else None
    if options.jackknife or (start and start.tagger):
        pipeline, context, dev = stages.train_with_tagger(config, start)
    else:
        pipeline, context, dev = stages.train("model", config, start, silver)
    publish(pipeline, context, corpus, silver, dev, options, workspace)


@dataclass(frozen=True)
class Stages:
    options: Options
    corpus: Corpus
    workspace: Workspace

    def labelled_text(self, oracle: str) -> Silver:
        silver = Silver(self.workspace.folder / "labelled", oracle)
        if silver.is_complete:
            return silver
        if config := self.options.own_teacher():
            teacher, context, _ = self.train("teacher", config)
        else:
            assert self.options.teacher
            teacher = load_model(self.options.teacher)
            context = ContextEncoder(teacher.scorer.settings)
        treebank = self.corpus.train + self.corpus.dev
        for example in treebank:
            example.arrays.clear()
        teach(teacher, context, treebank, self.options, silver)
        return silver

    def train_with_tagger(self, config: Config, start: Pipeline | None) -> Trained:
        """The parser learns from predicted tags. The tagger brings the tokenizer and the lemmatizer along."""
        tagging, predicted = self.predict_tags(start)
        parsing = replace(self, corpus=predicted).train("model", config, start)
        return parsing._replace(pipeline=replace(tagging, scorer=parsing.pipeline.scorer, tagger=tagging.scorer))

    def predict_tags(self, start: Pipeline | None = None) -> tuple[Pipeline, Corpus]:
        """A tagger that has learned from the whole training set, and the corpus with predicted tags."""
        options, gold = self.options.for_tagger(), self.corpus
        old = replace(start, scorer=start.first_reader, tagger=None) if start else None
        tagger_config = options.config(old.scorer.settings if old else None)
        tagging = replace(self, options=options).train("tagger", tagger_config, old).pipeline

        def train_fold(name: str, examples: list[Example]) -> Scorer:
            stages = Stages(options, replace(gold, train=examples), self.workspace)
            return stages.train(name, replace(tagger_config, tokenizer=False, lemmatizer=False)).pipeline.scorer

        folds = self.options.jackknife
        train = jackknifed(gold.train, folds, train_fold) if folds else retagged(gold.train, tagging.scorer)
        predicted = replace(gold, train=train, dev=retagged(gold.dev, tagging.scorer))
        for name, truth, found in (("training", gold.train, predicted.train), ("dev", gold.dev, predicted.dev)):
            scores = evaluate(map(Example.as_sentence, truth), map(Example.as_sentence, found)).as_dict()
            if scores["upos"] is not None:
                logger.info("predicted tags: %.2f%% of the %s set's UPOS are right", scores["upos"], name)
        return tagging, predicted

    def train(self, name: str, config: Config, start: Pipeline | None = None, silver: Silver | None = None) -> Trained:
        options, gold, seed = self.options, self.corpus.train, self.options.seed
        context = ContextEncoder(config)
        add_arrays(gold + self.corpus.dev, context)
        parts = Random(seed).sample(range(silver.parts), min(silver.parts, SAMPLED_PARTS)) if silver else []
        examples = gold + [example for part in parts if silver for example in silver.examples(part)]
        keras.utils.set_random_seed(seed)
        pipeline = initial_pipeline(examples, config, options, start)
        if name == "model":
            load_backbone.cache_clear()
        usage = read_usage(pipeline, options)
        scorer = pipeline.scorer
        plan = schedule(scorer, examples, options, start.scorer if start else None)
        del examples
        if silver:
            lessons = mix.from_teacher(scorer, gold, silver, plan.config, context, seed)
            plan = with_steps_for(plan, lessons.epoch_steps)
        else:
            lessons = mix.from_treebank(scorer, gold, plan.config, context, seed)

        taught = f" and {silver.size['sentences']} model-labelled ones" if silver else ""
        logger.info("training the %s on %d sentences%s, up to %d steps", name, len(gold), taught, plan.steps)
        dev = DevSet(scorer, self.corpus.dev)
        fit(scorer, lessons, dev, plan, self.workspace, name)
        calibrate(dev)
        return Trained(with_text_models(pipeline, gold, usage, options), context, dev)


def _record(options: Options, config: Config, corpus: Corpus) -> dict[str, Any]:
    """All that decides the result. Files stand as their hashes."""
    models = {"--init-from": options.init_from, "--teacher": options.teacher}
    teacher = options.own_teacher()
    return {
        "treebank": corpus.fingerprint,
        **{"--seed": options.seed, "--encoding": options.encoding, "--input": options.input},
        **{"--new-scheme": options.new_scheme, "--text-words": options.text_words},
        **{option: checksums(find_export(path)) if path else None for option, path in models.items()},
        "--vectors": digest(options.vectors) if options.vectors else None,
        "--unlabelled": " ".join(text.fingerprint() for text in options.texts) or None,
        "teacher": teacher and teacher.as_dict(),
        "--jackknife": options.jackknife,
        "tagger": options.for_tagger().config(None).as_dict() if options.jackknife else None,
        **config.as_dict(),
    }
