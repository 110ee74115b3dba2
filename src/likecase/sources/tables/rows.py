"""What a table's rows say of their cases, read alike for manifests and tables of labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from likecase.cases.labels import Labels
from likecase.cases.patient_ids import is_placeholder
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.progress import counted, notify
from likecase.sources.entry import Entry
from likecase.sources.failures import explained
from likecase.sources.formats import is_volume
from likecase.sources.reading import stored_size
from likecase.sources.tables.annotations import AnnotationReader, Mark
from likecase.sources.tables.columns import is_identifying, storable_cells
from likecase.sources.tables.exported import HIT_COLUMNS, column_of, is_export
from likecase.sources.tables.file_names import has_image_ending
from likecase.sources.tables.labels import LabelReader, listed_labels, usual_spellings
from likecase.sources.tables.patient_hints import patient_hint
from likecase.sources.tables.reports import ReportReader
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.table import Row, Table, listed

FACT_ROLES = ("patient", "patient_id", "issuer", "accession", "study", "study_uid", "series_uid")


class RowReader:
    """Making one reads the whole table once, and refuses a label or an id that is wrong."""

    def __init__(self, roles: Roles, locate: Callable[[str], str]) -> None:
        """`locate` finds the masks and text files that cells name."""
        table = roles.table
        self.table, self.roles, self._locate = table, roles, locate
        self.labels, self.annotations = LabelReader(roles), AnnotationReader(roles)
        self.reports = ReportReader(table, locate)
        self.columns = {role: column for role in FACT_ROLES if (column := roles.column(role))}
        """Role → column, for the roles that become facts of the same name."""
        self.is_export = is_export(table.columns)
        self._stored_as = {column: self._stored_name(column) for column in table.columns if column}
        self._signed: set[str] = set()
        """The columns in which `-` is a value, because `+` is one."""
        self._placeholders = Counter[str]()
        self._has_bars = False
        labels = self._survey()
        self._lists = {} if self.is_export or self._has_bars else listed_labels(table.name, labels)
        alone = {label: count for label, count in labels.items() if label not in self._lists}
        self._spellings = usual_spellings(table.name, alone)

    def labels_of(self, row: Row) -> Labels:
        labels = self.labels.read(row)
        if self._lists:
            labels = tuple(
                sorted({one for cell in labels for one in self._lists.get(cell, [cell])})
            )
        if "-" in labels and self._signed.isdisjoint(self.labels.columns):
            labels = tuple(label for label in labels if label != "-")
        if self._spellings:
            return tuple(sorted({self._spellings.get(label, label) for label in labels}))
        return labels

    def take_mark(self, row: Row, path: str) -> Mark:
        """Remove the annotation and the slice from a row about the image at `path`."""
        return self.annotations.take(row, self._locate, partial(_picture_size, path))

    def facts_of(self, row: Row, key: str | None = None) -> Row:
        """The cells to store but for the labels. The `key` column is left out if it is `path`."""
        self.reports.fill(row)
        cells = {
            name: cell
            for column, cell in row.items()
            if (name := self._stored_as[column])
            and (cell != "-" or column in self._signed)
            and not (column == key == "path")
        }
        cells |= {role: row[c] for role, c in self.columns.items() if row.get(c, "-") != "-"}
        return storable_cells(cells)

    def stored_columns(self) -> list[str]:
        """The names under which a row can state something, but for `label`."""
        return list(storable_cells(dict.fromkeys([*self._stored_as.values(), *self.columns], "1")))

    def describe(self, key: str, matched: int, rows: int, remarks: Sequence[str]) -> None:
        """Say in one line how the table was read. `key` tells how its rows name their cases."""
        table = self.table
        parts = [key, self.labels.describe()]
        for role in ("patient", "patient_id", "study"):
            if (column := self.columns.get(role)) and table.sample(column):
                parts.append(f"{role.removesuffix('_id')}: {table.heading(column)}")
        parts += filter(None, [patient_hint(self.roles)])
        parts += self.annotations.describe()
        if self.reports.columns:
            parts.append(f"text files: {listed(map(table.heading, self.reports.columns))}")
        if self._placeholders:
            rows_without = counted(self._placeholders.total(), "row")
            parts.append(f"{listed(self._placeholders, 4)} is no patient ({rows_without})")
        counts = f"{matched:,} of {counted(rows, 'row')} matched"
        notify(" ".join([f"{table.name}: {counts}; {'; '.join(parts)}.", *remarks]))
        self.reports.report_problems()
        report_identifying(table, set(self.columns.values()))

    def conflict(self, number: int, earlier: int, same: str, differing: str) -> LikecaseError:
        return self.table.error(
            number,
            f"it conflicts with row {earlier}, which has the same {same} and another {differing}. "
            "Correct or delete one of them.",
        )

    def _stored_name(self, column: str) -> str:
        """The name under which a column's own cells are stored, or "" if they are not."""
        if self.is_export and column in HIT_COLUMNS:
            return ""
        if column == "path" and column in self.reports.columns:
            return "report"
        if column == self.columns.get("patient_id") or self.columns.get(column) == column:
            return ""
        if column == "label" and self.labels.columns == [column]:
            return ""
        if column in ("patient_id", "accession"):  # Without their roles they would not be hashed.
            return ""
        # An export would write it under the name of a role, which it does not have.
        reserved = {"path", "label", "mask", "slice", "x", "y", *FACT_ROLES}
        if self.annotations.has_flat_form and self.annotations.columns.get("width") != "width":
            reserved |= {"width", "height"}
        name = column_of(column) if self.is_export else column
        return f"original_{name}" if name in reserved else name

    def _survey(self) -> Counter[str]:
        """Count the labels and the placeholders for patients, and find the columns with signs."""
        labels = Counter[str]()
        patient = self.columns.get("patient") or self.columns.get("patient_id", "")
        for number, row in self.table.rows():
            labels.update(own := self.table.at(number, self.labels.read, row))
            self._has_bars = self._has_bars or len(own) > 1
            if (id := row.get(patient)) and is_placeholder(id):
                self._placeholders[id] += 1
            for column, cell in row.items():
                if cell[0] in "+±" and not cell.strip("+-±/|"):
                    self._signed.add(column)
        return labels


def report_identifying(table: Table, used: set[str]) -> None:
    """Name the columns that are dropped because they could identify a patient."""
    private = [c for c in table.columns if is_identifying(c) and c not in {"accession", *used}]
    if private:
        notify(f"{table.name}: left out {', '.join(private)}, which could identify a patient.")


def row_numbers(numbers: Sequence[int]) -> str:
    """Rows are named by number, since their cells may be identifiers."""
    return f"row{'s' * (len(numbers) > 1)} {listed(map(str, numbers[:11]), 10)}"


def _picture_size(path: str) -> tuple[int, int] | None:
    if is_volume(path) or not has_image_ending(path):
        raise UsageError("its numbers look like shares of the picture. In a scan, give voxels.")
    with suppress(UnreadableError), explained():
        return stored_size(Entry(path))
    return None
