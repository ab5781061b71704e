"""Trees as SVG and HTML, with no script and nothing to fetch."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import accumulate
from typing import NamedTuple

from tfcharparse.drawing.arcs import Arc, is_right_to_left

LEVEL, MARGIN, FORM_SIZE, SMALL_SIZE = 24, 14, 16, 11  # pixels
INK, GREY, DOUBTFUL, WRONG = "#24425f", "#6a737d", "#b26a00", "#cc2222"
MOST_IN_NOTEBOOK = 20
_HEAD = """<!DOCTYPE html>
<html lang="und"><head><meta charset="utf-8"><title>Dependency trees</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"></head>
<body style="font-family: sans-serif">"""


class Picture(NamedTuple):
    width: int
    height: int
    content: str
    right_to_left: bool

    def element(self, top: int = 0) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" y="{top}" width="{self.width}" height="{self.height}" '
            'font-family="sans-serif" text-anchor="middle" direction="ltr" style="max-width: none">'
            f'<rect width="100%" height="100%" fill="white"/>{self.content}</svg>\n'
        )


def draw(arcs: Sequence[Arc]) -> Picture:
    """Words stand in a row, in their script's direction, under arcs from head to dependent."""
    widths = [
        MARGIN
        + max(_width(arc.form, FORM_SIZE), *(_width(x, SMALL_SIZE) + 8 for x in (arc.tag, arc.label, arc.correction)))
        for arc in arcs
    ]
    width = sum(widths) + 2 * MARGIN
    centres = [0, *(MARGIN + end - size // 2 for end, size in zip(accumulate(widths), widths, strict=True))]
    if right_to_left := is_right_to_left("".join(arc.form for arc in arcs)):
        centres = [width - centre for centre in centres]
    levels = _levels(arcs)
    floor = MARGIN + LEVEL * max(levels, default=0)
    parts = []
    for arc, level in zip(arcs, levels, strict=True):
        colour = WRONG if arc.correction else DOUBTFUL if arc.doubtful else INK
        end, top = centres[arc.word], floor - LEVEL * level
        if arc.head:
            way = 1 if end > centres[arc.head] else -1
            start = centres[arc.head] + 6 * way
            path = f"M{start} {floor}V{top + 8}q0 -8 {8 * way} -8H{end - 8 * way}q{8 * way} 0 {8 * way} 8V{floor - 5}"
        else:
            start, path = end, f"M{end} {top}V{floor - 5}"
        dashes = ' stroke-dasharray="4 3"' * arc.doubtful
        note = f"{arc.word}: {arc.label} of {arc.head}" + ("" if arc.confidence is None else f", {arc.confidence:.2f}")
        parts += [
            f'<g fill="{colour}"><title>{escape(note)}</title><path d="{path}" fill="none" stroke="{colour}"{dashes}/>',
            f'<path d="M{end} {floor}l-3.5 -7h7z"/>',
            _text(arc.label, (start + end) // 2, top - 3, SMALL_SIZE, colour) + "</g>",
            _text(arc.form, end, floor + 19, FORM_SIZE, "black"),
            _text(arc.tag, end, floor + 35, SMALL_SIZE, GREY),
            _text(arc.correction, end, floor + 50, SMALL_SIZE, WRONG),
        ]
    return Picture(width, floor + (60 if any(arc.correction for arc in arcs) else 45), "".join(parts), right_to_left)


def svg_file(trees: Iterable[Sequence[Arc]]) -> Iterator[str]:
    pictures = [draw(arcs) for arcs in trees]
    *tops, height = accumulate((picture.height + MARGIN for picture in pictures), initial=0)
    content = "".join(picture.element(top) for picture, top in zip(pictures, tops, strict=True))
    yield Picture(max((picture.width for picture in pictures), default=0), height, content, False).element()


def html_page(trees: Iterable[Sequence[Arc]]) -> Iterator[str]:
    yield _HEAD
    yield f'<p><span style="color: {DOUBTFUL}">Dashed arcs are doubtful.</span> '
    yield f'<span style="color: {WRONG}">Red ones differ from the gold arc, which stands under the word.</span></p>\n'
    for number, arcs in enumerate(trees, 1):
        yield f'<p style="color: {GREY}; margin-bottom: 0">{number}</p>{_scrolling(draw(arcs))}'
    yield "</body></html>\n"


def notebook_html(trees: Iterable[Sequence[Arc]], more: int) -> str:
    """`more` counts the trees that are not shown."""
    return "".join(_scrolling(draw(arcs)) for arcs in trees) + (f"<p>and {more:,} more</p>" if more else "")


def _scrolling(picture: Picture) -> str:
    # The classes keep MathJax from reading words between dollar signs as a formula.
    attributes = 'class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto"'
    return f'<div {attributes} dir="{"rtl" if picture.right_to_left else "ltr"}">{picture.element()}</div>\n'


def _levels(arcs: Sequence[Arc]) -> list[int]:
    """Each arc lies above the shorter ones that it overlaps, and roots above all."""
    heights, levels = [0] * (len(arcs) + 1), {}
    for arc in sorted((arc for arc in arcs if arc.head), key=lambda arc: abs(arc.head - arc.word)):
        left, right = sorted((arc.head, arc.word))
        levels[arc.word] = 1 + max(heights[left:right])
        heights[left:right] = [levels[arc.word]] * (right - left)
    return [levels.get(arc.word, 1 + max(heights)) for arc in arcs]


def _text(text: str, x: int, y: int, size: int, colour: str) -> str:
    attributes = f'x="{x}" y="{y}" font-size="{size}" fill="{colour}" style="unicode-bidi: plaintext"'
    return f"<text {attributes}>{escape(text)}</text>" if text else ""


def _width(text: str, size: int) -> int:
    """An estimate, on the wide side, since the font is the reader's."""

    def ems(character: str) -> float:
        if unicodedata.category(character) in ("Mn", "Me", "Cf"):
            return 0.0
        wide = unicodedata.east_asian_width(character) in "WF"
        return 1.1 if wide else 0.8 if character.isupper() or character in "mw@%" else 0.6

    return round(size * sum(map(ems, text)))
