"""From a stored case back to its files: how to read it again, and whether it is still there."""

from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.errors import UnreadableError
from likecase.sources.entry import Composite, Entry, has_vanished, is_url

if TYPE_CHECKING:
    from likecase.sources.pacs.cases import Download

# The lesions of one series share its files for as long as any is being read.
_downloads: WeakValueDictionary[str, "Download"] = WeakValueDictionary()


class Recipes(Protocol):
    def recipe(self, number: int, path: str) -> str | None:
        """What `Composite.recipe` gave for the case at this path."""


def entry_of(recipes: Recipes, record: Record, listing: Listing | None = None) -> Entry:
    """What reads a case again from one of its places, by default the first."""
    listing = listing or record.listings[0]
    path, place = str(listing.place.path), listing.place
    image: str | Composite = path
    if is_url(path):
        from likecase.sources.pacs.cases import Download, Remote

        download = _downloads.setdefault(path, Download(path))
        image = Remote(download, place.part, listing.stamp.split()[0], record.kind)
    elif recipe := recipes.recipe(record.number, path):
        from likecase.sources.scans.cases import Stack

        image = Stack.from_recipe(recipe)
    return Entry(image, annotation=place.annotation, slice=place.slice)


def is_gone(recipes: Recipes, record: Record, listing: Listing) -> bool:
    """Whether its file has vanished. A series is gone with the last of its files."""
    path, part, _, _ = listing.place
    if not path or is_url(path):
        return False
    return all(map(has_vanished, entry_of(recipes, record, listing).files if part else [path]))


def has_left(recipes: Recipes, record: Record, listing: Listing) -> bool:
    """Whether any of its files has vanished, or holds other bytes. Of a PACS we cannot tell."""
    if not listing.place.path or is_url(listing.place.path):
        return False
    entry = entry_of(recipes, record, listing)
    try:
        return entry.stamp() != listing.stamp and entry.digest() != listing.digest
    except (OSError, UnreadableError):
        return any(map(has_vanished, entry.files))


def is_overwritten(recipes: Recipes, record: Record) -> bool:
    """Whether reading its first place would now give something else."""
    first = record.listings[0]
    return has_left(recipes, record, first) and not is_gone(recipes, record, first)
