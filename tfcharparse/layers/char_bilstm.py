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
        forward = tf.pad(words.to_tensor(PAD), [[0, 0], [0, 1]])  # so that there is a step even with no words
        backward = tf.reverse_sequence(forward, words.row_lengths(), 1)
        directions = zip(self.lstms, (forward, backward), tf.unstack(self.initial_states), strict=True)
        return tf.concat([self._read_prefixes(lstm.cell, rows, state) for lstm, rows, state in directions], 1)

    def _read_prefixes(self, cell: keras.layers.LSTMCell, rows: tf.Tensor, initial_state: tf.Tensor) -> tf.Tensor:
        """The output after each row, from flush-left ids. A prefix that several words share is read once."""
        columns, symbols = tf.transpose(rows), self.vocabulary_size
        steps, zeros = tf.shape(columns)[0], tf.zeros_like(columns[0])

        def advance(
            step: tf.Tensor, prefixes: tf.Tensor, state: list, log: tf.TensorArray, logged: tf.Tensor, ends: tf.Tensor
        ) -> tuple:
            """For each word, `prefixes` has its row of `state`, and `ends` its last row among the `logged` ones."""
            characters = tf.gather(columns, step)
            has_more = characters != PAD
            longer, prefixes = tf.unique(tf.where(has_more, prefixes * symbols + characters, 0))
            before = [tf.gather(part, longer // symbols) for part in state]
            output, state = cell(tf.gather(self.embeddings, longer % symbols), before)
            ends = tf.where(has_more, logged + prefixes, ends)
            return step + 1, prefixes, state, log.write(step, output), logged + tf.size(longer), ends

        log = tf.TensorArray(initial_state.dtype, steps, infer_shape=False, element_shape=[None, self.units])
        scalar, vector, matrix = (tf.TensorShape(shape) for shape in ([], [None], [None, self.units]))
        *_, log, _, ends = tf.while_loop(
            lambda step, *_: step < steps,
            advance,
            (0, zeros, tf.unstack(initial_state), log, 0, zeros),
            (scalar, vector, [matrix, matrix], tf.TensorShape(None), scalar, vector),
            parallel_iterations=1,
        )
        return tf.gather(tf.reshape(log.concat(), [-1, self.units]), ends)

    def _encode_fixed(self, ids: tf.Tensor) -> tf.Tensor:
        states = tf.tile(self.initial_states, [1, 1, tf.shape(ids)[0], 1])
        outputs = [
            lstm(tf.gather(self.embeddings, rows), initial_state=tf.unstack(state), mask=rows != PAD)
            for lstm, rows, state in zip(self.lstms, (ids, ids[:, ::-1]), tf.unstack(states), strict=True)
        ]
        return tf.concat(outputs, 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
