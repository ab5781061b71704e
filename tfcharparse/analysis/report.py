"""An analysis's result: tables, and a way to plot them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfcharparse.errors import InputError
from tfcharparse.extras import require
from tfcharparse.files import staged
from tfcharparse.printable import visible

Table = list[dict[str, Any]]


@dataclass(frozen=True)
class Report:
    tables: dict[str, Table]
    draw: Callable[[Any], None] | None = None  # on a matplotlib figure

    def plot(self, path: Path) -> None:
        if self.draw is None:
            raise InputError("this analysis has no plot")
        figure = require("matplotlib.figure", "analysis").Figure((7, 4), layout="constrained")
        if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
            raise InputError(f"{path}: the name must end in .png, .svg or .pdf")
        # Or a word between dollar signs would be read as a formula.
        with require("matplotlib", "analysis").rc_context({"text.parse_math": False}), staged(path) as scratch:
            self.draw(figure)
            figure.savefig(scratch, dpi=100)


def format_table(table: Table) -> str:
    """Text is flush left and numbers flush right."""
    columns = []
    for name in table[0] if table else ():
        values = [row[name] for row in table]
        digits = 4 if name == "p" else 2
        cells = [
            name,
            *("-" if v is None else f"{v:.{digits}f}" if isinstance(v, float) else visible(str(v)) for v in values),
        ]
        align = str.ljust if isinstance(values[0], str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def bars(axes: Any, table: Table, key: str, series: list[str], unit: str) -> None:
    """A group of bars for each row."""
    width = 0.8 / len(series)
    for index, name in enumerate(series):
        places = [row + (index - (len(series) - 1) / 2) * width for row in range(len(table))]
        axes.bar(places, [row[name] or 0 for row in table], width, label=name)
    axes.set_xticks(range(len(table)), [visible(str(row[key])) for row in table])
    axes.set(xlabel=key, ylabel=unit)
    if len(series) > 1:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(series), frameon=False)


def percent(hits: list[bool]) -> float | None:
    return 100 * sum(hits) / len(hits) if hits else None


def difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
