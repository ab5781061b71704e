"""Names for a model's weights that last from one process, and one release, to the next."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from tfcharparse.layers import CharBiLSTM, CharCNN, PeepholeCharBiLSTM, WordLookup
from tfcharparse.layers.character_padding import UNK
from tfcharparse.text.tokenizer import Tokenizer

# The row of `embeddings` that stands for what a layer has never seen.
_UNKNOWN_ROWS = {WordLookup: 0, Tokenizer: 0, CharCNN: UNK, CharBiLSTM: UNK, PeepholeCharBiLSTM: UNK}
LEAST_TABLE_ROWS = 5000


def is_table(weight: keras.Variable) -> bool:
    """Whether it is a long list of vectors, of which a batch looks up only a few."""
    return weight.name in ("embeddings", "rows") and weight.shape[0] > LEAST_TABLE_ROWS


def named_weights(model: keras.Layer | None, prefix: str) -> dict[str, keras.Variable]:
    """By the attributes that lead to each, such as scorer-lstms-0-kernel. Keras's own paths count layers as made."""
    return {f"{path}-{weight.name}": weight for path, _, weight in _walk(model, prefix, set())}


def _walk(item: Any, path: str, seen: set[int]) -> Iterator[tuple[str, keras.Layer, keras.Variable]]:
    """Yields each weight once, with the layer that made it and that layer's path."""
    if isinstance(item, keras.Layer):
        for name, value in sorted(vars(item).items()):
            if not name.startswith("_"):
                yield from _walk(value, f"{path}-{name}", seen)
        for weight in item.weights:
            if id(weight) not in seen:
                seen.add(id(weight))
                yield path, item, weight
    elif isinstance(item, dict | list):
        for key, value in item.items() if isinstance(item, dict) else enumerate(item):
            yield from _walk(value, f"{path}-{key}", seen)


def copy_weights(source: keras.Model, target: keras.Model) -> None:
    """Into a model whose vocabularies have grown, so that it starts out giving the same answers.

    A new word or character starts as the unknown one, and a new output as the mean of the old, so it never wins.
    """
    for (*_, old), (_, layer, new) in zip(_walk(source, "", set()), _walk(target, "", set()), strict=True):
        value = np.zeros(new.shape, new.dtype)
        if new.name == "embeddings" and type(layer) in _UNKNOWN_ROWS:
            value[:] = old.numpy()[_UNKNOWN_ROWS[type(layer)]]
        if isinstance(layer, keras.layers.Dense):
            value[:] = old.numpy().mean(-1, keepdims=True)
        value[tuple(map(slice, old.shape))] = old.numpy()
        new.assign(value)
