"""Whatever a user names as sources → runs of entries, checked before any is read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from likecase.errors import LikecaseError, UsageError
from likecase.sources.brains.subjects import SCANS, Subjects, stats_files
from likecase.sources.brains.tables import is_region_table
from likecase.sources.entry import Entry, canonical
from likecase.sources.folders import Folder
from likecase.sources.formats import is_table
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


@dataclass(frozen=True)
class Single:
    entry: Entry
    origin = None

    @property
    def kind(self) -> str:
        return self.entry.kind

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Entry]:
        yield self.entry


def is_tabular(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        return (is_table(path) or path.endswith(".stats")) and not os.path.isdir(path)
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def is_batch(given: object) -> bool:
    """Whether a query is a table or a folder, which may stand for several."""
    return is_tabular(given) or (isinstance(given, str | os.PathLike) and os.path.isdir(given))


def gather(
    inputs: Sequence[Any],
    *,
    labels: Sequence[object] | None = None,
    folder_labels: bool = False,
    without: str = os.devnull,
) -> list[Source]:
    """`labels`, if given, has one for each input. `without` is a folder to keep out of."""
    if labels is not None and len(labels) != len(inputs):
        raise UsageError(f"There are {len(labels)} labels for {len(inputs)} images.")
    sources: list[Source] = []
    region_tables: list[str] = []
    for place, given in enumerate(inputs):
        is_path = isinstance(given, str | os.PathLike)
        if is_path and not os.path.lexists(given):
            raise LikecaseError(f"{given}: there is no such file or folder.")
        is_folder = is_path and os.path.isdir(given)
        if labels is not None and (is_folder or is_tabular(given)):
            raise UsageError("A list of labels goes with single images. Give a table instead.")
        if is_folder:
            folder = Folder(given, labelled=folder_labels, without=without)
            stats = stats_files(iter(folder))
            region_tables += stats
            sources += [] if stats else [folder]
        elif not is_tabular(given):
            label = None if labels is None else labels[place]
            sources.append(_single(given, label, folder_labels=folder_labels))
        elif listed := _manifest(given):
            sources.append(listed)
        else:
            region_tables.append(os.fspath(given))
    return [*sources, Subjects.of_tables(region_tables)] if region_tables else sources


def queries_in(inputs: Sequence[Any]) -> list[Entry]:
    """The rows of manifests and the subjects of tables, each one query."""
    sources = gather(inputs)
    return [e for s in sources for e in (s.checked_entries() if isinstance(s, Manifest) else s)]


def _manifest(given: Any) -> Source | None:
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
    return Manifest(table) if "path" in table.columns else Subjects.of_scans(table)


def _single(given: Any, label: object, *, folder_labels: bool) -> Single:
    entry = given if isinstance(given, Entry) else Entry(given)
    if entry.path:
        entry = replace(entry, image=canonical(entry.path))
    if label is not None:
        entry = replace(entry, label=kept({"label": label}).get("label"))
    elif folder_labels and entry.path and not entry.label:
        entry = replace(entry, label=os.path.basename(os.path.dirname(entry.path)))
    check_lesion(entry, entry.name)
    return Single(entry)
