"""A PACS as a source. A series is fetched only if one of its cases has to be read."""

from __future__ import annotations

import hashlib
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from likecase.cases.case import Kind
from likecase.cases.picture import Item
from likecase.errors import LikecaseError, NotACaseError, UnreadableError
from likecase.progress import counted, notify
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import cases_in
from likecase.sources.entry import Composite, Entry, Failed
from likecase.sources.pacs.address import Address
from likecase.sources.pacs.connection import open_session
from likecase.sources.pacs.download import downloaded
from likecase.sources.pacs.listing import list_series
from likecase.sources.pacs.stamps import Stamper
from likecase.sources.reading import read
from likecase.sources.source import Source


class Download:
    """One series' files, which are erased when the last of its cases is let go."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._lock, self._files = threading.Lock(), ExitStack()
        self._found: list[Entry] = []
        weakref.finalize(self, self._files.close)

    def entries(self) -> dict[str, Entry]:
        """Its cases, by the `part` that tells each from the others."""
        cases = (one for one in self._all_entries() if not isinstance(one.image, Failed))
        return {one.part or _part_of_still(one): one for one in cases}

    def contents(self) -> list[object]:
        """Its cases' kinds, the counts of skipped files, and any failures. It holds no UID."""
        errors = [one.image.error for one in self._all_entries() if isinstance(one.image, Failed)]
        return [
            {part: entry.kind for part, entry in self.entries().items()},
            Counter(str(kind) for kind in errors if isinstance(kind, NotACaseError)),
            [str(fault) for fault in errors if not isinstance(fault, NotACaseError)],
        ]

    def _all_entries(self) -> list[Entry]:
        with self._lock:
            if not self._found:
                paths = self._files.enter_context(downloaded(self.url))
                self._found = list(cases_in(paths, SourceCache(), expected=True))
            return self._found


def _part_of_still(still: Entry) -> str:
    return hashlib.sha256(f"{os.path.basename(still.name)} {still.slice}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Remote(Composite):
    """One case of a series on a PACS."""

    download: Download
    name: str
    series_stamp: str
    of_kind: Kind

    @property
    def kind(self) -> Kind:
        return self.of_kind

    @property
    def path(self) -> str:
        return self.download.url

    @property
    def part(self) -> str:
        return self.name

    def stamp(self) -> str:
        return self.series_stamp

    def digest(self) -> bytes:
        return hashlib.sha256(f"{self.path} {self.part} {self.series_stamp}".encode()).digest()[:16]

    def read(self, entry: Entry) -> Item:
        if not (local := self.download.entries().get(self.part)):
            raise UnreadableError("the PACS no longer holds it")
        slice = local.slice if entry.slice is None else entry.slice
        return read(replace(entry, image=local.image, slice=slice))


class Pacs(Source):
    def __init__(self, url: str, cache: SourceCache) -> None:
        self._address, self._cache = Address.of(url), cache
        self.origin = str(self._address)
        try:
            self._series, self._unusable = list_series(url)
        except UnreadableError as error:
            raise LikecaseError(f"Could not list {self.origin}: {error}.") from None
        if not (self._series or self._unusable):
            notify(f"{self.origin} lists no series. Check the address and its filters.")

    def has_lost(self, path: str) -> bool:
        """A series that the filters left out is asked for. An empty PACS may be a broken one."""
        with suppress(UnreadableError):
            return bool(self._series) and path not in self._series and not list_series(path).series
        return False

    def __len__(self) -> int:
        return len(self._series) + bool(self._unusable)

    def __iter__(self) -> Iterator[Entry]:
        with open_session(self._address) as session:
            stamper = Stamper(session)
            for url, series in self._series.items():
                try:
                    yield from self._entries(url, stamper.stamp(url, series))
                except UnreadableError as error:
                    yield Entry(Failed(url, error.with_traceback(None)))
        if self._unusable:
            cause = (
                f"it lists {counted(self._unusable, 'result')} whose study or series UID is "
                "missing or cannot be part of an address; correct the UIDs on the server"
            )
            yield Entry(Failed(str(self._address), UnreadableError(cause)))

    def _entries(self, url: str, stamp: str) -> Iterator[Entry]:
        download = Download(url)
        kinds, skipped, faults = self._cache.known(url, download.contents, stamp)
        if not faults:  # A damaged instance may come whole next time.
            self._cache.keep_without_case(url)
        for part, kind in kinds.items():
            yield Entry(Remote(download, part, stamp, Kind(kind)))
        for kind, count in skipped.items():
            yield from [Entry(Failed(url, NotACaseError(kind)))] * count
        for cause in faults:
            yield Entry(Failed(url, UnreadableError(f"of one instance, {cause}")))
