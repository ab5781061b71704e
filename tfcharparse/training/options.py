"""What a training run is asked to do. Imports no TensorFlow."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, read_text
from tfcharparse.models.config import Config
from tfcharparse.models.presets import PRESETS
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import read_tokens

Trees = PathLike | Iterable[PathLike] | Iterable[Sentence]


@dataclass(kw_only=True)
class Options:
    """The options of `tfcharparse train`, which `tfcharparse train --help` explains. `settings` is `--set`.

    `train` and `dev` are each a file, several files, or `Sentence`s. A path may be a string.
    """

    output: PathLike
    train: Trees | None = None
    dev: Trees | None = None
    dataset: str | None = None
    ud: str | None = None
    demo: bool = False
    preset: str | None = None
    init_from: Path | None = None
    new_scheme: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 1
    resume: bool = False
    overwrite: bool = False
    teacher: Path | None = None
    unlabelled: Path | None = None
    input: Literal["tokens", "text"] = "tokens"
    vectors: Path | None = None
    licence: str | None = None
    skip_invalid: bool = False
    encoding: str = "utf-8"
    ud_mirror: str | None = None
    manual_dir: PathLike | None = None
    data_dir: PathLike | None = None

    def __post_init__(self) -> None:
        for name in ("init_from", "teacher", "unlabelled", "vectors"):
            if isinstance(path := getattr(self, name), str | os.PathLike):
                setattr(self, name, Path(path))
        if sum([self.train is not None, bool(self.dataset), bool(self.ud), self.demo]) != 1:
            raise InputError("give one of --train, --dataset, --ud and --demo")
        for one, other in (("preset", "init_from"), ("resume", "overwrite")):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"give either {flag(one)} or {flag(other)}")
        for name, needed in (("dev", "train"), ("new_scheme", "init_from"), ("teacher", "unlabelled")):
            if getattr(self, name) and getattr(self, needed) is None:
                raise InputError(f"{flag(name)} needs {flag(needed)}")
        if self.input not in ("tokens", "text") or (self.input == "text" and not self.unlabelled):
            raise InputError("--input is the format of --unlabelled: tokens or text")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}")
        if not self.init_from:
            self.config(None)

    @property
    def is_gentle(self) -> bool:
        """Whether the run has to keep what an earlier model knew."""
        return bool(self.init_from) and not self.new_scheme

    def config(self, start: Config | None) -> Config:
        """The model's settings. `start` is those of the model in `init_from`."""
        if start is not None:
            config = start.for_fine_tuning(self.settings)
        elif (self.preset or "default") in PRESETS:
            config = PRESETS[self.preset or "default"].updated(self.settings)
        else:
            raise InputError(f"unknown preset {self.preset!r}; choose from {', '.join(PRESETS)}")
        used = {"unlabelled"} if self.teacher or config.tokenizer or config.lemmatizer else set()
        for part in config.representations if start is None else ():
            used |= part.uses(self)
        for name in ("vectors", "unlabelled"):
            if getattr(self, name) and name not in used:
                raise InputError(f"nothing in this run would use {flag(name)}")
        return config.for_distillation() if self.teacher else config

    def unlabelled_lines(self) -> Iterator[str]:
        if self.unlabelled and self.input == "text":
            return read_text(self.unlabelled, self.encoding)
        return map(" ".join, self.unlabelled_words())

    def unlabelled_words(self) -> Iterator[Sequence[str]]:
        """Running text is split only at spaces."""
        sentences = read_tokens(self.unlabelled, self.encoding) if self.unlabelled else ()
        return (sentence.forms for sentence in sentences)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
