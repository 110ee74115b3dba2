"""Conditions on columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from likecase.arrays import BoolArray, IntArray
from likecase.errors import UsageError
from likecase.progress import notify
from likecase.sources.tables.columns import column_name, comparable
from likecase.store.store import Store

Where = Mapping[str, object]
"""Column → a value, or a list of values of which any may match."""


def one_or_many(given: object) -> list[Any]:
    """Text is one value, and a set, an array or a data frame's column is several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column_values(store: Store, heading: str) -> dict[int, str]:
    """Each case's value in a column that a user has named."""
    name = column_name(heading)
    values = store.cases.column("patient_key" if name == "patient" else name)
    if not values and name not in ("label", "patient"):
        known = ", ".join(["label", "patient", *store.cases.column_names()])
        raise UsageError(f"The collection has no column {heading!r}. Its columns are: {known}.")
    return values


def matching(store: Store, numbers: IntArray, where: Where) -> BoolArray:
    """Which cases meet all the conditions. Letter case is ignored, and 5 equals 5.0."""
    allowed = np.ones(len(numbers), bool)
    for heading, given in where.items():
        name, values = column_name(heading), column_values(store, heading)
        texts = ["" if choice is None else str(choice) for choice in one_or_many(given)]
        if name in ("patient", "patient_id", "accession"):
            kind = name.removesuffix("_id")
            texts = [text and store.cases.identities.hashed(kind, text) for text in texts]
        wanted = set(map(comparable, texts))
        fits = {value: comparable(value) in wanted for value in {"", *values.values()}}
        allowed &= np.array([fits[values.get(number, "")] for number in numbers.tolist()], bool)
    if where and not allowed.any():
        notify(f"No case has the {' and '.join(where)} asked for.")
    return allowed
