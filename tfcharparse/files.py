"""Reading text, and writing files and folders so that no reader sees half of one."""

import codecs
import errno
import gzip
import hashlib
import io
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from tfcharparse.errors import InputError
from tfcharparse.pipes import PAUSE, arriving_lines

PathLike = str | os.PathLike[str]
File = PathLike | IO[Any]  # a name, "-", or a file that is open, in text or binary mode
STANDARD_STREAM = "-"
MAX_LINE_LENGTH = 1_000_000
GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
_DESCRIPTOR_NAME = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40  # in a chain, as in Linux


class Unreadable(str):
    """A line that cannot be used, and why."""

    reason: str


def display_name(file: File) -> str:
    if not isinstance(file, str | os.PathLike):
        return str(getattr(file, "name", "<file>"))
    return "<stdin>" if file == STANDARD_STREAM else os.fspath(file)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_text(binary: Any, name: str, encoding: str) -> IO[str]:
    """Decompresses by `name`. Bad bytes become surrogates, so that an error can name their line."""
    return io.TextIOWrapper(gzip.open(binary) if name.endswith(".gz") else binary, encoding, "surrogateescape")


def read_text(path: File, encoding: str = "utf-8") -> Iterator[str]:
    """Yields the lines of a file, a .gz file or "-", with their endings. A very long line comes in parts."""
    return (part for _, part in _readable(scan_text(path, encoding), path))


def read_lines(path: File, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yields (line number, line without its ending)."""
    return _readable(scan_lines(path, encoding), path)


def scan_text(file: File, encoding: str, pauses: bool = False) -> Iterator[tuple[int, str]]:
    """Like `read_text`, with line numbers, and with an `Unreadable` in place of an error where reading can go on.

    With `pauses`, a PAUSE comes before each wait for a pipe or a terminal.
    """
    name, number = display_name(file), 1
    bad_bytes = f"not valid {encoding}; give the file's encoding with --encoding"
    try:
        with _opened(file, encoding, pauses) as parts:
            for part in parts:
                try:
                    part.encode()
                except UnicodeError:
                    part = _unreadable(part, bad_bytes)
                yield number, part
                number += part[-1:] == "\n"
    except UnicodeError:
        raise InputError(f"{name}:{number}: {bad_bytes}") from None
    except GZIP_ERRORS as error:
        raise InputError(f"{name}:{number}: damaged gzip file: {error}") from None


def scan_lines(file: File, encoding: str, pauses: bool = False) -> Iterator[tuple[int, str]]:
    """Is to `read_lines` what `scan_text` is to `read_text`."""
    too_long = 0  # the number of the last such line, whose other parts are dropped
    for number, line in scan_text(file, encoding, pauses):
        if number == too_long and line is not PAUSE:
            continue
        if len(line) > MAX_LINE_LENGTH:
            too_long, line = number, _unreadable(line, f"the line has over {MAX_LINE_LENGTH:,} characters")
        # Files joined with `cat` have byte order marks past the first line.
        yield number, line.lstrip("\ufeff").rstrip("\r\n") if type(line) is str else line


def _unreadable(text: str, reason: str) -> Unreadable:
    line = Unreadable(text)
    line.reason = reason
    return line


def _readable(lines: Iterable[tuple[int, str]], file: File) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if isinstance(line, Unreadable):
            raise InputError(f"{display_name(file)}:{number}: {line.reason}")
        yield number, line


@contextmanager
def _opened(file: File, encoding: str, pauses: bool) -> Iterator[Iterator[str]]:
    """The lines of a file, the long ones in parts. A file that came open stays open."""
    longest = MAX_LINE_LENGTH + 1
    with ExitStack() as stack:
        text: Any = file
        if isinstance(file, str | os.PathLike):
            name = display_name(file)
            binary = open(sys.stdin.fileno(), "rb", closefd=False) if file == STANDARD_STREAM else open(file, "rb")
            stack.enter_context(binary)
            if pauses and not binary.seekable() and not name.endswith(".gz"):
                yield arriving_lines(binary.fileno(), encoding, longest)
                return
            text = stack.enter_context(as_text(binary, name, encoding))
        elif isinstance(file.read(0), bytes):
            text = as_text(file, "", encoding)
            stack.callback(lambda: text.closed or text.detach())
        yield iter(partial(text.readline, longest), "")


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path, and renames what was made there to `path` if all went well."""
    target = Path(os.path.realpath(path))
    if _descriptor_name(path) or _is_special(path):
        raise InputError(f"{path}: a stream or a device cannot be replaced; name a file")
    if not target.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist")
    # Renaming asks only for the folder's permission, and root may write to anything.
    if target.is_file() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        scratch = Path(folder) / target.name
        yield scratch
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def text_output(file: File) -> Iterator[IO[str]]:
    """Opens a file, a .gz file or "-" for UTF-8 text. A file is replaced only when complete.

    A stream, such as /dev/stdout or a file that came open, is written from where it stands, and stays open.
    """
    if not isinstance(file, str | os.PathLike):
        is_binary = isinstance(file, io.RawIOBase | io.BufferedIOBase) or (
            not isinstance(file, codecs.StreamReaderWriter) and "b" in str(getattr(file, "mode", ""))
        )
        yield codecs.getwriter("utf-8")(file) if is_binary else file  # type: ignore[misc]
        return
    with ExitStack() as stack:
        binary = _binary_output(file, stack)
        if os.fspath(file).endswith(".gz"):
            binary = stack.enter_context(gzip.open(binary, "wb"))
        yield stack.enter_context(io.TextIOWrapper(binary, "utf-8", newline="\n", line_buffering=binary.isatty()))


def _binary_output(path: PathLike, stack: ExitStack) -> Any:
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        return stack.enter_context(open(sys.stdout.fileno(), "wb", closefd=False))
    descriptor = _descriptor_name(path)
    if descriptor and descriptor["process"] in (None, str(os.getpid())):
        # To open the name again would empty the file behind it, or write at a position of its own.
        os.stat(path)  # an error that names the path, if the descriptor is not open
        sys.stdout.flush()
        return stack.enter_context(open(int(descriptor["number"]), "wb", closefd=False))
    if descriptor or _is_special(path) or os.path.isdir(path):  # the last fails, with the system's own words
        return stack.enter_context(open(path, "ab"))
    return stack.enter_context(open(stack.enter_context(staged(path)), "wb"))


def _descriptor_name(path: PathLike) -> re.Match[str] | None:
    """Follows links one at a time, to see whether `path` leads to an open descriptor, as /dev/stdout does."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        path = os.path.join(folder, name)
        if (match := _DESCRIPTOR_NAME.fullmatch(path)) or not os.path.islink(path):
            return match
        path = os.path.join(folder, os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)


def _is_special(path: PathLike) -> bool:
    """Whether it is a device, a pipe or a socket."""
    return os.path.exists(path) and stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
