"""The thing that is compared, as users see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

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
class Case:
    """A picture, a series, a lesion in one, or a subject, as a collection shows it."""

    id: str
    path: Path | str | None = None
    """Its file, a series' folder or its address on a PACS. None if it was added from memory."""
    labels: Labels = ()
    patient: str | None = None
    """As a table gave it, or the keyed hash of a PatientID."""
    region: Region | None = None
    slice: int | None = None
    study: str | None = None
    """Its `study` cell, or else its StudyInstanceUID. A case with neither is a study of its own."""
    study_uid: str | None = None
    series_uid: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The header's kept tags, and the user's own columns."""

    @property
    def label(self) -> str | None:
        """Its labels as one text, such as "Effusion|Mass"."""
        return join_labels(self.labels)

    def to_json(self) -> dict[str, Any]:
        region = self.region
        where_they_apply = {
            "slice": self.slice,
            "point" if region and region.is_point else "box": region and list(region.numbers),
            "study": self.study,
            "study_uid": self.study_uid,
            "series_uid": self.series_uid,
            "columns": dict(self.columns) or None,
        }
        return {
            "id": self.id,
            "path": self.path and str(self.path),
            "label": self.label,
            "labels": list(self.labels),
            "patient": self.patient,
            **{key: value for key, value in where_they_apply.items() if value is not None},
        }
