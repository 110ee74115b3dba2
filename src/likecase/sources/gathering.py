"""Turn whatever a user names into sources of entries, all checked before any image is read."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from likecase.errors import LikecaseError, UsageError
from likecase.sources.archives import is_archive
from likecase.sources.brains.subjects import Subjects
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import STATS, walk
from likecase.sources.entry import Entry, canonical, has_vanished, is_url
from likecase.sources.expanding import Expander
from likecase.sources.folders import Files, FolderOptions
from likecase.sources.pacs.cases import Pacs
from likecase.sources.path_roles import with_path_roles
from likecase.sources.reading import check_lesion
from likecase.sources.source import Listed, Source
from likecase.sources.table_sources import annotation_sources, names_subjects_or_scans, table_source
from likecase.sources.tables import options
from likecase.sources.tables.columns import storable_cells
from likecase.sources.tables.options import TableInput, TableOpener
from likecase.sources.tables.parsing import Tabular
from likecase.sources.tables.remembered import remember, with_remembered
from likecase.sources.tables.table import Table

if TYPE_CHECKING:
    from likecase.sources.entry import Pixels

    Input: TypeAlias = Tabular | TableInput | Entry | Pixels


def is_tabular(given: object) -> bool:
    """Whether it is a table of any kind, FreeSurfer's `.stats` files included."""
    return options.is_tabular(given) or _is_stats(_path(given))


def gather(
    inputs: Sequence[Any],
    cache: SourceCache,
    *,
    labels: Sequence[object] | None = None,
    tables: TableOpener | None = None,
    folders: FolderOptions | None = None,
    without: str = os.devnull,
) -> list[Source]:
    """The sources in the order of the inputs, with the subjects of tables of regions last.

    `labels`, if given, has one for each input. `without` is a folder to keep out of.
    """
    tables, folders = tables or TableOpener(), folders or FolderOptions()
    inputs = list(inputs if labels is None else _labelled(inputs, labels))
    for given in inputs:
        if (path := _path(given)) and has_vanished(path):
            raise LikecaseError(f"{given}: there is no such file or folder.")
    tabular = {
        place: with_remembered(given, tables.shared, cache)
        for place, given in enumerate(inputs)
        if options.is_tabular(given)
    }
    opened = {place: tables.open(own, names_subjects_or_scans) for place, own in tabular.items()}
    tables.finish()
    tops = [canonical(path) for path in map(_path, inputs) if os.path.isdir(path)]

    sources: dict[int, list[Source]] = defaultdict(list)
    # Loose slices join into series, and tables of regions into subjects, so these are read last.
    loose: dict[int, str] = {}
    regional: list[Table | str] = []
    expand = Expander(cache)
    for place, given in enumerate(inputs):
        path = _path(given)
        if place in opened:
            remember(tabular[place], tables.shared, opened[place].table, cache)
            if (source := table_source(opened[place], cache, tops)) is None:
                regional.append(opened[place].renamed_table())
            elif own := tabular[place].path_patterns():
                sources[place] += with_path_roles([source], own)
            else:
                sources[place].append(source)
        elif is_url(path):
            sources[place].append(Pacs(path, cache))
        elif os.path.isdir(path):
            folder = _folder(canonical(path), without, cache, folders)
            regional += folder.stats
            if folder.has_images or not folder.stats:
                sources[place].append(folder)
                sources[place] += annotation_sources(
                    folder, tables, cache, is_labelled=folders.labelled
                )
        elif _is_stats(path):
            regional.append(path)
        elif is_archive(path):
            archive = [canonical(path)]
            sources[place].append(Files(archive[0], archive.copy, cache, folders))
        elif path:
            loose[place] = canonical(path)
        else:
            sources[place].append(_single(_entry(given), expand))
    if loose:
        files = Files(None, loose.values, cache, folders)
        for place, entries in _in_named_order(files, loose).items():
            sources[place].append(entries)
    ordered = [source for place in sorted(sources) for source in sources[place]]
    if patterns := tables.shared.path_patterns():
        ordered = [*with_path_roles(ordered, patterns)]
    return [*ordered, Subjects.of_tables(regional)] if regional else ordered


def queries_in(inputs: Sequence[Any]) -> list[Entry]:
    """The rows of manifests, the subjects of tables, and anything else as it is."""
    entries: list[Entry] = []
    for given in inputs:
        files = walk(canonical(given)) if os.path.isdir(_path(given)) else ()
        if stats := [path for path, _ in files if os.path.basename(path) in STATS]:
            entries += Subjects.of_tables(stats)
        elif is_tabular(given):
            [source] = gather([given], SourceCache())
            entries += source.queries()
        else:
            entries.append(_entry(given))
    return entries


def _folder(top: str, without: str, cache: SourceCache, options: FolderOptions) -> Files:
    def paths() -> Iterator[str]:
        return (path for path, _ in walk(top, without, subjects=True))

    return Files(top, paths, cache, options)


def _in_named_order(entries: Iterable[Entry], named: dict[int, str]) -> dict[int, Listed]:
    """Each entry under the place at which the first of its files was named."""
    places = {path: place for place, path in reversed(named.items())}
    ordered: dict[int, Listed] = defaultdict(Listed)
    unclaimed, nameless = dict(places), []
    for entry in entries:
        if files := [file for file in entry.files if file in places]:
            ordered[min(map(places.__getitem__, files))].append(entry)
            for file in files:
                unclaimed.pop(file, None)
        else:  # A file that is no case, such as a dose report, still has its row of vectors.
            nameless.append(entry)
    free = sorted(unclaimed.values(), reverse=True)
    for entry in nameless:
        ordered[free.pop() if free else max(named)].append(entry)
    return ordered


def _labelled(inputs: Sequence[Any], labels: Sequence[object]) -> Iterator[Any]:
    if len(labels) != len(inputs) or any(map(is_tabular, inputs)):
        raise UsageError(
            f"A list of labels needs one an image: there are {len(labels)} for {len(inputs)}."
        )
    for given, label in zip(inputs, labels, strict=True):
        yield replace(
            _entry(given), label=storable_cells({"label": _label_text(label)}).get("label")
        )


def _label_text(label: object) -> object:
    """A list stands for several labels, and a float that is whole for its integer."""
    if isinstance(label, list | tuple | set):
        return "|".join(map(str, label))
    return f"{label:.15g}" if isinstance(label, float) else label


def _single(entry: Entry, expand: Expander) -> Listed:
    if entry.path and not entry.is_composite:
        entry = replace(entry, image=canonical(entry.path))
    for one in (entries := expand(entry)):
        check_lesion(one, one.name)
    return Listed(entries)


def _entry(given: Any) -> Entry:
    return given if isinstance(given, Entry) else Entry(given)


def _path(given: object) -> str:
    """The path that an input is, or "" if it is none."""
    return os.fspath(given) if isinstance(given, str | os.PathLike) else ""


def _is_stats(path: str) -> bool:
    return path.lower().endswith(".stats") and not os.path.isdir(path) and not is_url(path)
