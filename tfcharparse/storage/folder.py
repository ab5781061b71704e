"""A trainable model on disk: JSON and weights, with no pickle."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfcharparse.errors import ModelError
from tfcharparse.graph.frozen import Frozen
from tfcharparse.graph.saved_model import write_saved_model
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline, lemma_categories
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.scorer import create_model
from tfcharparse.models.transformer import FrozenTransformer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.storage.manifest import (
    EXPORT_MANIFEST,
    MODEL_MANIFEST,
    checksums,
    dump_manifest,
    read_manifest,
    verify,
)
from tfcharparse.text.edits import Edits
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.tokenizer import TextVocabularies, Tokenizer


def save_model(pipeline: Pipeline, folder: Path) -> None:
    config = dataclasses.asdict(pipeline.scorer.settings)
    content = {"scorer": config.pop("scorer"), "config": config}
    for name, part in vars(pipeline).items():
        if part is not None:
            content["vocabularies" if name == "scorer" else name] = vars(part.known)
            part.save_weights(_weights(folder, name))
    content["checksums"] = checksums(folder, "*.h5")
    (folder / MODEL_MANIFEST).write_text(dump_manifest(content), encoding="utf-8")


def write_export(pipeline: Pipeline, transformer: FrozenTransformer | None, folder: Path) -> None:
    reads_text = pipeline.tokenizer is not None
    manifest = {"tag_column": pipeline.scorer.tag_column, "reads_text": reads_text, "text_ops": transformer is not None}
    write_saved_model(Frozen(pipeline, transformer), folder, dump_manifest(manifest))
    (folder / EXPORT_MANIFEST).parent.mkdir()
    content = dump_manifest({**manifest, "checksums": checksums(folder, "saved_model.pb")})
    (folder / EXPORT_MANIFEST).write_text(content, encoding="utf-8")


def load_config(folder: Path) -> Config:
    return _read(folder)[0]


def _read(folder: Path) -> tuple[Config, dict[str, Any]]:
    if not (folder / MODEL_MANIFEST).is_file():
        raise ModelError(f"{folder}: not a model folder (an export holds too little for this)")
    content = read_manifest(folder / MODEL_MANIFEST)
    for preset in PRESETS.values():
        if preset.scorer == content.get("scorer"):
            with _reading(folder / MODEL_MANIFEST):
                return preset.updated(content["config"]), content
    raise ModelError(f"{folder}: unknown scorer {content.get('scorer')!r}")


def load_model(folder: Path) -> Pipeline:
    config, content = _read(folder)
    verify(folder, content)
    with _reading(folder / MODEL_MANIFEST):
        known = Vocabularies(**content["vocabularies"])
        categories = lemma_categories(known.tags)
        pipeline = Pipeline(
            create_model(config, known),
            Tokenizer(TextVocabularies(**content["tokenizer"])) if "tokenizer" in content else None,
            Rewriter(Edits(**content["expander"]), [0]) if "expander" in content else None,
            Rewriter(Edits(**content["lemmatizer"]), categories) if "lemmatizer" in content else None,
        )
    for name, part in vars(pipeline).items():
        if part is not None:
            with _reading(_weights(folder, name)):
                part.load_weights(_weights(folder, name))
    return pipeline


def _weights(folder: Path, part: str) -> Path:
    return folder / f"{'model' if part == 'scorer' else part}.weights.h5"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path}: damaged model: {str(error).splitlines()[0]}") from None
