"""Patients, studies and labels that a set gives only in the names of its folders or files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from likecase.cases.place import Place
from likecase.errors import UsageError
from likecase.progress import counted, notify
from likecase.sources.entry import Entry, Failed, is_url
from likecase.sources.source import Source

PREFIX = "path:"
"""In place of a heading, it starts a regular expression that is sought in each path."""
ROLES = ("patient", "study", "label")

Patterns = Mapping[str, re.Pattern[str]]
"""Role → the pattern whose first group, or else whose whole match, is the value."""


def compiled(role: str, text: str) -> re.Pattern[str]:
    if role not in ROLES:
        raise UsageError(f"A path can give the {', '.join(ROLES)}, but not the {role}.")
    try:
        return re.compile(text.removeprefix(PREFIX))
    except re.error as error:
        raise UsageError(f"{role}={text} is no regular expression: {error}.") from None


class WithPathRoles(Source):
    """Another source, whose entries take some roles from their paths."""

    def __init__(self, source: Source, patterns: Patterns) -> None:
        self._source, self._patterns = source, patterns
        self.origin, self.kind = source.origin, source.kind
        self.is_table, self.is_folder = source.is_table, source.is_folder
        top = source.origin if source.is_folder else os.path.dirname(source.origin or "")
        self._top = os.path.join(top or "", "")

    def __len__(self) -> int:
        return len(self._source)

    def __iter__(self) -> Iterator[Entry]:
        return map(self._named, self._source)

    def queries(self) -> Iterator[Entry]:
        return map(self._named, self._source.queries())

    def check(self, is_held: Callable[[Place], bool]) -> None:
        self._source.check(is_held)

    def has_lost(self, path: str) -> bool:
        return self._source.has_lost(path)

    def searched_paths(self) -> Iterator[str]:
        return filter(None, map(self._path, self._source))

    def _named(self, entry: Entry) -> Entry:
        found = self._values(entry)
        return replace(
            entry,
            patient=found.pop("patient", entry.patient),
            label=found.pop("label", entry.label),
            columns={**entry.columns, **found},
        )

    def _values(self, entry: Entry) -> dict[str, str]:
        path = self._path(entry)
        found = {role: _value(pattern, path) for role, pattern in self._patterns.items()}
        return {role: value for role, value in found.items() if value}

    def _path(self, entry: Entry) -> str:
        """From the source's folder, so that the folders above it cannot match."""
        if not entry.path or is_url(entry.path) or isinstance(entry.image, Failed):
            return ""
        return entry.path.removeprefix(self._top).replace(os.sep, "/")


def with_path_roles(sources: Sequence[Source], patterns: Patterns) -> list[WithPathRoles]:
    """Says what each pattern has found, and refuses one that finds nothing."""
    wrapped = [WithPathRoles(source, patterns) for source in sources]
    paths = [path for source in wrapped for path in source.searched_paths()]
    for role, pattern in patterns.items():
        values = list(filter(None, (_value(pattern, path) for path in paths)))
        if not values:
            example = f", such as {paths[0]}" if paths else ""
            raise UsageError(f"{role}={PREFIX}{pattern.pattern} is in none of the paths{example}.")
        notify(
            f"The {role} is in {len(values):,} of {counted(len(paths), 'path')}: "
            f"{counted(len(set(values)), 'value')}, such as {values[0]}."
        )
    return wrapped


def _value(pattern: re.Pattern[str], path: str) -> str | None:
    match = pattern.search(path)
    return match[min(pattern.groups, 1)] if match else None
