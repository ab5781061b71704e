"""The JSON files that mark model folders and exports with their format. Imports no TensorFlow."""

import json
from pathlib import Path
from typing import Any

from tfcharparse.errors import InputError, ModelError
from tfcharparse.files import PathLike, digest
from tfcharparse.storage.names import locate

FORMAT_VERSION = 3
MODEL_MANIFEST = "model.json"
EXPORT_MANIFEST = "assets.extra/tfcharparse.json"
SAVED_MODEL = "saved_model"
RUN_RECORD = "run.json"
UNFINISHED = "unfinished.tfcharparse"  # the folder of a run that has not ended


def dump_manifest(content: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **content}, ensure_ascii=False)


def parse_manifest(text: bytes, source: object) -> dict[str, Any]:
    try:
        content = dict(json.loads(text))
        newer = content["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{source}: damaged model: its manifest cannot be read") from None
    if newer:
        raise ModelError(f"{source}: format version {content['format_version']} needs a newer tfcharparse")
    return content


def read_manifest(path: Path) -> dict[str, Any]:
    return parse_manifest(path.read_bytes(), path)


def checksums(export: Path) -> dict[str, str]:
    """Of the files that hold weights."""
    paths = [export / "saved_model.pb", *sorted(export.glob("variables/*"))]
    return {path.relative_to(export).as_posix(): digest(path) for path in paths}


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """A changed byte among the weights would otherwise give wrong trees and no error."""
    for name, expected in manifest.get("checksums", {}).items():
        if not (folder / name).is_file() or digest(folder / name) != expected:
            raise ModelError(f"{folder / name}: damaged model: the file is missing or has changed")


def require_tokenizer(reads_text: bool) -> None:
    if not reads_text:
        raise InputError("this model has no tokenizer, so it takes only words")


def versions(base: Path) -> list[int]:
    return sorted(int(path.name) for path in base.glob("*") if path.name.isascii() and path.name.isdigit())


def find_export(path: PathLike) -> Path:
    """The SavedModel of a model folder, of an export, or of a folder of numbered exports."""
    folder = locate(path)
    for candidate in (folder, folder / SAVED_MODEL, *(folder / str(newest) for newest in versions(folder)[-1:])):
        if (candidate / EXPORT_MANIFEST).is_file():
            return candidate
    if (folder / UNFINISHED).is_dir():
        raise ModelError(f"{path}: training has not finished; run it again with --resume")
    raise ModelError(f"{path}: not a tfcharparse model folder or export")


def own_files(folder: Path) -> list[str] | None:
    """The files that training wrote into a model folder, relative to it; None if it is no model folder of ours."""
    try:
        content = json.loads((folder / MODEL_MANIFEST).read_bytes())
        if not {"format_version", "scorer", "config", "vocabularies", "checksums"} <= content.keys():
            return None
    except (OSError, ValueError, AttributeError):
        return None
    content = read_manifest(folder / MODEL_MANIFEST)
    return list(content["files"]) if content["format_version"] > 1 else [*content["checksums"], *_FILES_OF_FORMAT_1]


_FILES_OF_FORMAT_1 = [  # beside the weights, which have checksums
    *(MODEL_MANIFEST, RUN_RECORD),
    *(f"{SAVED_MODEL}/{name}" for name in ("saved_model.pb", "fingerprint.pb", EXPORT_MANIFEST)),
    *(f"{SAVED_MODEL}/variables/variables.{name}" for name in ("index", "data-00000-of-00001")),
]
