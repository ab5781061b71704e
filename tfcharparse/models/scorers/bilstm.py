"""The default scorer: a sentence BiLSTM that tags, parses and labels from bare words."""

from collections.abc import Callable
from typing import NamedTuple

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


class Layers(NamedTuple):
    """Each has a row a node."""

    first: tf.Tensor  # the first LSTM's outputs
    tags: tf.Tensor  # the vectors from which tags are chosen
    states: tf.Tensor  # the last LSTM's outputs


class BiLSTMScorer(JointScorer[BiLSTMConfig]):
    """Each word is projected once for each slot that it can fill, so a step is a gather, a sum and a ReLU.

    One softmax over (UPOS, XPOS, FEATS) triples reads the first LSTM layer.
    """

    config_type = BiLSTMConfig

    def __init__(self, config: BiLSTMConfig, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.words = WordEncoder(config, known)
        self.word_projection = dense(self.words.width, config.token_dim)
        self.word_hidden = self.word_output = None
        if config.word_hidden_dim:
            self.word_hidden = dense(config.token_dim, config.word_hidden_dim, "relu")
            self.word_output = dense(config.word_hidden_dim, config.token_dim)
        self.empty_and_root = self.add_weight((2, config.token_dim), "random_normal", name="empty_and_root")
        self.context_projection = None
        if known.context_dim:
            self.context_projection = dense(known.context_dim, config.token_dim, use_bias=False)
            self.drop_context = HashDropout(config.transformer_dropout)
        self.norm = keras.layers.LayerNormalization()
        self.norm.build((None, config.token_dim))
        self.drop = HashDropout(config.dropout)

        width = 2 * config.lstm_units
        self.lstms = [SentenceBiLSTM(config.lstm_units, config.weight_dropout) for _ in range(config.lstm_layers)]
        for depth, lstm in enumerate(self.lstms):
            lstm.build((None, None, width if depth else config.token_dim))
        self.tag_hidden = dense(config.token_dim + width, config.tag_dim, "relu")
        self.tag_embedding = TagEmbedding(self.tag_set.parts(), config.tag_dim)
        self.tag_embedding.build((None,))
        has_feedback = config.tag_feedback and config.lstm_layers > 1
        self.tag_feedback = dense(config.tag_dim, width) if has_feedback else None
        self.neighbours = [dense(config.lstm_units, config.tag_dim) for _ in range(2 if config.neighbour_weight else 0)]
        self.slots = dense(width, len(self.template) * config.hidden_dim)
        self.actions = dense(config.hidden_dim, len(self.machine.system.actions))
        self.label_ends = dense(width, 2 * config.label_dim)
        self.labels = dense(2 * config.label_dim, len(known.labels))
        self.head_selection = HeadSelection(config.head_dim)
        self.head_selection.build((None, width))

    def _word_table(self, distinct: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = self.word_projection(pad_rows(self.words(distinct, training=training)))
        if self.word_hidden is not None and self.word_output is not None:
            vectors += self.word_output(self.word_hidden(vectors))
        return tf.concat([self.empty_and_root, vectors], 0)

    def _tokens(self, vectors: tf.Tensor, context: tf.Tensor | None, training: bool = False) -> tf.Tensor:
        if self.context_projection is not None:
            context = tf.ensure_shape(tf.cast(context, tf.float32), [None, self.known.context_dim])
            context = (context - tf.constant(self.known.context_means)) * tf.constant(self.known.context_scales)
            vectors += self.context_projection(self.drop_context(context, training=training))
        return self.norm(vectors)

    def _stack(self, tokens: tf.Tensor, run: Callable[[int, tf.Tensor], tf.Tensor], training: bool = False) -> Layers:
        """`run(depth, inputs)` runs one LSTM, on a grid or packed."""

        def layer(depth: int, inputs: tf.Tensor) -> tf.Tensor:
            outputs = run(depth, inputs)
            if self.settings.lstm_norm:
                outputs *= tf.math.rsqrt(tf.reduce_mean(tf.square(outputs), 1, keepdims=True) + 1e-5)
            return self.drop(outputs, training=training)

        first = layer(0, tokens)
        tags = self.tag_hidden(tf.concat([tokens, first], 1))
        states = first if self.tag_feedback is None else first + self.tag_feedback(tags)
        for depth in range(1, len(self.lstms)):
            states = layer(depth, states)
        return Layers(first, tags, states)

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

    def _from_neighbours(self, first: tf.Tensor, sentences: tf.Tensor) -> list[tf.Tensor]:
        """Tag vectors for each word from what precedes it alone, and from what follows it alone."""
        vectors = []
        for project, outputs, shift in zip(self.neighbours, tf.split(first, 2, 1), (1, -1), strict=False):
            in_sentence = tf.roll(sentences, shift, 0) == sentences
            vectors.append(project(tf.where(in_sentence[:, None], tf.roll(outputs, shift, 0), 0.0)))
        return vectors

    def inherit(self, source: Scorer) -> None:
        super().inherit(source)
        self._hold_back_new_tags(len(source.known.tags))
        self._hold_back_new_labels(source.known)

    def _hold_back_new_labels(self, old: Vocabularies) -> None:
        """Each starts as the mean of the labels that no sibling can take away, so one of those is always ahead."""
        free = set(old.word_labels).difference(*old.unique_labels) or old.labels
        columns = [column for column, label in enumerate(old.labels) if label in free]
        for weight in self.labels.weights:
            values = weight.numpy()
            values[..., len(old.labels) :] = values[..., columns].mean(-1, keepdims=True)
            weight.assign(values)

    def _hold_back_new_tags(self, old: int) -> None:
        """A new tag's own part is set so that the tag starts behind the old: midway between its UPOS and all."""
        tags = self.known.tags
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
        passes, config = [self._predict(own, tag_embeddings, batch) for own in vectors], self.settings
        loss = sum(cross_entropy(found, batch, self.tag_set.cells, config) for found in passes) / len(passes)
        if config.consistency:
            loss += config.consistency * disagreement(passes[0], passes[1], batch, config.tag_weight)
        return loss

    def _predict(self, vectors: tf.Tensor, tag_embeddings: tf.Tensor, batch: Tensors) -> Predictions:
        grid = batch["sentences"]
        sentences = tf.reshape(grid, [-1])

        def run(depth: int, inputs: tf.Tensor) -> tf.Tensor:
            rows = tf.reshape(inputs, [tf.shape(grid)[0], tf.shape(grid)[1], inputs.shape[1]])
            return tf.reshape(self.lstms[depth](rows, grid, training=True), [-1, 2 * self.settings.lstm_units])

        def tag_scores(vectors: tf.Tensor) -> tf.Tensor:
            return tf.nn.log_softmax(tf.matmul(vectors, tag_embeddings, transpose_b=True) + batch["tag_offsets"])

        tokens = self.drop(self._tokens(vectors, batch.get("context"), training=True), training=True)
        first, tags, states = self._stack(tokens, run, training=True)
        actions = self._action_logits(self._slot_table(states), batch["slots"], training=True)
        return Predictions(
            actions=tf.nn.log_softmax(tf.where(batch["legal"], actions, IMPOSSIBLE)),
            heads=self.head_selection(states, sentences),
            labels=tf.nn.log_softmax(self._label_logits(states, batch["heads"], training=True)),
            tags=tag_scores(tags),
            tags_from_neighbours=[tag_scores(own) for own in self._from_neighbours(first, sentences)],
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

        def run(depth: int, inputs: tf.Tensor) -> tf.Tensor:
            # The first LSTM reads the table, so that it projects each distinct word once.
            return self.lstms[depth].packed(inputs, packing) if depth else self.lstms[0].packed(table, packing, ids)

        _, tags, states = self._stack(tf.gather(table, ids), run)
        return {
            "states": states,
            "slots": self._slot_table(states),
            "heads": self.head_selection(states, nodes.sentence),
            "tag_logits": tf.matmul(tags, tables["tag_embeddings"], transpose_b=True),
        }

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        return self._action_logits(encoded["slots"], view.nodes)

    def label_logits(self, encoded: Tensors, heads: tf.Tensor) -> tf.Tensor:
        return self._label_logits(encoded["states"], heads)


SCORER = BiLSTMScorer
