"""Checks that a sentence's heads form a tree."""

from collections.abc import Sequence

from tfcharparse.errors import InputError
from tfcharparse.treebank.sentence import Sentence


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


def check_tree(sentence: Sentence, number: int, advice: str = "") -> None:
    """Raises an error that names the file, line and sentence unless `sentence` holds a tree."""
    if fault := tree_fault(sentence.heads):
        name = f"{number} ({sentence.sent_id})" if sentence.sent_id else number
        raise InputError(f"{sentence.origin}: sentence {name}: {fault}{advice}")
