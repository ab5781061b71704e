"""From words to rows of character ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index

SYMBOLS = ("<PAD>", "<UNK>", "<SOW>", "<EOW>", "<MUL>")
PAD, UNK, SOW, EOW, MUL = range(len(SYMBOLS))


@keras.saving.register_keras_serializable("tfcharparse")
class CharacterPadding(keras.layers.Layer):
    """Yu & Vu's Appendix B: string [words] -> int32 [words, length].

    A word stands between <SOW> and <EOW>, centred in <PAD> with the odd one on the right. One that does
    not fit has its middle squeezed into <MUL>, and the odd character goes to the suffix.

    Args:
        alphabet: The known characters. Ids count `SYMBOLS`, then these.
        length: The width of a row.
        dropout: The share of characters that become <UNK> in training.
    """

    def __init__(self, alphabet: Sequence[str], length: int = 32, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if length < 5:
            raise ValueError(f"length must be at least 5, not {length}")
        self.alphabet, self.length, self.dropout = "".join(alphabet), length, dropout
        self.index = Index([ord(c) for c in self.alphabet], len(SYMBOLS), UNK)
        self.seeds = keras.random.SeedGenerator()

    @property
    def vocabulary(self) -> list[str]:
        return [*SYMBOLS, *self.alphabet]

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        splits, codes = decode_utf8(words)
        ids = self.index(codes)
        if training and self.dropout:
            ids = tf.where(keras.random.uniform(tf.shape(ids), seed=self.seeds) < self.dropout, UNK, ids)
        # A row's layout depends only on the word's length, so it comes from a table.
        symbols, from_start, from_end = (tf.constant(table) for table in self._layouts())
        starts, ends = splits[:-1, None], splits[1:, None]
        layout = tf.minimum(splits[1:] - splits[:-1], self.length - 1)
        places = (
            tf.gather(symbols, layout) + tf.gather(from_start, layout) * starts + tf.gather(from_end, layout) * ends
        )
        return tf.gather(tf.concat([tf.range(len(SYMBOLS)), ids], 0), places)

    def _layouts(self) -> list[list[list[int]]]:
        """For each word length and cell: an offset, and whether it counts from the word's start or end."""
        room, first = self.length - 2, len(SYMBOLS)
        rows = []
        for size in range(room + 2):
            if size <= room:
                middle = [(first + i, 1, 0) for i in range(size)]
            else:
                prefix = [(first + i, 1, 0) for i in range((room - 1) // 2)]
                middle = [*prefix, (MUL, 0, 0), *((first + i, 0, 1) for i in range(-(room // 2), 0))]
            spare = room - len(middle)
            pad = [(PAD, 0, 0)]
            rows.append([*pad * (spare // 2), (SOW, 0, 0), *middle, (EOW, 0, 0), *pad * (spare - spare // 2)])
        return [[[cell[part] for cell in row] for row in rows] for part in range(3)]

    def compute_output_spec(self, words: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor((words.shape[0], self.length), "int32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "alphabet": self.alphabet, "length": self.length, "dropout": self.dropout}
