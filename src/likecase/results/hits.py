"""The answer to one query, and its forms: JSON, a table, a manifest, pictures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from likecase.cases.case import Case
from likecase.cases.json_shape import InJson, InJsonIfSet, JsonShape
from likecase.cases.picture import outlined
from likecase.parallel import batched
from likecase.progress import counted
from likecase.results.matches import Excerpt, Pair, StudyCase
from likecase.results.rows import case_row, write_rows
from likecase.results.sheets import WIDEST, Tile, contact_sheet, save_sheet

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class Hit(Case):
    """A case that a search has found."""

    rank: InJson[int]
    score: InJson[float]
    """Higher is more similar."""
    regions: InJsonIfSet[Mapping[str, Any] | None] = field(default=None, hash=False)
    """For subjects, the regions in which it and the query `agree` and `differ`, with z-scores."""
    outline: InJsonIfSet[Sequence[float] | None] = None
    """If `region` was found by the search: that box as shares of the case's thumbnail."""
    matched: InJsonIfSet[Literal["words", "pixels", "both"] | None] = None
    """In a search with words: whether its own words matched, or its picture, or both."""
    passage: InJsonIfSet[Excerpt | None] = field(default=None, hash=False)
    """The part of its text that matched."""
    cases: InJsonIfSet[Sequence[StudyCase] | None] = field(default=None, hash=False, repr=False)
    """The cases of its study, itself included. A single case that has no others has none."""
    pairs: InJsonIfSet[Sequence[Pair] | None] = field(default=None, hash=False)
    """In a search for a study: for each of its images, the case of this study most like it."""
    cells: Mapping[str, str] | None = field(default=None, repr=False, compare=False)
    """Its annotation and its own slice, as a manifest gives them."""

    def to_row(self) -> dict[str, Any]:
        """The hit as one flat row, under a manifest's column names."""
        row = {"rank": self.rank, "score": self.score, **case_row(self, self.cells)}
        for way, found in (self.regions or {}).items():
            row[way] = ", ".join(f"{one['region']} {one['measure']}" for one in found)
        if self.matched:
            row |= {"matched": self.matched, "matched_text": self.passage and self.passage.text}
        return row


@dataclass(frozen=True)
class Likely(JsonShape):
    """One label of a differential."""

    label: InJson[str]
    probability: InJson[float | None]
    """Given the collection's own mix of labels. None if too few patients have this one."""
    patients: InJson[int]
    """How many have it, besides the query's own."""
    example: InJson[Hit]
    """Their case that looks most like the query."""


@dataclass(frozen=True)
class Turn(JsonShape):
    """The choice of a label at one level of a route."""

    level: InJson[str]
    label: InJson[str]
    confidence: InJson[float]
    """The chance that this label and all before it are right."""
    patients: InJson[int]


@dataclass(frozen=True)
class Routing(JsonShape):
    """The way that a query took down a hierarchy of labels."""

    steps: InJson[Sequence[Turn]] = ()
    """Empty if the ranking is the plain one."""
    declined: InJson[Turn | None] = None
    """The best guess at the level where it was unsure."""
    unmatched: InJsonIfSet[str | None] = None
    """The level at which it stopped because the query is like none of the labels."""


@dataclass(frozen=True)
class Hidden(JsonShape):
    """How many cases scored as well as a hit, and were left out by each rule about patients."""

    own_patient: InJson[int]
    """Those of the query's own patient, and of the patients of judged cases."""
    per_patient: InJson[int]
    """Those of patients who had as many hits as are allowed."""


@dataclass(frozen=True, repr=False)
class Hits(Sequence[Hit], JsonShape):
    """The answer to one query. Its JSON is what `likecase search --json` prints."""

    query: InJson[str | None]
    """As it was named. None for a search by words, examples or conditions alone."""
    hits: InJson[Sequence[Hit]] = ()
    method: str | None = None
    text: InJsonIfSet[str | None] = None
    """The words that were searched for."""
    query_box: InJsonIfSet[Sequence[int] | None] = None
    """If likecase chose a region of an unmarked query: its x, y, width and height."""
    query_slice: InJsonIfSet[int | None] = None
    """In a series, the slice that `query_box` is on."""
    topic: InJsonIfSet[str | None] = None
    routing: InJsonIfSet[Routing | None] = None
    unfamiliar: InJsonIfSet[bool | None] = None
    """Whether the query is unlike anything in the collection. None if the method cannot tell."""
    differential: InJsonIfSet[Sequence[Likely] | None] = None
    """Under `learned`, the likeliest labels first. Empty if it is `withheld`."""
    withheld: InJsonIfSet[str | None] = None
    """Under `learned`, why there is no differential, in a sentence."""
    hidden: InJsonIfSet[Hidden | None] = None
    """None if the rules about patients hid no hit."""
    total: InJsonIfSet[int | None] = None
    """For a list of the cases that meet conditions: how many do."""
    error: InJsonIfSet[str | None] = None
    """In a batch, why the query could not be read."""
    case: Case | None = None
    """The query, if it is in the collection."""
    picture: bytes | None = field(default=None, repr=False, compare=False)
    study_pictures: Sequence[bytes | None] = field(default=(), repr=False, compare=False)
    """For a study as the query, the thumbnail of each of its images."""
    thumbnail: Callable[[str, int | None], bytes | None] = field(
        default=lambda *_: None, repr=False, compare=False
    )

    @overload
    def __getitem__(self, place: int) -> Hit: ...
    @overload
    def __getitem__(self, place: slice) -> Hits: ...
    def __getitem__(self, place: int | slice) -> Hit | Hits:
        if isinstance(place, slice):
            return replace(self, hits=self.hits[place])
        return self.hits[place]

    def __len__(self) -> int:
        return len(self.hits)

    def __repr__(self) -> str:
        """It has no paths or reports, since a notebook saves it beside the pictures."""
        lines = [
            f"{hit.rank:>3}  {hit.score:.3f}  {hit.id}  {hit.label or ''}" for hit in self[:20]
        ]
        return "\n".join([self.error or counted(len(self), "hit"), *map(str.rstrip, lines)])

    def to_frame(self) -> DataFrame:
        import pandas

        empty = ["rank", "id", "path", "label", "patient", "score"]
        return pandas.DataFrame([hit.to_row() for hit in self], columns=None if self else empty)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the hits as a manifest."""
        write_csv([self], path)

    def sheet(self, path: str | os.PathLike[str]) -> None:
        """Draw the query and its hits, under their ids and never their paths."""
        save_sheet(self.tile_rows(), path)

    def tile_rows(self) -> list[list[Tile]]:
        """The rows of a sheet. Under a study's images, each study found has a row of its pairs."""
        if not self.study_pictures:
            return [self.tiles()]
        rows = []
        for places in batched(range(len(self.study_pictures)), WIDEST):
            rows.append([self._study_tile(place) for place in places])
            rows += [[self._pair_tile(h, h.pairs[n]) for n in places] for h in self if h.pairs]
        return rows

    def tiles(self) -> list[Tile]:
        """The query's picture, if there is one, and then the hits'.

        Words may be a patient's history, so they stay off a sheet.
        """
        if self.total is not None:
            return [self._tile(hit, str(hit.rank)) for hit in self]
        hits = (self._tile(hit, f"{hit.rank}  ·  {hit.score:.3f}") for hit in self)
        is_words_alone = self.text and self.query is None and not self.picture
        return [*hits] if is_words_alone else [self._query_tile(), *hits]

    def _query_tile(self) -> Tile:
        case = self.case or Case(id="")
        title, label = ("An example", self.topic) if self.query is None else ("Query", case.label)
        if self.query_box:
            title += ", proposed box"
        if self.unfamiliar:
            title += ": unlike any case"
        return Tile(
            title,
            label,
            case.id,
            lambda: self.picture or self.thumbnail(case.id, None),
            is_query=True,
        )

    def _study_tile(self, place: int) -> Tile:
        title = f"Query, image {place + 1}" + ": unlike any case" * bool(self.unfamiliar)
        return Tile(title, None, "", lambda: self.study_pictures[place], is_query=True)

    def _tile(self, hit: Hit, title: str) -> Tile:
        return Tile(title, hit.label, hit.id, partial(self._picture_of, hit))

    def _pair_tile(self, hit: Hit, pair: Pair) -> Tile:
        label = next((case.label for case in hit.cases or () if case.id == pair.id), None)
        picture = partial(self.thumbnail, pair.id, pair.slice)
        return Tile(f"{hit.rank}  ·  {pair.score:.3f}", label, pair.id, picture)

    def _picture_of(self, hit: Hit) -> bytes | None:
        return outlined(self.thumbnail(hit.id, hit.slice), hit.outline)

    def _repr_png_(self) -> bytes | None:
        return contact_sheet(self.tile_rows())._repr_png_()


def write_csv(answers: Iterable[Hits], path: str | os.PathLike[str]) -> None:
    """Write the hits of several searches as one manifest."""
    rows = [{**hit.to_row(), "query": hits.query} for hits in answers for hit in hits]
    first = ("path", "label", "patient", "query", "rank", "score", "id")
    write_rows(path, dict.fromkeys([*first, *(name for row in rows for name in row)]), rows)
