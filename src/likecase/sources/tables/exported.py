"""The headings of likecase's own exports, which are written and read back by the same rules."""

import re
from collections.abc import Sequence

MARKS = ("x", "y", "width", "height", "z", "x_mm", "y_mm", "z_mm", "slice", "mask", "mask_value")
"""The columns that say where in its file a case is."""

HIT_COLUMNS = (
    "query",
    "rank",
    "score",
    "id",
    "best_slice",
    "agree",
    "differ",
    "matched",
    "matched_text",
)
"""What an export says of a search or of the collection that it came from, and not of the cases."""

OWN = "own_"
"""It starts the heading of a user's column whose name an export uses itself."""


def is_export(columns: Sequence[str]) -> bool:
    """Whether a table with these columns is a list of hits, or of all a collection's cases."""
    is_hits = {"query", "rank", "score"} <= set(columns) or list(columns[:2]) == ["rank", "score"]
    return is_hits or (list(columns[:2]) == ["id", "path"] and set(MARKS) <= set(columns))


def heading_of(column: str) -> str:
    """The heading under which a user's column is exported."""
    bare = re.sub(f"^({OWN})+", "", column)
    return OWN + column if bare in ("path", *HIT_COLUMNS, *MARKS) else column


def column_of(heading: str) -> str:
    """The user's column that an export's heading stands for."""
    column = heading.removeprefix(OWN)
    return column if heading_of(column) == heading else heading
