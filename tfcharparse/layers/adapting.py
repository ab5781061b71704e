"""What the layers that learn a vocabulary from data share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def count_words(data: Any) -> Counter[str]:
    """The strings of a dataset, a tensor, a ragged tensor, an array or nested lists, but for padding."""
    counts = Counter(_strings(data))
    del counts[""]
    return counts


def commonest_first(counts: Counter[str], min_count: int) -> list[str]:
    return [entry for entry, count in counts.most_common() if count >= min_count]


def require_unused(layer: keras.layers.Layer) -> None:
    """Once a layer is in use, weights and traced functions depend on its vocabulary."""
    if layer.built:
        raise ValueError(f"{layer.name} is in use already; call adapt before you call the layer or build a model on it")


def missing_vocabulary(layer: keras.layers.Layer) -> ValueError:
    return ValueError(f"{layer.name} has no vocabulary; give it one, or call adapt first")


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, tf.RaggedTensor):
        data = data.flat_values
    if isinstance(data, tf.Tensor | np.ndarray):
        data = np.ravel(data).tolist()
    if isinstance(data, str):
        yield data
    elif isinstance(data, bytes):
        yield data.decode(errors="replace")
    elif isinstance(data, Iterable) and not isinstance(data, Mapping):
        for part in data:
            yield from _strings(part)
    else:
        raise TypeError(f"adapt takes words alone, but the data holds a value of type {type(data).__name__}")
