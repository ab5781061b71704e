"""Whether a sentence's heads form a tree, and which of its arcs are projective."""

from collections.abc import Sequence
from typing import Protocol

from tfcharparse.errors import InputError


class Tree(Protocol):
    """What `check_tree` needs of a `Sentence`."""

    origin: str

    @property
    def heads(self) -> Sequence[int | None]: ...

    @property
    def sent_id(self) -> str | None: ...


def tree_fault(heads: Sequence[int | None]) -> str | None:
    """Why these heads are no tree, or None. Several roots are allowed, as in CoNLL-X."""
    parent = [0]
    for word, head in enumerate(heads, 1):
        if head is None:
            return f"word {word} has no head"
        if not 0 <= head <= len(heads):
            return f"word {word} has head {head}, out of range"
        parent.append(head)
    reached_from = [-1] + [0] * len(heads)
    for start in range(1, len(parent)):
        word = start
        while not reached_from[word]:
            reached_from[word] = start
            word = parent[word]
        if reached_from[word] == start:
            return f"word {word} is on a cycle"
    return None


def non_projective(heads: Sequence[int | None]) -> set[int]:
    """The words of a tree whose arcs pass over a word that their head does not dominate."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head or 0].append(word)
    # In preorder, a word's descendants are the next `sizes[word] - 1`.
    order, agenda = [], [0]
    while agenda:
        order.append(agenda.pop())
        agenda += children[order[-1]]
    rank, sizes = [0] * len(order), [1] * len(order)
    for place, word in reversed(list(enumerate(order))):
        rank[word], sizes[word] = place, 1 + sum(sizes[child] for child in children[word])
    found = set()
    for word, head in enumerate((head or 0 for head in heads), 1):
        between = rank[min(word, head) : max(word, head) + 1]
        if min(between) < rank[head] or max(between) >= rank[head] + sizes[head]:
            found.add(word)
    return found


def check_tree(sentence: Tree, number: int, advice: str = "") -> None:
    """Raises an error that names the file, line and sentence unless `sentence` holds a tree."""
    if fault := tree_fault(sentence.heads):
        name = f"{number} ({sentence.sent_id})" if sentence.sent_id else number
        raise InputError(f"{sentence.origin}: sentence {name}: {fault}{advice}")
