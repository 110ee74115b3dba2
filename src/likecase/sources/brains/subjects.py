"""Subjects as sources: from tables of regions, or from a manifest of scans."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass

from likecase.cases.case import Kind
from likecase.cases.subject import Brain, Subject
from likecase.errors import LikecaseError, UsageError
from likecase.sources.brains.atlas_names import names_table
from likecase.sources.brains.tables import read_subjects
from likecase.sources.entry import Composite, Entry, canonical, digest_of, stamp_of
from likecase.sources.source import Listed
from likecase.sources.tables.columns import identifier, storable_cells
from likecase.sources.tables.headings import usual_role
from likecase.sources.tables.labels import usual_spellings
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.rows import report_identifying
from likecase.sources.tables.table import Row, Table

SCANS = ("pet", "mr", "atlas")


@dataclass(frozen=True)
class _Named(Composite):
    """A subject, whose name is also its id."""

    name: str
    kind = Kind.SUBJECT

    @property
    def part(self) -> str:
        return self.name


@dataclass(frozen=True)
class Measured(_Named):
    """A subject whose regional values come from tables."""

    subject: Subject

    def digest(self) -> bytes:
        return self.subject.content()

    def read(self, entry: Entry) -> Subject:
        return self.subject


@dataclass(frozen=True)
class Scanned(_Named):
    """A subject whose regional values are yet to be measured from scans."""

    scans: tuple[str, ...]
    """The PET, the MR, the atlas and perhaps a template."""

    def stamp(self) -> str:
        return hashlib.sha256(repr([(f, stamp_of(f)) for f in self._files()]).encode()).hexdigest()

    def digest(self) -> bytes:
        return hashlib.sha256(b"".join(map(digest_of, self._files()))).digest()[:16]

    def read(self, entry: Entry) -> Brain:
        from likecase.sources.brains.scans import read_brain

        return read_brain(*self.scans)

    def _files(self) -> list[str]:
        # One that is missing is named when the scans are read.
        return list(filter(os.path.isfile, [*self.scans, names_table(self.scans[2])[0]]))


class Subjects(Listed):
    kind, is_table = Kind.SUBJECT, True

    def __init__(self, name: str, origin: str | None, rows: Sequence[tuple[_Named, Row]]) -> None:
        """Each row is a subject and its facts. `name` is their table's, for notices."""
        columns = {column for _, facts in rows for column in facts}
        diagnoses = [column for column in columns if usual_role(column) == ("label", 1)]
        column = diagnoses[0] if "label" not in columns and len(diagnoses) == 1 else "label"
        usual = usual_spellings(name, (facts[column] for _, facts in rows if column in facts))
        for subject, facts in rows:
            label = facts.get(column, "")
            self.append(Entry(subject, label=usual.get(label, label) or None, columns=facts))
        self.origin = origin

    @classmethod
    def of_tables(cls, files: Sequence[Table | str]) -> Subjects:
        names = [file if isinstance(file, str) else file.name for file in files]
        rows = [
            (Measured(name, subject), storable_cells(facts | {"patient": name}))
            for name, (subject, facts) in read_subjects(files).items()
        ]
        if not rows:
            raise LikecaseError(f"{names[0]} holds no subject with a value.")
        origins = [canonical(file) if isinstance(file, str) else file.origin for file in files]
        return cls(names[0], min(filter(None, origins), default=None), rows)

    @classmethod
    def of_scans(cls, table: Table) -> Subjects:
        report_identifying(table, set())
        locate, seen = Locator(table.folder), set()

        def parsed(row: Row) -> tuple[Scanned, Row]:
            if missing := [name for name in ("patient", *SCANS) if name not in row]:
                raise UsageError(f"it has no {missing[0]}. Scans need patient, pet, mr and atlas.")
            if (name := identifier(row.pop("id", row["patient"]))) in seen:
                raise UsageError("its subject is listed twice. Tell visits apart in a column id.")
            seen.add(name)
            scans = [locate(row.pop(scan)) for scan in (*SCANS, "template") if scan in row]
            return Scanned(name, tuple(scans)), storable_cells(row)

        return cls(table.name, table.origin, [row for _, row in table.each(parsed)])
