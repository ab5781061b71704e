"""The last stage: writing the model, with a record of what it is, into the output folder."""

import logging
from importlib import metadata
from typing import Any

from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import write_model
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest
from tfcharparse.training.dev import DevSet
from tfcharparse.training.options import Options
from tfcharparse.training.read import Corpus
from tfcharparse.training.silver import Silver
from tfcharparse.training.workspace import Workspace

logger = logging.getLogger(__name__)


def publish(
    pipeline: Pipeline,
    context: ContextEncoder,
    corpus: Corpus,
    silver: Silver | None,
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
        "trained_on": [*earlier.get("trained_on", ()), *_trained_on(corpus, silver, options)],
        "settings": pipeline.scorer.settings.as_dict(),
        "dev_scores": {name: round(scores[name], 2) for name in scored if scores.get(name) is not None},
        "labels": sorted({*known.root_labels, *known.word_labels}),
        "licence": " and ".join(dict.fromkeys(filter(None, licences))) or None,
    }
    with workspace.publishing() as folder:
        write_model(pipeline, context, folder, info, workspace.records())
    logger.info("wrote %s%s", workspace.output, f": dev LAS {scores['las']:.2f}" if scores.get("las") else "")


def _trained_on(corpus: Corpus, silver: Silver | None, options: Options) -> list[dict[str, Any]]:
    size = {"sentences": len(corpus.train), "words": sum(map(len, corpus.train))}
    sources = [{"source": "treebank", "name": corpus.name, **size}]
    if silver:
        sources.append({"source": "model-labelled", "name": options.text_name, **silver.size})
    elif options.texts:
        sources.append({"source": "text", "name": options.text_name})
    if options.vectors:
        sources.append({"source": "vectors", "name": options.vectors.name})
    return sources
