"""All that a collection knows of one case, besides what is computed from its pixels."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from likecase.cases.annotation import Annotation
from likecase.cases.case import Case, Kind
from likecase.cases.facts import Cells, Facts
from likecase.cases.geometry import Geometry
from likecase.cases.labels import Labels
from likecase.cases.picture import is_burned_in
from likecase.cases.place import Listing, Place

C = TypeVar("C", bound=Case)

HIDDEN_TAGS = ("patient_id", "accession", "person")
"""Hashes in a header that serve only to match cases, and are not among their columns."""


@dataclass(slots=True)
class Record:
    """Labels come from three layers. Hand labels override the table's, and those the sources'."""

    id: str
    kind: Kind
    listings: list[Listing]
    """One for each source that lists it. The first is where it is shown to be, and read from."""
    content: bytes = b""
    """A hash of the pixels and the lesion. Cases are ordered by it, so that names never matter."""
    pixels: bytes = b""
    """A hash of the pixels alone. Empty if the case has not been read since a migration."""
    header: dict[str, str] = field(default_factory=dict)
    """The DICOM tags that are kept, with identifiers hashed."""
    geometry: Geometry = field(default_factory=Geometry)
    stated: Facts = field(default_factory=Facts)
    """What its sources have said, the latest word on each column."""
    table: Facts = field(default_factory=Facts)
    """What tables of labels have said."""
    hand_labels: Labels | None = None
    """What a user has set by hand, which may be no label. None if no one has."""
    patient_key: str | None = None
    """Equal for the cases of one person. The store works it out when the record is saved."""
    number: int = 0
    """Its row in the store, or 0 until it is saved."""

    @property
    def place(self) -> Place:
        return self.listings[0].place

    @property
    def path(self) -> str | None:
        return self.place.path

    @property
    def annotation(self) -> Annotation | None:
        return self.place.annotation

    @property
    def facts(self) -> Facts:
        """What its sources and the tables say together."""
        return self.stated.updated(self.table.to_cells())

    @property
    def labels(self) -> Labels:
        if self.hand_labels is not None:
            return self.hand_labels
        return self.table.labels or self.stated.labels

    @property
    def columns(self) -> Cells:
        """The header's tags, then the user's columns. These cannot lift the burned-in flag."""
        facts = self.facts
        tags = {name: value for name, value in self.header.items() if name not in HIDDEN_TAGS}
        columns = {**tags, **self.geometry.to_cells(), **facts.columns}
        if facts.issuer:
            columns["issuer"] = facts.issuer
        if is_burned_in(self.header):
            columns["burned_in"] = self.header["burned_in"]
        return columns

    @property
    def study(self) -> str | None:
        facts = self.facts
        return facts.study or facts.columns.get("study_uid") or self.header.get("study_uid")

    @property
    def instance(self) -> str | None:
        return instance_of(self.header)

    def listing_at(self, place: Place) -> Listing | None:
        return next((listing for listing in self.listings if listing.place == place), None)

    def listing_by(self, source: str | None) -> Listing | None:
        return next((listing for listing in self.listings if listing.source == source), None)

    def restate(self, listing: Listing) -> None:
        """Take what a source now says differently, and leave what others have said since."""
        own = self.listing_by(listing.source)
        before, now = (own or self.listings[-1]).facts.to_cells(), listing.facts.to_cells()
        changes = {name: cell for name, cell in now.items() if before.get(name) != cell}
        if own:
            # A row that has been corrected is newer than any table of labels.
            self.table = self.table.updated(dict.fromkeys(changes.keys() & before.keys(), ""))
            stated, others = self.stated.to_cells(), self._said_by_all_but(own)
            withdrawn = (name for name in before.keys() - now if stated.get(name) == before[name])
            changes |= {name: others.get(name, "") for name in withdrawn}
        self.stated = self.stated.updated(changes)

    def cells(self) -> Cells:
        """With its path and series_uid, the cells of a manifest's row that is this case again."""
        slice = self.place.slice
        marks = self.annotation.to_cells() if self.annotation else {}
        return {"slice": "" if slice is None else str(slice), **marks}

    def to_case(self, kind: type[C], **more: Any) -> C:
        """As users see it: a `Case`, or with `more` fields a `Hit`."""
        columns, slice = self.columns, self.place.slice
        path = self.listings[0].source if self.kind is Kind.SUBJECT else self.path
        return kind(
            id=self.id,
            path=Path(path) if path and os.path.isabs(path) else path,
            labels=self.labels,
            patient=self.table.patient or self.stated.patient or self.patient_key,
            region=self.annotation.region if self.annotation else None,
            slice=self.geometry.key_slice if slice is None else slice,
            study=self.study,
            study_uid=columns.pop("study_uid", None),
            series_uid=columns.pop("series_uid", None),
            columns=columns,
            **more,
        )

    def _said_by_all_but(self, own: Listing) -> Cells:
        cells: Cells = {}
        for listing in self.listings:
            if listing is not own:
                cells |= listing.facts.to_cells()
        return cells


def instance_of(header: Mapping[str, str]) -> str | None:
    """The UID of a DICOM image, or of its series if it has several files."""
    return header.get("sop_uid") or header.get("series_uid")
