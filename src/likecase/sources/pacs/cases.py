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
from likecase.progress import notify
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import cases_in
from likecase.sources.entry import Composite, Entry, Failed
from likecase.sources.pacs.client import fetched, list_series
from likecase.sources.pacs.connection import Address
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
        """By their parts."""
        cases = (one for one in self._fetched() if not isinstance(one.image, Failed))
        return {one.part or _part_of_still(one): one for one in cases}

    def contents(self) -> list[object]:
        """What is remembered of it, which holds no UID."""
        errors = [one.image.error for one in self._fetched() if isinstance(one.image, Failed)]
        return [
            {part: entry.kind for part, entry in self.entries().items()},
            Counter(str(kind) for kind in errors if isinstance(kind, NotACaseError)),
            [str(fault) for fault in errors if not isinstance(fault, NotACaseError)],
        ]

    def _fetched(self) -> list[Entry]:
        with self._lock:
            if not self._found:
                paths = self._files.enter_context(fetched(self.url))
                self._found = list(cases_in(paths, SourceCache(), expected=True))
            return self._found


def _part_of_still(still: Entry) -> str:
    return hashlib.sha256(f"{os.path.basename(still.name)} {still.slice}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Remote(Composite):
    download: Download
    name: str
    instances: str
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
        return self.instances

    def digest(self) -> bytes:
        return hashlib.sha256(f"{self.path} {self.part} {self.instances}".encode()).digest()[:16]

    def read(self, entry: Entry) -> Item:
        if not (local := self.download.entries().get(self.part)):
            raise UnreadableError("the PACS no longer holds it")
        return read(
            replace(
                entry, image=local.image, slice=local.slice if entry.slice is None else entry.slice
            )
        )


class Pacs(Source):
    def __init__(self, url: str, memory: SourceCache) -> None:
        self.origin, self._memory = str(Address.of(url)), memory
        try:
            self._listed = list_series(url)
        except UnreadableError as error:
            raise LikecaseError(f"Could not list {self.origin}: {error}.") from None
        self._urls = {url for url, _ in self._listed}
        if not self._listed:
            notify(f"{self.origin} lists no series. Check the address and its filters.")

    def has_lost(self, path: str) -> bool:
        """A series that the filters left out is asked for. An empty PACS may be a broken one."""
        with suppress(UnreadableError):
            return bool(self._urls) and path not in self._urls and not list_series(path)
        return False

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[Entry]:
        for url, instances in self._listed:
            download = Download(url)
            try:
                kinds, skipped, faults = self._memory.known(url, download.contents, instances)
            except UnreadableError as error:
                yield Entry(Failed(url, error.with_traceback(None)))
                continue
            if not faults:  # A damaged instance may come whole next time.
                self._memory.set_aside(url)
            yield from (
                Entry(Remote(download, part, instances, Kind(kind))) for part, kind in kinds.items()
            )
            for kind, count in skipped.items():
                yield from [Entry(Failed(url, NotACaseError(kind)))] * count
            yield from (
                Entry(Failed(url, UnreadableError(f"of one instance, {why}"))) for why in faults
            )
