"""Hyperparameters: typed, frozen, and strict about unknown keys. Imports no TensorFlow."""

import dataclasses
import math
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args, get_origin, get_type_hints

from tfcharparse.errors import InputError
from tfcharparse.models import representations

_TRAINING_KEYS = """
    learning_rate weight_decay clip_norm average recombination steps check_every patience effort distilled_effort
    batch_words batch_size batch_sentences momentum decay decay_every word_min_count char_min_count max_words
    select_by tokenizer lemmatizer tag_weight
""".split()


@dataclass(frozen=True, kw_only=True)
class Config:
    """What every scorer has. docs/training.md explains each key."""

    predicts_tags: ClassVar[bool] = False
    may_be_zero: ClassVar[tuple[str, ...]] = ("steps", "check_every", "patience", "average")

    scorer: str
    oracle: Literal["attardi", "swap_eager", "swap_lazy"]
    representations: tuple[str, ...]
    normalization: Literal["NFC", "NFD"]

    word_dim: int
    word_min_count: int = 2
    word_dropout: float = 0.0
    max_words: int = 1_000_000
    lowercase: bool = False

    char_dim: int = 32
    char_length: int = 32
    char_min_count: int
    char_dropout: float = 0.0
    kernel_widths: tuple[int, ...] = (3, 5, 7, 9)
    kernel_channels: int = 64
    char_lstm_units: int = 128

    optimizer: Literal["adamw", "sgd", "plain_sgd"]
    learning_rate: float
    weight_decay: float
    momentum: float = 0.9
    decay: float = 0.95
    decay_every: int = 2000
    clip_norm: float
    average: float
    recombination: float = 0.0
    steps: int = 0
    check_every: int = 0
    patience: int = 0
    select_by: Literal["las", "uas"] = "las"

    tokenizer: bool = False
    lemmatizer: bool = False

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            for item in value if isinstance(value, tuple) else [value]:
                if type(item) in (int, float) and not 0 <= item < math.inf:
                    raise InputError(f"{name} must be a number from 0 up, not {item}")
                if type(item) is int and item == 0 and name not in self.may_be_zero:
                    raise InputError(f"{name} must be at least 1")
                if name.endswith(("dropout", "average", "recombination")) and item >= 1:
                    raise InputError(f"{name} must be below 1")
        if self.char_length < max(5, *self.kernel_widths):
            raise InputError("char_length must be at least 5, and at least the widest kernel")
        if (self.tokenizer or self.lemmatizer) and not self.predicts_tags:
            raise InputError("tokenizer and lemmatizer are for the presets that predict tags")
        choices = [module.name for module in pkgutil.iter_modules(representations.__path__)]
        if not set(self.representations) <= set(choices):
            raise InputError(f"bad value for representations: choose from {', '.join(choices)}")

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some keys changed. Values may be strings, as on the command line."""
        types = get_type_hints(type(self))
        names = [field.name for field in dataclasses.fields(self) if field.name != "scorer"]
        changes = {}
        for name, value in settings.items():
            if name not in names:
                raise InputError(f"unknown setting {name!r}; this preset has {', '.join(sorted(names))}")
            try:
                changes[name] = _convert(value, types[name])
            except ValueError as error:
                raise InputError(f"bad value for {name}: {error}") from None
        return dataclasses.replace(self, **changes)

    def for_fine_tuning(self, settings: Mapping[str, Any]) -> Self:
        """A trained model's config with `settings`, which may change the training but not the network."""
        if fixed := [name for name in settings if name not in _TRAINING_KEYS and not name.endswith("dropout")]:
            raise InputError(f"fine-tuning cannot change {', '.join(fixed)}")
        return self.updated({"steps": 0, **settings})


@dataclass(frozen=True, kw_only=True)
class FeedForwardConfig(Config):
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
    batch_sentences: int = 8


@dataclass(frozen=True, kw_only=True)
class BiLSTMConfig(Config):
    predicts_tags: ClassVar[bool] = True

    scorer: str = "bilstm"
    dropout: float
    transformer: str = ""
    transformer_layers: int = 8
    transformer_dropout: float = 0.2
    token_dim: int = 128
    lstm_units: int = 96
    lstm_layers: int = 2
    hidden_dim: int = 96
    label_dim: int = 64
    head_dim: int = 48
    tag_dim: int = 64
    tag_weight: float = 1.0
    batch_words: int = 768
    effort: float = 20.0
    distilled_effort: float = 10.0
    distilled_dropout: float = 0.1


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple:
        items = value.split(",") if isinstance(value, str) else value
        return tuple(_convert(item, get_args(kind)[0]) for item in items)
    if kind is bool:
        return _convert(str(value).lower(), Literal["true", "false"]) == "true"
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"choose from {', '.join(get_args(kind))}")
        return value
    return kind(value)
