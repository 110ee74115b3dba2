"""Which columns a table of hits has on a terminal, and how they are cut to fit it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from likecase import limits
from likecase.cli.tables import GAP, WIDTH, cell_text, cut, short
from likecase.errors import UsageError
from likecase.progress import counted

if TYPE_CHECKING:
    from likecase.results.hits import Hit

USUAL = (
    "rank", "score", "matched", "label", "modality", "body_part", "study", "slice", "lesion",
    "path", "id", "patient",
)  # fmt: skip
"""What the case is comes before the hashes by which it is known."""
DISPENSABLE = ("patient", "lesion", "body_part", "modality")
"""The columns that are left out if the rest would not fit, in that order."""
LONGEST = {"label": 32, "modality": 12, "body_part": 14, "patient": 18, "path": 24}
"""How far a cell is cut. A path also gets whatever room is left."""
FIELDS = ("study_uid", "series_uid")

Columns = dict[str, list[str]]
"""Each heading → its cells."""


def chosen_names(texts: Sequence[str], held: Sequence[str]) -> list[str]:
    """The columns that `--show` names, of which `held` are the collection's own."""
    from likecase.sources.tables.columns import column_name

    names = [column_name(name) for text in texts for name in text.split(",") if name.strip()]
    known = list(dict.fromkeys([*USUAL, *FIELDS, *held]))
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"There is no column {unknown[0]!r} to show, only {', '.join(known)}.")
    return names


def hit_columns(hits: "Sequence[Hit]", names: Sequence[str], *, is_ranked: bool) -> Columns:
    """The named columns in full, or else the usual ones, cut to fit `WIDTH`."""
    rows = list(map(_cells, hits))
    shown = names or USUAL[0 if is_ranked else 2 :]
    columns = {name: [cell_text(row.get(name)) for row in rows] for name in shown}
    return columns if names else _fitted({n: cells for n, cells in columns.items() if any(cells)})


def _cells(hit: "Hit") -> dict[str, object]:
    return {
        **hit.columns,
        "rank": hit.rank,
        "score": hit.score,
        "matched": hit.matched,
        "label": hit.label,
        "study": _study_size(hit),
        "slice": hit.slice,
        "lesion": hit.region,
        "path": None if hit.regions else short(hit.path),
        "id": hit.id,
        "patient": hit.patient,
        "study_uid": hit.study_uid,
        "series_uid": hit.series_uid,
    }


def _study_size(hit: "Hit") -> str | None:
    """How many cases `likecase show` would list beside it."""
    if not hit.cases:
        return None
    is_cut = not hit.pairs and len(hit.cases) == limits.STUDY_CASES_OF_A_HIT
    return f"{len(hit.cases)}+ cases" if is_cut else counted(len(hit.cases), "case")


def _fitted(columns: Columns) -> Columns:
    widths = {
        name: max(len(name), min(max(map(len, cells)), LONGEST.get(name, WIDTH)))
        for name, cells in columns.items()
    }

    def spare() -> int:
        return WIDTH - sum(widths.values()) - GAP * (len(widths) - 1)

    for name in DISPENSABLE:
        if spare() < 0:
            widths.pop(name, None)
    if "path" in widths:
        widths["path"] = max(widths["path"] + spare(), len("path"))
    return {
        name: [cut(cell, width, keep_end=name == "path") for cell in columns[name]]
        for name, width in widths.items()
    }
