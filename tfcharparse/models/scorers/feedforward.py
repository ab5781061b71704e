"""Yu & Vu's feed-forward scorer over 24 tokens."""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.layers.dropout import HashDropout
from tfcharparse.models.config import FeedForwardConfig
from tfcharparse.models.scorer import Batch, Scorer, Tensors, dense, distinct_words
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import WordEncoder, tag_lookup
from tfcharparse.transitions.machine import View
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.templates import YU_VU
from tfcharparse.treebank.tokens import escape


class FeedForwardScorer(Scorer[FeedForwardConfig]):
    """Section 2.1 of the paper.

    f(t) = relu(W_f [word; tag; label] + b_f) for each token t of the template; then their concatenation
    goes through the hidden layers to a softmax over labelled actions.
    """

    config_type = FeedForwardConfig
    template = YU_VU
    labelled_actions = True

    def __init__(self, config: FeedForwardConfig, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.words = WordEncoder(config, known)
        self.tag_column, self.tag_lookup = tag_lookup(config.tag_column, config.tag_dim, known)
        width = self.words.width + config.tag_dim
        rows = keras.initializers.RandomNormal(stddev=config.label_dim**-0.5)
        self.empty_and_root = self.add_weight((2, width), rows, name="empty_and_root")
        self.label_embeddings = self.add_weight((1 + len(known.labels), config.label_dim), rows, name="labels")
        # W_f in two parts, since a token's word and tag are fixed while its label changes.
        he = keras.initializers.RandomNormal(stddev=(2 / (width + config.label_dim)) ** 0.5)
        self.token_part = dense(width, config.token_dim, kernel_initializer=he)
        self.label_part = dense(config.label_dim, config.token_dim, kernel_initializer=he, use_bias=False)
        sizes = (len(self.template) * config.token_dim, *config.hidden_dims)
        self.hidden = [dense(a, b, "relu", kernel_initializer="he_normal") for a, b in pairwise(sizes)]
        self.drop = HashDropout(config.dropout)
        self.actions = dense(sizes[-1], len(self.machine.system.actions), kernel_initializer="lecun_normal")

    def _tokens(self, vectors: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
        """The label-free part of f(t), for the empty slot, the root, and then each word."""
        return self.token_part(tf.concat([self.empty_and_root, tf.concat([vectors, self.tag_lookup(tags)], 1)], 0))

    def _logits(self, hidden: tf.Tensor, training: bool = False) -> tf.Tensor:
        """From the first hidden layer's output."""
        for layer in self.hidden[1:]:
            hidden = layer(self.drop(hidden, training=training))
        return self.actions(self.drop(hidden, training=training))

    def epoch_steps(self, examples: Sequence[Example]) -> float:
        return float(sum(len(example.actions) for example in examples) / self.settings.batch_size)

    def default_steps(self, examples: Sequence[Example]) -> int:
        return 100_000

    def batches(self, examples: Sequence[Example], seed: int, start: int) -> Iterator[Batch]:
        """Draws sentences in proportion to their steps, so that every configuration is equally likely."""
        configurations = self.configurations(examples)
        positions, labels, actions = (
            np.concatenate([getattr(each, name) for each in configurations])
            for name in ("positions", "labels", "actions")
        )
        del configurations  # or this generator would hold a second copy for the whole run
        words = np.array([word for example in examples for word in example.words], object)
        tags = np.array([tag for example in examples for tag in getattr(example, self.tag_column or "")], object)
        first_words = np.cumsum([0, *map(len, examples)])
        first_rows = np.cumsum([0, *(len(example.actions) for example in examples)])
        size, sentences = self.settings.batch_size, self.settings.batch_sentences
        shares = [len(share) for share in np.array_split(range(size), min(size, sentences))]
        for step in count(start):
            random = np.random.default_rng([seed, step])
            chosen = np.searchsorted(first_rows[1:], random.integers(first_rows[-1], size=len(shares)), side="right")
            lengths = first_rows[chosen + 1] - first_rows[chosen]
            drawn = [random.choice(n, share, replace=share > n) for n, share in zip(lengths, shares, strict=True)]
            sentence_of_row = np.repeat(chosen, shares)
            rows = first_rows[sentence_of_row] + np.concatenate(drawn)

            shown = positions[rows].astype(np.int32)
            is_word = shown > 0
            in_corpus = first_words[sentence_of_row, None] + shown - 1
            used, ranks = np.unique(in_corpus[is_word], return_inverse=True)
            tokens = shown + 1  # 0 for an empty slot, and 1 for the root
            tokens[is_word] = 2 + ranks
            distinct, word_ids = distinct_words(words[used].tolist())
            yield {
                "words": distinct,
                "word_ids": np.array(word_ids, np.int32),
                "tags": np.array([escape(tag) for tag in tags[used]], object),
                "tokens": tokens,
                "labels": labels[rows].astype(np.int32),
                "actions": actions[rows].astype(np.int32),
            }

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            vectors = tf.gather(self.words(batch["words"], training=True), batch["word_ids"])
            first = self._first_layer(self._tokens(vectors, batch["tags"]), batch["tokens"], batch["labels"])
            logits = self._logits(first, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(batch["actions"], logits))
        return loss, tape.gradient(loss, self.trainable_weights)

    def _first_layer(self, table: tf.Tensor, tokens: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """The first hidden layer's output. `tokens`, which are rows of `table`, and `labels` are [batch, slots].

        Two thirds of the slots are empty, so each slot's part of the kernel multiplies only its distinct fillers.
        """
        layer, slots = self.hidden[0], len(self.template)
        ranges = [slots, tf.shape(table)[0], self.label_embeddings.shape[0]]
        keys = (tf.range(slots) * ranges[1] + tokens) * ranges[2] + labels
        fillers, places = tf.unique(tf.reshape(tf.transpose(keys), [-1]))  # in the order of the slots
        slot, token, label = tf.unstack(tf.unravel_index(fillers, ranges), 3)
        features = tf.nn.relu(tf.gather(table, token) + tf.gather(self.label_part(self.label_embeddings), label))
        sizes = tf.math.bincount(slot)
        places = tf.reshape(places, [slots, -1]) - tf.cumsum(sizes, exclusive=True)[:, None]  # within each slot
        parts = tf.split(features, sizes, num=slots), tf.split(layer.kernel, slots), tf.unstack(places)
        products = [tf.gather(own @ kernel, rows) for own, kernel, rows in zip(*parts, strict=True)]
        return tf.nn.relu(tf.add_n(products) + layer.bias)

    def tables(self) -> Tensors:
        slots, width = len(self.machine.shown), self.settings.token_dim
        kernel = tf.convert_to_tensor(self.hidden[0].kernel)
        by_slot = tf.reshape(kernel[: slots * width], [slots, width, -1])
        return {
            "labels": self.label_part(self.label_embeddings),
            "slots_kernel": tf.reshape(tf.transpose(by_slot, [1, 0, 2]), [width, -1]),
            "children_kernel": kernel[slots * width :],
        }

    def encode(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        distinct, ids = tf.unique(inputs["words"])
        tokens = self._tokens(tf.gather(self.words(distinct), ids), inputs["tags"])
        tokens = tf.gather(tokens, nodes.spread(tf.range(tf.size(ids))))
        # Tokens on the stack and buffer have no label, so their products are computed once, not at each step.
        slots = tf.nn.relu(tokens + tables["labels"][0]) @ tables["slots_kernel"]
        return {**tables, "tokens": tokens, "slots": tf.reshape(slots, [-1, self.hidden[0].units])}

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        assert view.labels is not None
        slots, kernel = len(self.machine.shown), encoded["children_kernel"]
        children = tf.gather(encoded["tokens"], view.nodes[:, slots:])
        children = tf.nn.relu(children + tf.gather(encoded["labels"], view.labels[:, slots:]))
        first = tf.nn.bias_add(tf.reshape(children, [-1, kernel.shape[0]]) @ kernel, self.hidden[0].bias)
        first += tf.reduce_sum(tf.gather(encoded["slots"], view.nodes[:, :slots] * slots + tf.range(slots)), 1)
        return self._logits(tf.nn.relu(first))


SCORER = FeedForwardScorer
