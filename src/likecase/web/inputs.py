"""What the API takes. The OpenAPI description is made from these."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from likecase.searching.options import OPTIONS, Option
from likecase.sources.pacs.address import UID
from likecase.web.settings import UPLOAD_STUDY_IMAGES

MOST_HITS, MOST_JUDGED = OPTIONS["k"].most_over_http, OPTIONS["like"].most_over_http
MOST_LABELLED = 200_000

Text = Annotated[str, Field(max_length=500)]
Natural = Annotated[int, Field(ge=0, le=10**9)]
Outline = Annotated[str, Field(pattern=r"^([01](\.[0-9]{1,9})?(,[01](\.[0-9]{1,9})?){3})?$")]
Conditions = Annotated[list[Text], Field(max_length=OPTIONS["where"].most_over_http)]
Where = Conditions | Annotated[dict[Text, list[Text]], Field(max_length=20)]
"""Conditions such as "age>=60"; or columns, each with values of which any may match."""
Share = Annotated[float, Field(ge=0, le=1)]
Uid = Annotated[str, Field(pattern=re.compile(rf"^{UID}$"))]
Judged = Annotated[list[Text], Field(max_length=MOST_JUDGED)]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class ImageName(Input):
    case: Text | None = None
    """A case's id. Never a path or an address."""
    upload: Text | None = None
    """What POST /api/uploads gave."""


class ViewedImage(ImageName):
    slice: Natural | None = None
    """If a case's source is gone, the slice whose thumbnail stands in for it."""


class SliceName(ViewedImage):
    place: Natural = 0
    """In the image's list of slices."""


class Uids(Input):
    study_uid: Uid | None = None
    """Of a study on the PACS that the server was started with."""
    series_uid: Uid | None = None


def _field(option: Option) -> tuple[Any, Any]:
    """The type and the default of a search option's key."""
    most, default = option.most_over_http, option.default
    kinds: dict[type, Any] = {
        bool: bool,
        int: Annotated[int, Field(ge=option.least, le=most)],
        tuple: Annotated[list[Text], Field(max_length=most)],
        type(None): Text | None,
    }
    kind = Where if option.metavar == "CONDITION" else kinds[type(default)]
    if option.metavar == "WORDS":
        kind = Annotated[str, Field(max_length=most)] | None
    return kind, Field([] if default == () else default, description=option.help)


if TYPE_CHECKING:
    _SearchOptions = Input
else:
    _fields = {name: _field(option) for name, option in OPTIONS.items()}
    _SearchOptions = create_model("SearchOptions", __base__=Input, **_fields)


class Options(_SearchOptions):
    """The options of a search, and the lesion in its query."""

    box: Annotated[list[Natural], Field(min_length=4, max_length=4)] | None = None
    """x, y, width and height, in the pixels of the viewer's image."""
    point: Annotated[list[Natural], Field(min_length=2, max_length=2)] | None = None
    slice: Natural | None = None
    """That of the box or point. Alone, it makes this whole slice the query."""

    @property
    def is_marked(self) -> bool:
        return (self.box, self.point, self.slice) != (None, None, None)

    def search_options(self) -> dict[str, Any]:
        """The keywords for `Collection.search`. There is always a `k`, which bounds the reply."""
        return self.model_dump(include={"k", *self.model_fields_set} & OPTIONS.keys())


class Search(Options, ImageName, Uids):
    """The query is a case, an upload or on the PACS. Words, a topic or likes need none."""

    images: Annotated[list[ImageName], Field(max_length=UPLOAD_STUDY_IMAGES)] = []
    """With `as_study`, the study's further images."""


class HeldSearch(Search):
    after: Text | None = None
    """The `answer` to the same search with a smaller k. Its hits stay first, in their order."""


class Export(Search):
    answer: Text | None = None
    """What POST /api/answers gave. Its hits are then written, and nothing is searched."""


class Comparison(Search):
    hit: Text
    hit_slice: Natural | None = None
    hit_outline: Annotated[list[Share], Field(min_length=4, max_length=4)] | None = None
    """The hit's `outline`, if it has one. Only that part of it is then compared."""


class Reading(Input):
    case: Text
    text: Annotated[str, Field(max_length=OPTIONS["text"].most_over_http)]


class IdRequest(Input):
    where: Where = {}
    among: Annotated[list[Text], Field(max_length=MOST_LABELLED)] | None = None
    """If given, only those of these ids that exist and meet the conditions."""


class Browse(Input):
    where: Where = {}
    offset: Natural = 0
    limit: Annotated[int, Field(ge=1, le=MOST_HITS)] = 100


class MapRequest(Input):
    where: Where = {}
    method: Text | None = None


class Selection(Input):
    cases: Annotated[list[Text], Field(min_length=1, max_length=MOST_LABELLED)]


class Labelling(Selection):
    label: Text | None
    """Several are joined by bars. Null or empty clears them."""
    mode: Literal["set", "add", "drop"] = "set"
    """With add or drop, the cases keep their other labels."""


class Training(Input):
    name: Text
    like: Judged
    unlike: Judged = []
    method: Text | None = None
    mode: Literal["set", "add"] = "set"
    """With add, a saved topic keeps its earlier examples and its method."""
