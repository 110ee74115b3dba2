"""Conditions on columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from likecase.arrays import BoolArray
from likecase.errors import UsageError
from likecase.sources.tables.columns import column_name, comparable
from likecase.store.columns import Column
from likecase.store.store import Store

Where = Mapping[str, object]
"""Column → a value, or a list of values of which any may match."""


def one_or_many(given: object) -> list[Any]:
    """Text is one value, and a set, an array or a data frame's column is several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column_values(store: Store, heading: str) -> Column:
    """A column that a user has named."""
    name = column_name(heading)
    column = store.cases.column("patient_key" if name == "patient" else name)
    if len(column.values) == 1 and name not in ("label", "patient"):
        known = ", ".join(["label", "patient", *store.cases.column_names()])
        raise UsageError(f"The collection has no column {heading!r}. Its columns are: {known}.")
    return column


def matching(store: Store, where: Where) -> BoolArray:
    """By number, which cases meet all the conditions. Letter case is ignored, and 5 equals 5.0."""
    allowed = np.ones(store.cases.span, bool)
    for heading, given in where.items():
        texts = ["" if choice is None else str(choice) for choice in one_or_many(given)]
        if (name := column_name(heading)) in ("patient", "patient_id", "accession"):
            kind = name.removesuffix("_id")
            texts = [text and store.cases.identities.hashed(kind, text) for text in texts]
        allowed &= column_values(store, heading).spelt(comparable).among(map(comparable, texts))
    return allowed
