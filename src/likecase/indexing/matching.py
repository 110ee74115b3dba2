"""Which held cases each row of a table of labels names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from likecase.errors import UsageError
from likecase.indexing.slices import HeldSlice, HeldSlices
from likecase.sources.dicom.series import hashed_uid
from likecase.sources.entry import is_url
from likecase.sources.source import Source
from likecase.sources.tables import evidence
from likecase.sources.tables.columns import identifier
from likecase.sources.tables.finding import ImageColumn
from likecase.sources.tables.headings import ID_LIKE
from likecase.sources.tables.held_files import HeldFiles
from likecase.sources.tables.label_tables import LabelTable
from likecase.sources.tables.table import Row
from likecase.store.cases import PATH
from likecase.store.columns import Column
from likecase.store.store import Store

Numbers = tuple[int, ...]
"""The numbers of cases."""
PATIENT_ROLES = ("patient", "patient_id")
UID_ROLES = ("sop_uid", "series_uid", "study_uid")


class AmbiguousName(UsageError):
    """A row's cell fits several files."""


class KeyColumn(NamedTuple):
    """The column that a table is joined on."""

    column: str
    way: str
    """How its cells name cases, for a message."""
    role: str | None = None
    """The id that its cells are compared with. None if they name files or folders."""
    slice_of: Callable[[Row], HeldSlice | None] | None = None
    """If its cells name single slices of series: finds a row's."""


Key = tuple[KeyColumn, Callable[[Row], Numbers]]
"""That column, and the function that finds a row's cases by it."""


class CasesByValue:
    """The cases that have each value of one column."""

    def __init__(self, column: Column) -> None:
        self.places = {value: place for place, value in enumerate(column.values) if value}
        self._order = np.argsort(column.codes, kind="stable")
        self._starts = np.searchsorted(column.codes[self._order], np.arange(len(column.values) + 1))

    def __call__(self, value: str) -> Numbers:
        if (place := self.places.get(value)) is None:
            return ()
        return tuple(self._order[self._starts[place] : self._starts[place + 1]].tolist())


class Matcher:
    def __init__(self, store: Store, labels: LabelTable, sources: Sequence[Source]) -> None:
        """`sources` are this run's, which settle whose names and ids the table uses."""
        self._store, self._labels, self._sources = store, labels, sources
        self._table, self._roles = labels.table, labels.roles
        self._path_column = store.cases.column(PATH)
        self._at_first_path = CasesByValue(self._path_column)
        self._at_other_path: dict[str, Numbers] = defaultdict(tuple)
        for record in store.cases.paged(store.cases.listed_twice()):
            for path in {one.place.path for one in record.listings} - {record.path}:
                self._at_other_path[str(path)] += (record.number,)
        held = self._at_first_path.places
        held = {**held, **dict.fromkeys(self._at_other_path, 0)} if self._at_other_path else held
        self._listed = cache(partial(_listed_paths, sources))
        self._files = HeldFiles(self._roles, labels.disk, held, self._listed)

    def path_of(self, number: int) -> str:
        return self._path_column.values[int(self._path_column.codes[number])]

    def key(self) -> Key:
        """The most particular column that names cases. Refuses a table in which none does."""
        labels, table = self._labels, self._table
        usual = evidence.usual_columns(self._roles)
        if key := self._by_name(usual) or self._by_uid(usual) or self._by_folder(usual):
            return key
        if key := self._by_slice(usual):
            return key
        if "path" in usual or self._roles.given.get("path"):
            raise labels.no_match(usual[0] if usual else None)

        others = [c for c in evidence.other_columns(self._roles) if c not in labels.ids.values()]
        first_id = next(iter(labels.ids.values()), None)
        has_row_an_id = first_id is not None and not labels.has_repeats(first_id)
        if has_row_an_id:  # Then a column of numbers is more likely a count than files' names.
            others = [c for c in others if not evidence.are_numbers(table.sample(c))]
        slices = [c for c in others if evidence.are_file_names(table.sample(c))]
        if key := self._by_name(others) or self._by_uid(others) or self._by_slice(slices):
            return key

        for role, column in labels.ids.items():
            # A row that is about one image must not be spread over its patient's others.
            images = [c for c in usual if evidence.are_file_names(table.sample(c))]
            images += [c for c in usual if not labels.has_repeats(c) and labels.has_repeats(column)]
            if images and role in PATIENT_ROLES:
                raise labels.no_match(images[0], " --column path= joins it on the patient.")
            if (
                key := self._by_id(role, column)
                or self._by_slice([column] if role == "sop_uid" else [])
                or self._by_name([column])
                or self._by_folder([column])
            ):
                return key
            if role not in ("sop_uid", "study"):
                are_digits = all(map(str.isdigit, table.sample(column)))
                raise labels.no_match(
                    column, " A spreadsheet may have dropped leading zeros." * are_digits
                )
        if key := self._by_folder(list(filter(ID_LIKE.search, others))):
            return key
        raise labels.no_match(usual[0] if usual else None)

    def _by_name(self, columns: list[str]) -> Key | None:
        return self._of_files(self._files.by_file(columns))

    def _by_folder(self, columns: list[str]) -> Key | None:
        return self._of_files(self._files.by_folder(columns))

    def _of_files(self, images: ImageColumn | None) -> Key | None:
        if images is None:
            return None

        def cases(row: Row) -> Numbers:
            paths = images.files(row)
            if len(paths) > 1:
                raise AmbiguousName(f"it could name {paths[0]} or {paths[1]}.")
            return self._at(paths) or (self._at(self._files.under(paths[0])) if paths else ())

        return KeyColumn(images.column, images.way), cases

    def _by_slice(self, columns: list[str]) -> Key | None:
        """By the names or the UIDs of the files of series. Plain numbers would fit any series."""
        columns = [c for c in columns if not evidence.are_numbers(self._table.sample(c))]
        if not (columns and (held := self._slices).by_path):
            return None
        files = HeldFiles(self._roles, self._labels.disk, held.by_path, tuple)
        by_uid = (
            column
            for column in columns
            if any(hashed_uid(cell) in held.by_instance for cell in self._table.sample(column))
        )
        images = files.by_file(columns)
        if not (column := images.column if images else next(by_uid, None)):
            return None

        def slice_of(row: Row) -> HeldSlice | None:
            if not images:
                return held.by_instance.get(hashed_uid(row[column]))
            if len(paths := images.files(row)) > 1:
                raise AmbiguousName(f"it could name {paths[0]} or {paths[1]}.")
            return held.by_path.get(paths[0]) if paths else None

        def cases(row: Row) -> Numbers:
            return held.cases[found.series, found.part] if (found := slice_of(row)) else ()

        return KeyColumn(column, "slice", slice_of=slice_of), cases

    def _by_uid(self, columns: list[str]) -> Key | None:
        columns = [column for column in columns if evidence.are_uids(self._table.sample(column))]
        keys = (self._by_id(role, column) for role in UID_ROLES for column in columns)
        return next(filter(None, keys), None)

    def _by_id(self, role: str, column: str) -> Key | None:
        find = self._patients_cases(role) if role in PATIENT_ROLES else self._cases_with(role)

        def named(row: Row) -> Numbers:
            return find(identifier(row[column]), row) if column in row else ()

        if not any(cases for _, cases in self._table.each(named)):
            return None
        if role in UID_ROLES:
            return KeyColumn(column, "UID", role), named
        # If this run's sources settle one id, the table is theirs, and so are its other ids.
        is_this_runs = any(
            len(self._patients_of(cases)) > 1 and self._in_run(cases)
            for _, cases in self._table.each(named)
        )

        def of_one_patient(row: Row) -> Numbers:
            cases = self._in_run(named(row)) if is_this_runs else named(row)
            if len(patients := self._patients_of(cases)) > 1:
                raise UsageError(
                    f"its {self._table.heading(column)} fits {len(patients)} patients:\n"
                    f"{self._store.cases.describe_patients(patients)}\n"
                    "Add a column issuer, name the table's own images as a source of this run, "
                    "or use a patient's key from this list."
                )
            return cases

        return KeyColumn(column, role.removesuffix("_id"), role), of_one_patient

    def _cases_with(self, role: str) -> Callable[[str, Row], Numbers]:
        identities = self._store.cases.identities
        with_value = CasesByValue(self._store.cases.column(role).spelt(str.casefold))

        def find(cell: str, row: Row) -> Numbers:
            value = identities.hashed(role, cell) if role == "accession" else cell.casefold()
            return self._of_issuer(with_value(value), row)

        return find

    def _patients_cases(self, role: str) -> Callable[[str, Row], Numbers]:
        patients, identities = self._store.patients, self._store.cases.identities
        of_patient = CasesByValue(self._patient_keys)

        def find(cell: str, row: Row) -> Numbers:
            named = patients.named(cell, self._issuer(row))
            # A manifest may have renamed the patients whose headers have this id.
            renamed = (
                []
                if named and role == "patient"
                else patients.with_header_id(identities.patient(cell))
            )
            cases = tuple(n for key in renamed if key not in named for n in of_patient(key))
            return self._of_issuer(cases, row) + tuple(n for key in named for n in of_patient(key))

        return find

    def _issuer(self, row: Row) -> str | None:
        return row.get(self._labels.reader.columns.get("issuer", ""))

    def _of_issuer(self, cases: Numbers, row: Row) -> Numbers:
        """Without the cases that another issuer is known for."""
        if not (issuer := self._issuer(row)):
            return cases
        values, codes = self._issuers.values, self._issuers.codes
        return tuple(n for n in cases if values[codes[n]] in ("", issuer.casefold()))

    def _patients_of(self, cases: Numbers) -> list[str]:
        values, codes = self._patient_keys.values, self._patient_keys.codes
        return sorted({values[codes[number]] for number in cases} - {""})

    def _in_run(self, cases: Numbers) -> Numbers:
        """All the cases of those patients of whom this run lists one."""
        codes, own = self._patient_keys.codes, self._run_cases
        patients = {codes[number] for number in cases if number in own} - {0}
        return tuple(number for number in cases if number in own or codes[number] in patients)

    def _at(self, paths: Iterable[str]) -> Numbers:
        return tuple(
            n for p in paths for n in self._at_first_path(p) + self._at_other_path.get(p, ())
        )

    @cached_property
    def _slices(self) -> HeldSlices:
        return HeldSlices(self._store)

    @cached_property
    def _patient_keys(self) -> Column:
        return self._store.cases.column("patient_key")

    @cached_property
    def _issuers(self) -> Column:
        return self._store.cases.column("issuer").spelt(str.casefold)

    @cached_property
    def _run_cases(self) -> set[int]:
        origins = filter(None, (source.origin for source in self._sources))
        listed = (self._store.cases.listed_by(origin).tolist() for origin in origins)
        return set(self._at(self._listed())).union(*listed)


def _listed_paths(sources: Sequence[Source]) -> set[str]:
    """The paths that the sources list, whether or not they became cases."""
    local = (source for source in sources if not is_url(source.origin))
    return {entry.path for source in local for entry in source if entry.path}
