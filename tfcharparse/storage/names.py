"""Finding a model by its name: an installed package, or a repository on Hugging Face. Imports no TensorFlow."""

import os
from pathlib import Path

from tfcharparse.errors import ModelError
from tfcharparse.extras import require
from tfcharparse.files import PathLike

ENTRY_POINTS = "tfcharparse.models"
HUB = "hf://"
HOW_TO_GET = "`tfcharparse models` lists the installed ones; pip install a model's wheel, or train one"


def installed() -> dict[str, Path]:
    """The folder of each model, by name. A package is only data, so none is imported."""
    from importlib.metadata import entry_points  # slow to import, and a path needs none of it

    found = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)
    return {entry.name: Path(str(entry.dist.locate_file(entry.module))) for entry in found if entry.dist}


def locate(model: PathLike) -> Path:
    """A path that exists wins. Otherwise `model` may be a model's name, such as hu_szeged, or its first part."""
    name = os.fspath(model)
    if os.path.exists(name):
        return Path(name)
    if name.startswith(HUB):
        return _download(name)
    folders = installed()
    matches = [name] if name in folders else [each for each in folders if each.partition("_")[0] == name]
    if len(matches) > 1:
        raise ModelError(f"{name}: several models are installed; name one of {', '.join(matches)}")
    if not matches:
        raise ModelError(f"{name}: not a tfcharparse model folder, export or name; {HOW_TO_GET}")
    return folders[matches[0]]


def _download(name: str) -> Path:
    hub = require("huggingface_hub", "hub")
    try:
        return Path(hub.snapshot_download(name.removeprefix(HUB)))
    except (OSError, ValueError) as error:
        raise ModelError(f"{name}: cannot download it: {str(error).strip().splitlines()[0]}") from None
