"""A whole training run, from a treebank to a model folder."""

import dataclasses
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import keras

from tfcharparse.data.example import Example
from tfcharparse.data.recombination import recombine
from tfcharparse.data.treebank import Treebank
from tfcharparse.errors import InputError
from tfcharparse.files import digest
from tfcharparse.models.config import BiLSTMConfig, Config
from tfcharparse.models.pipeline import Pipeline, copy_weights
from tfcharparse.models.scorer import create_model
from tfcharparse.models.transformer import FrozenTransformer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.storage.folder import load_model, save_model, write_export
from tfcharparse.storage.manifest import SAVED_MODEL, find_export
from tfcharparse.training.context import add_contexts
from tfcharparse.training.dev import DevSet
from tfcharparse.training.distillation import label
from tfcharparse.training.loop import fit
from tfcharparse.training.text import with_text_models
from tfcharparse.training.vectors import read_vectors, train_cbow
from tfcharparse.training.workspace import Workspace

MOST_HELD_OUT = 1000
MOST_COPIES = 40
RECOMBINED_WORDS = 1_000_000  # at most; a larger treebank needs none
GOLD_SHARE = 0.1  # of the words that a distilled model trains on, at least
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resources:
    """What a run uses beside its treebank. `unlabelled` feeds the `teacher`, or else word2vec."""

    init_from: Path | None = None
    vectors: Path | None = None
    teacher: Path | None = None
    unlabelled: Path | None = None
    encoding: str = "utf-8"
    running_text: bool = False  # whether `unlabelled` is, in place of the `tokens` format

    def check(self, config: Config) -> None:
        needs_vectors = "pretrained" in config.representations and not self.init_from
        if self.teacher and not (self.unlabelled and isinstance(config, BiLSTMConfig)):
            raise InputError("--teacher needs --unlabelled, and a preset that reads only words")
        if self.running_text and not self.teacher:
            raise InputError("--input text needs --teacher")
        if needs_vectors and not (self.vectors or self.unlabelled):
            raise InputError("this preset needs word vectors: give --vectors FILE, or --unlabelled FILE to train them")
        if self.vectors and not needs_vectors:
            raise InputError("--vectors is for new models of the w2v presets")
        if self.unlabelled and not self.teacher and (self.vectors or not needs_vectors):
            raise InputError("--unlabelled needs --teacher, or a w2v preset without --vectors")

    def fingerprints(self) -> dict[str, str | None]:
        files = {
            "--init-from": self.init_from and find_export(self.init_from) / "saved_model.pb",
            "--teacher": self.teacher and find_export(self.teacher) / "saved_model.pb",
            "--vectors": self.vectors,
            "--unlabelled": self.unlabelled,
        }
        reading = {"--encoding": self.encoding, "--input": "text" if self.running_text else "tokens"}
        return {**reading, **{option: digest(path) if path else None for option, path in files.items()}}


def train(treebank: Treebank, config: Config, workspace: Workspace, resources: Resources, seed: int) -> None:
    run = {"treebank": treebank.fingerprint, "--seed": seed, **resources.fingerprints(), **dataclasses.asdict(config)}
    if workspace.is_finished(run):
        logger.info("%s is already trained", workspace.output)
        return
    gold, dev = _train_and_dev(treebank, config.oracle)
    workspace.begin(run)
    silver: list[Example] = []
    if resources.teacher and resources.unlabelled and isinstance(config, BiLSTMConfig):
        folder = workspace.folder / "labelled"
        parts = label(resources.teacher, resources.unlabelled, folder, resources.encoding, resources.running_text)
        built = Treebank.from_files(parts, data_dir=folder)
        silver = [example for example in built.examples("train", config.oracle) if example.actions]
        config = replace(config, dropout=config.distilled_dropout, effort=config.distilled_effort)

    transformer = None
    if isinstance(config, BiLSTMConfig) and config.transformer:
        transformer = FrozenTransformer(config.transformer, config.transformer_layers)
        add_contexts(gold + silver + dev, transformer)
    keras.utils.set_random_seed(seed)
    pipeline = _initial_pipeline(gold + silver, config, resources, transformer.width if transformer else 0, seed)
    model = pipeline.scorer
    steps = config.steps or model.default_steps(gold + silver)
    logger.info("training on %d sentences (%d model-labelled), up to %d steps", len(gold + silver), len(silver), steps)

    dev_set = DevSet(model, dev)
    progress = fit(model, _mixture(gold, silver, config, seed), dev_set, steps, seed, workspace)
    dev_set.calibrate()
    pipeline = with_text_models(pipeline, gold, seed)
    with workspace.publishing() as folder:
        save_model(pipeline, folder)
        write_export(pipeline, transformer, folder / SAVED_MODEL)
    best = f"dev {config.select_by.upper()} {progress.best_score:.2f} at step {progress.best_step}"
    logger.info("wrote %s: %s", workspace.output, best)


def _train_and_dev(treebank: Treebank, oracle: str) -> tuple[list[Example], list[Example]]:
    examples, dev = treebank.examples("train", oracle), treebank.examples("dev", oracle)
    if not dev:
        stride = max(min(10, len(examples)), len(examples) // MOST_HELD_OUT)
        dev = examples[stride - 1 :: stride]
        del examples[stride - 1 :: stride]
        logger.info("no dev data: holding out %d training sentences", len(dev))
    derivable = [example for example in examples if example.actions]
    if dropped := len(examples) - len(derivable):
        logger.warning("left out %d of %d training trees that %s cannot derive", dropped, len(examples), oracle)
    if not derivable:
        raise InputError("no sentences are left to train on")
    return derivable, dev


def _mixture(gold: list[Example], silver: list[Example], config: Config, seed: int) -> list[Example]:
    """An epoch: the treebank, repeated to hold its share beside model-labelled or recombined trees."""
    words = sum(map(len, gold))
    if silver:
        return gold * max(1, round(GOLD_SHARE * sum(map(len, silver)) / words)) + silver
    if not config.recombination:
        return gold
    copies = min(MOST_COPIES, RECOMBINED_WORDS // words)
    return gold * max(1, copies // 4) + recombine(gold, copies, config.recombination, config.oracle, seed)


def _initial_pipeline(
    examples: list[Example], config: Config, resources: Resources, context_dim: int, seed: int
) -> Pipeline:
    if resources.init_from:
        source = load_model(resources.init_from)
        if source.scorer.tag_column:
            config = config.updated({"tag_column": source.scorer.tag_column})
        model = create_model(config, source.scorer.known.grown(examples, config))
        copy_weights(source.scorer, model)
        return replace(source, scorer=model)
    known = Vocabularies(context_dim=context_dim).grown(examples, config)
    if "pretrained" not in config.representations:
        return Pipeline(create_model(config, known))
    if resources.vectors:
        words, vectors = read_vectors(resources.vectors, config)
    elif resources.unlabelled:
        words, vectors = train_cbow(resources.unlabelled, config, seed, resources.encoding)
    model = create_model(config, replace(known, pretrained_words=words, pretrained_dim=vectors.shape[1]))
    model.words.chains["pretrained"][0].fixed.embeddings.assign(vectors)
    return Pipeline(model)
