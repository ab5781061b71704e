"""A trainable model on disk: JSON and weights, with no pickle."""

import dataclasses
from pathlib import Path

import numpy as np

from tfcharparse.errors import ModelError
from tfcharparse.models.config import Config
from tfcharparse.models.manifest import MODEL_MANIFEST, dump_manifest, read_manifest
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.scorer import Scorer, create_model
from tfcharparse.models.vocabularies import Vocabularies

WEIGHTS = "model.weights.h5"


def save_model(model: Scorer, folder: Path) -> None:
    content = {
        "scorer": model.settings.scorer,
        "config": dataclasses.asdict(model.settings),
        "vocabularies": vars(model.known),
    }
    (folder / MODEL_MANIFEST).write_text(dump_manifest(content), encoding="utf-8")
    model.save_weights(folder / WEIGHTS)


def load_config(folder: Path) -> Config:
    if not (folder / MODEL_MANIFEST).is_file():
        raise ModelError(f"{folder}: not a model folder (an export cannot be trained)")
    content = read_manifest(folder / MODEL_MANIFEST)
    for preset in PRESETS.values():
        if preset.scorer == content.get("scorer"):
            return preset.updated(content["config"])
    raise ModelError(f"{folder}: unknown scorer {content.get('scorer')!r}")


def load_model(folder: Path) -> Scorer:
    model = create_model(load_config(folder), Vocabularies(**read_manifest(folder / MODEL_MANIFEST)["vocabularies"]))
    try:
        model.load_weights(folder / WEIGHTS)
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"{folder / WEIGHTS}: damaged model: {str(error).splitlines()[0]}") from None
    return model


def copy_weights(source: Scorer, target: Scorer) -> None:
    """Into a model whose vocabularies have grown. The new rows and columns keep their initial values."""
    for old, new in zip(source.weights, target.weights, strict=True):
        value = np.array(new.numpy())
        value[tuple(map(slice, old.shape))] = old.numpy()
        new.assign(value)
