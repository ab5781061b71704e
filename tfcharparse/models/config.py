"""Hyperparameters: typed, frozen, and strict about unknown keys. Imports no TensorFlow.

Users and stored models see one flat set of keys: a config's own, and those of its word representations.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args, get_origin, get_type_hints

from tfcharparse.errors import InputError
from tfcharparse.models.representations import Representation, kinds

_MAY_BE_ZERO = ("steps", "check_every", "patience", "word_hidden_dim", "transformer_layers")
_SHARES = ("dropout", "average", "recombination", "variants", "smoothing")  # endings of the keys that stay below 1


@dataclass(frozen=True, kw_only=True)
class Config:
    """What every scorer has. docs/training.md explains each key."""

    predicts_tags: ClassVar[bool] = False
    # The keys that leave the network's shape alone, so that fine-tuning may change them.
    tunable: ClassVar[tuple[str, ...]] = (
        *("learning_rate", "weight_decay", "momentum", "decay", "decay_every", "clip_norm", "average"),
        *("recombination", "variants", "steps", "check_every", "patience", "select_by", "tokenizer", "lemmatizer"),
    )

    scorer: str
    oracle: Literal["attardi", "swap_eager", "swap_lazy"]
    representations: tuple[Representation, ...]
    normalization: Literal["NFC", "NFD"]
    folding: bool = False
    fold_case: bool = False

    optimizer: Literal["adamw", "sgd", "plain_sgd"]
    learning_rate: float
    weight_decay: float
    momentum: float = 0.9
    decay: float = 0.95
    decay_every: int = 2000
    clip_norm: float
    average: float
    recombination: float = 0.0
    variants: float = 0.0
    steps: int = 0
    check_every: int = 0
    patience: int = 0
    select_by: Literal["las", "uas"] = "las"

    tokenizer: bool = False
    lemmatizer: bool = False

    def __post_init__(self) -> None:
        for name, value in self.as_dict().items():
            for item in value if isinstance(value, tuple) else [value]:
                _check_range(name, item)
        contextual = [part.name for part in self.representations if part.is_contextual]
        if len(contextual) == len(self.representations):
            raise InputError("representations must have one that reads a word on its own, such as char_cnn")
        if not self.predicts_tags and (self.tokenizer or self.lemmatizer):
            raise InputError("tokenizer and lemmatizer are for the presets that predict tags")
        if not self.predicts_tags and contextual:
            raise InputError(f"{contextual[0]} is for the presets that predict tags")

    def as_dict(self) -> dict[str, Any]:
        settings = {**vars(self), "representations": tuple(part.name for part in self.representations)}
        for part in self.representations:
            settings.update(vars(part))
        return settings

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """Every key must be there: a stored model takes nothing from today's presets or defaults."""
        parts = tuple(kinds()[name](**_typed(kinds()[name], settings)) for name in settings["representations"])
        return cls(**_typed(cls, settings), representations=parts)

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some keys changed. Values may be strings, as on the command line."""
        known = {*vars(self), *(field.name for kind in kinds().values() for field in dataclasses.fields(kind))}
        for name in settings:
            if name not in known or name == "scorer":
                choices = ", ".join(sorted(self.as_dict().keys() - {"scorer"}))
                raise InputError(f"unknown setting {name!r}; this preset has {choices}")
        merged = {**self.as_dict(), **settings}
        names = list(_convert(merged["representations"], tuple[str, ...]))
        if not set(names) <= set(kinds()):
            raise InputError(f"bad value for representations: choose from {', '.join(kinds())}")
        # A key that is named as a representation, such as `transformer`, also turns it on or off.
        for name in kinds().keys() & settings.keys():
            names = [other for other in names if other != name] + [name] * bool(settings[name])
        defaults = {key: value for name in names for key, value in vars(kinds()[name]()).items()}
        return self.from_dict({**defaults, **merged, "representations": list(dict.fromkeys(names))})

    def for_fine_tuning(self, settings: Mapping[str, Any]) -> Self:
        """A trained model's config with `settings`, which may change the training but not the network."""
        free = {*self.tunable, *(key for kind in kinds().values() for key in kind.tunable)}
        if fixed := [name for name in settings if name not in free]:
            raise InputError(f"fine-tuning cannot change {', '.join(fixed)}")
        return self.updated({"steps": 0, **settings})

    def for_distillation(self) -> Self:
        raise InputError("--teacher needs a preset that predicts tags, such as default or fast")


@dataclass(frozen=True, kw_only=True)
class FeedForwardConfig(Config):
    tunable = (*Config.tunable, "dropout", "batch_size", "batch_sentences")

    scorer: str = "feedforward"
    dropout: float
    tag_column: Literal["auto", "upos", "xpos"] = "auto"
    tag_dim: int = 32
    label_dim: int = 32
    token_dim: int = 256
    hidden_dims: tuple[int, ...] = (512, 256)
    batch_size: int = 100
    batch_sentences: int = 20


@dataclass(frozen=True, kw_only=True)
class StackLSTMConfig(Config):
    tunable = (*Config.tunable, "singleton_dropout", "batch_sentences")

    scorer: str = "stack_lstm"
    oracle: Literal["swap_eager", "swap_lazy"]
    tag_column: Literal["none", "auto", "upos", "xpos"] = "none"
    tag_dim: int = 12
    label_dim: int = 20
    action_dim: int = 20
    token_dim: int = 100
    lstm_units: int = 100
    lstm_layers: int = 2
    hidden_dim: int = 100
    singleton_dropout: float = 0.0
    batch_sentences: int = 1


@dataclass(frozen=True, kw_only=True)
class BiLSTMConfig(Config):
    predicts_tags = True
    tunable = (
        *Config.tunable,
        *("dropout", "transformer_dropout", "consistency", "tag_weight", "batch_words", "revision_margin"),
        *("effort", "distilled_effort", "distilled_dropout", "weight_dropout"),
    )

    scorer: str = "bilstm"
    dropout: float
    transformer_dropout: float = 0.2
    weight_dropout: float = 0.0
    label_smoothing: float = 0.0
    consistency: float = 0.0
    token_dim: int = 128
    word_hidden_dim: int = 256
    lstm_units: int = 96
    lstm_layers: int = 2
    lstm_norm: bool = True
    hidden_dim: int = 96
    label_dim: int = 64
    head_dim: int = 48
    tag_dim: int = 64
    tag_weight: float = 1.0
    tag_feedback: bool = True
    neighbour_weight: float = 0.0
    revision_margin: float = 1.0
    batch_words: int = 768
    effort: float = 20.0
    distilled_effort: float = 10.0
    distilled_dropout: float = 0.1

    def for_distillation(self) -> Self:
        return dataclasses.replace(self, dropout=self.distilled_dropout, effort=self.distilled_effort)


@dataclass(frozen=True, kw_only=True)
class EnsembleConfig(BiLSTMConfig):
    scorer: str = "ensemble"
    members: int = 3


def _check_range(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return
    if not 0 <= value < math.inf:
        raise InputError(f"{name} must be a number from 0 up, not {value}")
    if isinstance(value, int) and value == 0 and name not in _MAY_BE_ZERO:
        raise InputError(f"{name} must be at least 1")
    if name.endswith(_SHARES) and value >= 1:
        raise InputError(f"{name} must be below 1")


def _typed(owner: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a dataclass's fields, each converted to its type."""
    types, values = get_type_hints(owner), {}
    for name in (field.name for field in dataclasses.fields(owner) if field.name != "representations"):
        try:
            values[name] = _convert(settings[name], types[name])
        except (ValueError, TypeError) as error:
            raise InputError(f"bad value for {name}: {error}") from None
    return values


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(_convert(item, get_args(kind)[0]) for item in items)
    if kind is bool:
        return _convert(str(value).lower(), Literal["true", "false"]) == "true"
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"choose from {', '.join(get_args(kind))}")
        return value
    return kind(str(value))  # through text, so that 2.5 is no int
