"""Recognise a held case by its bytes, when it has moved or is offered by a second source."""

import os
from collections import defaultdict

from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.indexing.ledger import Ledger
from likecase.sources.archives import archive_of
from likecase.sources.places import has_left
from likecase.store.cases import Cases
from likecase.store.keys import twin_key


class Twins:
    def __init__(self, cases: Cases, ledger: Ledger) -> None:
        self._cases, self._ledger = cases, ledger
        # Kept only where a file has several copies, which would else be listed once for each.
        self._copies: dict[int | None, _Copies] = {}

    def claim(self, listing: Listing) -> Record | None:
        """The held case that has the listing's bytes and is not merely a copy of it."""
        key = twin_key(listing)
        if not (copies := self._copies.get(key)):
            held = self._cases.twins_of(listing)
            copies = _Copies(self._cases, held)
            if len(held) > 1:
                self._copies[key] = copies
        return copies.claim(listing, self._ledger)


class _Copies:
    """The held cases that have the same bytes, by the names of their files."""

    def __init__(self, cases: Cases, held: list[Record]) -> None:
        self._moved: dict[str, list[Record]] = defaultdict(list)
        self._in_place: dict[str, list[Record]] = defaultdict(list)
        for record in held:
            is_moved = any(has_left(cases, record, listing) for listing in record.listings)
            (self._moved if is_moved else self._in_place)[_name(record.path)].append(record)

    def claim(self, listing: Listing, ledger: Ledger) -> Record | None:
        # Of several copies, each is most likely the one that had its name.
        name = _name(listing.place.path)
        while self._moved:
            nearest = name if name in self._moved else next(iter(self._moved))
            record = self._moved[nearest].pop(0)
            if not self._moved[nearest]:
                del self._moved[nearest]
            if ledger.is_unaccounted_for(record.number):
                return record
        namesakes = self._in_place.get(name) or next(iter(self._in_place.values()), [])
        return next((record for record in namesakes if is_second_home(record, listing)), None)


def is_second_home(record: Record, listing: Listing) -> bool:
    """Whether a listing with a held case's pixels is that case, offered by another source.

    It is if they share their DICOM UID, or if one is the other unzipped. Other copies are cases of
    their own, and so are those of which tables say different things: an audit must see both.
    """
    if record.listing_by(listing.source) or listing.facts.contradicts(record.stated):
        return False
    if record.instance:
        return True
    ours, theirs = listing.place.path or "", record.path or ""
    return _is_unzipped(ours, theirs) or _is_unzipped(theirs, ours)


def _is_unzipped(file: str, member: str) -> bool:
    archive = archive_of(member)
    return archive is not None and file.endswith(member[len(archive) :])


def _name(path: str | None) -> str:
    return os.path.basename(path or "")
