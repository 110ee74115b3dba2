"""What a hit tells of why it was found: the words that matched, and the images of its study."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from likecase.cases.case import Case
from likecase.cases.json_shape import InJson, InJsonIfSet, JsonShape


@dataclass(frozen=True)
class Excerpt(JsonShape):
    """The part of a case's text that matched a query."""

    column: InJson[str]
    text: InJson[str]
    marks: InJson[Sequence[Sequence[int]]] = ()
    """Where each of the query's words starts and stops in `text`, in characters (code points).
    There are none if the text says the same in other words."""


@dataclass(frozen=True)
class StudyCase(JsonShape):
    """One of the cases of a study."""

    id: InJson[str]
    path: InJson[Path | str | None]
    label: InJson[str | None]


@dataclass(frozen=True)
class Pair(JsonShape):
    """An image of the query, and the case of a study that is most like it."""

    query: InJson[str]
    """As it was named. One from memory or from an upload is "image N", counted from 1."""
    id: InJson[str]
    score: InJson[float]
    slice: InJsonIfSet[int | None] = None
    """For a series, its slice that is most like the query."""


@dataclass(frozen=True, kw_only=True)
class CaseWithStudy(Case):
    """A case as `likecase show` prints it."""

    cases: InJson[Sequence[Case]] = field(hash=False)
    """The cases of its study, itself included."""
