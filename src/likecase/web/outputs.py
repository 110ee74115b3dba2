"""What the API gives. The OpenAPI description is made from these."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model

from likecase.cases import case
from likecase.cases.json_shape import JsonShape
from likecase.results import hits, matches

Span = Annotated[list[int], Field(min_length=2, max_length=2)]
"""A start and a stop. Tools that read the description disagree on how a tuple is written."""


class Output(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


@cache
def _model_of(shape: Any) -> type[Output]:
    """The description of what a JsonShape's `to_json` gives."""
    fields: dict[str, Any] = {
        key.name: (_described(key.type), ... if key.is_required else None)
        for key in shape.json_keys()
    }
    return create_model(shape.__name__, __base__=Output, __doc__=shape.__doc__, **fields)


def _described(hint: Any) -> Any:
    """A field's type as it is in JSON."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return reduce(or_, map(_described, arguments))
    if origin in (Sequence, tuple, list):
        return list[_described(arguments[0])]  # type: ignore[misc]
    if origin is Mapping:
        return dict[str, _described(arguments[1])]  # type: ignore[misc]
    if isinstance(hint, type) and issubclass(hint, JsonShape):
        shape: type = hint
        return _model_of(shape)
    return str if hint is Path else hint


Case: Any = _described(case.Case)
CaseWithStudy: Any = _described(matches.CaseWithStudy)
Hits: Any = _described(hits.Hits)


class HeldHits(Hits):  # type: ignore[misc]
    answer: str
    """The key under which the server holds these hits."""
    method: str | None
    """The one that ranked them."""
    proposed_box: list[int] | None
    """`query_box` in the pixels of the viewer's image."""


class Page(Output):
    total: int
    cases: list[Case]


class Audit(Output):
    """As `likecase audit --json` prints it, with a list of findings for each check."""

    cases: int
    method: str
    summary: dict[str, int]
    """How many findings each check has."""
    unchecked: dict[str, str]
    """What could not be checked, and why."""


class Problem(Output):
    detail: str


class Info(Output):
    """As `likecase info --json` prints it, with the server's settings."""

    cases: int
    patients: int
    """Each case without a patient id counts as one."""
    without_patient_id: int
    labels: dict[str, int]
    columns: list[str]
    methods: list[str]
    topics: list[str]
    revision: str
    """Changes whenever anything in the collection does."""
    viewer: str | None
    has_pacs: bool
    limits: dict[str, int]


class ViewerImage(Output):
    """What a viewer must know of an image before it asks for its pixels."""

    width: int
    height: int
    aspect: float
    """A pixel's height over its width."""
    millimetres: float | None
    """A pixel's width."""
    slices: list[int]
    """Their numbers, in the order of their places."""
    place: int
    """That of the lesion, or of the middle slice."""
    box: list[int] | None
    """The lesion in that slice. A point has no width."""
    type: Literal["uint8", "int16", "float32"]
    shape: list[int]
    """Of what /api/pixels gives: rows, columns, and 3 for colour."""
    hounsfield: bool
    window: list[float]
    """Level and width."""
    greys: list[int] | None
    """For 256 evenly spaced values across a window, unless they simply rise from 0 to 255."""
    modality: str | None
    version: str
    """Changes when the pixels do."""
    notice: str | None


class Upload(Output):
    upload: str
    film: ViewerImage


class Uploads(Output):
    images: list[Upload]
    skipped: list[str]
    """For each file that was left out, its name and the cause."""


class Heat(Output):
    """How well each patch of one picture matches any of the other's."""

    bounds: list[float]
    """Left, top, right and bottom, as shares of the slice."""
    values: list[list[float]]
    place: int


class Parts(Output):
    query: Heat | None = None
    hit: Heat | None = None
    notice: str | None = None
    """Why there is no map."""


class Map(Output):
    id: list[str]
    x: list[int]
    y: list[int]
    """From 0 to 10,000."""
    label: list[int]
    """The place of each case's rarest label in `labels`; −1 for none."""
    labels: list[str]
    """The commonest first."""
    label_set: list[int]
    """The place of each case's set of labels in `label_sets`."""
    label_sets: list[list[int]]
    """Places in `labels`."""
