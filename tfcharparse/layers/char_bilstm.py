"""Words from characters, by recurrence."""

from typing import Any

import keras
import tensorflow as tf

from tfcharparse.layers.char_lstm_base import CharLSTMBase
from tfcharparse.layers.character_padding import PAD


@keras.saving.register_keras_serializable("tfcharparse")
class CharBiLSTM(CharLSTMBase):
    """Yu & Vu's section 2.2: int32 [words, length] from `CharacterPadding` -> [words, 2 * units].

    Joins the last outputs of a forward and a backward LSTM, which skip <PAD> and start from learned states.
    """

    def __init__(self, vocabulary_size: int, embedding_dim: int = 32, units: int = 128, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, embedding_dim, units, **kwargs)
        self.lstms = [keras.layers.LSTM(units, kernel_initializer="orthogonal", use_cudnn=False) for _ in range(2)]

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.initial_states = self.add_weight((2, 2, 1, self.units), "zeros", name="initial_states")
        for lstm in self.lstms:
            lstm.build((None, None, self.embedding_dim))

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        # Flush left and trimmed, the rows need only as many steps as the longest word.
        words = tf.ragged.boolean_mask(ids, ids != PAD)
        forward = tf.pad(words.to_tensor(PAD), [[0, 0], [0, 1]])
        backward = tf.reverse_sequence(forward, words.row_lengths(), 1)
        states = tf.tile(self.initial_states, [1, 1, tf.shape(ids)[0], 1])
        outputs = [
            lstm(tf.gather(self.embeddings, rows), initial_state=tf.unstack(state), mask=rows != PAD)
            for lstm, rows, state in zip(self.lstms, (forward, backward), tf.unstack(states), strict=True)
        ]
        return tf.concat(outputs, 1)
