"""A collection's cases, vectors and regional values in open formats."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.cases.case import Case, Kind
from likecase.cases.record import Record
from likecase.cases.subject import Subject
from likecase.errors import LikecaseError, UsageError
from likecase.features.regional import Regional
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.results.rows import case_row, write_rows
from likecase.sources.formats import SPREADSHEET_ENDINGS
from likecase.sources.tables.exported import MARKS, OWN, heading_of
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame


def write_cases(store: Store, path: str | os.PathLike[str]) -> None:
    """Write all the cases as a manifest."""
    check_csv_name(path)
    write_rows(path, manifest_headings(store), map(manifest_row, store.cases))


def case_table(store: Store) -> DataFrame:
    """That manifest as a data frame, without the marks that no case has."""
    import pandas

    rows = pandas.DataFrame(map(manifest_row, store.cases), columns=manifest_headings(store))
    unused = [name for name in MARKS if not rows[name].dropna().astype(str).ne("").any()]
    return rows.drop(columns=unused)


def check_csv_name(path: str | os.PathLike[str]) -> None:
    if os.fspath(path).lower().endswith(SPREADSHEET_ENDINGS):
        raise UsageError(f"The cases are written as CSV, so {path} would not open. End it in .csv.")


def manifest_headings(store: Store) -> list[str]:
    """Those of a manifest of all the cases. The first are id, path, label and patient."""
    study = ["study"] if store.cases.column("study").codes.any() else []
    own = _own_headings(store)
    return list(dict.fromkeys(["id", "path", "label", "patient", *study, *own, *MARKS]))


def manifest_row(record: Record) -> dict[str, Any]:
    """A case's row, with any cell of the user's that the header's own flag overrides."""
    columns, given = record.columns, record.facts.columns
    overridden = {OWN + name: cell for name, cell in given.items() if columns[name] != cell}
    return case_row(record.to_case(Case), record.cells()) | overridden


def _own_headings(store: Store) -> list[str]:
    """The headings of the cases' columns."""
    cases = store.cases
    headings = [heading_of(name) for name in cases.column_names() if name != "slice"]
    # Only the records tell whether a cell in these is the user's, or comes from the image.
    for name in ("slice", "burned_in"):
        records = cases.paged(np.flatnonzero(cases.column(name).codes))
        if any(OWN + name in manifest_row(record) for record in records):
            headings.append(OWN + name)
    return headings


def write_vectors(store: Store, method: Method, path: str | os.PathLike[str]) -> None:
    """Write a row for each case of the manifest: a series' mean, or NaN for no vector."""
    numbers, held = store.cases.numbers(), store.methods.encoded(method.name)
    if not len(held):
        raise LikecaseError(f"No case has a {method.name} vector.")
    width = store.methods.vectors(method.name, held[:1])[0].shape[1]
    with open(path, "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(numbers), width)}
        np.lib.format.write_array_header_1_0(file, header)
        for page in batched(zip(numbers, np.isin(numbers, held), strict=True), 256):
            rows = np.full((len(page), width), np.nan, "<f4")
            if own := [number for number, has in page if has]:
                embeddings = Embeddings(method, {}, *store.methods.vectors(method.name, own))
                rows[[has for _, has in page]] = embeddings.vectors
            file.write(rows.tobytes())


def region_table(store: Store) -> DataFrame:
    """One row for each subject, with a column for each measure of each region."""
    import pandas

    if not len(numbers := store.cases.numbers([Kind.SUBJECT])):
        raise LikecaseError(f"{store.database.folder} holds no subject.")
    rows = [
        {
            f"{region}_{name}": value
            for region, measures in Subject.unpack(packed).values.items()
            for name, value in measures.items()
        }
        for packed in store.descriptors(Regional.key, numbers)
    ]
    ids = [record.id for record in store.cases.numbered(numbers)]
    return pandas.DataFrame(rows, pandas.Index(ids, name="patient"))
