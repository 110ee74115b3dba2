"""Text and tables that are safe on a terminal."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from textwrap import fill

WIDTH = 100
"""The columns of a terminal that the usual output fits."""
GAP, NARROWEST = 2, 20
PATHS = ("path", "image")
"""The headings of the columns whose cells are known by their ends."""
CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return CONTROL.sub("�", str(text))


def short(path: str | os.PathLike[str] | None) -> str:
    return str(path or "").removeprefix(os.path.join(os.getcwd(), ""))


def show_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], *, in_full: bool = False
) -> None:
    """Floats get three decimals. Columns that are empty throughout are left out.

    On a terminal long cells are folded, and unless `in_full` a path loses its start. Into a pipe
    every cell goes whole.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table

    cells = [list(map(cell_text, row)) for row in rows]
    columns = [(printable(name), [row[n] for row in cells]) for n, name in enumerate(headings)]
    columns = [(name, own) for name, own in columns if any(own)]
    widths = [max(map(cell_len, [name, *own])) for name, own in columns]
    console = Console(markup=False, emoji=False, highlight=False)
    if sys.stdout.isatty():
        widths = _narrowed(widths, console.width - GAP * (len(widths) - 1))
    # Rich would crop a table that is too wide, and drop its last columns without a word.
    console.width = max(console.width, sum(widths) + GAP * len(widths))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for (name, own), width in zip(columns, widths, strict=True):
        table.add_column(name, overflow="fold", max_width=width)
        if name in PATHS and not in_full:
            own[:] = [cut(cell, width, keep_end=True) for cell in own]
    for row in zip(*(own for _, own in columns), strict=True):
        table.add_row(*row)
    console.print(printable(title), style="bold", soft_wrap=True)
    if cells:
        console.print(table)


def _narrowed(widths: list[int], room: int) -> list[int]:
    """The widest columns give way first, and none to under NARROWEST."""
    most = max(NARROWEST, room)
    while most > NARROWEST and sum(min(width, most) for width in widths) > room:
        most -= 1
    return [min(width, most) for width in widths]


def cut(cell: str, width: int, *, keep_end: bool) -> str:
    if len(cell) <= width:
        return cell
    return "…" + cell[1 - width :] if keep_end else cell[: width - 1] + "…"


def folded(text: str, margin: int = 0) -> str:
    """On a terminal, with its lines broken between words to fit beside the margin."""
    if not sys.stdout.isatty():
        return text
    width = max(NARROWEST, min(WIDTH, shutil.get_terminal_size().columns) - margin)
    return "\n".join(
        fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )


def say(text: str) -> None:
    print(folded(printable(text)))


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(value).replace("\n", " ")
