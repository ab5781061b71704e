"""From words to what `drawing` shows of them."""

from collections.abc import Sequence

from tfcharparse.drawing.arcs import DOUBT, MOST_WORDS, Arc
from tfcharparse.drawing.svg import MOST_IN_NOTEBOOK, notebook_html
from tfcharparse.printable import visible
from tfcharparse.treebank.trees import tree_fault
from tfcharparse.treebank.word import EMPTY, Word


def arcs_of(words: Sequence[Word], corrections: Sequence[str] = (), doubt: float = DOUBT) -> list[Arc]:
    """`words` must form a tree. `corrections`, if given, has one for each word, which is empty where it is right."""
    arcs = []
    for word, correction in zip(words, corrections or [""] * len(words), strict=True):
        form, tag, label = map(visible, (word.form, "" if word.upos == EMPTY else word.upos, word.label))
        doubtful = word.confidence is not None and word.confidence < doubt
        arcs.append(Arc(word.id, word.head or 0, form, tag, label, word.confidence, doubtful, visible(correction)))
    return arcs


def for_notebook(sentences: Sequence[Sequence[Word]]) -> str | None:
    """None, which makes Jupyter print them, for sentences that cannot be drawn."""
    shown = sentences[:MOST_IN_NOTEBOOK]
    if not shown or any(len(words) > MOST_WORDS or tree_fault([w.head for w in words]) for words in shown):
        return None
    return notebook_html(map(arcs_of, shown), len(sentences) - len(shown))
