"""A series' stamp, which changes when the series does and is found without downloading it."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from likecase import limits
from likecase.errors import UnreadableError
from likecase.sources.pacs.address import Address
from likecase.sources.pacs.connection import JSON, RefusedError, datasets_in, get
from likecase.sources.pacs.qido import Match, search

if TYPE_CHECKING:
    from requests import Response, Session

ORTHANC_ROOT = "/dicom-web"
GIVE_UP_AFTER = 3
"""A kind of request that has been refused this often, and never answered, is not made again."""

Request = Callable[["Session", str, Match], list[str]]
"""Asks for something of each instance of the series at a URL that changes when it does."""


class Stamper:
    """Asks one server, by the most telling kind of request that it answers."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._refusals = Counter[Request]()
        self._answered: set[Request] = set()

    def stamp(self, url: str, series: Match) -> str:
        """A hash, in which the PatientID is mixed with more than could be guessed."""
        patient = [series.patient, series.issuer]
        for request in (_orthanc_files, _metadata, _instance_uids):
            if request in self._answered or self._refusals[request] < GIVE_UP_AFTER:
                with suppress(RefusedError):
                    if instances := request(self._session, url, series):
                        self._answered.add(request)
                        return _hash([patient, series.instances_in_series, sorted(instances)])
                self._refusals[request] += 1
        # Four digits show a corrected id, and are too few to confirm a guess at one.
        return f"{_hash(series.instances_in_series)}-{_hash([url, patient])[:4]}"


def _orthanc_files(session: Session, url: str, series: Match) -> list[str]:
    """The names of Orthanc's stored files, which alone show new pixels under the same header."""
    root = Address.of(url).root
    if not root.endswith(ORTHANC_ROOT):
        return []
    uids = f"{series.patient}|{series.study}|{series.series}".encode(errors="replace")
    id = "-".join(re.findall(".{8}", hashlib.sha1(uids).hexdigest()))

    def take(reply: Response) -> list[str]:
        return [str(one["FileUuid"]) for one in datasets_in(reply, limits.PACS_HEADER_BYTES)]

    with suppress(UnreadableError):  # Another server, or a proxy, may answer here in any way.
        return get(session, f"{root.removesuffix(ORTHANC_ROOT)}/series/{id}/instances", JSON, take)
    return []


def _metadata(session: Session, url: str, series: Match) -> list[str]:
    """A hash of each instance's header, and the reply's ETag if it has one."""

    def take(reply: Response) -> list[str]:
        headers = datasets_in(reply, limits.PACS_HEADER_BYTES)
        hashes = [_hash(_without_addresses(header)) for header in headers]
        return [*hashes, reply.headers.get("ETag", "")] if hashes else []

    return get(session, f"{url}/metadata", JSON, take)


def _instance_uids(session: Session, url: str, series: Match) -> list[str]:
    return [_hash(match) for match in search(session, f"{url}/instances", {}).matches.values()]


def _without_addresses(value: Any) -> Any:
    """A header without its URLs, which may be signed anew for each reply."""
    if isinstance(value, list):
        return [_without_addresses(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "BulkDataURI" in value or value.get("vr") == "UR":
        return None
    return {key: _without_addresses(item) for key, item in value.items()}


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
