"""Find the cases that their sources no longer list, and let go of those that no source does."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import IntArray
from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.indexing.ledger import Ledger
from likecase.progress import counted, notify
from likecase.sources.archives import archive_of
from likecase.sources.entry import has_vanished, is_url
from likecase.sources.places import entry_of, is_gone
from likecase.sources.source import Source
from likecase.store.cases import PATH, Cases


class Unlisted(NamedTuple):
    """A case of which some listings no longer hold."""

    record: Record
    remaining: list[Listing]


def displaced(cases: Cases, ledger: Ledger) -> Iterator[Unlisted]:
    """The cases whose file now holds another image, and which have not turned up elsewhere."""
    for record in cases.paged(
        [number for number in ledger.displaced if number not in ledger.found]
    ):
        place = ledger.displaced[record.number]
        yield Unlisted(record, [one for one in record.listings if one.place != place])


def vanished(
    cases: Cases, sources: Sequence[Source], ledger: Ledger, *, ask_pacs: bool
) -> list[Unlisted]:
    """The cases of these sources, or of any if none is given, whose file or row is gone."""
    listed = {s.origin: s for s in sources if s.origin and (ask_pacs or not is_url(s.origin))}
    folders = tuple(os.path.join(origin, "") for origin, s in listed.items() if s.is_folder)
    survey = _Survey(cases, ledger, listed, folders if sources else ("",))
    numbers = _of(cases, list(listed), folders) if sources else cases.numbers()
    return survey.run(numbers)


class _Survey:
    def __init__(
        self, cases: Cases, ledger: Ledger, sources: dict[str, Source], folders: tuple[str, ...]
    ) -> None:
        """A file that is missing from within one of `folders` is missing for every source."""
        self._cases, self._ledger, self._sources, self._folders = cases, ledger, sources, folders
        self._present: set[str | None] = set()
        """The sources of which a file has been seen, so that their drive is there."""

    def run(self, numbers: IntArray) -> list[Unlisted]:
        doubtful = []
        for record in self._cases.paged(self._in_doubt(numbers)):
            if lost := [one for one in record.listings if self._is_lost(record, one)]:
                doubtful.append((record, lost))
        found, away = [], Counter[str | None]()
        for record, lost in doubtful:
            if unmounted := [one for one in lost if self._is_away(record, one)]:
                away[unmounted[0].source] += 1
                continue
            remaining = [one for one in record.listings if one not in lost]
            found.append(Unlisted(record, list(filter(_has_source, remaining))))
        for source, count in away.items():
            notify(
                f"Kept {counted(count, 'case')} from {source or 'missing folders'} whose files are "
                "all missing: a drive may be unmounted. Use `likecase remove` to drop them."
            )
        return found

    def _in_doubt(self, numbers: IntArray) -> IntArray:
        """A case with one listing, which this run has met, need not be loaded to be sure of it."""
        is_found = np.isin(numbers, list(self._ledger.found))
        for origin in self._sources:
            if is_found[np.isin(numbers, self._cases.listed_by(origin))].any():
                self._present.add(origin)
        return numbers[~is_found | np.isin(numbers, self._cases.listed_twice())]

    def _is_lost(self, record: Record, listing: Listing) -> bool:
        path, source = listing.place.path or "", self._sources.get(listing.source or "")
        if is_gone(self._cases, record, listing):
            return source is not None or path.startswith(self._folders)
        self._present.add(listing.source)
        if source is None or self._ledger.lists(listing.source, listing.place):
            return False
        files = entry_of(self._cases, record, listing).files if path else []
        return self._ledger.unreadable_paths.isdisjoint([path, *files]) and source.has_lost(path)

    def _is_away(self, record: Record, listing: Listing) -> bool:
        """Whether its files may be on a drive that is not mounted."""
        if not is_gone(self._cases, record, listing):
            return False
        if listing.source and listing.source not in self._present:
            return True
        path, source = str(listing.place.path), self._sources.get(listing.source or "")
        if path.startswith(os.path.join(listing.source or "\0", "")):
            # Within a folder that is there, only a link can lead to another drive.
            return any(_is_dangling(folder) for folder in _folders_above(path))
        is_still_a_row = self._ledger.lists(listing.source, listing.place) or (
            path in self._ledger.unreadable_paths
        )
        return (source is None or is_still_a_row) and _is_empty(os.path.dirname(path))


def _of(cases: Cases, origins: list[str], folders: tuple[str, ...]) -> IntArray:
    """The cases that these sources have listed, or that lie in the folders among them."""
    numbers = [cases.listed_by(origin) for origin in origins]
    if folders:
        paths = cases.column(PATH)
        inside = (path for path in paths.values[1:] if (path + os.sep).startswith(folders))
        numbers.append(np.flatnonzero(paths.among(inside)))
    return np.unique(np.concatenate([np.zeros(0, int), *numbers]))


def _has_source(listing: Listing) -> bool:
    """False if its manifest has been deleted or renamed, and so lists nothing any more."""
    source = listing.source
    return not (source and has_vanished(source) and not _is_empty(os.path.dirname(source)))


def _is_empty(folder: str) -> bool:
    """Whether a folder is missing, or is as bare as the mount point of a drive that is away."""
    if archive_of(folder + os.sep):
        return False
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return True


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def _is_dangling(path: str) -> bool:
    return os.path.islink(path) and not os.path.exists(path)
