"""Find the cases that meet conditions on their columns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from likecase.arrays import BoolArray
from likecase.cases.labels import split_labels
from likecase.errors import UsageError
from likecase.searching.comparisons import ORDERS, CellTest, equal_test, order_test
from likecase.searching.conditions import FORMS, SIGNS, Condition, Operator
from likecase.searching.naming import find_patient
from likecase.sources.tables.columns import column_name, comparable
from likecase.store.cases import PATH
from likecase.store.columns import Column
from likecase.store.store import Store

IDENTIFIERS = ("patient", "patient_id", "accession")
"""Columns that are held as keyed hashes, so that a value can only be equal or not."""


def column_values(store: Store, heading: str) -> Column:
    """The column that a user has named."""
    name = column_name(heading)
    column = store.cases.column("patient_key" if name == "patient" else name)
    if len(column.values) == 1 and name in ("id", "path"):
        # The cases' own, unless the user has a column of that name.
        return store.cases.ids() if name == "id" else store.cases.column(PATH)
    if len(column.values) == 1 and name not in ("label", "patient", "study"):
        known = ", ".join(["label", "patient", "study", *store.cases.column_names()])
        raise UsageError(f"The collection has no column {heading!r}. Its columns are: {known}.")
    return column


def matching(store: Store, conditions: Iterable[Condition]) -> BoolArray:
    """A mask, by number, of the cases that meet all the conditions."""
    found = np.ones(store.cases.span, bool)
    for condition in _merged(conditions):
        is_identifier = column_name(condition.column) in IDENTIFIERS
        passing = _identified(store, condition) if is_identifier else _passing(store, condition)
        found &= ~passing if condition.operator is Operator.UNEQUAL else passing
    return found


def _merged(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Join each column's `=` conditions into one, which any of their values meets."""
    equalities: dict[str, Condition] = {}
    for condition in conditions:
        if condition.operator is not Operator.EQUAL:
            yield condition
        elif earlier := equalities.get(name := column_name(condition.column)):
            equalities[name] = replace(earlier, values=earlier.values + condition.values)
        else:
            equalities[name] = condition
    yield from equalities.values()


def _passing(store: Store, condition: Condition) -> BoolArray:
    """The cases that meet a condition, with `!=` taken as `=`."""
    column = column_values(store, condition.column)
    cells, is_label = column.values[1:], column_name(condition.column) == "label"
    _refuse_other_operators(condition, cells)
    if condition.operator is Operator.CONTAINS:
        part = comparable(condition.values[0])
        return column.where(lambda cell: part in comparable(cell))
    if condition.operator not in ORDERS:
        return column.where(_label_test(condition) if is_label else equal_test(condition, cells))
    if not is_label:
        return column.where(order_test(condition, cells))
    test = order_test(condition, list(column.label_counts()))
    return column.where(lambda cell: any(map(test, split_labels(cell))))


def _label_test(condition: Condition) -> CellTest:
    """Whether a cell has all the labels of one of the values. 250 and 250.0 are different codes."""
    wanted = [set(split_labels(comparable(value))) for value in condition.values]

    def has_labels(cell: str) -> bool:
        own = set(split_labels(comparable(cell)))
        return any(labels <= own if labels else not own for labels in wanted)

    return has_labels


def _identified(store: Store, condition: Condition) -> BoolArray:
    """The cases with one of the condition's identifiers."""
    name = column_name(condition.column)
    _refuse_other_operators(condition, [])
    if condition.operator not in (Operator.EQUAL, Operator.UNEQUAL):
        raise UsageError(f"{name} is an identifier, so {condition} cannot be told. Use = or !=.")
    if name == "accession":
        hashed = store.cases.identities.hashed
        return column_values(store, name).among(
            one and hashed(name, one) for one in condition.values
        )
    found = np.zeros(store.cases.span, bool)
    for id in condition.values:
        if not id:
            found |= column_values(store, "patient").codes == 0
        elif key := find_patient(store, id):
            found[store.patients.cases_of(key)] = True
    return found


def _refuse_other_operators(condition: Condition, cells: Iterable[str]) -> None:
    """`age=>60` would otherwise look for the text ">60". It may, if a cell really starts so."""
    for value in condition.values:
        if not value.startswith(tuple(SIGNS)):
            continue
        labels = (label for cell in cells for label in split_labels(cell))
        if condition.operator in ORDERS or not any(value[0] == label[0] for label in labels):
            raise UsageError(f"A condition is {FORMS}, not {str(condition)!r}.")
