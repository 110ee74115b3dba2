"""Text and tables that are safe on a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

WIDTH = 100
"""The columns of a terminal that the usual output fits."""
CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return CONTROL.sub("�", str(text))


def short(path: str | os.PathLike[str] | None) -> str:
    return str(path or "").removeprefix(os.path.join(os.getcwd(), ""))


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get three decimals. Columns that are empty throughout are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    cells = [list(map(cell_text, row)) for row in rows]
    used = [n for n in range(len(headings)) if any(row[n] for row in cells)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for n in used:
        may_wrap = headings[n] in ("path", "settings", "label", "passage")
        table.add_column(printable(headings[n]), overflow="fold", no_wrap=not may_wrap)
    for row in cells:
        table.add_row(*(row[n] for n in used))
    width = None if sys.stdout.isatty() else 10_000  # Into a pipe, no line is folded.
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(printable(title), style="bold", soft_wrap=True)
    if cells:
        console.print(table)


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(value).replace("\n", " ")
