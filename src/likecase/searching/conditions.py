"""Conditions on columns as users write them, such as `age>=60`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from likecase.errors import UsageError
from likecase.sources.tables.columns import column_name

FORMS = "COLUMN=VALUE, or with !=, <, <=, >, >=, or ~ for 'contains'"
SIGNS = "=<>~!≤≥≠"
CONDITION = re.compile(rf"([^{SIGNS}]+)(!=|<=|>=|[=<>~])(.*)", re.DOTALL)


class Operator(StrEnum):
    EQUAL = "="
    UNEQUAL = "!="
    LESS = "<"
    AT_MOST = "<="
    MORE = ">"
    AT_LEAST = ">="
    CONTAINS = "~"


@dataclass(frozen=True)
class Condition:
    column: str
    """As the user spelt it."""
    operator: Operator
    values: tuple[str, ...]
    """One value, or under `=` any number, of which one must match. "" stands for an empty cell."""

    def __str__(self) -> str:
        # Messages end up in logs, which must not hold an id that is stored only as a hash.
        is_hashed = column_name(self.column) in ("patient", "patient_id", "accession")
        return f"{self.column}{self.operator}{'…' if is_hashed else ' or '.join(self.values)}"


Where = str | Iterable[str | Condition] | Mapping[str, object]
"""Conditions such as "age>=60"; or columns, each with a value or a list of values to equal."""


def parse_where(where: Where | None) -> tuple[Condition, ...]:
    """Read conditions in any of their forms, and refuse what is none."""
    if where is None:
        return ()
    if isinstance(where, Mapping):
        return tuple(_equality(str(column), given) for column, given in where.items())
    return tuple(map(_parse, one_or_many(where)))


def no_match(where: Where | None) -> str:
    """The notice that no case meets these conditions."""
    return f"No case has {' and '.join(map(str, parse_where(where)))}."


def one_or_many(given: object) -> list[Any]:
    """As a list. Text is one value, and a set, an array or a data frame's column is several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _parse(text: object) -> Condition:
    if isinstance(text, Condition):
        return text
    match = CONDITION.fullmatch(text) if isinstance(text, str) else None
    if not match or not match[1].strip():
        raise UsageError(f"A condition is {FORMS}, not {text!r}.")
    column, operator, value = match[1].strip(), Operator(match[2]), match[3].strip()
    if not value and operator not in (Operator.EQUAL, Operator.UNEQUAL):
        raise UsageError(f"The condition {text!r} needs a value after {operator}.")
    return Condition(column, operator, (value,))


def _equality(column: str, given: object) -> Condition:
    if column.rstrip().endswith(tuple(SIGNS)):
        raise UsageError(
            f"{column!r} is not a column. Give such conditions as a list of texts: ['age>=60']."
        )
    values = ("" if value is None else str(value).strip() for value in one_or_many(given))
    return Condition(column, Operator.EQUAL, tuple(values))
