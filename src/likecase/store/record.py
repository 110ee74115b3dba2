"""A case as it is stored."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from likecase.cases.case import Case, Kind
from likecase.cases.labels import split_labels
from likecase.cases.region import Region

C = TypeVar("C", bound=Case)
Facts = dict[str, str]


class Place(NamedTuple):
    """What makes a case one and the same: its file or name, and the lesion and slice in it."""

    path: str | None
    region: str
    slice: int | None
    part: str


@dataclass(slots=True)
class Record:
    id: str
    path: str | None
    region: str
    slice: int | None
    part: str
    kind: Kind
    origin: str | None = None
    """The manifest or folder that listed it."""
    stamp: str = ""
    """The file's size and times, by which an unchanged file is known without reading it."""
    digest: bytes = b""
    """Of the file's bytes, by which a touched or moved file is known without decoding it."""
    content: bytes = b""
    """Of the pixels and the lesion. Cases are ordered by it, so that names never matter."""
    header: Facts = field(default_factory=dict)
    listed: Facts = field(default_factory=dict)
    """What its source said last time, so that a rerun applies only what has changed."""
    stated: Facts = field(default_factory=dict)
    """What sources and label tables have said. It overrides the header."""
    edited: Facts = field(default_factory=dict)
    """What a user has set by hand. It overrides everything; "" clears a value."""
    number: int = 0
    """Its row, or 0 until it is saved."""

    @classmethod
    def unpack(cls, data: bytes, number: int) -> Record:
        stored = json.loads(data)
        for name in ("digest", "content"):
            stored[name] = bytes.fromhex(stored[name])
        return cls(**stored, number=number)

    def pack(self) -> bytes:
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        del stored["number"]
        return json.dumps(stored, default=bytes.hex, separators=(",", ":")).encode()

    @property
    def place(self) -> Place:
        return Place(self.path, self.region, self.slice, self.part)

    @property
    def facts(self) -> Facts:
        merged = {**self.header, **self.stated, **self.edited}
        return {name: value for name, value in merged.items() if value}

    @property
    def lesion(self) -> Region | None:
        return Region(*map(int, self.region.split(","))) if self.region[:1].isdigit() else None

    def relist(self, listed: Facts, origin: str | None) -> None:
        """Take what the source now says differently, and leave what others have said since."""
        if origin == self.origin:
            withdrawn = {name: value for name, value in self.listed.items() if name not in listed}
            self.stated = dict(
                item for item in self.stated.items() if item not in withdrawn.items()
            )
        self.stated |= {
            name: value for name, value in listed.items() if self.listed.get(name) != value
        }
        self.listed, self.origin = listed, origin

    def public(self, kind: type[C], **more: Any) -> C:
        facts = self.facts
        patient_id = facts.pop("patient_id", None)
        facts.pop("accession", None)
        slice = facts.pop("slice", None) if self.slice is None else self.slice
        path = self.origin if self.kind == Kind.SUBJECT else self.path
        return kind(
            id=self.id,
            path=Path(path) if path and os.path.isabs(path) else path,
            labels=split_labels(facts.pop("label", None)),
            patient=facts.pop("patient", patient_id),
            region=self.lesion,
            slice=None if slice is None else int(slice),
            study=facts.pop("study", facts.get("study_uid")),
            study_uid=facts.pop("study_uid", None),
            series_uid=facts.pop("series_uid", None),
            columns=facts,
            **more,
        )
