"""Which of a table's columns names images, judged by how many of its cells match."""

import re
from collections.abc import Callable, Sequence

from likecase.sources.tables.file_names import has_image_ending
from likecase.sources.tables.headings import ID_LIKE, ID_ROLES, usual_role
from likecase.sources.tables.numerals import is_number
from likecase.sources.tables.reports import NAME_CHARACTERS, names_reports
from likecase.sources.tables.roles import Roles

ENOUGH_ROWS = 500
"""The search ends when one column has matched this many rows."""
SIDES = ("x_min", "x_max")
"""The roles of the headings `left` and `right`, which may also name two eyes' pictures."""
UID = re.compile(r"\d+(\.\d+){4,}")

Find = Callable[[str], Sequence[str]]
"""Takes a cell, and returns the paths that it may name."""


def usual_columns(roles: Roles) -> list[str]:
    """The columns that are given the role of path, or whose headings usually have it."""
    columns = roles.candidates("path")
    return [c for c in columns if roles.table.has_cells(c) and not names_reports(roles.table, c)]


def other_columns(roles: Roles) -> list[str]:
    """The columns with unusual headings whose cells could name images."""
    if "path" in roles.given:
        return []
    table = roles.table
    taken = {c for role, given in roles.given.items() if role not in ID_ROLES for c in given}
    columns = []
    for column in table.columns:
        usual, cells = usual_role(column), table.sample(column)
        is_free = column not in taken and (not usual or usual[0] in (*ID_ROLES, *SIDES))
        if not cells or not is_free or len(cells[0]) > NAME_CHARACTERS:
            continue
        # An age of 58 does not name the file 58.png.
        if ID_LIKE.search(column) or not are_numbers(cells):
            columns.append(column)
    return columns


def are_numbers(cells: list[str]) -> bool:
    return all(map(is_number, cells[:50]))


def are_uids(cells: list[str]) -> bool:
    return any(map(UID.fullmatch, cells[:50]))


def are_file_names(cells: list[str]) -> bool:
    return any(map(has_image_ending, cells[:50]))


def are_paths(cells: list[str]) -> bool:
    """Whether the cells are names of files, or else all end as those of folders may."""
    return are_file_names(cells) or all(cell.endswith(("/", "\\")) for cell in cells[:50])


def best_column(roles: Roles, columns: list[str], find: Find, images: int) -> str | None:
    """The column whose cells match best, among so many `images`. Refuses a tie."""
    table = roles.table
    matches: dict[str, dict[int, str]] = {column: {} for column in columns}
    rows = most = 0
    for number, row in table.rows() if columns and images else ():
        rows += 1
        for column, cell in row.items():
            if column in matches and (found := find(cell)):
                matches[column][number] = found[0]
                most = max(most, len(matches[column]))
        if most >= ENOUGH_ROWS:
            break
    distinct = {column: len(set(matches[column].values())) for column in columns}

    def is_credible(column: str) -> bool:
        """Under an unusual heading, a stray match or two could be chance."""
        if not distinct[column] or column in roles.candidates("path"):
            return bool(distinct[column])
        return 4 * len(matches[column]) >= rows or distinct[column] >= min(images / 4, 20)

    def preference(column: str) -> tuple[int, bool]:
        usual = usual_role(column)
        return -usual[1] if usual and usual[0] == "path" else -9, not are_numbers(
            table.sample(column)
        )

    if not (credible := list(filter(is_credible, columns))):
        return None

    def merit(column: str) -> tuple[object, ...]:
        return preference(column), distinct[column], max(map(len, matches[column].values()))

    def agrees_with_best(column: str) -> bool:
        """Whether it names the same files, or the folders that they lie in."""
        pairs = ((matches[best].get(number, ""), path) for number, path in matches[column].items())
        return all(f"{ours}/".startswith(f"{theirs}/") for ours, theirs in pairs)

    best = max(credible, key=merit)
    rivals = [
        column
        for column in credible
        if preference(column) == preference(best)
        and 2 * distinct[column] > distinct[best]
        and not agrees_with_best(column)
    ]
    if rivals:
        raise roles.ambiguity("path", [c for c in columns if c == best or c in rivals])
    return best
