"""A tree as text, a word a line. The form comes last, so its width and direction cannot disturb the lines."""

from collections import defaultdict
from collections.abc import Sequence

from tfcharparse.drawing.arcs import Arc, is_right_to_left

UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
_BOXES = " ╵╷│─┘┐┤─└┌├─┴┬┼"  # by the sum of a cell's directions
_RED, _YELLOW, _PLAIN = "\x1b[31m", "\x1b[33m", "\x1b[0m"


def draw(arcs: Sequence[Arc], colour: bool = False) -> str:
    grid = _lines(arcs)
    label_width, tag_width = (max((len(getattr(arc, name)) for arc in arcs), default=0) for name in ("label", "tag"))
    rows = []
    for arc, cells in zip(arcs, grid, strict=True):
        form = f"\u2068{arc.form}\u2069" if is_right_to_left(arc.form) else arc.form
        text = f"{arc.word:>{len(str(len(arcs)))}} {arc.label:<{label_width}} {arc.tag:<{tag_width}} {form}"
        text += f"  ? {arc.confidence:.2f}" if arc.doubtful else ""
        text += f"  ✗ gold: {arc.correction}" if arc.correction else ""
        if colour and (arc.correction or arc.doubtful):
            text = (_RED if arc.correction else _YELLOW) + text + _PLAIN
        rows.append("".join(_BOXES[cell] for cell in cells) + f" {text}\n")
    return "".join(rows)


def _lines(arcs: Sequence[Arc]) -> list[list[int]]:
    """Each head has a vertical line, right of its own head's, from which its dependents branch off."""
    dependents = defaultdict(list)
    for arc in arcs:
        dependents[arc.head].append(arc.word)
    columns, spans = {0: 0}, {}
    taken: dict[int, set[int]] = defaultdict(set)
    agenda = list(dependents[0])
    for word in agenda:
        if family := dependents[word]:
            spans[word] = range(min(word, *family), max(word, *family) + 1)
            columns[word] = columns[arcs[word - 1].head] + 2
            while not taken[columns[word]].isdisjoint(spans[word]):
                columns[word] += 2
            taken[columns[word]].update(spans[word])
            agenda += family
    width = max(columns.values()) + 2
    grid = []
    for arc in arcs:
        start = columns[arc.head]
        grid.append([0] * start + [RIGHT] + [LEFT | RIGHT] * (width - start - 1))
    for head, span in spans.items():
        for word in span:
            cell = grid[word - 1][columns[head]]
            # A line that only crosses another passes over it.
            if not cell or head in (word, arcs[word - 1].head):
                grid[word - 1][columns[head]] |= UP * (word > span[0]) | DOWN * (word < span[-1])
    return grid
