"""A table together with what its user says of how to read it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from likecase.errors import UsageError
from likecase.sources.entry import is_url
from likecase.sources.formats import is_table
from likecase.sources.path_roles import PREFIX, Patterns, compiled
from likecase.sources.tables.coco import coco_table
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.file_names import ENDING
from likecase.sources.tables.headings import RANGE, USUAL, is_key, usual_role
from likecase.sources.tables.json_rows import LINES_ENDINGS, json_table
from likecase.sources.tables.parsing import Tabular, open_table
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.several_images import one_row_an_image
from likecase.sources.tables.table import Table, listed
from likecase.sources.tables.yolo import YAML_ENDINGS, yolo_table

ColumnRoles: TypeAlias = Mapping[str, str | Sequence[str]]
"""Role → its heading, or `path:PATTERN`. `label` and `path` may have several, and "" is none."""
HEADINGS = re.compile(rb'(\xef\xbb\xbf)?[\w ".-]+[,;\t]')
IsKey: TypeAlias = Callable[[str], bool]


@dataclass(frozen=True)
class TableInput:
    """A table's file or data frame, with the roles of its columns and the encoding of its text.

    It can stand wherever a table can: as a source, as `labels`, or as queries.
    """

    source: Tabular
    columns: ColumnRoles = field(default_factory=dict)
    encoding: str | None = None

    def open(self, or_else: IsKey) -> Table:
        """Find the header by a heading that is named, or is usual, or else passes `or_else`."""
        if isinstance(self.source, str | os.PathLike):
            path = os.fspath(self.source)
            if path.lower().endswith((".json", *LINES_ENDINGS)):
                return json_table(path) or coco_table(path)
            if path.lower().endswith(YAML_ENDINGS) or os.path.isdir(path):
                return yolo_table(path)
        named = {column_name(heading) for _, heading in self._pairs()} - {""}
        tests = ["path".__eq__, lambda column: is_key(column) or or_else(column)]
        table = open_table(self.source, named.__contains__, *tests, encoding=self.encoding)
        return replace(table, encoding=self.encoding)

    def roles_in(self, table: Table) -> dict[str, list[str]]:
        """Role → its columns, for the roles whose headings this table has."""
        roles: dict[str, list[str]] = {}
        for role, heading in self._pairs():
            columns = _columns(table, heading)
            if columns or not heading:
                roles[role] = list(dict.fromkeys([*roles.get(role, ()), *columns]))
            if len(roles.get(role, ())) > 1 and role not in ("label", "path"):
                raise UsageError(f"Only label and path can have several columns, not {role}.")
        return roles

    def check_headings(self, tables: Sequence[Table]) -> None:
        """Refuse a heading that is in none of the tables that these options are for."""
        for role, heading in self._all_pairs():
            if heading.startswith(PREFIX):
                continue
            if not tables:
                raise UsageError(f"--column {role}={heading} is for a table, and none is given.")
            if heading and not any(_columns(table, heading) for table in tables):
                has = (f"{table.name} has {listed(table.headings)}" for table in tables)
                raise UsageError(f"There is no column {heading!r} for {role}: {'; '.join(has)}.")

    def headings(self, table: Table | None = None) -> dict[str, list[str]]:
        """`columns` under the roles' own names, and without the headings that a `table` lacks."""
        found: dict[str, list[str]] = {}
        for role, text in self._all_pairs():
            if not (table and text) or text.startswith(PREFIX) or _columns(table, text):
                found.setdefault(role, []).append(text)
        return found

    def path_patterns(self) -> Patterns:
        """The roles that are to be found in the images' paths."""
        pairs = self._all_pairs()
        return {role: compiled(role, text) for role, text in pairs if text.startswith(PREFIX)}

    def _pairs(self) -> list[tuple[str, str]]:
        """Each role with its heading. One that paths give is no column's."""
        return [(role, "" if text.startswith(PREFIX) else text) for role, text in self._all_pairs()]

    def _all_pairs(self) -> list[tuple[str, str]]:
        return [
            (_role(name), heading.strip())
            for name, given in self.columns.items()
            for heading in ([given] if isinstance(given, str) else given)
        ]


class TableOpener:
    """Opens the tables of one run. Each takes those of the run's `columns` that it has."""

    def __init__(self, columns: ColumnRoles | None = None, encoding: str | None = None) -> None:
        self.shared = TableInput("", columns or {}, encoding)
        self._opened: list[Table] = []

    def open(self, given: Tabular | TableInput, or_else: IsKey = lambda _: False) -> Roles:
        own = given if isinstance(given, TableInput) else TableInput(given)
        columns = {**self.shared.columns, **own.columns}
        options = TableInput(own.source, columns, own.encoding or self.shared.encoding)
        table = options.open(or_else)
        own.check_headings([table])
        self._opened.append(table)
        return Roles(*one_row_an_image(table, options.roles_in(table)))

    def has_opened(self, origin: str | None) -> bool:
        return any(table.origin == origin for table in self._opened)

    def finish(self) -> None:
        """Refuse a heading that none of the tables has."""
        self.shared.check_headings(self._opened)


def is_tabular(given: object) -> bool:
    """Whether it is a table: a file that is named like one, a data frame or a TableInput."""
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        name = path.lower().removesuffix(".gz")
        is_named_so = is_table(name) or name.endswith((".json", *LINES_ENDINGS, *YAML_ENDINGS))
        is_named_so = is_named_so or (not ENDING.search(name) and _starts_like_a_table(path))
        return is_named_so and not os.path.isdir(path) and not is_url(path)
    is_frame = "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)
    return is_frame or isinstance(given, TableInput)


def _starts_like_a_table(path: str) -> bool:
    """For a file without an ending, which is otherwise taken to be DICOM."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        start = file.read(256)
    return bool(HEADINGS.match(start)) and b"\0" not in start


def _role(name: str) -> str:
    if usual := usual_role(column_name(name)):
        return usual[0]
    if column_name(name) in USUAL:
        return column_name(name)
    raise UsageError(f"{name!r} is no role of a column. The roles are {', '.join(USUAL)}.")


def _columns(table: Table, text: str) -> list[str]:
    """The columns that `text` names: one heading, a range `A..D`, or a list `A,B` or `A|B`."""
    if (column := column_name(text)) and column in table.columns:
        return [column]
    for mark in (RANGE, "|", ","):
        columns = [column_name(heading) for heading in text.split(mark)]
        if all(columns) and set(columns) <= set(table.columns):
            if mark != RANGE:
                return columns
            places = [table.columns.index(column) for column in columns]
            return [column for column in table.columns[min(places) : max(places) + 1] if column]
    return []
