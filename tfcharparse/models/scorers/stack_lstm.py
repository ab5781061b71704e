"""Ballesteros, Dyer & Smith's scorer: LSTMs over the whole stack, the whole buffer and all earlier actions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.layers.peephole_char_bilstm import PeepholeCharBiLSTM
from tfcharparse.layers.recurrence import recur
from tfcharparse.layers.stack_lstm import StackLSTM
from tfcharparse.models.config import StackLSTMConfig
from tfcharparse.models.scorer import Batch, Scorer, Tensors, dense, distinct_words
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import WordEncoder, tag_lookup
from tfcharparse.transitions.machine import ILLEGAL, View
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.replay import Configurations
from tfcharparse.transitions.systems import LEFT, RIGHT, SHIFT, SWAP
from tfcharparse.transitions.templates import MINIMAL
from tfcharparse.treebank.tokens import escape

S0, S1, S2, B0 = map(MINIMAL.index, ("s0", "s1", "s2", "b0"))
# Each move ends by pushing one slot's vector onto another slot: (item, below, the item's new dependent).
# SWAP also pushes s1 onto b0, in the buffer.
PUSHES = {SHIFT: (B0, S0, None), LEFT: (S0, S2, S1), RIGHT: (S1, S2, S0), SWAP: (S0, S2, None)}
STACK_GUARD, BUFFER_GUARD, ROOT, FIRST_WORD = range(4)
MOST_SENTENCES = 550_000  # that training sees, as the authors suggest


class StackLSTMScorer(Scorer[StackLSTMConfig]):
    """Sections 2 and 3 of the paper.

        token        x = relu(W [word; tag] + b)
        composition  c = tanh(U [head; dependent; relation] + e)
        state        p = relu(V [stack; buffer; history] + d), under a softmax over the legal actions

    Decoding keeps, for each node, its vector and the LSTM states that it has on the stack and in the buffer.
    """

    config_type = StackLSTMConfig
    template = MINIMAL
    labelled_actions = True

    def __init__(self, config: StackLSTMConfig, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.words = WordEncoder(config, known)
        width, actions = self.words.width, len(self.machine.system.actions)
        if config.tag_column != "none":
            self.tag_column, self.tag_lookup = tag_lookup(config.tag_column, config.tag_dim, known)
            width += config.tag_dim
        self.token = dense(width, config.token_dim, "relu")
        self.symbols = self.add_weight((FIRST_WORD, config.token_dim), name="symbol_embeddings")
        # Row 0 starts the history.
        self.action_embeddings = self.add_weight((1 + actions, config.action_dim), name="action_embeddings")
        self.relation_embeddings = self.add_weight((actions, config.label_dim), name="relation_embeddings")
        self.composition = dense(2 * config.token_dim + config.label_dim, config.token_dim)
        self.stack, self.buffer, self.past = (StackLSTM(config.lstm_units, config.lstm_layers) for _ in range(3))
        for lstm in (self.stack, self.buffer, self.past):
            lstm.build((None, config.action_dim if lstm is self.past else config.token_dim))
        self.state = dense(3 * config.lstm_units, config.hidden_dim, "relu")
        self.actions = dense(config.hidden_dim, actions)
        self._draw_weights()
        readers = [layer for chain in self.words.chains.values() for layer in chain]
        of_characters = [lstm for layer in readers if isinstance(layer, PeepholeCharBiLSTM) for lstm in layer.lstms]
        for lstm in (self.stack, self.buffer, self.past, *of_characters):
            lstm.trains_item_by_item = True

    def _draw_weights(self) -> None:
        """Uniformly, within ±√(6 / the sum of the dimensions) of what the authors' code holds as one parameter.

        That is each bias, each row of embeddings, and a matrix for each gate and for each input of a layer.
        """
        config = self.settings
        input_widths = {
            id(self.token.kernel): [self.words.width] + [config.tag_dim] * bool(self.tag_column),
            id(self.composition.kernel): [config.token_dim, config.token_dim, config.label_dim],
            id(self.state.kernel): [config.lstm_units] * 3,
        }
        for weight in self.trainable_weights:
            is_matrix = (
                weight.ndim > 1 and not weight.name.startswith("bias") and not weight.name.endswith("embeddings")
            )
            blocks = []
            for rows in input_widths.get(id(weight), [weight.shape[0]]):
                limit = (6 / (weight.shape[-1] + rows * is_matrix)) ** 0.5
                blocks.append(keras.initializers.RandomUniform(-limit, limit)((rows, *weight.shape[1:])))
            weight.assign(tf.concat(blocks, 0))

    def _vectors(self, words: tf.Tensor, inputs: Tensors) -> tf.Tensor:
        """The symbols, then a token for each word."""
        if self.tag_column:
            words = tf.concat([words, self.tag_lookup(inputs["tags"])], 1)
        return tf.concat([self.symbols, self.token(words)], 0)

    def _logits(self, states: Sequence[tf.Tensor], tops: Sequence[tf.Tensor]) -> tf.Tensor:
        """From the states of the stack, the buffer and the history, and the row of each that is on top."""
        outputs = [self.stack.output_of(tf.gather(*pair)) for pair in zip(states, tops, strict=True)]
        return self.actions(self.state(tf.concat(outputs, 1)))

    def epoch_steps(self, examples: Sequence[Example]) -> float:
        return float(len(examples) / self.settings.batch_sentences)

    def default_steps(self, examples: Sequence[Example]) -> int:
        return int(MOST_SENTENCES // self.settings.batch_sentences)

    def batches(self, examples: Sequence[Example], seed: int, start: int) -> Iterator[Batch]:
        configurations, size = self.configurations(examples), self.settings.batch_sentences
        counts = Counter(word for example in examples for word in example.words)
        shuffler = np.random.default_rng(seed)
        order = islice((index for _ in count() for index in shuffler.permutation(len(examples))), start * size, None)
        for step in count(start):
            chosen = list(islice(order, size))
            words = [word for index in chosen for word in examples[index].words]
            hidden = np.random.default_rng([seed, step]).random(len(words)) < self.settings.singleton_dropout
            # No vocabulary has the empty word.
            words = ["" if hide and counts[word] == 1 else word for word, hide in zip(words, hidden, strict=True)]
            distinct, ids = distinct_words(words)
            batch = {"words": distinct, "word_ids": np.array(ids, np.int32)}
            if self.tag_column:
                tags = [escape(tag) for index in chosen for tag in getattr(examples[index], self.tag_column)]
                batch["tags"] = np.array(tags, object)
            yield batch | self.trace([len(examples[i]) for i in chosen], [configurations[i] for i in chosen])

    def trace(self, lengths: Sequence[int], derivations: Sequence[Configurations]) -> Batch:
        """Lists the derivations' pushes and compositions, so that training needs no loop over actions.

        A push is (input, the push below it). A composition is (head, dependent, action), and its vector is
        numbered after those of the words.
        """
        moves = [action.move for action in self.machine.system.actions]
        stack, buffer, past = [(STACK_GUARD, -1)], [(BUFFER_GUARD, -1), (ROOT, 0)], [(0, -1)]
        first_composed = FIRST_WORD + sum(lengths)
        compositions: list[tuple[int, int, int]] = []
        tops = []

        def push(pushes: list[tuple[int, int]], item: int, below: int) -> int:
            pushes.append((item, below))
            return len(pushes) - 1

        first = FIRST_WORD
        for length, derivation in zip(lengths, derivations, strict=True):
            vector = [ROOT, *range(first, first + length)]
            first += length
            on_stack, in_buffer, latest = {-1: 0, 0: 0}, {-1: 1}, 0
            for word in range(length, 0, -1):
                in_buffer[word] = push(buffer, vector[word], in_buffer.get(word + 1, 1))
            for slots, action in zip(derivation.positions.tolist(), derivation.actions.tolist(), strict=True):
                tops.append((on_stack[slots[S0]], in_buffer[slots[B0]], latest))
                item, below, dependent = PUSHES[moves[action]]
                if dependent is not None:
                    compositions.append((vector[slots[item]], vector[slots[dependent]], action))
                    vector[slots[item]] = first_composed + len(compositions) - 1
                elif moves[action] == SWAP:
                    in_buffer[slots[S1]] = push(buffer, vector[slots[S1]], in_buffer[slots[B0]])
                on_stack[slots[item]] = push(stack, vector[slots[item]], on_stack[slots[below]])
                latest = push(past, 1 + action, latest)
        tables = {"stack": stack, "buffer": buffer, "past": past, "compositions": compositions, "tops": tops}
        return {
            **{name: np.array(rows, np.int32) for name, rows in tables.items()},
            "legal": np.concatenate([derivation.legal for derivation in derivations]),
            "actions": np.concatenate([derivation.actions for derivation in derivations]),
        }

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Of the sum over actions, as in the paper. The loss that is shown is their mean."""
        with tf.GradientTape() as tape:
            words = tf.gather(self.words(batch["words"], training=True), batch["word_ids"])
            heads, dependents, arcs = tf.unstack(batch["compositions"], 3, 1)
            ends, relations = tf.stack([heads, dependents], 1), tf.gather(self.relation_embeddings, arcs)
            vectors = recur(_compose, self._vectors(words, batch), ends, relations, self.composition.weights)
            sources = {"stack": vectors, "buffer": vectors, "past": self.action_embeddings}
            states = [
                getattr(self, name)(tf.gather(inputs, batch[name][:, 0]), batch[name][:, 1], training=True)
                for name, inputs in sources.items()
            ]
            logits = tf.where(batch["legal"], self._logits(states, tf.unstack(batch["tops"], 3, 1)), ILLEGAL)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(batch["actions"], logits)
        return tf.reduce_mean(losses), tape.gradient(losses, self.trainable_weights)

    def encode(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        """Each node's vector and its states before the first action, and each sentence's empty history."""
        distinct, ids = tf.unique(inputs["words"])
        vectors = self._vectors(tf.gather(self.words(distinct), ids), inputs)  # [symbols + words, token_dim]

        # Each node's row of `vectors`. A node that is no word gets ROOT's: node 0 is b0 once the words are
        # gone, so it stands for the ROOT that ends every buffer.
        word_of_node = nodes.spread(tf.range(tf.size(ids))) - 2  # [nodes]; negative where it is no word
        row_of_node = tf.maximum(FIRST_WORD + word_of_node, ROOT)

        # A buffer is a stack with the first word on top. So a word lies on the next word of its sentence,
        # the last word on node 0, and node 0 on the guard.
        next_node = 1 + tf.range(tf.size(row_of_node))
        sentence_goes_on = tf.roll(nodes.position, -1, 0) > 1  # the next node is a word, and not a first one
        node_below = tf.where(sentence_goes_on, next_node, 0)  # [nodes]

        # The LSTM reads all buffers at once. Its item 0 is the guard, and item 1 + n is node n.
        item_rows = tf.concat([[BUFFER_GUARD], row_of_node], 0)
        below_guard, below_node_0 = -1, 0
        item_below = tf.concat([[below_guard, below_node_0], 1 + node_below[1:]], 0)
        buffer_states = self.buffer(tf.gather(vectors, item_rows), item_below)[1:]  # [nodes, state]

        # The stack holds only its guard so far, and the history only its start.
        no_state = tf.zeros([1, buffer_states.shape[1]])
        empty_stack = self.stack.push(vectors[STACK_GUARD : STACK_GUARD + 1], no_state)  # [1, state]
        empty_past = self.past.push(self.action_embeddings[:1], no_state)
        return {
            "sentence": nodes.sentence,
            "vectors": tf.gather(vectors, row_of_node),  # [nodes, token_dim]
            "stack": tf.gather(empty_stack, tf.zeros_like(row_of_node)),  # [nodes, state]
            "buffer": buffer_states,
            "past": tf.gather(empty_past, tf.zeros_like(nodes.lengths)),  # [sentences, state]
        }

    def memory(self, encoded: Tensors) -> Tensors:
        return {name: encoded[name] for name in ("vectors", "stack", "buffer", "past")}

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        s0, b0 = view.nodes[:, S0], view.nodes[:, B0]
        states = [view.memory[name] for name in ("stack", "buffer", "past")]
        return self._logits(states, [s0, b0, tf.gather(encoded["sentence"], s0)])

    def remember(self, encoded: Tensors, view: View, actions: tf.Tensor) -> Tensors:
        moves, memory = [action.move for action in self.machine.system.actions], view.memory

        # The nodes that PUSHES names for each row's action. A move with no dependent gets s0, and ignores it.
        slots_by_action = np.array([[S0 if slot is None else slot for slot in PUSHES[m]] for m in moves], np.int32)
        named_nodes = tf.gather(view.nodes, tf.gather(slots_by_action, actions), batch_dims=1)  # [rows, 3]
        item, below, dependent = tf.unstack(named_nodes, 3, 1)

        # An arc replaces the head's vector with a composition.
        is_arc = tf.gather([[move.head is not None] for move in moves], actions)  # [rows, 1]
        vectors = memory["vectors"]
        head, relations = tf.gather(vectors, item), tf.gather(self.relation_embeddings, actions)
        ends = tf.concat([head, tf.gather(vectors, dependent)], 1)
        pushed = tf.where(is_arc, _compose(relations, ends, *self.composition.weights), head)
        vectors = tf.tensor_scatter_nd_update(vectors, item[:, None], pushed)

        def push(name: str, inputs: tf.Tensor, rows: tf.Tensor, below: tf.Tensor) -> tf.Tensor:
            """The table of states `name`, with `rows` set to the result of pushing `inputs` onto `below`."""
            states = getattr(self, name).push(inputs, tf.gather(memory[name], below))
            return tf.tensor_scatter_nd_update(memory[name], rows[:, None], states)

        swapping = tf.gather_nd(view.nodes, tf.where(actions == moves.index(SWAP)))  # [rows that swap, slots]
        sentences = tf.gather(encoded["sentence"], view.nodes[:, S0])
        return {
            "vectors": vectors,
            "stack": push("stack", pushed, item, below),
            "buffer": push("buffer", tf.gather(vectors, swapping[:, S1]), swapping[:, S1], swapping[:, B0]),
            "past": push("past", tf.gather(self.action_embeddings, 1 + actions), sentences, sentences),
        }


def _compose(relations: tf.Tensor, ends: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """`ends` is the head's vector, then the dependent's."""
    return tf.tanh(tf.concat([ends, relations], 1) @ kernel + bias)


SCORER = StackLSTMScorer
