"""Make a query comparable with cases that are lesions: find its lesion, or take its key slice."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from likecase.arrays import IntArray
from likecase.cases.annotation import Annotation
from likecase.cases.picture import Item, Picture, outlined
from likecase.cases.region import Region
from likecase.cases.scan import Scan
from likecase.cases.views import plain, sampled
from likecase.errors import UnreadableError, UsageError
from likecase.features.network.framing import is_whole
from likecase.pipeline.lesion_finder import LesionFinder
from likecase.pipeline.method import Method
from likecase.searching.lesions.forms import (
    FLAT_LESIONS,
    LESIONS,
    SOLID_LESIONS,
    Form,
    Mix,
    form_of_case,
    form_of_item,
)
from likecase.searching.lesions.proposal import Proposal, region_of
from likecase.searching.queries import Query, read_query
from likecase.sources.entry import Entry
from likecase.sources.places import entry_of
from likecase.sources.reading import read
from likecase.sources.scans.cases import SeriesStack
from likecase.store.store import Store

USABLE = 0.5
"""A finder with a lower hit rate is used only where whole cannot be compared with whole."""

MOST_WHOLE = 500
"""Up to so many lesions can be compared by their whole pictures, which must all be described."""

MOST_SLICES = 64
"""How many slices of a series are searched for a lesion."""


def form_of(query: Query) -> Form:
    if query.item:
        return form_of_item(query.item, query.kind)
    return form_of_case(query.record) if query.record else Form.OTHER


class QueryAdapter:
    """Adapts queries to the cases of one method, in one state of a collection."""

    def __init__(self, store: Store, method: Method, numbers: IntArray) -> None:
        self._store, self._method, self._numbers = store, method, numbers
        self._mix = Mix.of(store, numbers)

    def __call__(self, entry: Entry, query: Query) -> Query:
        """`query` is what `resolve` gives for the entry. Most queries stay as they are."""
        if self._mix.share(LESIONS) <= 0.5 or not self._method.takes:
            return query
        if form_of(query) in (Form.WHOLE, Form.SERIES):
            query = self._with_lesion_found(entry, query)
        is_among_flat = self._mix.share(FLAT_LESIONS) > 0.5
        if is_among_flat and form_of(query) in (Form.ONE_PLANE, *SOLID_LESIONS):
            item = self._pixels(query)
            if isinstance(item, Scan):
                return replace(query, item=Scan(item.volume, item.key))
        return query

    @cached_property
    def _finder(self) -> LesionFinder | None:
        return LesionFinder.of(self._store, self._method)

    @cached_property
    def _can_compare_wholes(self) -> bool:
        count = np.isin(self._numbers, self._store.lesions.with_overviews()).sum()
        return bool(len(self._numbers) / 2 < count <= MOST_WHOLE)

    def _with_lesion_found(self, entry: Entry, query: Query) -> Query:
        item = self._pixels(query)
        if item is None or (form_of(query) is Form.WHOLE and not is_whole(item.key)):
            return query
        own = query.itself + query.copies
        own += [] if self._store.patients.are_one() else query.relatives
        finder = self._finder if self._finder and self._finder.can_do_without(own) else None
        if self._can_compare_wholes and not (finder and finder.hit_rate >= USABLE):
            return replace(query, is_compared_whole=True)
        if not finder:
            return query
        if query.record:
            entry = entry_of(self._store.cases, query.record)
        slices, pictures = zip(*_pictures(entry, item), strict=True)
        found = finder.find([picture.image for picture in pictures], own)
        picture, slice = pictures[found.picture], slices[found.picture]
        region = region_of(found.box, np.reshape(picture.placed, (2, 3)))
        mark = Region(*region.centre) if self._mix.commonest is Form.POINT else region
        entry = replace(
            entry,
            annotation=Annotation.of_region(mark),
            slice=entry.slice if slice is None else slice,
        )
        thumbnail = outlined(picture.thumbnail(), found.box.tolist())
        proposal = Proposal(
            region, slice, found.chance, finder.hit_rate, found.is_familiar, thumbnail
        )
        return replace(query, item=read_query(self._store, entry), proposal=proposal)

    def _pixels(self, query: Query) -> Item | None:
        """A stored case is read again. None if its source has gone."""
        if query.item or not (query.record and query.record.path):
            return query.item
        try:
            return read(entry_of(self._store.cases, query.record))
        except (UnreadableError, UsageError):
            return None


def _pictures(entry: Entry, item: Item) -> list[tuple[int | None, Picture]]:
    """Where a lesion is sought: the picture, or some slices of a series with their numbers."""
    if not isinstance(item, Scan) or item.displayed or entry.slice is not None:
        return [(None, item.key)]
    volume = item.volume
    if volume.axis and isinstance(entry.image, SeriesStack):
        volume = entry.image.as_acquired()
    return [(volume.slices[at], plain(volume, at)) for at in sampled(volume, MOST_SLICES)]
