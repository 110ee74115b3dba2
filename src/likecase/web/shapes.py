"""What the API takes and gives. The OpenAPI description is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_HITS, MOST_JUDGED, MOST_LABELLED = 1000, 2000, 200_000

Text = Annotated[str, Field(max_length=500)]
Whole = Annotated[int, Field(ge=0, le=10**9)]
Outline = Annotated[str, Field(pattern=r"^([01](\.[0-9]{1,9})?(,[01](\.[0-9]{1,9})?){3})?$")]
Where = Annotated[dict[Text, list[Text]], Field(max_length=20)]
Judged = Annotated[list[Text], Field(max_length=MOST_JUDGED)]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Shown(Asked):
    case: Text | None = None
    """A case's id. Never a path or an address."""
    upload: Text | None = None
    """What POST /api/uploads gave."""


class Slice(Shown):
    place: Whole = 0
    """In the film's list of slices."""


class Options(Asked):
    box: Annotated[list[Whole], Field(min_length=4, max_length=4)] | None = None
    """x, y, width and height, in the pixels of the film."""
    point: Annotated[list[Whole], Field(min_length=2, max_length=2)] | None = None
    slice: Whole | None = None
    """That of the box or point. Alone, it makes this whole slice the query."""
    k: Annotated[int, Field(ge=1, le=MOST_HITS)] = 10
    method: Text | None = None
    learned: bool = False
    """Rank by what the labels teach, and give a differential."""
    topic: Text | None = None
    """A trained topic, or auto to route the query to one."""
    route: Annotated[list[Text], Field(max_length=5)] = []
    like: Judged = []
    unlike: Judged = []
    suggest: bool = False
    """Give the cases whose judgement would teach the most."""
    where: Where = {}
    """Column → values, of which any may match."""
    per_patient: Whole = 1
    include_same_patient: bool = False


class Search(Options, Shown):
    """The query is a case or an upload. With a topic or with likes it may be neither."""


class Comparison(Search):
    hit: Text
    hit_slice: Whole | None = None


class Browse(Asked):
    where: Where = {}
    offset: Whole = 0
    limit: Annotated[int, Field(ge=1, le=MOST_HITS)] = 100


class Chart(Asked):
    where: Where = {}
    method: Text | None = None


class Selection(Asked):
    cases: Annotated[list[Text], Field(min_length=1, max_length=MOST_LABELLED)]


class Labelling(Selection):
    label: Text | None
    """Several are joined by bars. Null or empty clears them."""
    mode: Literal["set", "add", "drop"] = "set"
    """With add or drop, the cases keep their other labels."""


class Training(Asked):
    name: Text
    like: Judged
    unlike: Judged = []
    method: Text | None = None


class Given(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Problem(Given):
    detail: str


class Case(Given):
    id: str
    path: str | None
    label: str | None
    patient: str | None
    slice: int | None = None
    box: list[int] | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    columns: dict[str, str] = {}


class Hit(Case):
    rank: int
    score: float
    outline: list[float] | None = None
    """A box that the search has found, as shares of the thumbnail."""


class Likely(Given):
    label: str
    probability: float | None
    patients: int
    example: Hit


class Hits(Given):
    """As `likecase search --json` prints them."""

    query: str | None
    hits: list[Hit]
    unfamiliar: bool | None = None
    differential: list[Likely] | None = None
    routing: dict[str, Any] | None = None


class Page(Given):
    total: int
    cases: list[Case]


class Info(Given):
    """As `likecase info --json` prints it, with the server's settings."""

    cases: int
    patients: int
    labels: dict[str, int]
    columns: list[str]
    methods: list[str]
    topics: list[str]
    viewer: str | None
    limits: dict[str, int]


class ViewerImage(Given):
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
    notice: str | None


class Upload(Given):
    upload: str
    film: ViewerImage


class Heat(Given):
    bounds: list[float]
    """Left, top, right and bottom, as shares of the slice."""
    values: list[list[float]]
    place: int


class Parts(Given):
    query: Heat | None = None
    hit: Heat | None = None
    notice: str | None = None
    """Why there is no map."""


class Map(Given):
    id: list[str]
    x: list[int]
    y: list[int]
    """From 0 to 10,000."""
    label: list[int]
    """Counts into `labels`; −1 for none."""
    labels: list[str]
