"""The default scorer: a sentence BiLSTM that tags, parses and labels from bare words."""

import keras
import tensorflow as tf

from tfcharparse.layers.bilstm import Packing, SentenceBiLSTM
from tfcharparse.layers.dropout import HashDropout
from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.layers.tag_embedding import TagEmbedding
from tfcharparse.models.config import BiLSTMConfig
from tfcharparse.models.scorer import Scorer, Tensors, dense
from tfcharparse.models.scorers.bilstm_loss import IMPOSSIBLE, Predictions, cross_entropy, disagreement
from tfcharparse.models.scorers.joint import JointScorer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import WordEncoder
from tfcharparse.ops import pad_rows
from tfcharparse.transitions.machine import View
from tfcharparse.transitions.nodes import Nodes


class BiLSTMScorer(JointScorer[BiLSTMConfig]):
    """Each word is projected once for each slot that it can fill, so a step is a gather, a sum and a ReLU.

    One softmax over (UPOS, XPOS, FEATS) triples reads the first LSTM layer.
    """

    config_type = BiLSTMConfig

    def __init__(self, config: BiLSTMConfig, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.words = WordEncoder(config, known)
        self.word_projection = dense(self.words.width, config.token_dim)
        self.empty_and_root = self.add_weight((2, config.token_dim), "random_normal", name="empty_and_root")
        self.context_projection = None
        if known.context_dim:
            self.context_projection = dense(known.context_dim, config.token_dim, use_bias=False)
            self.drop_context = HashDropout(config.transformer_dropout)
        self.norm = keras.layers.LayerNormalization()
        self.norm.build((None, config.token_dim))
        self.drop = HashDropout(config.dropout)

        width = 2 * config.lstm_units
        self.lstms = [SentenceBiLSTM(config.lstm_units) for _ in range(config.lstm_layers)]
        for depth, lstm in enumerate(self.lstms):
            lstm.build((None, None, width if depth else config.token_dim))
        self.tag_hidden = dense(config.token_dim + width, config.tag_dim, "relu")
        self.tag_embedding = TagEmbedding(self.tag_set.parts(), config.tag_dim)
        self.tag_embedding.build((None,))
        self.slots = dense(width, len(self.template) * config.hidden_dim)
        self.actions = dense(config.hidden_dim, len(self.machine.system.actions))
        self.label_ends = dense(width, 2 * config.label_dim)
        self.labels = dense(2 * config.label_dim, len(known.labels))
        self.head_selection = HeadSelection(config.head_dim)
        self.head_selection.build((None, width))

    def _word_table(self, distinct: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = pad_rows(self.words(distinct, training=training))
        return tf.concat([self.empty_and_root, self.word_projection(vectors)], 0)

    def _tokens(self, vectors: tf.Tensor, context: tf.Tensor | None, training: bool = False) -> tf.Tensor:
        if self.context_projection is not None:
            context = tf.ensure_shape(tf.cast(context, tf.float32), [None, self.known.context_dim])
            context = (context - tf.constant(self.known.context_means)) * tf.constant(self.known.context_scales)
            vectors += self.context_projection(self.drop_context(context, training=training))
        return self.norm(vectors)

    def _slot_table(self, states: tf.Tensor) -> tf.Tensor:
        return tf.reshape(self.slots(states), [-1, self.settings.hidden_dim])

    def _action_logits(self, table: tf.Tensor, nodes: tf.Tensor, training: bool = False) -> tf.Tensor:
        slots = len(self.template)
        hidden = tf.nn.relu(tf.reduce_sum(tf.gather(table, nodes * slots + tf.range(slots)), 1))
        return self.actions(self.drop(hidden, training=training))

    def _label_logits(self, states: tf.Tensor, heads: tf.Tensor, training: bool = False) -> tf.Tensor:
        dependent, head = tf.split(self.label_ends(states), 2, 1)
        head = tf.gather(head, heads)
        return self.labels(self.drop(tf.concat([tf.nn.relu(dependent + head), dependent * head], 1), training=training))

    def _tag_logits(self, layers: list[tf.Tensor], embeddings: tf.Tensor) -> tf.Tensor:
        return tf.matmul(self.tag_hidden(tf.concat(layers[:2], 1)), embeddings, transpose_b=True)

    def inherit(self, source: Scorer) -> None:
        """A new tag's own part is set so that the tag starts behind the old: midway between its UPOS and all."""
        super().inherit(source)
        tags, old = self.known.tags, len(source.known.tags)
        vectors, rows = self.tag_embedding(tf.range(len(tags))).numpy(), self.tag_embedding.embeddings.numpy()
        for index, (own_part, *_) in list(enumerate(self.tag_set.parts()))[old:]:
            kin = [other for other in range(old) if tags[other][0] == tags[index][0]] or range(old)
            rows[own_part] += (vectors[kin].mean(0) + vectors[:old].mean(0)) / 2 - vectors[index]
        self.tag_embedding.embeddings.assign(rows)

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Strings and varying shapes end at the word vectors; from there on, XLA compiles the step."""
        weights = self.trainable_weights
        with tf.GradientTape() as tape:
            passes = range(2 if self.settings.consistency else 1)
            vectors = [tf.gather(self._word_table(batch["words"], training=True), batch["tokens"]) for _ in passes]
            tags = self.tag_embedding(batch["tag_candidates"])

        @tf.function(jit_compile=self.uses_xla, autograph=False)
        def above_words(inputs: tuple[list[tf.Tensor], tf.Tensor], batch: Tensors) -> tuple:
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                loss = self._loss(*inputs, batch)
            return loss, *tape.gradient(loss, (inputs, weights))

        loss, upstream, upper = above_words((vectors, tags), {k: v for k, v in batch.items() if k != "words"})
        lower = tape.gradient((vectors, tags), weights, upstream)
        return loss, [high if low is None else low for low, high in zip(lower, upper, strict=True)]

    def _loss(self, vectors: list[tf.Tensor], tag_embeddings: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """`vectors` has an entry for each pass over the batch."""
        passes, tag_weight = [self._predict(own, tag_embeddings, batch) for own in vectors], self.settings.tag_weight
        loss = sum(cross_entropy(found, batch, self.tag_set.cells, tag_weight) for found in passes) / len(passes)
        if self.settings.consistency:
            loss += self.settings.consistency * disagreement(passes[0], passes[1], batch, tag_weight)
        return loss

    def _predict(self, vectors: tf.Tensor, tag_embeddings: tf.Tensor, batch: Tensors) -> Predictions:
        grid = batch["sentences"]
        layers = [self.drop(self._tokens(vectors, batch.get("context"), training=True), training=True)]
        for lstm in self.lstms:
            inputs = tf.reshape(layers[-1], [tf.shape(grid)[0], tf.shape(grid)[1], layers[-1].shape[1]])
            layers.append(self.drop(tf.reshape(lstm(inputs, grid), [-1, 2 * lstm.units]), training=True))
        states = layers[-1]
        actions = self._action_logits(self._slot_table(states), batch["slots"], training=True)
        return Predictions(
            actions=tf.nn.log_softmax(tf.where(batch["legal"], actions, IMPOSSIBLE)),
            heads=self.head_selection(states, tf.reshape(grid, [-1])),
            labels=tf.nn.log_softmax(self._label_logits(states, batch["heads"], training=True)),
            tags=tf.nn.log_softmax(self._tag_logits(layers, tag_embeddings) + batch["tag_offsets"]),
        )

    def tables(self) -> Tensors:
        return {"tag_embeddings": self.tag_embedding(tf.range(len(self.known.tags)))}

    def read(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        distinct, ids = tf.unique(inputs["words"])
        table, ids = self._word_table(distinct), nodes.spread(ids)
        if "context" in inputs:
            shape = [tf.size(ids), self.known.context_dim]
            table = self._tokens(tf.gather(table, ids), tf.scatter_nd(nodes.words[:, None], inputs["context"], shape))
            ids = tf.range(tf.size(ids))
        else:
            table = self._tokens(table, None)
        packing = Packing.from_lengths(tf.concat([[1], nodes.lengths + 1], 0))
        layers = [tf.gather(table, ids), self.lstms[0].packed(table, packing, ids)]
        for lstm in self.lstms[1:]:
            layers.append(lstm.packed(layers[-1], packing))
        return {
            "states": layers[-1],
            "slots": self._slot_table(layers[-1]),
            "heads": self.head_selection(layers[-1], nodes.sentence),
            "tag_logits": self._tag_logits(layers, tables["tag_embeddings"]),
        }

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        return self._action_logits(encoded["slots"], view.nodes)

    def label_logits(self, encoded: Tensors, heads: tf.Tensor) -> tf.Tensor:
        return self._label_logits(encoded["states"], heads)


SCORER = BiLSTMScorer
