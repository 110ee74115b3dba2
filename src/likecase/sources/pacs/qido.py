"""One QIDO-RS search, through all its pages (DICOM PS3.18, 8.3.4 and 10.6)."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

from likecase import limits
from likecase.errors import UnreadableError
from likecase.sources.pacs.connection import JSON, datasets_in, get

if TYPE_CHECKING:
    from requests import Response, Session

PAGE = 200
# The tag of each of a Match's fields, in their order.
TAGS = (
    *("0020000D", "0020000E", "00080018"),
    *("00100020", "00100021", "00080020"),
    *("00201206", "00201209"),
)
# A server may refuse a field from below the level that is searched.
FIELDS_BY_LEVEL = {
    "studies": ("00100020", "00100021", "00080020", "00201206"),
    "series": ("0020000D", "00100020", "00100021", "00080020", "00201209"),
    "instances": ("0020000D", "0020000E", "00100020", "00100021"),
}

Filters = Mapping[str, str]


class Match(NamedTuple):
    """A study, series or instance as listed. It names a patient, so is never shown or stored."""

    study: str
    series: str
    instance: str
    patient: str
    issuer: str
    date: str
    series_in_study: str
    instances_in_series: str


class Found(NamedTuple):
    matches: dict[str, Match]
    """By the UID of the level that was searched."""
    is_cut: bool
    """Whether the server showed that it has more than it would send."""


def search(session: Session, url: str, filters: Filters) -> Found:
    """`url` ends in the level. A short page is not the last: servers have limits of their own."""
    matches: dict[str, Match] = {}
    offset = 0
    while offset <= limits.PACS_RESULTS:
        page, has_more = page_of(session, url, filters, offset, PAGE)
        if all(key in matches for key, _ in page):
            return Found(matches, has_more)
        matches.update(page)
        offset += len(page)
    raise UnreadableError(f"it has more than {limits.PACS_RESULTS:,} results; narrow the filters")


def page_of(
    session: Session, url: str, filters: Filters, offset: int, limit: int
) -> tuple[list[tuple[str, Match]], bool]:
    """Its matches with their keys, and whether more may follow."""
    level = url.rpartition("/")[2]
    fields = [("includefield", tag) for tag in FIELDS_BY_LEVEL[level]]
    query = [*filters.items(), *fields, ("limit", limit), ("offset", offset)]

    def take(reply: Response) -> tuple[list[tuple[str, Match]], bool]:
        page = [_keyed(dataset, level) for dataset in datasets_in(reply, limits.PACS_PAGE_BYTES)]
        warning = reply.headers.get("Warning", "").lower()
        is_warned = "additional results" in warning or "exceeded the maximum" in warning
        return page, len(page) >= limit or is_warned

    # Orthanc takes no escaped wildcard.
    return get(session, f"{url}?{urlencode(query, safe='*?', quote_via=quote)}", JSON, take)


def _keyed(dataset: dict[str, Any], level: str) -> tuple[str, Match]:
    match = Match(*(_first_value(dataset.get(tag)) for tag in TAGS))
    uid = {"studies": match.study, "series": match.series, "instances": match.instance}[level]
    return f"{match.study}/{uid or hashlib.sha256(ascii(dataset).encode()).hexdigest()}", match


def _first_value(element: Any) -> str:
    values = element.get("Value") if isinstance(element, dict) else None
    first = values[0] if isinstance(values, list) and values else None
    return "" if first is None else str(first).strip(" \0")
