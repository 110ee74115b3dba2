"""The thing that is compared, as users see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from likecase.cases.json_shape import InJson, InJsonIfSet, JsonShape
from likecase.cases.labels import Labels, join_labels
from likecase.cases.region import Region


class Kind(StrEnum):
    """What a case or a query is made of, which decides the methods that apply to it."""

    PICTURE = "picture"
    VOLUME = "volume"
    SUBJECT = "subject"
    """One person's measurements of brain regions."""
    VECTOR = "vector"
    """A query that the user has computed."""


@dataclass(frozen=True, kw_only=True)
class Case(JsonShape):
    """A picture, a series, a lesion in one, or a subject, as a collection shows it."""

    id: InJson[str]
    path: InJson[Path | str | None] = None
    """Its file, a series' folder or its address on a PACS. None if it was added from memory."""
    labels: InJson[Labels] = ()
    patient: InJson[str | None] = None
    """As a table gave it, or the keyed hash of a PatientID."""
    region: Region | None = None
    slice: InJsonIfSet[int | None] = None
    study: InJsonIfSet[str | None] = None
    """Its `study` cell, or else its StudyInstanceUID. A case with neither is a study of its own."""
    study_uid: InJsonIfSet[str | None] = None
    series_uid: InJsonIfSet[str | None] = None
    columns: InJsonIfSet[Mapping[str, str]] = field(default_factory=dict, hash=False)
    """The header's kept tags, and the user's own columns."""

    @property
    def label(self) -> InJson[str | None]:
        """Its labels as one text, such as "Effusion|Mass"."""
        return join_labels(self.labels)

    @property
    def box(self) -> InJsonIfSet[tuple[int, ...] | None]:
        """Its region's x, y, width and height, unless that is a point."""
        return self.region.numbers if self.region and not self.region.is_point else None

    @property
    def point(self) -> InJsonIfSet[tuple[int, ...] | None]:
        """Its region's x and y, if that is a point."""
        return self.region.numbers if self.region and self.region.is_point else None
