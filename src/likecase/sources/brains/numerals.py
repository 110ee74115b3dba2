"""Numbers as a table spells them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

from likecase.sources.tables.columns import MISSING

SPELLED = {
    mark: re.compile(
        rf"[-+−]?(?=.?\d)(\d*|[1-9]\d{{0,2}}([{group}'\u2019\s]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return not cell or cell.casefold() in MISSING or cell in (".", "None", "?")


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in SPELLED.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells can be read with alone. None if each is like 2,345."""
    votes, commas = 0, False
    for cell in cells:
        point, comma = (bool(spelling.fullmatch(cell)) for spelling in SPELLED.values())
        votes += point - comma
        commas |= comma and "," in cell
    return "," if votes < 0 else "." if votes or not commas else None


def number(cell: str, mark: str = ".") -> float | None:
    """None for all but a finite number."""
    if not SPELLED[mark].fullmatch(cell):
        return None
    if mark == ",":
        cell = cell.replace(".", "").replace(",", ".")
    try:
        value = float(cell)
    except ValueError:
        value = float(re.sub(r"[,'\u2019\s]", "", cell).replace("−", "-"))
    return value if math.isfinite(value) else None
