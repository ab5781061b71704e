"""From words to rows of character ids."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.adapting import commonest_first, count_words, missing_vocabulary, require_unused
from tfcharparse.layers.masking import StringLayer
from tfcharparse.layers.normalization import decode_utf8
from tfcharparse.layers.vocabulary import Index
from tfcharparse.ops import apply_flat

SYMBOLS = ("<PAD>", "<UNK>", "<SOW>", "<EOW>", "<MUL>")
PAD, UNK, SOW, EOW, MUL = range(len(SYMBOLS))


@keras.saving.register_keras_serializable("tfcharparse")
class CharacterPadding(StringLayer):
    """Yu & Vu's Appendix B: string [..., words] -> int32 [..., words, length]. Empty strings are masked.

    A word stands between <SOW> and <EOW>, centred in <PAD> with the odd one on the right. One that does
    not fit has its middle squeezed into <MUL>, and the odd character goes to the suffix.

    Args:
        alphabet: The known characters. Ids count `SYMBOLS`, then these. Without it, call `adapt`.
        length: The width of a row.
        dropout: The share of characters that become <UNK> in training.
    """

    def __init__(
        self, alphabet: Sequence[str] | None = None, length: int = 32, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if length < 5:
            raise ValueError(f"length must be at least 5, not {length}")
        self.alphabet = None if alphabet is None else "".join(alphabet)
        self.length, self.dropout = length, dropout
        self.seeds = keras.random.SeedGenerator()

    def adapt(self, data: Any, min_count: int = 1) -> None:
        """Takes as the alphabet the characters that `data` has at least `min_count` times, commonest first."""
        require_unused(self)
        counts: Counter[str] = Counter()
        for word, count in count_words(data).items():
            for character in word:
                counts[character] += count
        self.alphabet = "".join(commonest_first(counts, min_count))

    @property
    def vocabulary(self) -> list[str]:
        """What each id stands for."""
        if self.alphabet is None:
            raise missing_vocabulary(self)
        return [*SYMBOLS, *self.alphabet]

    def get_vocabulary(self) -> list[str]:
        """`vocabulary`, under the name that Keras's lookups give it."""
        return self.vocabulary

    def vocabulary_size(self) -> int:
        """The number of ids, which is the first argument of the layers that read them."""
        return len(self.vocabulary)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.index = Index([ord(c) for c in self.vocabulary[len(SYMBOLS) :]], len(SYMBOLS), UNK)

    def call(self, words: tf.Tensor, training: bool = False) -> tf.Tensor:
        return apply_flat(lambda flat: self._rows(flat, training), words)

    def _rows(self, words: tf.Tensor, training: bool) -> tf.Tensor:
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
        return keras.KerasTensor((*words.shape, self.length), "int32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "alphabet": self.alphabet, "length": self.length, "dropout": self.dropout}
