"""What a training run is asked to do. Imports no TensorFlow."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tfcharparse.data.unlabelled import Text, TextDataset, find_texts
from tfcharparse.errors import InputError
from tfcharparse.files import PathLike
from tfcharparse.models.config import Config
from tfcharparse.models.presets import FOR_STUDENTS, FOR_TAGGERS, FOR_TEACHERS, PRESETS
from tfcharparse.storage.names import locate
from tfcharparse.treebank.sentence import Sentence

Trees = PathLike | Iterable[PathLike] | Iterable[Sentence]
DATASET_WORDS = 1_000_000  # labelled by default; a Wikipedia may have hundreds of millions
_RIVALS = [(name, "init_from") for name in ("preset", "subwords", "jackknife")]
_RIVALS += [("resume", "overwrite"), ("teacher", "no_teacher")]
_NEEDS = {"dev": "train", "new_scheme": "init_from", "teacher": "unlabelled", "no_teacher": "unlabelled"}


@dataclass(kw_only=True)
class Options:
    """The options of `tfcharparse train`, which `tfcharparse train --help` explains. `settings` is `--set`.

    `train` and `dev` are each a file, several files, or `Sentence`s. `unlabelled` is one name or several. A path may
    be a string.
    """

    output: PathLike
    train: Trees | None = None
    dev: Trees | None = None
    dataset: str | None = None
    ud: str | None = None
    demo: bool = False
    preset: str | None = None
    subwords: bool = False
    jackknife: int | None = None
    init_from: Path | None = None
    new_scheme: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 1
    resume: bool = False
    overwrite: bool = False
    teacher: Path | None = None
    no_teacher: bool = False
    unlabelled: PathLike | Sequence[PathLike] | None = None
    text_words: int | None = None
    input: Literal["tokens", "text"] = "tokens"
    vectors: Path | None = None
    licence: str | None = None
    skip_invalid: bool = False
    encoding: str = "utf-8"
    ud_mirror: str | None = None
    manual_dir: PathLike | None = None
    data_dir: PathLike | None = None

    def __post_init__(self) -> None:
        if sum([self.train is not None, bool(self.dataset), bool(self.ud), self.demo]) != 1:
            raise InputError("give one of --train, --dataset, --ud and --demo")
        for one, other in _RIVALS:
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"give either {flag(one)} or {flag(other)}")
        for name, needed in _NEEDS.items():
            if getattr(self, name) and getattr(self, needed) is None:
                raise InputError(f"{flag(name)} needs {flag(needed)}")
        if self.input not in ("tokens", "text") or (self.input == "text" and not self.unlabelled):
            raise InputError("--input is the format of --unlabelled: tokens or text")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}")
        for name in ("init_from", "teacher", "vectors"):
            if isinstance(path := getattr(self, name), str | os.PathLike):
                setattr(self, name, Path(path) if name == "vectors" else locate(path))
        if not self.init_from:
            self.config(None)
            self.own_teacher()
        if self.jackknife is not None:
            self._check_jackknife(self.jackknife)
        if self.text_words is not None and (self.text_words < 1 or not self.is_distilled):
            raise InputError("--text-words is the number of words that a teacher labels, from 1 up")

    def _check_jackknife(self, folds: int) -> None:
        if folds < 2:
            raise InputError("--jackknife is a number of folds, from 2 up")
        if self.config(None).as_dict().get("tag_column", "none") == "none":
            raise InputError("--jackknife is for the presets that read tags, such as yu2017-cnn")
        if any(part.is_contextual for part in self.for_tagger().config(None).representations):
            raise InputError("the tagger cannot have a transformer")

    def for_tagger(self) -> "Options":
        """The options for the tagger that a model carries. `tagger.KEY` is a setting of that."""
        changes: dict[str, Any] = {"settings": {}}
        if not self.init_from:
            own = {name.removeprefix("tagger."): x for name, x in self.settings.items() if name.startswith("tagger.")}
            # The examples hold the actions of the parser's oracle alone.
            changes = {"preset": "fast", "settings": {**FOR_TAGGERS, **own, "oracle": self.config(None).oracle}}
        return replace(self, jackknife=None, vectors=None, no_teacher=bool(self.unlabelled), **changes)

    @property
    def is_gentle(self) -> bool:
        """Whether the run has to keep what an earlier model knew."""
        return bool(self.init_from) and not self.new_scheme

    @cached_property
    def texts(self) -> list[Text]:
        names = [self.unlabelled] if isinstance(self.unlabelled, str | os.PathLike) else self.unlabelled or ()
        return find_texts(names, self.input == "text", self.encoding, self.data_dir)

    @property
    def text_name(self) -> str:
        """Files stand by their names alone: a path can tell who trained the model."""
        names = [text.name for text in self.texts]
        return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"

    @property
    def most_words(self) -> float:
        """That a teacher labels."""
        has_dataset = any(isinstance(text, TextDataset) for text in self.texts)
        return self.text_words or (DATASET_WORDS if has_dataset else math.inf)

    @property
    def is_distilled(self) -> bool:
        return bool(self.teacher) or self._trains_teacher

    @property
    def _trains_teacher(self) -> bool:
        """A model that runs a transformer itself has nothing to learn from one."""
        if not self.unlabelled or self.teacher or self.no_teacher or self.init_from:
            return False
        chosen = self._preset().updated({k: v for k, v in self.settings.items() if k == "representations"})
        return chosen.predicts_tags and not any(part.is_contextual for part in chosen.representations)

    def _preset(self) -> Config:
        if (self.preset or "default") not in PRESETS:
            raise InputError(f"unknown preset {self.preset!r}; choose from {', '.join(PRESETS)}")
        return PRESETS[self.preset or "default"]

    def _settings(self, for_teacher: bool) -> dict[str, Any]:
        """Where the run trains a teacher, `teacher.KEY` and the transformer's keys are for that."""
        return {
            name.removeprefix("teacher.") if for_teacher else name: value
            for name, value in self.settings.items()
            if for_teacher == (self._trains_teacher and name.startswith(("teacher.", "transformer")))
            and not (self.jackknife and name.startswith("tagger."))
        }

    def own_teacher(self) -> Config | None:
        """The settings of the teacher that this run trains, if it trains one."""
        if not self._trains_teacher:
            return None
        needs = {"tokenizer": any(text.is_running_text for text in self.texts), "lemmatizer": False}
        preset = PRESETS["accurate"].updated(FOR_TEACHERS)
        return preset.updated({**self._settings(True), **needs, "oracle": self.config(None).oracle})

    def config(self, start: Config | None) -> Config:
        """The model's settings. `start` is those of the model in `init_from`."""
        defaults = FOR_STUDENTS if self.is_distilled and self._preset().predicts_tags else {}
        settings = {**defaults, **self._settings(False)}
        config = self._preset().updated(settings) if start is None else start.for_fine_tuning(self.settings)
        # A run that trains a teacher has its transformer at hand, so the student gets that one's subwords.
        teacher = self._settings(True)
        if self.subwords or (self._trains_teacher and "representations" not in self.settings):
            names = [*config.as_dict()["representations"], "subwords"]
            source = {"subword_source": teacher["transformer"]} if teacher.get("transformer") else {}
            config = config.updated({**source, **settings, "representations": names})
        reads_text = self.is_distilled or self.jackknife or config.tokenizer or config.lemmatizer
        used = {"unlabelled"} if reads_text else set()
        for part in config.representations if start is None else ():
            used |= part.uses(self)
        for name in ("vectors", "unlabelled"):
            if getattr(self, name) and name not in used:
                raise InputError(f"nothing in this run would use {flag(name)}")
        return config.for_distillation() if self.is_distilled else config

    def unlabelled_lines(self) -> Iterator[str]:
        return (line for text in self.texts for line in text.lines())

    def unlabelled_words(self) -> Iterator[Sequence[str]]:
        return (words for text in self.texts for words in text.sentences())


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
