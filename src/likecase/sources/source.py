"""What indexing needs of a folder, a table, a PACS or anything else that lists cases."""

from collections.abc import Callable, Iterator
from typing import Protocol

from likecase.cases.case import Kind
from likecase.cases.place import Place
from likecase.sources.entry import Entry


class Source(Protocol):
    """A class that names this among its bases gets the defaults below."""

    origin: str | None = None
    """Its path or address, under which its cases are filed. None if it is in memory."""
    kind: Kind = Kind.PICTURE
    """The kind of case whose default method it needs."""
    is_table: bool = False
    """Whether it has a row a case. An emptied cell then withdraws what the row had said."""
    is_folder: bool = False
    """Whether it is a folder or a zip file, whose entries have no order that a user knows."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]:
        """Its entries, on every pass. One that cannot be read has a `Failed` as its image."""
        ...

    def queries(self) -> Iterator[Entry]:
        """Its entries as a search takes them."""
        return iter(self)

    def check(self, is_held: Callable[[Place], bool]) -> None:
        """Refuse it, before any work, for faults in entries that the collection does not hold."""
        return

    def has_lost(self, path: str) -> bool:
        """Whether a case that it listed before, and does not now, is really gone from it."""
        return True


class Listed(list[Entry], Source):
    """A source whose entries are all at hand."""
