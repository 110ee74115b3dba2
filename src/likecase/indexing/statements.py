"""What the rows of a table of labels that name the same cases say of each of those cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from likecase.cases.annotation import Annotation, Shape
from likecase.cases.facts import Cells
from likecase.cases.labels import join_labels
from likecase.cases.record import Record
from likecase.indexing.matching import PATIENT_ROLES, KeyColumn
from likecase.sources.entry import Entry
from likecase.sources.tables.label_tables import LabelRow, LabelTable

IMAGE_ROLES = (None, "sop_uid", "series_uid")
"""The keys by which a row names one image, and not a study or a patient."""
ID_COLUMNS = ("patient", "patient_id", "issuer", "accession", "study")


class Statements:
    def __init__(self, labels: LabelTable, key: KeyColumn) -> None:
        self._labels, self._key = labels, key

    def about(
        self, records: list[Record], rows: list[LabelRow], marking: Mapping[int, list[LabelRow]]
    ) -> Iterator[tuple[Record, Cells]]:
        """Each case that the rows are about, and its cells.

        `marking` has the rows that mark each lesion, by the lesion's number.
        """
        wholes = {record.place[:2] for record in records if not record.annotation}
        unmarked = [row for row in rows if not row.mark.annotation]
        for record in records:
            general = [row for row in unmarked if _fits(row, record)]
            own = marking.get(record.number, [])
            if self._labels.reader.is_export:  # It has a row for each case.
                if own := own if record.annotation else general:
                    yield record, self._cells(own, own)
            elif own:
                yield record, self._cells(general + own, own)
            elif record.annotation and general:
                # Beside its whole image, a lesion keeps the label that says what it is.
                is_named = any(row.mark.mask_value is not None for row in general)
                keeps_label = record.labels and record.place[:2] in wholes and not is_named
                yield record, self._cells(general, [] if keeps_label else general)
            elif not record.annotation and (fitting := [r for r in rows if _fits(r, record)]):
                keeps_label = not general and _is_labelled_elsewhere(record, records, fitting)
                yield record, self._cells(fitting, [] if keeps_label else fitting)

    def _cells(self, rows: list[LabelRow], labelling: list[LabelRow]) -> Cells:
        """What the rows say together, with an empty cell for each column that all leave blank.

        The labels are those of the `labelling` rows, and are left alone if there are none.
        """
        values: dict[str, dict[str, int]] = defaultdict(dict)
        for row in rows:
            for name, cell in row.facts.items():
                if name != self._key.role:
                    values[name].setdefault(cell, row.number)
        cells = {name: "" for name in self._labels.columns if name != self._key.role}
        for name, found in values.items():
            if name in PATIENT_ROLES:
                self._refuse_several(found, "patient")
            cells[name] = next(iter(found)) if name in ID_COLUMNS else "|".join(found)
        if labelling and self._labels.reader.labels.columns:
            cells["label"] = self._label(labelling)
        return cells

    def _label(self, rows: list[LabelRow]) -> str:
        """Rows that name an image alike are its findings. Any others must agree."""
        findings: dict[int, list[LabelRow]] = defaultdict(list)
        for row in filter(lambda row: row.labels, rows):
            findings[row.spelling if self._key.role in IMAGE_ROLES else row.number].append(row)
        labels: dict[str, int] = {}
        for alike in findings.values():
            joined = join_labels(label for row in alike for label in row.labels)
            labels.setdefault(joined or "", alike[0].number)
        self._refuse_several(labels, "label")
        return next(iter(labels), "")

    def _refuse_several(self, rows_by_value: Mapping[str, int], name: str) -> None:
        if len(rows_by_value) > 1:
            first, second, *_ = sorted(rows_by_value.values())
            heading = self._labels.table.heading(self._key.column)
            raise self._labels.reader.conflict(second, first, heading, name)


class Lesions:
    """The held lesions of one image, to be looked up by the entries that mark them."""

    def __init__(self, records: list[Record]) -> None:
        self._by_corner = defaultdict(list)
        for record in records:
            if record.annotation:
                self._by_corner[record.place[:2], record.annotation.numbers[:2]].append(record)

    def marked_by(self, entry: Entry) -> list[Record]:
        if not (mark := entry.annotation):
            return []
        near = self._by_corner.get((entry.place[:2], mark.numbers[:2]), [])
        return [r for r in near if _is_same(mark, r.annotation) and _is_on_slice(entry.slice, r)]


def is_of_series(row: LabelRow, record: Record) -> bool:
    """A folder may hold several series, of which a row may name one."""
    uid = row.facts.get("series_uid")
    return not uid or record.header.get("series_uid") in (None, uid)


def _is_labelled_elsewhere(whole: Record, records: list[Record], rows: list[LabelRow]) -> bool:
    """Whether a whole image has labels other than its lesions', which a table of boxes leaves."""
    of_lesions = {label for record in records if record.annotation for label in record.table.labels}
    of_lesions.update(label for row in rows for label in row.labels)
    return bool(whole.stated.labels) or not of_lesions.issuperset(whole.table.labels)


def _fits(row: LabelRow, record: Record) -> bool:
    """Whether the row's series, slice and mask value allow it to be about this case."""
    mark = row.mark
    held_value = record.annotation.mask_value if record.annotation else None
    if not mark.annotation and mark.mask_value not in (None, held_value):
        return False
    return _is_on_slice(mark.slice, record) and is_of_series(row, record)


def _is_on_slice(slice: int | None, record: Record) -> bool:
    return slice is None or record.place.slice in (None, slice)


def _is_same(mark: Annotation, held: Annotation | None) -> bool:
    """Of two annotations with the same x and y. An x,y alone names a box by its corner too."""
    return mark == held or mark.shape is Shape.POINT
