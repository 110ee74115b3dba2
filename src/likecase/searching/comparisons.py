"""Compare a column's cells with a value: as dates, as numbers or as text, whichever they are."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from likecase.errors import UsageError
from likecase.progress import counted, notify
from likecase.searching.conditions import Condition, Operator
from likecase.sources.tables.columns import comparable

CellTest = Callable[[str], bool]
Moment = tuple[int, ...]
"""Year, month, day, hour, minute and second, as far as they are given."""

ORDERS: dict[Operator, Callable[[Any, Any], bool]] = {
    Operator.LESS: operator.lt,
    Operator.AT_MOST: operator.le,
    Operator.MORE: operator.gt,
    Operator.AT_LEAST: operator.ge,
}
SAMPLE = 1000
"""How many distinct cells show what a column holds."""

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
DECIMAL = re.compile(r"-?\d+\.\d+")
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
DICOM_AGE = re.compile(r"(\d{3})([DWMY])")
YEARS = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1}

TIME = r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?"
YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){TIME}")
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0|(\d\d)(\d\d)(\d\d)(?:\.\d+)?)?")
YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}){TIME}")
YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")


def equal_test(condition: Condition, cells: Sequence[str]) -> CellTest:
    """Whether a cell is one of the values. 5 equals 5.0, and 2020-01-31 equals 20200131."""
    wanted = set(map(_plain, condition.values))
    days = {day for value in condition.values if "-" in value and (day := _moment(value))}
    if not days:
        return lambda cell: _plain(cell) in wanted
    read = _date_reader(condition, cells)

    def is_equal(cell: str) -> bool:
        moment = read(cell) or ()
        return _plain(cell) in wanted or any(moment[: len(day)] == day for day in days)

    return is_equal


def order_test(condition: Condition, cells: Sequence[str]) -> CellTest:
    """Whether a cell lies on the wanted side of the value. One of another type never does."""
    read, bound, kind = _scale(condition, cells)
    compare = ORDERS[condition.operator]
    keys = {cell: read(cell) for cell in cells}
    if skipped := [cell for cell, key in keys.items() if key is None]:
        notify(
            f"{condition} leaves out {counted(len(skipped), 'value')} that cannot be read as "
            f"{kind}, such as {skipped[0][:40]!r}."
        )
    passing = {cell for cell, key in keys.items() if key is not None and compare(key, bound)}
    return passing.__contains__


def _scale(condition: Condition, cells: Sequence[str]) -> tuple[Callable[[str], Any], Any, str]:
    """What reads a cell, the condition's value read likewise, and the name of their type."""
    [value], column = condition.values, condition.column
    sample = cells[:: len(cells) // SAMPLE + 1]
    dates = sum(bool(_moment(cell) or YEAR_LAST.fullmatch(cell)) for cell in sample)
    numbers = sum(_number(cell) is not None for cell in sample)
    day, number = _moment(value) or _year_or_month(value), _number(value)
    if day and dates and 2 * dates >= numbers:
        read_date = _date_reader(condition, cells)
        return partial(_cut_date, read_date, len(day)), day, "dates"
    if number is not None and numbers:
        return _number, number, "numbers"
    if 2 * dates > len(sample):
        raise UsageError(f"{column} holds dates, so compare it with one like 2020-01-31.")
    if 2 * numbers > len(sample):
        raise UsageError(f"{column} holds numbers, and {value!r} is none. Write one like 1234.5.")
    if sample and (number is not None or _moment(value)):
        raise UsageError(
            f"{column} holds text, such as {sample[0][:40]!r}, which is neither more nor less "
            f"than {value}. Use =, != or ~."
        )
    return comparable, comparable(value), "text"


def _plain(cell: str) -> str:
    text = comparable(cell)
    return text.rstrip("0").rstrip(".") if "." in text and DECIMAL.fullmatch(text) else text


def _number(cell: str) -> float | None:
    if NUMBER.fullmatch(cell):
        return float(cell)
    if DECIMAL_COMMA.fullmatch(cell):  # 1,234 is left unread: its comma may mark thousands.
        return float(cell.replace(",", "."))
    age = DICOM_AGE.fullmatch(cell)
    return int(age[1]) * YEARS[age[2]] if age else None


def _moment(text: str) -> Moment | None:
    """A date that starts with its year."""
    match = YEAR_FIRST.fullmatch(text) or COMPACT.fullmatch(text)
    return _if_real(_integers(match)) if match else None


def _year_or_month(text: str) -> Moment | None:
    match = YEAR_OR_MONTH.fullmatch(text)
    return _integers(match) if match else None


def _cut_date(read: Callable[[str], Moment | None], length: int, cell: str) -> Moment | None:
    """A cell's date, as exact as the value, so that `date<=2020` takes in all of that year."""
    moment = read(cell)
    return (*moment, 0, 0, 0)[:length] if moment else None


def _date_reader(condition: Condition, cells: Sequence[str]) -> Callable[[str], Moment | None]:
    """What reads a column's dates, once all its cells have shown whether the day comes first."""
    year_last = [match for match in map(YEAR_LAST.fullmatch, cells) if match]
    day_first = any(int(match[1]) > 12 or "." in match[0][:3] for match in year_last)
    month_first = any(int(match[2]) > 12 for match in year_last)
    if year_last and day_first == month_first:
        raise UsageError(
            f"{condition.column} has dates such as {year_last[0][0]}, and does not show whether "
            "the day or the month comes first. Index them again written as 2020-01-31."
        )

    def read(cell: str) -> Moment | None:
        if not (match := YEAR_LAST.fullmatch(cell)):
            return _moment(cell)
        first, second, year, *time = _integers(match)
        month, day = (second, first) if day_first else (first, second)
        return _if_real((year, month, day, *time))

    return read


def _integers(match: re.Match[str]) -> Moment:
    return tuple(int(part) for part in match.groups() if part)


def _if_real(moment: Moment) -> Moment | None:
    year, month, day = moment[:3]
    try:
        datetime(year, month, day)
    except ValueError:
        return None
    return moment
