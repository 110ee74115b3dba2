"""A row's labels: from one cell, from several, or from one column for each finding."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from likecase.cases.labels import Labels, split_labels
from likecase.errors import UsageError
from likecase.progress import notify
from likecase.sources.tables.columns import comparable, is_blank
from likecase.sources.tables.headings import RANGE, is_key, usual_role
from likecase.sources.tables.roles import Roles, flag
from likecase.sources.tables.table import Row, Table, listed

PRESENT = frozenset({"1", "1.0", "1,0", "true", "yes", "y", "x", "+"})
ABSENT = frozenset({"0", "0.0", "0,0", "false", "no", "n", "-"})
UNCERTAIN = frozenset({"-1", "-1.0", "-1,0", "−1", "?"})
FLAGS = PRESENT | ABSENT | UNCERTAIN
QUOTED = r"""'[^']*'|"[^"]*\""""
LIST = re.compile(rf"\[\s*(({QUOTED})\s*(,\s*)?)*\]")
"""How pandas writes a list of labels into a cell: ['effusion', 'mass']."""
LISTS = {
    ";": re.compile(r".+;.+"),
    ",": re.compile(r"(?!-?\d+,\d+$).+,.+"),
    " ": re.compile(r"\d+( +\d+)+"),
}
"""A mark that may separate labels → the cells in which it could. `1,5` may be one number."""


class LabelReader:
    def __init__(self, roles: Roles) -> None:
        self._roles, self._table = roles, roles.table
        if "label" in roles.given:
            self.columns = roles.given["label"]
            self.findings = self._given_findings()
        elif column := roles.column("label"):
            self.columns, self.findings = [column], {}
        else:
            self.columns = self._one_hot_columns()
            self.findings = {column: self._table.heading(column) for column in self.columns}

    def read(self, row: Row) -> Labels:
        """The row's labels as they are typed."""
        if len(self.columns) == 1 and not self.findings:
            return labels_in(row.get(self.columns[0], ""))
        labels: set[str] = set()
        for column in self.columns:
            cell = row.get(column, "")
            if column not in self.findings:
                labels.update(labels_in(cell))
            elif cell.casefold() in PRESENT:
                labels.add(self.findings[column])
            elif cell.casefold() not in FLAGS and not is_blank(cell):
                raise UsageError(
                    f"its {self.findings[column]} is {cell[:40]!r}. In a column for one finding, "
                    "1 is present, and 0, -1 and an empty cell are not."
                )
        return tuple(sorted(labels))

    def describe(self) -> str:
        """Where the labels come from, or how to get some."""
        headings = [self._table.heading(column) for column in self.columns]
        if self.findings:
            return f"labels: one column a finding ({listed(headings, 4)})"
        if headings:
            return f"label: {listed(headings)}"
        if len(run := self._longest_run_of_flags()) > 1 and "label" not in self._roles.given:
            ends = RANGE.join(self._table.heading(column) for column in (run[0], run[-1]))
            return f"no labels ({flag('label', ends)} makes each of those columns a finding)"
        heading = "HEADING" if self._table.header_row else self._table.columns[-1]
        is_bare_list = not self._table.header_row and len(self._table.columns) == 1
        return "no labels" + f" (--column label={heading} names them)" * (not is_bare_list)

    def _given_findings(self) -> dict[str, str]:
        """Column → its finding, for those label columns whose cells only say yes or no."""
        flags = [column for column in self.columns if holds_flags(self._table, column)]
        if len(self.columns) == 1 and not (flags and self._is_lone_finding(flags[0])):
            return {}
        if flags:
            # Among columns of flags, one with other numbers is a slip, which `read` will name.
            flags += [c for c in self.columns if all(map(str.isdecimal, self._table.sample(c)))]
        return {column: self._table.heading(column) for column in flags}

    def _is_lone_finding(self, column: str) -> bool:
        """One column of two values names two classes. With fewer or more, it flags a finding."""
        usual = usual_role(column)
        if usual and usual[0] == "label":
            return False
        cells = {cell.casefold() for cell in self._table.sample(column)}
        return bool(cells & UNCERTAIN and cells & ABSENT) or cells <= PRESENT

    def _longest_run_of_flags(self) -> list[str]:
        runs: list[list[str]] = [[]]
        for column in self._table.columns:
            if column and not usual_role(column) and holds_flags(self._table, column):
                runs[-1].append(column)
            else:
                runs.append([])
        return max(runs, key=len)

    def _one_hot_columns(self) -> list[str]:
        """The columns of a table that holds only its images' names and one 1 in each row."""
        run = self._longest_run_of_flags()
        others = set(self._table.columns) - {"", *run}
        if len(run) < 2 or (len(others) > 1 and not all(map(is_key, others))):
            return []
        for _, row in self._table.rows():
            cells = [row.get(column, "").casefold() for column in run]
            if sum(cell not in ABSENT for cell in cells) != 1 or PRESENT.isdisjoint(cells):
                return []
        return run


def holds_flags(table: Table, column: str) -> bool:
    """Whether the column's cells say only yes, no or uncertain."""
    return all(cell.casefold() in FLAGS for cell in table.sample(column))


@lru_cache(4096)
def labels_in(cell: str) -> Labels:
    """The labels in `a|b` or in `['a', 'b']`."""
    if cell.startswith("[") and LIST.fullmatch(cell):
        cell = "|".join(quoted[1:-1] for quoted in re.findall(QUOTED, cell))
    return tuple(label for label in split_labels(cell) if not is_blank(label))


def listed_labels(name: str, labels: Collection[str]) -> dict[str, Labels]:
    """The cells such as `a;b` that list several labels → those.

    A comma may be part of one diagnosis, so a mark separates labels only if most cells that have it
    consist of labels that other rows have alone.
    """
    for mark, pattern in LISTS.items():
        parts = {
            label: tuple(part.strip() for part in label.split(mark) if part.strip())
            for label in labels
            if pattern.fullmatch(label)
        }
        known = [label for label, own in parts.items() if all(part in labels for part in own)]
        if 2 * len(known) > len(parts):
            notify(f"{name}: {known[0]!r} and its like are read as several labels.")
            return parts
    return {}


def usual_spellings(name: str, labels: Iterable[str] | Mapping[str, int]) -> dict[str, str]:
    """Label → a commoner one that differs from it only in letter case or spacing, if any does."""
    usual: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        key = re.sub(r"(?<=[^\W\d])\.$", "", comparable(label))
        if label != (spelling := usual.setdefault(key, label)):
            notify(f"{name}: the label {label!r} is read as {spelling!r}.")
            spellings[label] = spelling
    return spellings
