"""A frozen multilingual transformer, as a word representation that sees the sentence."""

from typing import Any

import tensorflow as tf

from tfcharparse.errors import ModelError
from tfcharparse.extras import require

WINDOW = 256  # pieces; a longer sentence is cut into equal windows
PIECES_PER_WORD = 16
PIECES_AT_ONCE = 768
LAYERS_AVERAGED = 4


class FrozenTransformer:
    """An XLM-RoBERTa's lower layers: the mean of the last few of them, averaged over each word's pieces.

    Args:
        source: A KerasHub preset name, an hf:// name or a folder.
    """

    def __init__(self, source: str, depth: int) -> None:
        hub = require("keras_hub", "transformer")
        text = require("tensorflow_text", "transformer")
        try:
            self.backbone = hub.models.XLMRobertaBackbone.from_preset(source)
            tokenizer = hub.tokenizers.XLMRobertaTokenizer.from_preset(source)
        except (OSError, ValueError) as error:
            raise ModelError(f"{source}: cannot load the transformer: {str(error).splitlines()[0]}") from None
        self.sentencepiece = text.SentencepieceTokenizer(tokenizer.proto)
        self.start, self.end, self.unknown = tokenizer.start_token_id, tokenizer.end_token_id, tokenizer.unk_token_id
        self.layers = self.backbone.transformer_layers[:depth]
        self.width: int = self.backbone.hidden_dim
        self.window = min(WINDOW, self.backbone.max_sequence_length - 2)

    @property
    def resources(self) -> list[Any]:
        """What a SavedModel has to hold."""
        used = [self.backbone.embeddings, self.backbone.embeddings_layer_norm, *self.layers]
        return [self.sentencepiece, *(weight.value for layer in used for weight in layer.weights)]

    def __call__(self, words: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """string [words] in NFC and int [sentences] -> float16 [words, width], each row standardised."""
        pieces = self._pieces(words)
        sizes = tf.RaggedTensor.from_row_lengths(pieces, tf.cast(lengths, tf.int64)).merge_dims(1, 2).row_lengths()
        counts = -(-sizes // self.window)
        index, whole = tf.ragged.range(counts).values, tf.repeat(sizes, counts)
        windows = tf.RaggedTensor.from_row_lengths(pieces.values, (whole + index) // tf.repeat(counts, counts))
        # Longest first and a few at a time: little padding, and bounded memory.
        order = tf.argsort(windows.row_lengths(), direction="DESCENDING", stable=True)
        ordered = tf.gather(windows, order)

        def advance(done: tf.Tensor, parts: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            end = done + tf.maximum(1, PIECES_AT_ONCE // (tf.size(ordered[done]) + 2))
            return end, parts.write(parts.size(), self._encode(ordered[done:end]))

        parts = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None, self.width])
        _, parts = tf.while_loop(lambda done, _: done < tf.size(order), advance, (0, parts), parallel_iterations=1)
        owners = tf.gather(windows.with_values(pieces.value_rowids()), order).values
        vectors = tf.math.unsorted_segment_mean(parts.concat(), owners, tf.size(words))
        mean, variance = tf.nn.moments(vectors, [1], keepdims=True)
        return tf.cast((vectors - mean) * tf.math.rsqrt(variance + 1e-6), tf.float16)

    def _pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """At least one for each word."""
        pieces = self.sentencepiece.tokenize(tf.strings.substr(words, 0, 100, "UTF8_CHAR"))
        # XLM-R's ids are SentencePiece's plus one, except for the unknown piece.
        pieces = pieces.with_values(tf.where(pieces.values == 0, self.unknown, pieces.values + 1))
        sizes = tf.clip_by_value(pieces.row_lengths(), 1, PIECES_PER_WORD)
        return tf.RaggedTensor.from_tensor(pieces.to_tensor(self.unknown, shape=[None, PIECES_PER_WORD]), sizes)

    def _encode(self, windows: tf.RaggedTensor) -> tf.Tensor:
        sizes = windows.row_lengths()[:, None]
        ids = tf.pad(windows.to_tensor(self.end), [[0, 0], [0, 1]], constant_values=self.end)
        ids = tf.pad(ids, [[0, 0], [1, 0]], constant_values=self.start)
        place = tf.range(tf.shape(ids, tf.int64)[1])
        states = [self.backbone.embeddings_layer_norm(self.backbone.embeddings(ids))]
        for layer in self.layers:
            states.append(layer(states[-1], padding_mask=place < sizes + 2))
        kept = states[1:][-LAYERS_AVERAGED:]
        return tf.gather_nd(tf.add_n(kept) / len(kept), tf.where((place > 0) & (place <= sizes)))
