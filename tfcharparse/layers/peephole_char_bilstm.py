"""Words from characters, with the stack LSTM's cell."""

from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.char_base import CharEncoder
from tfcharparse.layers.character_padding import EOW, PAD, SOW
from tfcharparse.layers.stack_lstm import StackLSTM
from tfcharparse.ops import indices_of


@keras.saving.register_keras_serializable("tfcharparse")
class PeepholeCharBiLSTM(CharEncoder):
    """Ballesteros, Dyer & Smith's: int [..., length] from `CharacterPadding` -> [..., 2 * units].

    Joins the last outputs of a forward and a backward LSTM of two layers, which read from <SOW> to <EOW>.
    """

    def __init__(self, vocabulary_size: int, embedding_dim: int = 100, units: int = 50, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, embedding_dim, 2 * units, **kwargs)
        self.units = units
        self.lstms = [StackLSTM(units) for _ in range(2)]

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        for lstm in self.lstms:
            lstm.build((None, self.embedding_dim))

    def _encode(self, ids: tf.Tensor) -> tf.Tensor:
        ids = tf.gather_nd(ids, tf.where(ids != PAD))
        forward, backward = self.lstms
        # Reversing all characters at once reverses the order of the words too.
        return tf.concat([self._ends(forward, ids, SOW, EOW), self._ends(backward, ids[::-1], EOW, SOW)[::-1]], 1)

    def _ends(self, lstm: StackLSTM, ids: tf.Tensor, first: int, last: int) -> tf.Tensor:
        """The output at the end of each word. `ids` has them one after another, each from `first` to `last`."""
        states = lstm(tf.gather(self.embeddings, ids), tf.where(ids == first, -1, tf.range(tf.size(ids)) - 1))
        return lstm.output_of(tf.gather(states, indices_of(ids == last)))

    def _encode_fixed(self, ids: tf.Tensor) -> tf.Tensor:
        forward, backward = self.lstms
        return tf.concat([self._read(forward, ids), self._read(backward, ids[:, ::-1])], 1)

    def _read(self, lstm: StackLSTM, ids: tf.Tensor) -> tf.Tensor:
        """The output after each row of `ids`, read a column at a time."""

        def advance(states: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
            pushed = lstm.push(tf.gather(self.embeddings, column), states)
            return tf.where(column[:, None] == PAD, states, pushed)

        start = tf.zeros([tf.shape(ids)[0], 2 * lstm.depth * lstm.units])
        return lstm.output_of(tf.foldl(advance, tf.transpose(ids), start))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
