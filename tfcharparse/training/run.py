"""A training run, stage by stage."""

import logging
from typing import Any

import keras

from tfcharparse.files import digest
from tfcharparse.models.config import Config
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_model
from tfcharparse.storage.manifest import find_export
from tfcharparse.training.calibrate import calibrate
from tfcharparse.training.context import add_arrays
from tfcharparse.training.dev import DevSet
from tfcharparse.training.fit import fit
from tfcharparse.training.mix import epoch, mix
from tfcharparse.training.options import Options
from tfcharparse.training.publish import publish
from tfcharparse.training.read import Corpus, read
from tfcharparse.training.schedule import schedule
from tfcharparse.training.start import initial_pipeline
from tfcharparse.training.teach import teach
from tfcharparse.training.text import read_usage, with_text_models
from tfcharparse.training.workspace import Workspace

logger = logging.getLogger(__name__)


def run(options: Options, workspace: Workspace) -> None:
    start = load_model(options.init_from) if options.init_from else None
    config = options.config(start.scorer.settings if start else None)
    corpus = read(options, config, start)
    record = _record(options, config, corpus)
    if workspace.is_finished(record):
        logger.info("%s is already trained", workspace.output)
        return
    workspace.begin(record)

    silver = teach(options, config, workspace)
    context = ContextEncoder(config)
    examples = corpus.train + silver
    add_arrays(examples + corpus.dev, context)
    keras.utils.set_random_seed(options.seed)
    pipeline = initial_pipeline(examples, config, options, start, context.width)
    usage = read_usage(pipeline, options)
    plan = schedule(pipeline.scorer, examples, options, start.scorer if start else None)
    sources = mix(corpus.train, silver, plan.config, pipeline.scorer.known.dotless_i, options.seed)
    add_arrays(epoch(sources), context)

    logger.info("training on %d sentences (%d model-labelled), up to %d steps", len(examples), len(silver), plan.steps)
    dev = DevSet(pipeline.scorer, corpus.dev)
    fit(pipeline.scorer, epoch(sources), dev, plan, options.seed, workspace)
    calibrate(dev)
    pipeline = with_text_models(pipeline, corpus.train, usage, options)
    publish(pipeline, context, corpus, sources, dev, options, workspace)


def _record(options: Options, config: Config, corpus: Corpus) -> dict[str, Any]:
    """All that decides the result. Files stand as their hashes."""
    files = {
        "--init-from": options.init_from and find_export(options.init_from) / "saved_model.pb",
        "--teacher": options.teacher and find_export(options.teacher) / "saved_model.pb",
        "--vectors": options.vectors,
        "--unlabelled": options.unlabelled,
    }
    return {
        "treebank": corpus.fingerprint,
        **{"--seed": options.seed, "--encoding": options.encoding, "--input": options.input},
        "--new-scheme": options.new_scheme,
        **{option: digest(path) if path else None for option, path in files.items()},
        **config.as_dict(),
    }
