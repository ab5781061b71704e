"""Reading text, and writing files and folders so that no reader sees half of one."""

import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from tfcharparse.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
MAX_LINE_LENGTH = 1_000_000
GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)


def display_name(path: PathLike) -> str:
    return "<stdin>" if path == STANDARD_STREAM else os.fspath(path)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_text(binary: Any, name: str, encoding: str) -> IO[str]:
    """Decompresses by `name`. Bad bytes become surrogates, so that an error can name their line."""
    return io.TextIOWrapper(gzip.open(binary) if name.endswith(".gz") else binary, encoding, "surrogateescape")


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yields the lines of a file, a .gz file or "-", with their endings. A very long line comes in parts."""
    name, number = display_name(path), 1
    binary = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_STREAM else open(path, "rb")
    with binary, as_text(binary, name, encoding) as text:
        try:
            while part := text.readline(MAX_LINE_LENGTH + 1):
                part.encode()
                yield part
                number += part[-1] == "\n"
        except UnicodeError:
            raise InputError(
                f"{name}:{number}: not valid {encoding}; give the file's encoding with --encoding"
            ) from None
        except GZIP_ERRORS as error:
            raise InputError(f"{name}:{number}: damaged gzip file: {error}") from None


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yields (line number, line without its ending)."""
    for number, line in enumerate(read_text(path, encoding), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"{display_name(path)}:{number}: the line has over {MAX_LINE_LENGTH:,} characters")
        # Files joined with `cat` have byte order marks past the first line.
        yield number, line.lstrip("\ufeff").rstrip("\n")


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path, and renames what was made there to `path` if all went well."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        scratch = Path(folder) / target.name
        yield scratch
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def text_output(path: PathLike) -> Iterator[IO[str]]:
    """Opens a file, a .gz file or "-" for UTF-8 text. A file is replaced only when complete."""
    if path == STANDARD_STREAM:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="\n", closefd=False) as stream:
            yield stream
        return
    opener: Any = gzip.open if os.fspath(path).endswith(".gz") else open
    # Renaming over a device or a pipe would replace it.
    special = os.path.exists(path) and not os.path.isfile(path)
    with (
        nullcontext(path) if special else staged(path) as scratch,
        opener(scratch, "wt", encoding="utf-8", newline="\n") as stream,
    ):
        yield stream
