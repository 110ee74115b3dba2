"""The usual headings of each role, for manifests, tables of labels and queries alike."""

import re
from functools import lru_cache

_BOX = "(bbox|boundingbox|box|bb|roi|lesion)"
_IMAGE = "(image|img|picture|photo|scan|volume|dicom|dcm|nifti|png|jpe?g|file)"
_CENTRE = "(cent(er|re)|centroid|c)"
_WORLD = "(world|lps|mm)"


def _axis(axis: str, size: str, low: str, high: str) -> dict[str, list[str]]:
    return {
        axis: [axis, f"{_BOX}{axis}"],
        size: [size, f"{_BOX}({size}|{size[0]})"],
        f"{axis}_min": [f"{_BOX}?({axis}(min|start|[01])|(min|start){axis}|{low}|topleft{axis})"],
        f"{axis}_max": [f"{_BOX}?({axis}(max|end|2)|(max|end){axis}|{high}|bottomright{axis})"],
        f"{axis}_centre": [f"{_BOX}?({axis}{_CENTRE}|{_CENTRE}{axis})"],
    }


def _world(axis: str) -> list[str]:
    return [f"{axis}mm", f"{axis}{_WORLD}|{_WORLD}{axis}|coord{axis}|{axis}coord"]


USUAL: dict[str, list[str]] = {
    "path": [
        "path",
        f"{_IMAGE}+(name|path|location)|(rel(ative)?|full)path|fname",
        f"{_IMAGE}+(id|index|uid)?|idcode",
    ],
    "sop_uid": ["sop(instance)?uid|instanceuid"],
    "series_uid": ["seriesuid"],
    "study_uid": ["studyuid"],
    "accession": ["accession"],
    "study": ["study", "(study|exam)id"],
    "patient": ["patient", "(subject|subj|participant|person)id|patientindex|pt?id", "subject"],
    "patient_id": ["patientid"],
    "issuer": ["issuer"],
    "label": [
        "label",
        "diagnos[ie]s|dx|(finding|class)labels?|(class|category|label)names?|findingcategories",
        "class|category|findings?|pathology|disease",
        "target|(class|category|label)id",
        "diagnostic|diagnosis(name|label)",
    ],
    **_axis("x", "width", "left", "right"),
    **_axis("y", "height", "top", "bottom"),
    "z": ["z"],
    "x_mm": _world("x"),
    "y_mm": _world("y"),
    "z_mm": _world("z"),
    "box": [f"{_BOX}xyw(idth)?h(eight)?"],
    "corners": [f"{_BOX}(xyxy|x[01]y[01]x[12]y[12]|xminyminxmaxymax)"],
    "slice": ["slice"],
    "mask": ["mask", "(roi)?(mask|seg|segmentation)(file|path|name)*"],
    "mask_value": ["maskvalue"],
}
"""Role → patterns of column names without their underscores. Earlier patterns are preferred."""

RANGE = ".."
"""Between two headings, it stands for those columns and all between them."""
FOUR_NUMBERS = re.compile(r"(b|bounding_?)?box(es)?")
"""Columns that may hold a whole box, without saying in which order."""
ID_LIKE = re.compile(
    r"(id|index|no|nr|num|number|code|name|case|folder|dir|directory|path|file|patient|subject"
    r"|study|series|image|column_1)$"
)
"""Columns whose plain numbers may be the names of files, and whose cells may name folders."""

ID_ROLES = ("sop_uid", "series_uid", "accession", "study_uid", "study", "patient", "patient_id")
"""The ids by which a row can name cases, from the most particular to the least."""

_PATTERNS = [
    (role, rank, re.compile(pattern))
    for role, patterns in USUAL.items()
    for rank, pattern in enumerate(patterns)
]


@lru_cache(4096)
def usual_role(column: str) -> tuple[str, int] | None:
    """The role that a column of this name usually has, and its rank: 0 is the role's own name."""
    name = column.replace("_", "")
    if len(name) > 40:
        return None
    return next(((role, rank) for role, rank, usual in _PATTERNS if usual.fullmatch(name)), None)


def is_key(column: str) -> bool:
    """Whether a column of this name usually says which cases a row is about."""
    usual = usual_role(column)
    return usual is not None and usual[0] in ("path", *ID_ROLES)
