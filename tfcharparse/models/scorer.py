"""What training and decoding ask of a model."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.contract import TAG_COLUMNS
from tfcharparse.data.example import Example
from tfcharparse.models.config import Config
from tfcharparse.models.tags import TagSet
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.weights import copy_weights
from tfcharparse.models.words import WordEncoder
from tfcharparse.transitions.machine import Machine, View
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.oracles import ORACLES
from tfcharparse.transitions.replay import Configurations, replay
from tfcharparse.transitions.systems import System
from tfcharparse.treebank.sentence import EMPTY
from tfcharparse.treebank.tokens import escape

Tensors = dict[str, tf.Tensor]
Batch = dict[str, np.ndarray]
DECODER_EVIDENCE = 3
Settings = TypeVar("Settings", bound=Config)


class Annotation(NamedTuple):
    """What a scorer adds to a tree, an entry a node."""

    heads: tf.Tensor  # the decoder's, unless the scorer knows better
    columns: dict[str, tuple[Sequence[str], tf.Tensor]]  # by output name: the values, and each node's index
    evidence: list[tf.Tensor]  # log-probabilities from which confidence is estimated
    tags: tf.Tensor | None = None  # indices into `Vocabularies.tags`
    scores: tuple[tf.Tensor, ...] = ()  # logits over `HeadSelection`'s columns, over labels and over tags


class Scorer(keras.Model, Generic[Settings]):
    """A network that scores the actions of a transition system.

    Subclasses make all their weights in `__init__`. Where a weight grows with a vocabulary, it grows at the
    end of an axis.
    """

    config_type: ClassVar[type[Config]]
    template: ClassVar[Sequence[str]]
    labelled_actions: ClassVar[bool]
    evidence_count: ClassVar[int] = 0
    words: WordEncoder

    def __init__(self, config: Settings, known: Vocabularies) -> None:
        super().__init__()
        self.known = known
        moves = ORACLES[config.oracle].moves
        system = System(
            moves, known.single_root, known.labels, known.root_labels, known.word_labels, self.labelled_actions
        )
        self.machine = Machine(system, self.template)
        features = 2 * (DECODER_EVIDENCE + self.evidence_count) + 1
        self.calibration = self.add_weight((features,), "zeros", trainable=False, name="calibration")
        self.settings = config
        self.tag_column: str | None = None  # the column that the model reads, if any
        self.tag_set: TagSet | None = None  # the tags that it predicts, if any
        self.uses_xla = False  # whether `gradients` may compile its step; the training loop decides
        self.built = True

    def configurations(self, examples: Sequence[Example]) -> list[Configurations]:
        ids = self.machine.system.action_ids
        if not self.labelled_actions:  # then a word may lack its label
            moves = enumerate(action.move.name for action in self.machine.system.actions)
            ids |= {f"{name}:{EMPTY}": index for index, name in moves}
        actions = [np.array([ids[name] for name in example.actions], np.int32) for example in examples]
        return list(replay(self.machine, [len(example) for example in examples], actions))

    def inherit(self, source: "Scorer") -> None:
        """Takes the weights of a scorer with smaller vocabularies, and starts out giving its answers."""
        copy_weights(source, self)

    def epoch_steps(self, examples: Sequence[Example]) -> float:
        """Batches in one pass over the examples."""
        raise NotImplementedError

    def default_steps(self, examples: Sequence[Example]) -> int:
        """How long to train when the config's `steps` is 0."""
        raise NotImplementedError

    def batches(self, examples: Sequence[Example], seed: int, start: int) -> Iterator[Batch]:
        """An endless stream that the seed decides, from batch `start` on."""
        raise NotImplementedError

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The loss, and its gradient for each of `trainable_weights`."""
        raise NotImplementedError

    def tables(self) -> Tensors:
        """Tensors that depend on the weights alone. An export holds them ready."""
        return {}

    def encode(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        """All that can be computed before the first action.

        `inputs` has a row a word: "words", and "tags" or "context" if the model reads them. "given", if it is
        there, is int [words, 3]: the ids of the cells that a predicted tag has to agree with.
        """
        raise NotImplementedError

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        """Logits, [rows, actions]."""
        raise NotImplementedError

    def memory(self, encoded: Tensors) -> Tensors:
        """What the scorer carries from step to step, as it is before the first. `View.memory` holds it."""
        return {}

    def remember(self, encoded: Tensors, view: View, actions: tf.Tensor) -> Tensors:
        """The memory after the chosen actions."""
        return view.memory

    def tag_columns(self, tags: tf.Tensor) -> dict[str, tuple[Sequence[str], tf.Tensor]]:
        """`Annotation.columns` for each node's index into `Vocabularies.tags`."""
        values = dict(zip(TAG_COLUMNS, zip(*self.known.tags, strict=True), strict=True))
        return {name: (values[name], tags) for name in self.known.filled_columns}

    def annotate(self, encoded: Tensors, nodes: Nodes, heads: tf.Tensor, actions: tf.Tensor) -> Annotation:
        """Labels the tree, given each node's head node and the action that attached it."""
        labels = tf.maximum(tf.gather(self.machine.action_labels, actions) - 1, 0)
        return Annotation(heads, {"labels": (self.known.labels, labels)}, [])


def scorer_type(name: str) -> type[Scorer]:
    """Each module of `models.scorers` names its class as SCORER."""
    kind: type[Scorer] = import_module(f"tfcharparse.models.scorers.{name}").SCORER
    return kind


def create_scorer(config: Config, known: Vocabularies) -> Scorer:
    return scorer_type(config.scorer)(config, known)


def dense(inputs: int, units: int, activation: str | None = None, **kwargs: Any) -> keras.layers.Dense:
    """A dense layer with its weights made."""
    layer = keras.layers.Dense(units, activation, **kwargs)
    layer.build((None, inputs))
    return layer


def distinct_words(words: Sequence[str]) -> tuple[np.ndarray, list[int]]:
    """The distinct words of a batch as a model's input, and each word's index among them."""
    index: dict[str, int] = {}
    ids = [index.setdefault(word, len(index)) for word in words]
    return np.array([escape(word) for word in index], object), ids
