"""Static oracles: from a tree's heads (1-based, 0 for a root) to the actions that build it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfcharparse.transitions.systems import (
    ARC_STANDARD_SWAP,
    ATTARDI,
    LEFT,
    LEFT_2,
    RIGHT,
    RIGHT_2,
    SHIFT,
    SWAP,
    Move,
    perform,
)

# Each move with the word that it attaches, or 0.
Derivation = list[tuple[Move, int]]


def attardi(heads: Sequence[int]) -> Derivation | None:
    """Returns None for a tree that Attardi's system cannot derive."""
    derivation, stack = _derive(heads, (LEFT, LEFT_2, RIGHT, RIGHT_2))
    return derivation if len(stack) == 1 else None


def swap_eager(heads: Sequence[int]) -> Derivation:
    """Nivre (2009): swaps as soon as s0 and s1 are out of projective order."""
    order = _projective_order(heads)
    return _derive(heads, (LEFT, RIGHT), lambda s1, s0, b0: order[s0] < order[s1])[0]


def swap_lazy(heads: Sequence[int]) -> Derivation:
    """Nivre, Kuhlmann & Hall (2009): waits until s0's maximal projective component is built."""
    derivation, stack = _derive(heads, (LEFT, RIGHT))
    if len(stack) == 1:
        return derivation
    component = list(range(len(heads) + 1))
    for _, word in reversed(derivation):
        if word:
            component[word] = component[heads[word - 1]]
    order = _projective_order(heads)

    def should_swap(s1: int, s0: int, b0: int | None) -> bool:
        return order[s0] < order[s1] and (b0 is None or component[s0] != component[b0])

    return _derive(heads, (LEFT, RIGHT), should_swap)[0]


class Oracle(NamedTuple):
    moves: Sequence[Move]
    derive: Callable[[Sequence[int]], Derivation | None]


ORACLES = {
    "attardi": Oracle(ATTARDI, attardi),
    "swap_eager": Oracle(ARC_STANDARD_SWAP, swap_eager),
    "swap_lazy": Oracle(ARC_STANDARD_SWAP, swap_lazy),
}


def _derive(
    heads: Sequence[int],
    arc_moves: Sequence[Move],
    should_swap: Callable[[int, int, int | None], bool] | None = None,
) -> tuple[Derivation, list[int]]:
    """Takes the first arc that is due, else swaps, else shifts. Also returns the stack where that ends."""
    head_of = [-1, *heads]
    missing_children = [0] * len(head_of)
    for head in heads:
        missing_children[head] += 1
    arcs = [(move, -1 - (move.head or 0), -1 - (move.dependent or 0)) for move in arc_moves]
    # Two guards under the root make every slot readable.
    stack, buffer = [0, 0, 0], list(range(len(heads), 0, -1))
    derivation: Derivation = []
    while True:
        for arc_move, head_slot, dependent_slot in arcs:
            word = stack[dependent_slot]
            if head_of[word] == stack[head_slot] and not missing_children[word] and len(stack) + head_slot >= 2:
                missing_children[head_of[word]] -= 1
                move = arc_move
                break
        else:
            word = 0
            if should_swap and stack[-2] and should_swap(stack[-2], stack[-1], buffer[-1] if buffer else None):
                move = SWAP
            elif buffer:
                move = SHIFT
            else:
                return derivation, stack[2:]
        derivation.append((move, word))
        perform(move, stack, buffer)


def _projective_order(heads: Sequence[int]) -> list[int]:
    """Each word's rank in an in-order walk of the tree."""
    families: list[list[int]] = [[-1]] + [[] for _ in heads]
    for word, head in enumerate(heads, 1):
        families[word].append(~word)  # a complement stands for the word itself, not its subtree
        families[head].append(word)
    order, rank, agenda = [0] * len(families), 0, [0]
    while agenda:
        item = agenda.pop()
        if item < 0:
            order[~item], rank = rank, rank + 1
        else:
            agenda.extend(reversed(families[item]))
    return order


def oracle_actions(oracle: str, heads: Sequence[int], labels: Sequence[str]) -> list[str]:
    """Actions by name, such as SHIFT and LEFT:nsubj; none for a tree that the system cannot derive."""
    derivation = ORACLES[oracle].derive(heads) or ()
    return [f"{move.name}:{labels[word - 1]}" if word else move.name for move, word in derivation]
