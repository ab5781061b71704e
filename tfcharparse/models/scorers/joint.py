"""What the BiLSTM scorer and its ensemble share: their batches, and how their scores become a tagged, labelled tree."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.layers.head_selection import HeadSelection
from tfcharparse.models.config import BiLSTMConfig
from tfcharparse.models.labels import best_labels, label_penalties
from tfcharparse.models.scorer import Annotation, Batch, Scorer, Tensors
from tfcharparse.models.scorers.bilstm_batches import GridBatches
from tfcharparse.models.tags import ANY, TagSet, misfits
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.reattachment import reattach
from tfcharparse.transitions.templates import MINIMAL

MAX_EPOCHS = 300
Settings = TypeVar("Settings", bound=BiLSTMConfig)


class JointScorer(Scorer[Settings]):
    """Actions are unlabelled; labels are scored once the tree stands. Head selection gives a second opinion."""

    template = MINIMAL
    labelled_actions = False
    evidence_count = 2
    tag_set: TagSet

    def __init__(self, config: Settings, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.tag_set = TagSet(known.tags)

    def read(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        """A row a node: `HeadSelection`'s "heads", "tag_logits", and what `score` and `label_logits` need."""
        raise NotImplementedError

    def label_logits(self, encoded: Tensors, heads: tf.Tensor) -> tf.Tensor:
        """[nodes, labels], given each node's head node."""
        raise NotImplementedError

    def epoch_steps(self, examples: Sequence[Example]) -> float:
        return float(sum(len(example) + 1 for example in examples) / self.settings.batch_words)

    def default_steps(self, examples: Sequence[Example]) -> int:
        return steps_for(self.epoch_steps(examples), self.settings)

    def batches(self, examples: Sequence[Example], seed: int, start: int) -> Iterator[Batch]:
        grids = GridBatches(
            examples, self.configurations(examples), self.known.labels, self.tag_set, self.settings.batch_words
        )
        return grids.stream(seed, start)

    def encode(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        encoded = self.read(nodes, inputs, tables)
        return {**encoded, "tags": self._best_tags(encoded["tag_logits"], nodes, inputs.get("given"))}

    def _best_tags(self, logits: tf.Tensor, nodes: Nodes, given: tf.Tensor | None) -> tf.Tensor:
        """Among those that agree best with the `given` cells."""

        def narrowed() -> tf.Tensor:
            misfit = misfits(given, self.tag_set.cells)
            return tf.tensor_scatter_nd_add(logits, nodes.words[:, None], -1e4 * misfit)

        if given is None:
            return tf.argmax(logits, 1, tf.int32)
        return tf.argmax(tf.cond(tf.reduce_any(given != ANY), narrowed, lambda: logits), 1, tf.int32)

    def _revise(self, scores: tf.Tensor, heads: tf.Tensor, on_root: tf.Tensor, nodes: Nodes) -> tf.Tensor:
        """Mends greedy errors: moves a word where head selection clearly prefers it. Roots stay as they are."""
        best = HeadSelection.best(scores)
        gain = tf.reduce_max(scores, 1) - head_log_probability(scores, heads, on_root)
        between_words = ~on_root & (tf.minimum(nodes.position, tf.gather(nodes.position, best)) > 0)
        moves = (gain > self.settings.revision_margin) & between_words & (best != tf.range(tf.size(best)))
        return reattach(heads, tf.where(moves, best, heads))

    def annotate(self, encoded: Tensors, nodes: Nodes, heads: tf.Tensor, actions: tf.Tensor) -> Annotation:
        known = self.known
        on_root = tf.gather(nodes.position, heads) == 0
        heads = self._revise(encoded["heads"], heads, on_root, nodes)
        penalty = tf.gather(label_penalties(known), tf.where(on_root, 0, encoded["tags"] + 1))
        scores = tf.nn.log_softmax(self.label_logits(encoded, heads) + penalty)
        labels = best_labels(scores, tf.where(on_root, 0, heads), known.labels, known.unique_labels)
        columns = {"labels": (known.labels, labels), **self.tag_columns(encoded["tags"])}
        # Smoothing leaves a little to every label, and the sum of that would hide how close the real rivals are.
        sharp = tf.nn.log_softmax(2 * scores) if self.settings.label_smoothing else scores
        evidence = [_pick(sharp, labels), head_log_probability(encoded["heads"], heads, on_root)]
        return Annotation(heads, columns, evidence, encoded["tags"], (encoded["heads"], scores, encoded["tag_logits"]))


def steps_for(epoch_steps: float, config: BiLSTMConfig) -> int:
    """Grows with the square root of the data: many epochs over little, few over much."""
    epochs = min(1000 * config.effort / (epoch_steps * config.batch_words) ** 0.5, MAX_EPOCHS)
    return max(100, round(epochs * epoch_steps))


def head_log_probability(scores: tf.Tensor, heads: tf.Tensor, on_root: tf.Tensor) -> tf.Tensor:
    """Of each node's head; 0 for one that is out of reach."""
    items = tf.range(tf.size(heads))
    columns, within = HeadSelection.column(items, tf.where(on_root, items, heads))
    return tf.where(within, _pick(scores, columns), 0.0)


def _pick(scores: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.gather(scores, columns, batch_dims=1)
