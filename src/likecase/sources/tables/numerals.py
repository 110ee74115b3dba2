"""Numbers as a table spells them, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

from likecase.errors import UsageError
from likecase.sources.tables.columns import is_blank

GAPS = "'\u2019 \xa0\u2009\u202f"
"""The apostrophes and spaces that may mark thousands."""
SPELLED = {
    mark: re.compile(
        rf"[-+−]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}([{group}{GAPS}]\d{{3}})+)"
        rf"([{mark}]\d*)?(e[-+]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
}
PLAIN = {mark: str.maketrans(f"{mark}−", ".-", group + GAPS) for mark, group in (".,", ",.")}
LARGEST = 1e15
"""No measurement is larger, and sums of squares must not overflow."""

NumberReader = Callable[[str, str], float | None]
"""Takes a column's name and a cell, and returns the number, or None if it is missing."""


def is_missing(cell: str) -> bool:
    """Whether the cell stands for a missing number."""
    return is_blank(cell) or cell in ("-", ".", "None", "?")


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in SPELLED.values())


def number(cell: str, mark: str = ".", below: float = LARGEST) -> float | None:
    """The cell's value with `mark` as its decimal mark, or None if it is no number that way."""
    if not SPELLED[mark].fullmatch(cell):
        return None
    value = float(cell.translate(PLAIN[mark]))
    return value if abs(value) < below else None


def number_reader(cells: Iterable[str], separator: str, below: float = LARGEST) -> NumberReader:
    """A reader that takes 1,234 and 1.234 as the table's first `cells` show them to be meant.

    A cell votes for a decimal mark if it is a number smaller than `below` with that mark alone.
    """
    votes = sum(
        (number(cell, ",", below) is None) - (number(cell, ".", below) is None)
        for cell in islice(cells, 10_000)
    )
    usual, other = ",." if votes < 0 else ".,"
    # Semicolons are the separator where points mark thousands.
    doubtful = re.compile(rf"[-+−]?[1-9]\d{{0,2}}[{',.' if separator == ';' else ','}]\d{{3}}")

    def read(name: str, cell: str) -> float | None:
        if not votes and doubtful.fullmatch(cell):
            raise UsageError(
                f"is {name} {cell} in thousands, or a decimal? "
                "Write it without the mark, or with a fourth decimal."
            )
        value = number(cell, usual)
        if value is None and (value := number(cell, other)) is None and not is_missing(cell):
            raise UsageError(f"the {name} is {cell!r}, not a number. Correct it or empty it.")
        return value

    return read
