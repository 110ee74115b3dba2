"""The options with which a manifest was last indexed, so that a rerun reads it the same way.

Read without them, its rows would seem to have lost their labels and patients.
"""

from __future__ import annotations

import os
from dataclasses import replace

from likecase.progress import notify
from likecase.sources.cache import SourceCache
from likecase.sources.entry import canonical
from likecase.sources.tables.options import TableInput
from likecase.sources.tables.parsing import Tabular
from likecase.sources.tables.roles import flag
from likecase.sources.tables.table import Table


def with_remembered(given: Tabular | TableInput, run: TableInput, cache: SourceCache) -> TableInput:
    """The table with those of its earlier options on which neither it nor the `run` has a word."""
    own = given if isinstance(given, TableInput) else TableInput(given)
    if not isinstance(own.source, str | os.PathLike):
        return own
    columns, encoding = cache.recall_choice(canonical(own.source)) or ({}, None)
    named = {*run.headings(), *own.headings()}
    columns = {role: headings for role, headings in columns.items() if role not in named}
    encoding = None if own.encoding or run.encoding else encoding
    flags = [flag(role, heading) for role, headings in columns.items() for heading in headings]
    if flags := flags + [f"--encoding {encoding}"] * bool(encoding):
        notify(f"{own.source}: read as last time, with {' '.join(flags)}.")
    return replace(own, columns={**columns, **own.columns}, encoding=own.encoding or encoding)


def remember(own: TableInput, run: TableInput, table: Table, cache: SourceCache) -> None:
    """Of the `run`'s options, only those count that fit this table."""
    columns = run.headings(table) | own.headings(table)
    if table.origin and (columns or table.encoding or cache.recall_choice(table.origin)):
        cache.note_choice(table.origin, (columns, table.encoding))
