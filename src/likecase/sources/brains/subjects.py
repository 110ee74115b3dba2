"""Subjects as sources: from tables of regions, or from a manifest of scans."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from likecase.errors import LikecaseError
from likecase.sources.brains.tables import read_subjects
from likecase.sources.entry import Composite, Entry, Listed, canonical, digest_of, stamp_of
from likecase.sources.tables.columns import kept
from likecase.sources.tables.parsing import Table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.slips import check_columns, usual_spellings
from likecase.subject import Brain, Subject

SCANS = ("pet", "mr", "atlas")
STATS = ("aseg.stats", "lh.aparc.stats", "rh.aparc.stats")


@dataclass(frozen=True)
class _Named(Composite):
    name: str

    @property
    def kind(self) -> str:
        return "subject"

    @property
    def part(self) -> str:
        return self.name


@dataclass(frozen=True)
class Measured(_Named):
    subject: Subject

    def digest(self) -> bytes:
        return self.subject.content()

    def read(self, entry: Entry) -> Subject:
        return self.subject


@dataclass(frozen=True)
class Scanned(_Named):
    pet: str
    mr: str
    atlas: str
    template: str | None

    def stamp(self) -> str:
        return hashlib.sha256(repr([(f, stamp_of(f)) for f in self._files()]).encode()).hexdigest()

    def digest(self) -> bytes:
        return hashlib.sha256(b"".join(map(digest_of, self._files()))).digest()[:16]

    def read(self, entry: Entry) -> Brain:
        from likecase.sources.brains.scans import read_brain

        return read_brain(self.pet, self.mr, self.atlas, self.template)

    def _files(self) -> list[str]:
        from likecase.sources.brains.scans import names_table

        names = names_table(self.atlas) if os.path.exists(self.atlas) else None
        # One that is missing is named when the scans are read.
        return [
            str(f)
            for f in (self.pet, self.mr, self.atlas, self.template, names)
            if f and os.path.isfile(f)
        ]


class Subjects(Listed):
    kind = "subject"

    @classmethod
    def of_tables(cls, paths: Sequence[str]) -> Subjects:
        entries = [
            Entry(Measured(name, found.subject), patient=name, columns=found.facts)
            for name, found in read_subjects(paths).items()
        ]
        if not entries:
            raise LikecaseError(f"{paths[0]} holds no subject with a value.")
        return cls(min(map(canonical, paths)), entries)

    @classmethod
    def of_scans(cls, table: Table) -> Subjects:
        check_columns(table)
        if missing := [name for name in ("patient", *SCANS) if name not in table.columns]:
            raise table.fault(
                table.header_row,
                f"there is no column {missing[0]!r}. Scans need patient, pet, mr and atlas.",
            )
        rows, locate = list(table.rows()), Locator(table.folder)
        spellings = usual_spellings(table, (row["label"] for _, row in rows if "label" in row))
        entries: dict[str, Entry] = {}
        for number, row in rows:
            if missing := [name for name in ("patient", *SCANS) if name not in row]:
                raise table.fault(number, f"its {missing[0]} is empty.")
            pet, mr, atlas = (locate(row.pop(name)) for name in SCANS)
            template = locate(row.pop("template")) if "template" in row else None
            if (name := row.pop("id", row["patient"])) in entries:
                raise table.fault(
                    number, "its subject is listed twice. Tell visits apart in a column id."
                )
            columns = kept(row | {"label": spellings.get(row.get("label", ""), "")})
            entries[name] = Entry(Scanned(name, pet, mr, atlas, template), columns=columns)
        return cls(table.origin, list(entries.values()))


def stats_files(files: Iterable[str]) -> list[str]:
    """FreeSurfer's usual statistics among a folder's files."""
    return [path for path in files if os.path.basename(path) in STATS]
