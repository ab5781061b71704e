"""Words from characters, by recurrence."""

from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.char_base import CharEncoder
from tfcharparse.layers.character_padding import PAD


@keras.saving.register_keras_serializable("tfcharparse")
class CharBiLSTM(CharEncoder):
    """Yu & Vu's section 2.2: int [..., length] from `CharacterPadding` -> [..., 2 * units].

    Joins the last outputs of a forward and a backward LSTM, which skip <PAD> and start from learned states.
    """

    def __init__(self, vocabulary_size: int, embedding_dim: int = 32, units: int = 128, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, embedding_dim, 2 * units, **kwargs)
        self.units = units
        self.lstms = [keras.layers.LSTM(units, kernel_initializer="orthogonal", use_cudnn=False) for _ in range(2)]

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.initial_states = self.add_weight((2, 2, 1, self.units), "zeros", name="initial_states")
        for lstm in self.lstms:
            lstm.build((None, None, self.embedding_dim))

    def _encode(self, ids: tf.Tensor) -> tf.Tensor:
        # Flush left and trimmed, the rows need only as many steps as the longest word.
        words = tf.ragged.boolean_mask(ids, ids != PAD)
        forward = tf.pad(words.to_tensor(PAD), [[0, 0], [0, 1]])
        backward = tf.reverse_sequence(forward, words.row_lengths(), 1)
        return self._read(forward, backward)

    def _encode_fixed(self, ids: tf.Tensor) -> tf.Tensor:
        return self._read(ids, ids[:, ::-1])

    def _read(self, forward: tf.Tensor, backward: tf.Tensor) -> tf.Tensor:
        """From the ids that each direction reads, [words, steps]."""
        states = tf.tile(self.initial_states, [1, 1, tf.shape(forward)[0], 1])
        outputs = [
            lstm(tf.gather(self.embeddings, rows), initial_state=tf.unstack(state), mask=rows != PAD)
            for lstm, rows, state in zip(self.lstms, (forward, backward), tf.unstack(states), strict=True)
        ]
        return tf.concat(outputs, 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
