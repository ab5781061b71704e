"""Reading text, and writing files and folders so that no reader sees half of one."""

import gzip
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


def display_name(path: PathLike) -> str:
    return "<stdin>" if path == STANDARD_STREAM else os.fspath(path)


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yields (line number, line without its ending) from a file, a .gz file or "-"."""
    name = display_name(path)
    opener: Any = gzip.open if name.endswith(".gz") else open
    binary = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_STREAM else opener(path, "rb")
    number = 0
    # Bad bytes become surrogates, so that the error can name their line.
    with io.TextIOWrapper(binary, encoding, errors="surrogateescape") as text:
        try:
            while line := text.readline(MAX_LINE_LENGTH + 1):
                number += 1
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(f"{name}:{number}: the line has over {MAX_LINE_LENGTH:,} characters")
                line.encode()
                # Files joined with `cat` have byte order marks past the first line.
                yield number, line.lstrip("\ufeff").rstrip("\n")
        except UnicodeError:
            raise InputError(
                f"{name}:{max(number, 1)}: not valid {encoding}; give the file's encoding with --encoding"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name}:{number + 1}: damaged gzip file: {error}") from None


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
