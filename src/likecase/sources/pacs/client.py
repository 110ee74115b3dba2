"""A DICOMweb server as a source: list its series, and fetch one as files."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

from likecase import limits
from likecase.errors import UnreadableError, UsageError
from likecase.sources.failures import explained
from likecase.sources.pacs.connection import UID, Address, asked, connected

if TYPE_CHECKING:
    from requests import Response, Session

PAGE = 200
PARTIAL = 206
STUDY, SERIES, INSTANCE, COUNT = "0020000D", "0020000E", "00080018", "00201209"
JSON = "application/dicom+json, application/json"
AS_STORED = 'multipart/related; type="application/dicom"; transfer-syntax=*'


class Listed(NamedTuple):
    url: str
    stamp: str
    """Changes when instances are added."""


def list_series(url: str) -> list[Listed]:
    """Those of a server, a study or one series' URL that pass the filters in its query string."""
    address = Address.of(url)
    _check_keywords(address.filters)
    filters = address.filters | ({"SeriesInstanceUID": address.series} if address.series else {})
    query = [*filters.items(), ("includefield", STUDY), ("includefield", COUNT)]
    listed = []
    with connected(address) as session:
        url = f"{address._replace(series=None)}/series"
        for uid, found in _paged(session, url, query, SERIES).items():
            series = Address(address.root, found[STUDY] or address.study, uid, {})
            if not re.fullmatch(f"{UID}/{UID}", f"{series.study}/{uid}"):
                raise UnreadableError(f"the PACS at {address.root} lists a series without its UIDs")
            if address.series in (None, uid):  # A server may ignore the filter.
                count = found[COUNT] or len(_paged(session, f"{series}/instances", [], INSTANCE))
                listed.append(Listed(str(series), str(count)))
    return listed


@contextmanager
def fetched(url: str) -> Iterator[list[str]]:
    """One series' files, named by their UIDs. They are private, and last for the block."""
    from likecase.sources.dicom.files import open_dicom
    from likecase.sources.dicom.parsing import text_of

    with tempfile.TemporaryDirectory(prefix="likecase-") as folder:
        with connected(Address.of(url)) as session:
            paths = asked(session, url, AS_STORED, partial(_saved, folder))
        for place, path in enumerate(paths):
            with suppress(UnreadableError), explained():
                if re.fullmatch(UID, uid := text_of(open_dicom(path), "SOPInstanceUID")):
                    paths[place] = os.path.join(folder, uid)
                    os.replace(path, paths[place])
        yield paths


def _check_keywords(filters: Iterable[str]) -> None:
    """A server may ignore a misspelt filter, and send everything that it holds."""
    from pydicom.datadict import keyword_dict

    for name in (name for key in filters for name in key.split(".")):
        if name not in keyword_dict and not re.fullmatch("[0-9a-fA-F]{8}|fuzzymatching", name):
            near = "".join(f" Is it {one}?" for one in get_close_matches(name, keyword_dict, 1))
            raise UsageError(f"A filter in the PACS address is no DICOM keyword.{near}")


def _saved(folder: str, reply: Response) -> list[str]:
    """A file for each part of the reply, none of which is held in memory."""
    from python_multipart.multipart import MultipartParser, parse_options_header

    paths: list[str] = []
    ended: list[bool] = []

    def begin() -> None:
        if len(paths) >= limits.SLICES:
            raise UnreadableError(f"it has more than {limits.SLICES:,} instances")
        paths.append(os.path.join(folder, f"part-{len(paths)}"))
        open(paths[-1], "wb").close()

    def add(data: bytes, start: int, end: int) -> None:
        with open(paths[-1], "ab") as file:
            file.write(data[start:end])

    boundary = parse_options_header(reply.headers["Content-Type"])[1][b"boundary"]
    parser = MultipartParser(
        boundary,
        {"on_part_begin": begin, "on_part_data": add, "on_end": lambda: ended.append(True)},
    )
    for chunk in _chunks(reply, limits.PACS_SERIES_BYTES):
        parser.write(chunk)
    if not ended:
        raise EOFError
    if not paths or reply.status_code == PARTIAL:
        raise UnreadableError("the PACS sent only a part of it, or nothing; try again later")
    return paths


def _paged(
    session: Session, url: str, query: list[tuple[str, str]], key: str
) -> dict[str, dict[str, str]]:
    """A short page is not the last: servers have limits of their own."""
    results: dict[str, dict[str, str]] = {}
    offset = 0
    while offset <= limits.PACS_RESULTS:
        # Orthanc takes no escaped wildcard.
        text = urlencode([*query, ("limit", PAGE), ("offset", offset)], safe="*", quote_via=quote)
        page, has_more = asked(session, f"{url}?{text}", JSON, _page)
        if not all(found[key] for found in page):
            raise UnreadableError("the PACS lists results without their UIDs; check the address")
        if all(found[key] in results for found in page):
            if not (page and has_more):
                return results
            raise UnreadableError("the PACS repeats its first page; narrow the filters")
        results.update((found[key], found) for found in page)
        offset += len(page)
    raise UnreadableError(f"it has more than {limits.PACS_RESULTS:,} results; narrow the filters")


def _page(reply: Response) -> tuple[list[dict[str, str]], bool]:
    """Its results, and whether more may follow (PS3.18 8.3.4.4)."""
    given = json.loads(b"".join(_chunks(reply, limits.PACS_PAGE_BYTES)) or "[]")
    page = [
        {tag: _value(found, tag) for tag in (STUDY, SERIES, INSTANCE, COUNT)}
        for found in ([given] if isinstance(given, dict) else given)
    ]
    return page, len(page) >= PAGE or "additional results" in reply.headers.get("Warning", "")


def _value(found: Any, tag: str) -> str:
    """A UID or a count. Anything else might be a name."""
    text = str((found.get(tag, {}).get("Value") or [""])[0]).strip(" \0")
    return text if re.fullmatch(UID, text) else ""


def _chunks(reply: Response, most: int) -> Iterator[bytes]:
    size = 0
    for chunk in reply.iter_content(2**20):
        if (size := size + len(chunk)) > most:
            raise UnreadableError(f"the PACS sent more than the limit of {most >> 20:,} MiB")
        yield chunk
