"""A collection's cases, vectors and regional values in open formats."""

from __future__ import annotations

import csv
import os
from typing import TYPE_CHECKING

import numpy as np

from likecase.cases.case import Kind
from likecase.cases.subject import Subject
from likecase.errors import LikecaseError, UsageError
from likecase.features.regional import Regional
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.results.hits import Hit, inert
from likecase.sources.formats import SPREADSHEET_ENDINGS
from likecase.sources.tables.columns import LESION, MILLIMETRES
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

MARKS = (*LESION, "z", *MILLIMETRES, "slice", "mask", "mask_value")


def write_cases(store: Store, path: str | os.PathLike[str]) -> None:
    """As a manifest."""
    if os.fspath(path).lower().endswith(SPREADSHEET_ENDINGS):
        raise UsageError(f"The cases are written as CSV, so {path} would not open. End it in .csv.")
    columns = dict.fromkeys(["id", "path", "label", "patient", *store.cases.column_names(), *MARKS])
    with open(path, "w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for record in store.cases:
            row = record.to_case(Hit, rank=0, score=0, cells=record.cells()).to_row()
            row |= {name: record.columns.get(name) for name in ("rank", "score")}
            writer.writerow([inert(row.get(name)) for name in columns])


def write_vectors(store: Store, method: Method, path: str | os.PathLike[str]) -> None:
    """A row a case, in the manifest's order: a series' mean, and NaN where there is no vector."""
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
                space = Embeddings(method, {}, *store.methods.vectors(method.name, own))
                rows[[has for _, has in page]] = space.vectors
            file.write(rows.tobytes())


def region_table(store: Store) -> DataFrame:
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
