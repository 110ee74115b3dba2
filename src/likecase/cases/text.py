"""The words of a case: its labels, the text in its columns, and what its header says it shows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum

from likecase import limits
from likecase.cases.record import Record

LABEL = "label"
WORDY_TAGS = ("modality", "body_part", "view")
NOT_TEXT = ("burned_in", "study_uid", "series_uid", "sop_uid")
REPORT_WORDS = 4
"""A cell with at least this many words is a report, and not just a category or a name."""

_WORD = re.compile(r"[^\W\d_]{2}")
_REPORT = re.compile(rf"(?:[^\W\d_]{{2}}\S{{0,40}}\s+\W{{0,3}}){{{REPORT_WORDS - 1}}}[^\W\d_]{{2}}")


class Wording(IntEnum):
    """How much a user has written about a case."""

    NONE = 0
    SHORT = 1
    """Labels, or cells of a few words."""
    REPORT = 2


@dataclass(frozen=True, slots=True)
class CaseText:
    """Each mapping is from a column's name to its cell. Each label is a paragraph of `label`."""

    own: dict[str, str]
    """What users have written."""
    tags: dict[str, str]
    """What a DICOM header says."""

    @classmethod
    def of(cls, record: Record, columns: Collection[str] | None = None) -> "CaseText":
        """With `columns`, the text of those alone."""
        cells = {LABEL: "\n\n".join(record.labels), **dict(sorted(record.facts.columns.items()))}
        own, room = {}, limits.TEXT_CHARACTERS
        for name, cell in cells.items():
            is_wanted = name not in NOT_TEXT and (columns is None or name in columns)
            # A label may be a bare code, such as "4a". A cell without a word is a measurement.
            if is_wanted and room > 0 and (cell if name == LABEL else _WORD.search(cell)):
                own[name] = cell[:room]
                room -= len(cell)
        tags = {
            name: record.header[name]
            for name in WORDY_TAGS
            if record.header.get(name) and name not in own and (columns is None or name in columns)
        }
        return cls(own, tags)

    @property
    def cells(self) -> dict[str, str]:
        return self.own | self.tags

    @property
    def wording(self) -> Wording:
        if any(_REPORT.search(cell) for name, cell in self.own.items() if name != LABEL):
            return Wording.REPORT
        return Wording.SHORT if self.own else Wording.NONE
