"""Whatever a user names as sources → runs of entries, checked before any is read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from likecase.errors import LikecaseError, UsageError
from likecase.sources.archives import is_archive
from likecase.sources.brains.subjects import SCANS, Subjects, stats_files
from likecase.sources.brains.tables import is_region_table
from likecase.sources.entry import Entry, Listed, canonical, has_vanished, is_url
from likecase.sources.expanding import Expander
from likecase.sources.finding import walk
from likecase.sources.folders import Files
from likecase.sources.formats import is_table
from likecase.sources.memory import Memory
from likecase.sources.pacs.cases import Pacs
from likecase.sources.reading import check_lesion
from likecase.sources.tables.columns import kept
from likecase.sources.tables.manifests import Manifest
from likecase.sources.tables.parsing import open_table

if TYPE_CHECKING:
    from pandas import DataFrame

    from likecase.sources.entry import Pixels

    Input: TypeAlias = str | os.PathLike[str] | Entry | Pixels | DataFrame


class Source(Protocol):
    @property
    def origin(self) -> str | None: ...

    @property
    def kind(self) -> str: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]: ...


def is_tabular(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        return (
            (is_table(path) or path.endswith(".stats"))
            and not os.path.isdir(path)
            and not is_url(path)
        )
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def gather(
    inputs: Sequence[Any],
    memory: Memory,
    *,
    labels: Sequence[object] | None = None,
    folder_labels: bool = False,
    without: str = os.devnull,
) -> list[Source]:
    """`labels`, if given, has one for each input. `without` is a folder to keep out of."""
    if labels is not None:
        if len(labels) != len(inputs) or any(map(is_tabular, inputs)):
            raise UsageError(
                f"A list of labels needs one an image: there are {len(labels)} for {len(inputs)}."
            )
        inputs = [
            replace(
                one if isinstance(one, Entry) else Entry(one),
                label=kept({"label": label}).get("label"),
            )
            for one, label in zip(inputs, labels, strict=True)
        ]
    sources: list[Source] = []
    expand, region_tables, loose = Expander(memory), [], []
    for given in inputs:
        path = os.fspath(given) if isinstance(given, str | os.PathLike) else None
        if path and has_vanished(path):
            raise LikecaseError(f"{given}: there is no such file or folder.")
        if is_url(path):
            sources.append(Pacs(str(path), memory))
        elif is_tabular(given):
            listed = _manifest(given, expand)
            sources += [listed] if listed else []
            region_tables += [] if listed else [str(path)]
        elif path and os.path.isdir(path):
            region_tables += (stats := _stats_in(path))
            sources += (
                []
                if stats
                else [Files.under(path, memory, labelled=folder_labels, without=without)]
            )
        elif path and is_archive(path):
            sources.append(Files.zipped(canonical(path), memory, labelled=folder_labels))
        elif path:
            loose.append(canonical(path))
        else:
            entry = given if isinstance(given, Entry) else Entry(given)
            is_named = entry.path and not entry.is_composite
            entries = expand(
                replace(entry, image=canonical(str(entry.path))) if is_named else entry
            )
            for one in entries:
                check_lesion(one, one.name)
            sources.append(Listed(None, entries))
    sources += [Files.loose(loose, memory, labelled=folder_labels)] if loose else []
    return [*sources, Subjects.of_tables(region_tables)] if region_tables else sources


def queries_in(inputs: Sequence[Any]) -> list[Entry]:
    """The rows of manifests, the subjects of tables, and anything else as it is."""
    entries: list[Entry] = []
    for given in inputs:
        stats = (
            _stats_in(os.fspath(given))
            if isinstance(given, str | os.PathLike) and os.path.isdir(given)
            else []
        )
        if not (stats or is_tabular(given)):
            entries.append(given if isinstance(given, Entry) else Entry(given))
            continue
        [source] = gather(stats or [given], Memory())
        entries += source.checked_entries() if isinstance(source, Manifest) else source
    return entries


def _stats_in(folder: str) -> list[str]:
    return stats_files(path for path, _ in walk(os.path.realpath(folder)))


def _manifest(given: Any, expand: Expander) -> Source | None:
    """None for a table of regions."""
    is_path = isinstance(given, str | os.PathLike)
    if is_path and os.fspath(given).endswith(".stats"):
        return None
    try:
        table = open_table(given, ["path"], is_key=("path", *SCANS).__contains__)
    except LikecaseError:
        if is_path and is_region_table(os.fspath(given)):
            return None
        raise
    return Manifest(table, expand) if "path" in table.columns else Subjects.of_scans(table)
