"""The answer to one query, and its forms: JSON, a table, a manifest, pictures."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from likecase.cases.case import Case
from likecase.cases.picture import outlined
from likecase.results.sheets import Tile, contact_sheet, save_sheet

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)[-=+@\t\r]")


@dataclass(frozen=True, kw_only=True)
class Hit(Case):
    rank: int
    score: float
    """Higher is more similar."""
    regions: Mapping[str, Any] | None = field(default=None, hash=False)
    """For subjects, the regions in which it and the query `agree` and `differ`, with z-scores."""
    outline: Sequence[float] | None = None
    """If `region` was found by the search: that box as shares of the case's thumbnail."""
    cells: Mapping[str, str] | None = field(default=None, repr=False, compare=False)
    """Its mark and its own slice, as a manifest gives them."""

    def to_json(self) -> dict[str, Any]:
        more = {"regions": self.regions, "outline": self.outline and list(self.outline)}
        given = {key: value for key, value in more.items() if value}
        return {"rank": self.rank, "score": self.score, **super().to_json(), **given}

    def to_row(self) -> dict[str, Any]:
        """Flat, under a manifest's column names."""
        row = self.to_json()
        row.pop("outline", None)
        del row["labels"]
        if self.study == self.study_uid:
            row.pop("study", None)
        numbers = row.pop("box", None) or row.pop("point", ())
        row |= zip(("x", "y", "width", "height"), numbers, strict=False)
        if self.cells is not None:
            if "slice" in row and not self.cells["slice"]:
                # Under `slice`, it would be indexed again as that slice alone.
                row["best_slice"] = row.pop("slice")
            row |= {name: cell for name, cell in self.cells.items() if cell and name not in row}
        columns = row.pop("columns", {})
        row |= {
            way: ", ".join(f"{one['region']} {one['measure']}" for one in found)
            for way, found in row.pop("regions", {}).items()
        }
        return row | {name: value for name, value in columns.items() if name not in row}


@dataclass(frozen=True)
class Likely:
    """One label of a differential."""

    label: str
    probability: float | None
    """Given the collection's own mix of labels. None if too few patients have this one."""
    patients: int
    """How many have it, besides the query's own."""
    example: Hit
    """Their case that looks most like the query."""

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "example": self.example.to_json()}


@dataclass(frozen=True)
class Turn:
    level: str
    label: str
    confidence: float
    """The chance that this label and all before it are right."""
    patients: int


@dataclass(frozen=True)
class Routing:
    steps: Sequence[Turn] = ()
    """Empty if the ranking is the plain one."""
    declined: Turn | None = None
    """The best guess at the level where it was unsure."""


@dataclass(frozen=True)
class Hits(Sequence[Hit]):
    query: str | None
    """As it was named. None for a search by examples alone."""
    hits: Sequence[Hit] = ()
    method: str | None = None
    topic: str | None = None
    routing: Routing | None = None
    unfamiliar: bool | None = None
    """Whether the query is unlike anything in the collection. None if the method cannot tell."""
    differential: Sequence[Likely] | None = None
    """Under `learned`, the likeliest labels first. Empty for an unfamiliar query."""
    error: str | None = None
    """In a batch, why the query could not be read."""
    case: Case | None = None
    """The query, if it is in the collection."""
    picture: bytes | None = field(default=None, repr=False, compare=False)
    thumbnail: Callable[[str, int | None], bytes | None] = field(
        default=lambda *_: None, repr=False, compare=False
    )

    @overload
    def __getitem__(self, place: int) -> Hit: ...
    @overload
    def __getitem__(self, place: slice) -> Hits: ...
    def __getitem__(self, place: int | slice) -> Hit | Hits:
        return (
            replace(self, hits=self.hits[place]) if isinstance(place, slice) else self.hits[place]
        )

    def __len__(self) -> int:
        return len(self.hits)

    def to_json(self) -> dict[str, Any]:
        likely = self.differential
        more = {
            "topic": self.topic,
            "routing": asdict(self.routing) if self.routing else None,
            "unfamiliar": self.unfamiliar,
            "differential": None if likely is None else [one.to_json() for one in likely],
            "error": self.error,
        }
        return {
            "query": self.query,
            "hits": [hit.to_json() for hit in self],
            **{key: value for key, value in more.items() if value is not None},
        }

    def to_frame(self) -> DataFrame:
        import pandas

        empty = ["rank", "id", "path", "label", "patient", "score"]
        return pandas.DataFrame([hit.to_row() for hit in self], columns=None if self else empty)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the hits as a manifest."""
        write_csv([self], path)

    def sheet(self, path: str | os.PathLike[str]) -> None:
        """Draw the query and its hits, under their ids and never their paths."""
        save_sheet([self.tiles()], path)

    def tiles(self) -> list[Tile]:
        """The query's, then the hits'."""
        case = self.case or Case(id="")
        title = "An example" if self.query is None else "Query"
        title += ": unfamiliar" * bool(self.unfamiliar)
        query = Tile(
            title,
            self.topic if self.query is None else case.label,
            case.id,
            lambda: self.picture or self.thumbnail(case.id, None),
        )
        return [query] + [
            Tile(
                f"{hit.rank}  ·  {hit.score:.3f}",
                hit.label,
                hit.id,
                partial(self._picture_of, hit),
            )
            for hit in self
        ]

    def _picture_of(self, hit: Hit) -> bytes | None:
        return outlined(self.thumbnail(hit.id, hit.slice), hit.outline)

    def _repr_png_(self) -> bytes | None:
        return contact_sheet([self.tiles()])._repr_png_()


def write_csv(answers: Iterable[Hits], path: str | os.PathLike[str]) -> None:
    rows = [{**hit.to_row(), "query": hits.query} for hits in answers for hit in hits]
    usual = ("path", "label", "patient", "query", "rank", "score", "id")
    columns = list(dict.fromkeys([*usual, *(name for row in rows for name in row)]))
    with open(path, "w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([inert(row.get(name)) for name in columns] for row in rows)


def inert(value: object) -> object:
    """A spreadsheet would run text that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
