"""Whatever a user names as sources → runs of entries, checked before any is read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from likecase.errors import LikecaseError, UsageError
from likecase.sources.columns import kept
from likecase.sources.entry import Entry, canonical
from likecase.sources.folders import Folder
from likecase.sources.formats import is_table
from likecase.sources.manifests import Manifest
from likecase.sources.reading import check_lesion

if TYPE_CHECKING:
    from pandas import DataFrame

    from likecase.sources.entry import Pixels

    Input: TypeAlias = str | os.PathLike[str] | Entry | Pixels | DataFrame


class Source(Protocol):
    @property
    def origin(self) -> str | None: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]: ...


@dataclass(frozen=True)
class Single:
    entry: Entry
    origin = None

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Entry]:
        yield self.entry


def is_manifest(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        return is_table(os.fspath(given)) and not os.path.isdir(given)
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def gather(
    inputs: Sequence[Any], *, labels: Sequence[object] | None, folder_labels: bool, without: str
) -> list[Source]:
    """`labels`, if given, has one for each input. `without` is a folder to keep out of."""
    if labels is not None and len(labels) != len(inputs):
        raise UsageError(f"There are {len(labels)} labels for {len(inputs)} images.")
    sources: list[Source] = []
    for place, given in enumerate(inputs):
        is_path = isinstance(given, str | os.PathLike)
        if is_path and not os.path.lexists(given):
            raise LikecaseError(f"{given}: there is no such file or folder.")
        if is_manifest(given) or (is_path and os.path.isdir(given)):
            if labels is not None:
                raise UsageError("A list of labels goes with single images. Give a table instead.")
            sources.append(
                Manifest(given)
                if is_manifest(given)
                else Folder(given, labelled=folder_labels, without=without)
            )
            continue
        entry = given if isinstance(given, Entry) else Entry(given)
        if entry.path:
            entry = replace(entry, image=canonical(entry.path))
        if labels is not None:
            entry = replace(entry, label=kept({"label": labels[place]}).get("label"))
        elif folder_labels and entry.path and not entry.label:
            entry = replace(entry, label=os.path.basename(os.path.dirname(entry.path)))
        check_lesion(entry, entry.name)
        sources.append(Single(entry))
    return sources
