"""Split a search into narrower ones that together match the same, to get past a cap on results."""

import re
import string
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta

from likecase.sources.pacs.qido import Filters, Match

FIRST_DAY, LAST_DAY, DAY = date(1000, 1, 2), date(9999, 12, 30), timedelta(1)
ID_CHARACTERS = string.digits + string.ascii_letters + "-_."
SPECIAL = "*?,\\"
"""These mean something else in a filter."""


def by_date(filters: Filters, seen: Collection[Match]) -> list[Filters]:
    """The days before the median StudyDate, that day, and the days after. Empty if it cannot."""
    start, dash, end = filters.get("StudyDate", "-").partition("-")
    first, last = _day(start) if start else FIRST_DAY, _day(end) if end else LAST_DAY
    if not (dash and first and last and first < last):
        return []
    days = sorted(day for match in seen if (day := _day(match.date)) and first <= day <= last)
    if not days:
        return []
    median = days[len(days) // 2]
    ranges = (first, median - DAY), (median, median), (median + DAY, last)
    return [
        {**filters, "StudyDate": f"{low:%Y%m%d}-{high:%Y%m%d}"}
        for low, high in ranges
        if low <= high
    ]


def by_patient(filters: Filters, seen: Collection[Match]) -> list[Filters]:
    """One search for each character at the place where PatientIDs differ most. Empty if it cannot.

    A pattern such as `??7*` leaves the places before it open, so a shared prefix costs nothing.
    """
    pattern, ids = filters.get("PatientID", "*"), {match.patient for match in seen} - {""}
    if not (ids and re.fullmatch(r"[^*,]*\*?", pattern)):
        return []
    stem, is_open = pattern.rstrip("*"), pattern.endswith("*")
    widened = stem.ljust(max(map(len, ids)), "?") if is_open else stem
    spread = {
        place: Counter(id[place : place + 1].lower() for id in ids)
        for place, wanted in enumerate(widened)
        if wanted == "?"
    }
    place = min(spread, key=lambda place: max(spread[place].values()), default=None)
    if place is None or len(spread[place]) < 2:
        return []
    stem = widened[: max(len(stem), place + 1)]
    characters = sorted({*ID_CHARACTERS, *"".join(ids)}.difference(SPECIAL))
    patterns = [f"{stem[:place]}{one}{stem[place + 1 :]}{'*' * is_open}" for one in characters]
    shorter = [stem[:length] for length in range(max(len(pattern) - 1, 1), place + 1) if is_open]
    return [{**filters, "PatientID": one} for one in patterns + shorter]


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text) if len(text) == 8 else None
    return None
