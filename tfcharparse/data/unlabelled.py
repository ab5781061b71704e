"""Where unlabelled text comes from: files, folders and TFDS datasets. Only the last need TensorFlow."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfcharparse.errors import Error, InputError
from tfcharparse.files import PathLike, digest, read_text
from tfcharparse.treebank.tokens import read_tokens

TFDS = "tfds://"
WIKIPEDIA_DUMP = "20230601"  # the newest that TFDS has


@dataclass(frozen=True)
class TextFile:
    path: Path
    is_running_text: bool  # or else in the `tokens` format
    encoding: str

    @property
    def name(self) -> str:
        return self.path.name

    def fingerprint(self) -> str:
        return digest(self.path)

    def lines(self) -> Iterator[str]:
        if self.is_running_text:
            return read_text(self.path, self.encoding)
        return (" ".join(words) + "\n" for words in self.sentences())

    def sentences(self) -> Iterator[Sequence[str]]:
        """Running text is split only roughly, for word vectors."""
        if self.is_running_text:
            return _rough_sentences(self.lines())
        return (sentence.forms for sentence in read_tokens(self.path, self.encoding))


@dataclass(frozen=True)
class TextDataset:
    """The `text` of a TFDS dataset's `train` split, a paragraph a line."""

    name: str
    data_dir: PathLike | None
    is_running_text = True

    def fingerprint(self) -> str:
        return str(self._builder().info.full_name)

    def lines(self) -> Iterator[str]:
        builder = self._builder()
        if not builder.is_prepared():
            try:
                builder.download_and_prepare()
            except Exception as error:  # TFDS passes on those of urllib, Beam and TensorFlow
                raise Error(f"{self.name}: cannot download it: {_first_line(error)}") from None
        if "text" not in builder.info.features or "train" not in builder.info.splits:
            raise InputError(f"{self.name}: it has no `train` split with a `text`")
        for text in builder.as_dataset("train").map(lambda example: example["text"]).as_numpy_iterator():
            yield from (line + "\n\n" for line in text.decode().splitlines())

    def sentences(self) -> Iterator[Sequence[str]]:
        return _rough_sentences(self.lines())

    def _builder(self) -> Any:
        import tensorflow_datasets as tfds

        dataset, _, config = self.name.removeprefix(TFDS).partition("/")
        if dataset == "wikipedia" and "." not in config:
            config = f"{WIKIPEDIA_DUMP}.{config}"
        try:
            return tfds.builder(f"{dataset}/{config}".rstrip("/"), data_dir=self.data_dir)
        except (ValueError, tfds.core.DatasetNotFoundError) as error:
            raise InputError(f"{self.name}: {_first_line(error).partition(' Available')[0]}") from None


Text = TextFile | TextDataset


def find_texts(
    names: Sequence[PathLike], is_running_text: bool, encoding: str, data_dir: PathLike | None
) -> list[Text]:
    """A folder stands for all the files below it that are not hidden."""
    texts: list[Text] = []
    for name in (os.fspath(name) for name in names):
        if name.startswith(TFDS):
            texts.append(TextDataset(name, data_dir))
        elif not os.path.isdir(name):
            texts.append(TextFile(Path(name), is_running_text, encoding))
        else:
            found = [path for path in sorted(Path(name).rglob("*")) if path.is_file()]
            shown = [path for path in found if not any(part[0] == "." for part in path.relative_to(name).parts)]
            if not shown:
                raise InputError(f"{name}: the folder has no files")
            texts += [TextFile(path, is_running_text, encoding) for path in shown]
    return texts


def _rough_sentences(lines: Iterable[str]) -> Iterator[list[str]]:
    """Each line's words: what lies between spaces, with the punctuation at either end set apart."""
    for line in lines:
        if words := [word for chunk in line.split() for word in _peeled(chunk)]:
            yield words


def _peeled(chunk: str) -> list[str]:
    start, end = 0, len(chunk)
    while start < end and unicodedata.category(chunk[start])[0] == "P":
        start += 1
    while start < end and unicodedata.category(chunk[end - 1])[0] == "P":
        end -= 1
    return [*chunk[:start], chunk[start:end], *chunk[end:]] if start < end else [chunk]


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
