"""Beam's file systems, with what they get wrong for us put right."""

import glob
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from apache_beam.io.aws.s3io import parse_s3_path
from apache_beam.io.filesystem import CompressionTypes, FileSystem
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from tfcharparse.errors import InputError, ModelError
from tfcharparse.extras import require

# A scheme's client library, and our extra that installs it.
CLIENTS = {"s3": ("boto3", "s3"), "gs": ("google.cloud.storage", "gcs"), "hdfs": ("hdfs", "hdfs")}


def is_local(path: str) -> bool:
    return FileSystems.get_scheme(path) is None


def absolute(path: str) -> str:
    """For workers, which may have started in another folder."""
    return str(Path(path).absolute()) if is_local(path) else path


def require_client(path: str) -> None:
    if client := CLIENTS.get(FileSystems.get_scheme(path)):
        require(*client)


def check_access(path: str, options: PipelineOptions) -> None:
    require_client(path)
    try:
        FileSystems.get_filesystem(path)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if FileSystems.get_scheme(path) == "s3":
        from botocore.exceptions import BotoCoreError, ClientError

        # Without credentials or a server, Beam would go on trying for hours.
        try:
            bucket, key = parse_s3_path(path, object_optional=True)
            _s3_client(options).list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=1)
        except (BotoCoreError, ClientError, ValueError) as error:
            raise InputError(f"{path}: {error}") from None


def find_files(pattern: str) -> list[str]:
    """Beam's own matching passes over names with a backslash, links to folders, and links that lead nowhere."""
    pattern += "*" if pattern.endswith("/") else ""
    if is_local(pattern):
        if os.path.isfile(pattern):
            return [pattern]
        # For `glob`, ** reaches into folders only where it stands alone.
        paths = glob.iglob(re.sub(r"\*\*(?=[^/])", "**/*", pattern), recursive=True, include_hidden=True)
        return sorted({path for path in paths if not os.path.isdir(path) and os.path.lexists(path)})
    # Widen Beam's expression, so that * takes a backslash and **/ may stand for no folder, as on a disk.
    expression = FileSystem.translate_pattern(pattern).replace(r"[^/\\]*", "[^/]*").replace("/.*/", "/(?:.*/)?")
    prefix = re.split(r"[*?[]", pattern)[0]
    return [path for path in _starting_with(prefix) if path == pattern or re.match(expression, path)]


def _starting_with(prefix: str) -> list[str]:
    [found] = FileSystems.match([glob.escape(prefix) + "**"])
    return sorted(file.path for file in found.metadata_list if not file.path.endswith("/"))


def existing(folder: str, names: set[str]) -> set[str]:
    """Those of the names that are taken. A bucket is listed once, since each question to it is slow."""
    if is_local(folder):
        return {name for name in names if os.path.lexists(os.path.join(folder, name))}
    prefix = folder.rstrip("/") + "/"
    return names & {path.removeprefix(prefix) for path in _starting_with(prefix)}


def open_bytes(path: str) -> IO[bytes]:
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


@contextmanager
def create_whole(path: str, scratch: str, options: PipelineOptions) -> Iterator[IO[bytes]]:
    """A file that appears only once it is complete. Until then it may lie in the folder `scratch`."""
    if FileSystems.get_scheme(path) == "s3":
        # On S3, Beam can neither write an empty file nor rename one of over 5 GB. An upload is whole or nothing.
        with tempfile.TemporaryFile() as stream:
            yield stream
            stream.seek(0)
            _s3_client(options).upload_fileobj(stream, *parse_s3_path(path))
        return
    draft = new_name(scratch)
    with FileSystems.create(draft) as stream:
        yield stream
    with suppress(OSError):  # it may exist
        FileSystems.mkdirs(FileSystems.split(path)[0])
    if FileSystems.get_scheme(path) == "hdfs" and FileSystems.exists(path):
        FileSystems.delete([path])  # HDFS does not rename over a file
    FileSystems.rename([draft], [path])


def _s3_client(options: PipelineOptions) -> Any:
    """boto3's, with the endpoint and keys that Beam's options give."""
    from apache_beam.io.aws.clients.s3.boto3_client import Client

    return Client(options).client


def new_name(folder: str) -> str:
    return FileSystems.join(folder, uuid.uuid4().hex)


def delete_folder(folder: str) -> None:
    # On a disk, Beam would read the name as a pattern. A bucket takes a folder by its closing slash.
    if is_local(folder):
        shutil.rmtree(folder)
    else:
        FileSystems.delete([folder + "/"])


def download_model(source: str, folder: Path) -> Path:
    source = source.rstrip("/") + "/"
    if not (paths := _starting_with(source)):
        raise ModelError(f"{source}: not a tfcharparse model folder or export")
    for path in paths:
        target = (folder / path.removeprefix(source)).resolve()
        if target.is_relative_to(folder.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_bytes(path) as remote, target.open("wb") as local:
                shutil.copyfileobj(remote, local)
    return folder
