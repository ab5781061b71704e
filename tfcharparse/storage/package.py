"""A model as a wheel of data, which registers itself by an entry point."""

import base64
import hashlib
import re
import tempfile
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, staged
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.card import CARD, model_card
from tfcharparse.storage.folder import load_model, write_model
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest
from tfcharparse.storage.names import ENTRY_POINTS, locate

# The least steps to a standard deviation, when weights are rounded. Embeddings are most of a model, and bear noise.
KERNEL_STEPS, EMBEDDING_STEPS = 8, 3
LEAST_ROUNDED = 2000  # numbers in a weight; a smaller one takes no room
LEAST_TABLE_ROWS = 5000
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
    info = read_manifest(find_export(source) / EXPORT_MANIFEST).get("info", {})
    for weight in pipeline.weights().values():
        is_table = len(weight.shape) == 2 and weight.shape[0] > LEAST_TABLE_ROWS
        weight.assign(_rounded(weight.numpy(), EMBEDDING_STEPS if is_table else KERNEL_STEPS))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_model(pipeline, ContextEncoder(pipeline.scorer.settings), folder, info)
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        files = {f"{module}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}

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
    wheel.parent.mkdir(parents=True, exist_ok=True)
    _write_wheel(wheel, files | {path: text.encode() for path, text in texts.items()}, f"{about}/RECORD")
    return wheel


def _rounded(values: np.ndarray, steps: int) -> np.ndarray:
    """To multiples of a power of two. They keep their type, and compress far better."""
    if values.size < LEAST_ROUNDED or not values.std():
        return values
    step = 2 ** np.floor(np.log2(values.std() / steps))
    largest = np.abs(values).max() // step  # so that nothing outgrows an integer type
    return np.asarray(np.rint(values / step).clip(-largest, largest) * step + 0.0, values.dtype)  # -0 becomes 0


def _write_wheel(path: Path, files: Mapping[str, bytes], record: str) -> None:
    def checksum(content: bytes) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

    rows = [f"{name},sha256={checksum(content)},{len(content)}\n" for name, content in files.items()]
    with staged(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in {**files, record: "".join([*rows, f"{record},,\n"]).encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16  # a file that everyone may read
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 9)
