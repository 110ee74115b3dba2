"""A table with several images a row, such as two eyes, read as one with a row an image."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from likecase.sources.tables.labels import holds_flags
from likecase.sources.tables.table import Row, Table

Given = dict[str, list[str]]
"""Role → the columns that the user has given it."""


@dataclass(frozen=True)
class SplitTable(Table):
    groups: tuple[list[str], ...] = ()
    """Each has one column for each image, whose cells come in turn under the group's first."""

    def rows(self) -> Iterator[tuple[int, Row]]:
        grouped = {column for group in self.groups for column in group}
        for number, row in super().rows():
            shared = {column: cell for column, cell in row.items() if column not in grouped}
            for place, image in enumerate(self.groups[0]):
                own = {group[0]: row[group[place]] for group in self.groups if group[place] in row}
                if image in row:
                    yield number, shared | own


def one_row_an_image(table: Table, given: Given) -> tuple[Table, Given]:
    """If `path` has several columns, as many label columns of text pair up with them in order."""
    images, labels = given.get("path", []), given.get("label", [])
    if len(images) < 2:
        return table, given
    groups = {"path": images}
    if len(labels) == len(images) and not all(holds_flags(table, column) for column in labels):
        groups["label"] = labels
    values = {field.name: getattr(table, field.name) for field in fields(Table)}
    firsts = {role: columns[:1] for role, columns in groups.items()}
    return SplitTable(**values, groups=tuple(groups.values())), given | firsts
