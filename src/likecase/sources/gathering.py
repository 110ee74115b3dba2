"""Whatever a user names as sources → runs of entries, checked before any is read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from likecase.errors import LikecaseError, UsageError
from likecase.sources.archives import is_archive
from likecase.sources.brains.layouts import names_subjects
from likecase.sources.brains.subjects import SCANS, Subjects
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import STATS, walk
from likecase.sources.entry import Entry, canonical, has_vanished, is_url
from likecase.sources.expanding import Expander
from likecase.sources.folders import Files
from likecase.sources.formats import is_table
from likecase.sources.pacs.cases import Pacs
from likecase.sources.reading import check_lesion
from likecase.sources.source import Listed, Source
from likecase.sources.tables.columns import kept
from likecase.sources.tables.manifests import Manifest
from likecase.sources.tables.parsing import Table, Tabular, open_table

if TYPE_CHECKING:
    from likecase.sources.entry import Pixels

    Input: TypeAlias = Tabular | Entry | Pixels


def is_tabular(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        is_named_so = is_table(path) or _is_stats(path)
        return is_named_so and not os.path.isdir(path) and not is_url(path)
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def gather(
    inputs: Sequence[Any],
    memory: SourceCache,
    *,
    labels: Sequence[object] | None = None,
    folder_labels: bool = False,
    without: str = os.devnull,
) -> list[Source]:
    """`labels`, if given, has one for each input. `without` is a folder to keep out of."""
    sources: list[Source] = []
    # Loose slices join into series, and tables of regions into subjects, so these are read last.
    loose: list[str] = []
    regional: list[Table | str] = []
    expand, files = Expander(memory), partial(Files, memory=memory, labelled=folder_labels)
    for given in inputs if labels is None else _labelled(inputs, labels):
        path = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
        if path and has_vanished(path):
            raise LikecaseError(f"{given}: there is no such file or folder.")
        if is_url(path):
            sources.append(Pacs(path, memory))
        elif os.path.isdir(path):
            folder = files(top := canonical(path), partial(walk, top, without, subjects=True))
            regional += folder.stats
            if folder.has_images or not folder.stats:
                sources.append(folder)
        elif _is_stats(path):
            regional.append(path)
        elif is_tabular(given):
            table = open_table(given, ["path"], lambda name: name in SCANS or names_subjects(name))
            if "path" in table.columns:
                sources.append(Manifest(table, expand))
            elif set(SCANS).intersection(table.columns):
                sources.append(Subjects.of_scans(table))
            else:
                regional.append(table)
        elif is_archive(path):
            sources.append(files(canonical(path), partial(_with_folders, [canonical(path)])))
        elif path:
            loose.append(canonical(path))
        else:
            sources.append(_single(_entry(given), expand))
    if loose:
        sources.append(files(None, partial(_with_folders, loose)))
    return [*sources, Subjects.of_tables(regional)] if regional else sources


def queries_in(inputs: Sequence[Any]) -> list[Entry]:
    """The rows of manifests, the subjects of tables, and anything else as it is."""
    entries: list[Entry] = []
    for given in inputs:
        is_folder = isinstance(given, str | os.PathLike) and os.path.isdir(given)
        files = walk(canonical(given)) if is_folder else ()
        if stats := [path for path, _ in files if os.path.basename(path) in STATS]:
            entries += Subjects.of_tables(stats)
        elif is_tabular(given):
            [source] = gather([given], SourceCache())
            entries += source.checked_entries() if isinstance(source, Manifest) else source
        else:
            entries.append(_entry(given))
    return entries


def _labelled(inputs: Sequence[Any], labels: Sequence[object]) -> Iterator[Any]:
    if len(labels) != len(inputs) or any(map(is_tabular, inputs)):
        raise UsageError(
            f"A list of labels needs one an image: there are {len(labels)} for {len(inputs)}."
        )
    for given, label in zip(inputs, labels, strict=True):
        yield replace(_entry(given), label=kept({"label": label}).get("label"))


def _single(entry: Entry, expand: Expander) -> Listed:
    if entry.path and not entry.is_composite:
        entry = replace(entry, image=canonical(entry.path))
    for one in (entries := expand(entry)):
        check_lesion(one, one.name)
    return Listed(entries)


def _entry(given: Any) -> Entry:
    return given if isinstance(given, Entry) else Entry(given)


def _is_stats(path: str) -> bool:
    return path.lower().endswith(".stats")


def _with_folders(paths: Sequence[str]) -> list[tuple[str, str]]:
    return [(path, os.path.basename(os.path.dirname(path))) for path in paths]
