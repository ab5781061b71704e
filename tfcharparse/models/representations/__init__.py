"""One module a word representation, named as in `--set representations=`.

Each defines `REPRESENTATION`, a frozen dataclass of its own settings that subclasses `Representation`. Settings are
checked before TensorFlow starts, so a module imports layers only when it is asked for them.
"""

import pkgutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from tfcharparse.models.vocabularies import Vocabularies


class Resources(Protocol):
    """What a training run offers beside its treebank."""

    @property
    def vectors(self) -> Path | None: ...

    @property
    def texts(self) -> Sequence[object]: ...

    @property
    def seed(self) -> int: ...

    def unlabelled_words(self) -> Iterable[Sequence[str]]: ...


class SentenceEncoder(Protocol):
    """A frozen network: string [words] and int [sentences] -> float16 [words, width], computed in `dtype`."""

    @property
    def resources(self) -> list[Any]: ...

    def __call__(self, words: "tf.Tensor", lengths: "tf.Tensor", dtype: "tf.DType") -> "tf.Tensor": ...


@dataclass(frozen=True, kw_only=True)
class Representation:
    """A way from words to vectors. One that sees a word alone has a `chain`, and a contextual one an `encoder`."""

    is_contextual: ClassVar[bool] = False
    normalization: ClassVar[str | None] = None  # if it cannot read words in the config's own
    tunable: ClassVar[tuple[str, ...]] = ()  # the settings that leave the network's shape alone

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def source(self) -> str | None:
        """The pretrained model that it loads, if any."""
        return None

    def uses(self, resources: Resources) -> set[str]:
        """The training options that a new model takes this from. Raises an `InputError` if one is missing."""
        return set()

    def grown(self, known: "Vocabularies", words: Counter[str], resources: Resources | None) -> "Vocabularies":
        """`known` with what this has to know of the treebank's `words`, which are spelled as the model sees them."""
        return known

    def chain(self, known: "Vocabularies") -> list["keras.layers.Layer"]:
        """The layers that lead from string [words] to [words, features]."""
        raise NotImplementedError

    def encoder(self) -> SentenceEncoder:
        raise NotImplementedError


def kinds() -> dict[str, type[Representation]]:
    names = (module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))
    return {name: import_module(f"{__name__}.{name}").REPRESENTATION for name in names}
