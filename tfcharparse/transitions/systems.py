"""Moves, their preconditions and their effects.

Word 0 is the root and starts on the stack. s0 is the top of the stack and b0 the front of the buffer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Move(NamedTuple):
    """An unlabelled transition. One that adds an arc names its two ends by their depth in the stack."""

    name: str
    head: int | None = None
    dependent: int | None = None


SHIFT = Move("SHIFT")  # b0 goes onto the stack
SWAP = Move("SWAP")  # s1 goes back to the buffer
LEFT = Move("LEFT", head=0, dependent=1)
RIGHT = Move("RIGHT", head=1, dependent=0)
# Yu & Vu's Table 4 removes s1 here, which would lose a word without a head.
LEFT_2 = Move("LEFT-2", head=0, dependent=2)
RIGHT_2 = Move("RIGHT-2", head=2, dependent=0)

ATTARDI = (SHIFT, LEFT, RIGHT, LEFT_2, RIGHT_2)
ARC_STANDARD_SWAP = (SHIFT, LEFT, RIGHT, SWAP)


def perform(move: Move, stack: list[T], buffer: list[T]) -> None:
    """Applies a move in place. The top of the stack and the front of the buffer are last in their lists."""
    if move.dependent is not None:
        del stack[-1 - move.dependent]
    elif move == SHIFT:
        stack.append(buffer.pop())
    else:
        buffer.append(stack.pop(-2))


class Situation(NamedTuple):
    """All that preconditions ask of a configuration."""

    depth: int  # words on the stack above the root, counted up to 3
    buffer_empty: bool
    may_swap: bool  # s1 precedes s0, and the sentence has swaps left


class Action(NamedTuple):
    move: Move
    label: str | None = None


@dataclass(frozen=True)
class System:
    """A set of moves, and what the treebank allows at the root.

    Attributes:
        root_labels: The labels seen on roots.
        word_labels: The labels seen on other words.
        labelled: Whether an action chooses the label as well as the move.
    """

    moves: Sequence[Move]
    single_root: bool = True
    labels: Sequence[str] = ()
    root_labels: Sequence[str] = ()
    word_labels: Sequence[str] = ()
    labelled: bool = False

    @property
    def actions(self) -> list[Action]:
        """The one table of action ids. A new label adds to its end."""
        if not self.labelled:
            return [Action(move) for move in self.moves]
        arcs = [Action(move, label) for label in self.labels for move in self.moves if move.head is not None]
        return [Action(move) for move in self.moves if move.head is None] + arcs

    @property
    def action_ids(self) -> dict[str, int]:
        """From an oracle's action names, which carry labels whether or not this system's actions do."""
        ids = {}
        for index, (move, label) in enumerate(self.actions):
            if move.head is None:
                ids[move.name] = index
            else:
                ids.update({f"{move.name}:{each}": index for each in (self.labels if label is None else [label])})
        return ids

    def is_legal(self, action: Action, situation: Situation) -> bool:
        move, depth = action.move, situation.depth
        if move.head is None or move.dependent is None:
            return not situation.buffer_empty if move == SHIFT else depth >= 2 and situation.may_swap
        if move.dependent >= depth or move.head > depth:
            return False
        from_root = move.head == depth
        if from_root and self.single_root and not (depth == 1 and situation.buffer_empty):
            return False
        return action.label is None or action.label in (self.root_labels if from_root else self.word_labels)
