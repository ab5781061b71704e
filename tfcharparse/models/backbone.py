"""A pretrained BERT or XLM-RoBERTa, read through KerasHub: its pieces and its weights, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfcharparse.errors import ModelError
from tfcharparse.extras import require
from tfcharparse.layers.subwords import WORD_START

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pieces:
    """A backbone's vocabulary, and the ops that split words by it, which come from tensorflow-text.

    Attributes:
        spellings: By id. One that begins a word has WORD_START before it, and a special piece is empty.
        split: string [words] -> ids, ragged [words, pieces].
        resources: What a SavedModel has to hold for `split`.
    """

    spellings: list[str]
    start: int
    end: int
    unknown: int
    split: Callable[[tf.Tensor], tf.RaggedTensor]
    resources: list[Any]


@dataclass(frozen=True)
class Backbone:
    pieces: Pieces
    embeddings: np.ndarray  # [pieces, width]
    positions: np.ndarray  # [longest sequence, width]
    norm: Weights  # of the embeddings
    layers: list[Weights]  # by KerasHub's names, such as "query/kernel"
    heads: int
    epsilon: float


@lru_cache(maxsize=1)  # a teacher and its student share it, and loading takes two gigabytes more than keeping
def load_backbone(source: str) -> Backbone:
    """`source` is an hf:// name, a KerasHub preset name or a folder."""
    hub = require("keras_hub", "transformer")
    try:
        model = hub.models.Backbone.from_preset(source)
        if isinstance(model, hub.models.XLMRobertaBackbone):
            pieces = _sentence_pieces(hub.tokenizers.XLMRobertaTokenizer.from_preset(source))
            positions = model.embeddings.position_embedding.position_embeddings.numpy()
        elif isinstance(model, hub.models.BertBackbone):
            pieces = _word_pieces(hub.tokenizers.BertTokenizer.from_preset(source))
            positions = model.position_embedding.position_embeddings.numpy() + model.segment_embedding.embeddings[0]
        else:
            raise ValueError(f"it is a {type(model).__name__}, and only BERT and XLM-RoBERTa will do")
    except (OSError, ValueError) as error:
        raise ModelError(f"{source}: cannot load the transformer: {str(error).strip().splitlines()[0]}") from None
    return Backbone(
        pieces,
        _view(model.token_embedding.embeddings),
        np.array(positions),
        {weight.name: weight.numpy() for weight in model.embeddings_layer_norm.weights},
        [{"/".join(w.path.split("/")[-2:]): _view(w) for w in layer.weights} for layer in model.transformer_layers],
        model.num_heads,
        model.embeddings_layer_norm.epsilon,
    )


def _view(weight: Any) -> np.ndarray:
    """`numpy()` would make a copy."""
    return np.asarray(tf.convert_to_tensor(weight))


def _sentence_pieces(tokenizer: Any) -> Pieces:
    splitter = require("tensorflow_text", "transformer").SentencepieceTokenizer(tokenizer.proto)
    unknown = tokenizer.unk_token_id

    def split(words: tf.Tensor) -> tf.RaggedTensor:
        # XLM-R's ids are SentencePiece's plus one, except for the unknown piece.
        ids = splitter.tokenize(words)
        return ids.with_values(tf.where(ids.values == 0, unknown, ids.values + 1))

    ordinary = splitter.id_to_string(tf.range(3, splitter.vocab_size())).numpy()
    spellings = [""] * 4 + [piece.decode() for piece in ordinary]
    return Pieces(spellings, tokenizer.start_token_id, tokenizer.end_token_id, unknown, split, [splitter])


def _word_pieces(tokenizer: Any) -> Pieces:
    def spelling(piece: str) -> str:
        if len(piece) > 2 and piece.startswith("[") and piece.endswith("]"):
            return ""
        return piece[2:] if piece.startswith("##") else WORD_START + piece

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])  # outside a graph, KerasHub returns lists
    def split(words: tf.Tensor) -> tf.RaggedTensor:
        return tokenizer.tokenize(words)

    spellings = [spelling(piece) for piece in tokenizer.get_vocabulary()]
    unknown = tokenizer.token_to_id(tokenizer.oov_token)
    return Pieces(spellings, tokenizer.cls_token_id, tokenizer.sep_token_id, unknown, split, [])
