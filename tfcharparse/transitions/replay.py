"""Oracle actions, replayed through the state machine into the configurations that a model trains on."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.transitions.machine import Machine, Memory, View
from tfcharparse.transitions.nodes import Nodes

SENTENCES_AT_ONCE = 2000


class Configurations(NamedTuple):
    """One sentence's configurations, a row each."""

    positions: np.ndarray  # [steps, template]: 0 for the root, -1 for an empty slot
    labels: np.ndarray  # [steps, template]: 1 + label id, or 0; no columns if the template has no children
    legal: np.ndarray  # [steps, actions]
    actions: np.ndarray  # [steps]


@lru_cache(1)  # a student replays each round of its text
def _replayer(machine: Machine) -> Callable[..., list[tf.Tensor]]:
    width = len(machine.paths)
    specs = [(tf.int32, width), (tf.int32, width * machine.has_children), (tf.bool, len(machine.system.actions))]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)] * 3, autograph=False)
    def run(lengths: tf.Tensor, offsets: tf.Tensor, gold: tf.Tensor) -> list[tf.Tensor]:
        nodes = Nodes.from_lengths(lengths)
        offset_of_node = tf.gather(offsets, tf.maximum(nodes.sentence, 0))
        s0 = machine.shown.index("s0")

        def follow(view: View) -> tuple[tf.Tensor, tuple[tf.Tensor, ...], Memory]:
            action = tf.gather(gold, tf.gather(offset_of_node, view.nodes[:, s0]) + view.step)
            labels = view.nodes[:, :0] if view.labels is None else view.labels
            return action, (view.nodes, labels, view.penalty == 0), {}

        steps = machine.run(nodes, follow, specs, {})
        seen, labels, legal = steps.notes
        order = tf.argsort(tf.gather(nodes.sentence, steps.top[:, 0]), stable=True)
        small = [tf.cast(x, tf.int16) for x in (tf.gather(nodes.position, seen), labels)]
        return [tf.gather(x, order) for x in (*small, legal)]

    return run


def replay(machine: Machine, lengths: Sequence[int], actions: Sequence[np.ndarray]) -> Iterator[Configurations]:
    """Yields the configurations that each sentence's action ids lead through."""
    run = _replayer(machine)
    for start in range(0, len(lengths), SENTENCES_AT_ONCE):
        chunk = slice(start, start + SENTENCES_AT_ONCE)
        offsets = np.cumsum([0, *map(len, actions[chunk])], dtype=np.int32)
        gold = np.concatenate(actions[chunk], dtype=np.int32)
        positions, labels, legal = (x.numpy() for x in run(np.array(lengths[chunk], np.int32), offsets, gold))
        # An oracle may need more swaps than decoding allows.
        legal[np.arange(len(gold)), gold] = True
        yield from map(Configurations, *(np.split(x, offsets[1:-1]) for x in (positions, labels, legal, gold)))
