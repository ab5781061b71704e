"""A model as a wheel of data, which registers itself by an entry point."""

import base64
import hashlib
import io
import re
import tempfile
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, staged
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.weights import is_table
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.card import CARD, model_card
from tfcharparse.storage.folder import load_model, write_model
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest
from tfcharparse.storage.names import ENTRY_POINTS, locate

WANTED_BYTES = 7_000_000
# Ways to round, finest first: the least steps to a standard deviation of a kernel, and of a table of embeddings.
# Tables are most of a model, and bear more noise.
PRECISIONS = ((64, 8), (24, 4), (8, 3), (8, 1.5))
LEAST_ROUNDED = 2000  # numbers in a weight; a smaller one takes no room
WHEEL = "Wheel-Version: 1.0\nGenerator: tfcharparse\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package(model: PathLike, name: str, output: PathLike, *, version: str = "1.0.0", notes: str = "") -> Path:
    """Writes a wheel into the folder `output`, and returns its path. `notes` is Markdown for the model's card."""
    if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name):
        raise InputError(f"{name!r} is no name for a model; use lower-case letters, digits and _, as in hu_szeged")
    if not re.fullmatch(r"\d+(\.\d+)*", version, re.ASCII):
        raise InputError(f"{version!r} is no version; use numbers, as in 1.0.0")
    module = f"tfcharparse_model_{name}"
    wheel = Path(output, f"{module}-{version}-py3-none-any.whl")
    if wheel.exists():
        raise InputError(f"{wheel} exists; remove it, or give another version")

    source = locate(model)
    pipeline = load_model(source)
    context = ContextEncoder(pipeline.scorer.settings)
    info = read_manifest(find_export(source) / EXPORT_MANIFEST).get("info", {})
    texts = _metadata(name, module, version, info, notes)
    exact = [(weight, weight.numpy()) for weight in pipeline.weights().values()]
    for kernel_steps, table_steps in PRECISIONS:
        for weight, values in exact:
            weight.assign(_rounded(values, table_steps if is_table(weight) else kernel_steps))
        files = _model_files(pipeline, context, module, info) | texts
        content = _zipped(files, f"{module}-{version}.dist-info/RECORD")
        if len(content) <= WANTED_BYTES:
            break
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with staged(wheel) as scratch:
        scratch.write_bytes(content)
    return wheel


def _model_files(pipeline: Pipeline, context: ContextEncoder, module: str, info: Mapping[str, Any]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_model(pipeline, context, folder, info)
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        return {f"{module}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}


def _metadata(name: str, module: str, version: str, info: Mapping[str, Any], notes: str) -> dict[str, bytes]:
    card, about = model_card(name, info, notes), f"{module}-{version}.dist-info"
    headers = {
        "Metadata-Version": "2.1",
        "Name": module.replace("_", "-"),
        "Version": version,
        "Summary": f"The {name} model for tfcharparse",
        "License": " ".join((info.get("licence") or "not recorded").split()),
        "Requires-Dist": f"tfcharparse>={metadata.version('tfcharparse')}",
        "Description-Content-Type": "text/markdown",
    }
    texts = {
        f"{module}/{CARD}": card,
        f"{about}/METADATA": "".join(f"{key}: {value}\n" for key, value in headers.items()) + "\n" + card,
        f"{about}/WHEEL": WHEEL,
        f"{about}/entry_points.txt": f"[{ENTRY_POINTS}]\n{name} = {module}\n",
    }
    return {path: text.encode() for path, text in texts.items()}


def _rounded(values: np.ndarray, steps: float) -> np.ndarray:
    """To multiples of a power of two. They keep their type, and compress far better."""
    if values.size < LEAST_ROUNDED or not values.std():
        return values
    step = 2 ** np.floor(np.log2(values.std() / steps))
    largest = np.abs(values).max() // step  # so that nothing outgrows an integer type
    return np.asarray(np.rint(values / step).clip(-largest, largest) * step + 0.0, values.dtype)  # -0 becomes 0


def _zipped(files: Mapping[str, bytes], record: str) -> bytes:
    """With the file `record`, which lists the others."""

    def checksum(content: bytes) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

    rows = [f"{name},sha256={checksum(content)},{len(content)}\n" for name, content in files.items()]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {**files, record: "".join([*rows, f"{record},,\n"]).encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16  # a file that everyone may read
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 9)
    return buffer.getvalue()
