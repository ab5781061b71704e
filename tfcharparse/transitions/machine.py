"""The batched state machine. Training replays oracle actions through it, and decoding drives it by argmax.

All stacks and buffers lie in one integer array. Each unfinished sentence has a row of registers: the
addresses of the cells around its stack top and buffer front, and two counters. Tables say how each action
permutes those cells and moves the registers, so a step has no branch, and its cost does not grow with
the length of the sentence.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.systems import SWAP, Situation, System, perform

ILLEGAL = -1e30
# Unbounded swapping takes quadratic time. With this bound a sentence of n words ends within 10n steps.
SWAPS_PER_WORD = 4
CHILDREN = ("lc0", "lc1", "rc0", "rc1")
GUARD = 4  # empty cells beside each stack and buffer, so that deep slots read node 0
# A situation's row in the table of penalties is a sum of these and a sign: see `Machine._penalty`.
ROWS_PER_STACK_WORD = 6
ROWS_FOR_BUFFER = 3

Memory = dict[str, tf.Tensor]


class View(NamedTuple):
    """What a policy sees of the unfinished sentences, a row each."""

    step: tf.Tensor
    nodes: tf.Tensor  # [rows, positions]
    labels: tf.Tensor | None  # [rows, positions]: 1 + label id, 0 without one; None if the template has no children
    penalty: tf.Tensor  # [rows, actions]: 0 where legal, else ILLEGAL
    memory: Memory  # as the policy left it


class Steps(NamedTuple):
    """A row for each step of each sentence, ordered by step."""

    top: tf.Tensor  # [steps, 2]: s0 and s1 before the action
    action: tf.Tensor
    head: tf.Tensor  # node 0 where the action adds no arc
    dependent: tf.Tensor
    notes: tuple[tf.Tensor, ...]


# Returns the chosen actions, any [rows, width] tensors to keep, and its memory for the next step.
Policy = Callable[[View], tuple[tf.Tensor, tuple[tf.Tensor, ...], Memory]]


class Machine:
    """Runs `system`, showing a policy the positions in `template`, shortest paths first."""

    def __init__(self, system: System, template: Sequence[str]) -> None:
        self.system = system
        self.paths = [position.split(".") for position in template]
        self.shown = [path[0] for path in self.paths if len(path) == 1]
        # s-1 and b-1 are the free cells that SHIFT and SWAP fill.
        self.slots = list(dict.fromkeys([*self.shown, "s0", "s1", "s2", "b0", "s-1", "b-1"]))
        self.has_children = len(self.shown) < len(self.paths)
        actions, labels = system.actions, system.labels
        self.action_labels = np.array([0 if a.label is None else 1 + labels.index(a.label) for a in actions], np.int32)
        self._tabulate_effects()
        self._tabulate_preconditions()

    def _tabulate_effects(self) -> None:
        """Performs each move on slot names, to see where it leaves them."""
        column = {slot: index for index, slot in enumerate(self.slots)}
        sources, deltas, arcs = [], [], []
        for move, _ in self.system.actions:
            lists = {side: [f"{side}{depth}" for depth in reversed(range(GUARD))] for side in "sb"}
            perform(move, lists["s"], lists["b"])
            moved = {f"{side}{GUARD - 1 - i}": name for side, names in lists.items() for i, name in enumerate(names)}
            sources.append([column[moved.get(slot, slot)] for slot in self.slots])
            growth = {"s": len(lists["s"]) - GUARD, "b": GUARD - len(lists["b"])}
            deltas.append([growth[slot[0]] for slot in self.slots] + [-(move.head is not None), -(move == SWAP)])
            arcs.append([column.get(f"s{depth}", -1) for depth in (move.head, move.dependent)])
        self.sources, self.deltas, self.arcs = (np.array(table, np.int32) for table in (sources, deltas, arcs))

    def _tabulate_preconditions(self) -> None:
        """Tabulates which actions are legal in each situation, and the weights that `_penalty` finds its row by."""
        depths, buffer_has_words, signs = range(4), (False, True), (-1, 0, 1)
        situations = [
            Situation(depth, buffer_empty=not has_words, may_swap=sign == 1)
            for depth, has_words, sign in product(depths, buffer_has_words, signs)
        ]
        # The first would be row -1. It cannot arise: with no word on the stack, s1 is node 0, which follows no node.
        del situations[0]
        actions = self.system.actions
        legal = [[self.system.is_legal(action, situation) for action in actions] for situation in situations]
        self.penalties = np.where(legal, 0, ILLEGAL).astype(np.float32)  # [situations, actions]

        def by_slot(**weights: int) -> np.ndarray:
            """[slots, 1], so that one product with a window gives each row's weighted sum."""
            return np.array([[weights.get(slot, 0)] for slot in self.slots], np.int32)

        stack_weights = dict.fromkeys(("s0", "s1", "s2"), ROWS_PER_STACK_WORD)
        self.situation_weights = by_slot(**stack_weights, b0=ROWS_FOR_BUFFER)
        self.order_weights = by_slot(s0=1, s1=-1)

    def _penalty(self, window: tf.Tensor, swaps_left: tf.Tensor, is_word: tf.Tensor) -> tf.Tensor:
        """[rows, actions]: 0 where an action is legal, else ILLEGAL.

        Args:
            window: [rows, slots], the node in each slot.
            swaps_left: [rows, 1].
            is_word: [nodes], 1 for a word, and 0 for a root or node 0.
        """
        # Nodes are numbered in the order of the sentence, so s0 - s1 is positive where s1 comes first.
        s0_minus_s1 = window @ self.order_weights  # [rows, 1]
        swap_sign = tf.sign(tf.minimum(s0_minus_s1, swaps_left))  # 1 where both allow a swap, else 0 or -1
        rows_for_words = tf.gather(is_word, window) @ self.situation_weights  # from s0, s1, s2 and b0
        return tf.gather_nd(self.penalties, rows_for_words + swap_sign)

    def run(self, nodes: Nodes, policy: Policy, note_specs: Sequence[tuple[tf.DType, int]], memory: Memory) -> Steps:
        """Steps all sentences together until each is a tree. `note_specs` gives each note's type and width.

        The loop carries:
            cells: [cells], the node in each cell of every stack and buffer.
            registers: [rows, slots + 2], each slot's address in `cells`, then the arcs and the swaps left.
            tree: [nodes, 5], each node's CHILDREN and its label; nothing if the template has no children.
            logs: each step's window, action and notes.
        """
        slot_count = len(self.slots)
        is_word = tf.cast(nodes.position > 0, tf.int32)
        tree = tf.zeros([tf.size(is_word), len(CHILDREN) + 1], tf.int32) if self.has_children else ()
        window_spec, action_spec = (tf.int32, slot_count), (tf.int32,)
        logs = [
            tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None, *width])
            for dtype, *width in [window_spec, action_spec, *note_specs]
        ]

        def advance(
            step: tf.Tensor, cells: tf.Tensor, registers: tf.Tensor, tree: tf.Tensor, memory: Memory, logs: list
        ) -> tuple:
            # Look at the slots, and let the policy choose.
            addresses, _arcs_left, swaps_left = tf.split(registers, [slot_count, 1, 1], 1)
            window = tf.gather(cells, addresses)  # [rows, slots]: the node in each slot
            penalty = self._penalty(window, swaps_left, is_word)
            shown_nodes, shown_labels = self._look(window, tree)
            action, notes, memory = policy(View(step, shown_nodes, shown_labels, penalty, memory))  # action: [rows]

            # Perform the action: permute the window's nodes, record the arc, and move the registers.
            moved = tf.gather(window, tf.gather(self.sources, action), batch_dims=1)
            cells = tf.tensor_scatter_nd_update(cells, tf.expand_dims(addresses, 2), moved)
            if self.has_children:
                head, dependent = self._arc(window, action)
                tree = _attach(tree, head, dependent, tf.gather(self.action_labels, action))
            registers += tf.gather(self.deltas, action)
            logs = [log.write(step, entry) for log, entry in zip(logs, (window, action, *notes), strict=True)]
            return step + 1, cells, registers, tree, memory, logs

        def advance_twice(*state: Any) -> tuple:
            """A derivation has an even number of steps, and a turn of the loop costs as much as several ops."""
            step, cells, registers, *rest = advance(*advance(*state))
            arcs_left = registers[:, slot_count]
            unfinished = tf.gather_nd(registers, tf.where(arcs_left))
            return step, cells, unfinished, *rest

        *_, logs = tf.while_loop(
            lambda step, cells, registers, *_: tf.size(registers) > 0,
            advance_twice,
            (0, *self._start(nodes), tree, memory, logs),
            parallel_iterations=1,
        )
        window, action, *notes = (log.concat() for log in logs)
        top = tf.gather(window, [self.slots.index("s0"), self.slots.index("s1")], axis=1)
        return Steps(top, action, *self._arc(window, action), tuple(notes))

    def _start(self, nodes: Nodes) -> tuple[tf.Tensor, tf.Tensor]:
        """Stacks grow rightwards in the first half of the cells; buffers empty rightwards in the second."""
        lengths = nodes.lengths
        bottoms = nodes.roots + GUARD * (1 + tf.range(tf.size(lengths)))
        half = tf.size(nodes.position) + GUARD * (1 + tf.size(lengths))
        fronts = bottoms + half + 1
        filled = tf.concat([bottoms, tf.ragged.range(fronts, fronts + lengths).values], 0)
        cells = tf.scatter_nd(filled[:, None], tf.concat([nodes.roots, nodes.words], 0), [2 * half])
        depths = np.array([int(slot[1:]) for slot in self.slots], np.int32)
        on_stack = [slot[0] == "s" for slot in self.slots]
        addresses = tf.where(on_stack, bottoms[:, None] - depths, fronts[:, None] + depths)
        registers = tf.concat([addresses, lengths[:, None] * [1, SWAPS_PER_WORD]], 1)
        return cells, tf.gather_nd(registers, tf.where(lengths))

    def _look(self, window: tf.Tensor, tree: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        found = window[:, : len(self.shown)]
        if not self.has_children:
            return found, None
        for length in range(2, len(self.paths[-1]) + 1):
            paths = [path for path in self.paths if len(path) == length]
            parents = tf.gather(found, [self.paths.index(path[:-1]) for path in paths], axis=1)
            cells = parents * (len(CHILDREN) + 1) + [CHILDREN.index(path[-1]) for path in paths]
            found = tf.concat([found, tf.gather(tf.reshape(tree, [-1]), cells)], 1)
        return found, tf.gather(tree, found)[..., -1]

    def _arc(self, window: tf.Tensor, action: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ends = tf.gather(tf.pad(window, [[0, 0], [1, 0]]), tf.gather(self.arcs + 1, action), batch_dims=1)
        return ends[:, 0], ends[:, 1]


def _attach(tree: tf.Tensor, head: tf.Tensor, dependent: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
    """Records arcs. Attardi's system can attach an inner child after an outer one, so children are ranked."""
    side = 2 * tf.cast(dependent > head, tf.int32)
    cells = tf.stack([tf.stack([head, head], 1), side[:, None] + [0, 1]], 2)
    children = tf.concat([tf.gather_nd(tree, cells), dependent[:, None]], 1)
    distances = tf.abs(children - head[:, None]) * tf.sign(children)
    outermost = tf.gather(children, tf.math.top_k(distances, 2).indices, batch_dims=1)
    label_cell = tf.stack([dependent, tf.fill(tf.shape(dependent), len(CHILDREN))], 1)
    return tf.tensor_scatter_nd_update(
        tree, tf.concat([cells, label_cell[:, None]], 1), tf.concat([outermost, label[:, None]], 1)
    )
