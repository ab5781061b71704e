"""The last stage: writing the model, with a record of what it is, into the output folder."""

import logging
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import write_model
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest
from tfcharparse.training.dev import DevSet
from tfcharparse.training.mix import Source
from tfcharparse.training.options import Options
from tfcharparse.training.read import Corpus
from tfcharparse.training.workspace import Workspace

logger = logging.getLogger(__name__)


def publish(
    pipeline: Pipeline,
    context: ContextEncoder,
    corpus: Corpus,
    sources: Sequence[Source],
    dev: DevSet,
    options: Options,
    workspace: Workspace,
) -> None:
    logger.info("writing the model")
    known = pipeline.scorer.known
    scores = dev.score().as_dict() if dev.gold else {}
    earlier = (
        read_manifest(find_export(options.init_from) / EXPORT_MANIFEST).get("info", {}) if options.init_from else {}
    )
    licences = [earlier.get("licence"), corpus.licence]
    scored = ["uas", "las", *(known.filled_columns if pipeline.scorer.settings.predicts_tags else ())]
    info = {
        "version": metadata.version("tfcharparse"),
        "trained_on": [*earlier.get("trained_on", ()), *_trained_on(corpus, sources, options)],
        "settings": pipeline.scorer.settings.as_dict(),
        "dev_scores": {name: round(scores[name], 2) for name in scored if scores.get(name) is not None},
        "labels": sorted({*known.root_labels, *known.word_labels}),
        "licence": " and ".join(dict.fromkeys(filter(None, licences))) or None,
    }
    with workspace.publishing() as folder:
        write_model(pipeline, context, folder, info, workspace.records())
    logger.info("wrote %s%s", workspace.output, f": dev LAS {scores['las']:.2f}" if scores.get("las") else "")


def _trained_on(corpus: Corpus, sources: Sequence[Source], options: Options) -> list[dict[str, Any]]:
    """Files stand by their names alone: a path can tell who trained the model."""
    names = {"treebank": corpus.name, "model-labelled": options.unlabelled and options.unlabelled.name}
    trees = [
        {"source": name, "name": names[name], "sentences": len(examples), "words": sum(map(len, examples))}
        for name, examples, _ in sources
        if name in names
    ]
    files = {"text": None if options.teacher else options.unlabelled, "vectors": options.vectors}
    return trees + [{"source": name, "name": path.name} for name, path in files.items() if path]
