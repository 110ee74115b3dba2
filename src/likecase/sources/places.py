"""Between an entry, which says where a case is read, and its record in the store."""

import os
from typing import Any
from weakref import WeakValueDictionary

from likecase.sources.entry import Entry, has_vanished, is_url
from likecase.sources.pacs.cases import Download, Remote
from likecase.sources.scans.cases import Stack
from likecase.sources.tables.columns import LESION, MILLIMETRES, VOXEL
from likecase.store.record import Place, Record
from likecase.store.store import Store

# The lesions of one series share its files for as long as any is being read.
_downloads: WeakValueDictionary[str, Download] = WeakValueDictionary()


def place_of(entry: Entry) -> Place:
    """A mask is named from its scan, so that the two can move together."""
    lesion, mark = str(entry.region or ""), entry.annotation
    if mark and not entry.region:
        mask = os.path.relpath(mark.mask, _anchor(entry.name)) if mark.mask else ""
        numbers = mark.numbers or (mark.mask_value or 0,)
        lesion = f"{mark.shape} {','.join(f'{n:.10g}' for n in numbers)} {mask}".strip()
    return Place(entry.path, lesion.encode(errors="replace").decode(), entry.slice, entry.part)


def entry_of(store: Store, record: Record) -> Entry:
    path = str(record.path)
    image: Any = path
    if is_url(path):
        download = _downloads.setdefault(path, Download(path))
        image = Remote(download, record.part, record.stamp.split()[0], record.kind)
    elif recipe := store.recipe(record.number):
        image = Stack.from_recipe(recipe)
    kind, numbers, mask = _lesion(record)
    marks: dict[str, Any] = {}
    if mask:
        marks = {"mask": mask, "mask_value": int(numbers[0])}
    elif kind:
        shape = "box" if len(numbers) == 4 else "point"
        marks = {shape: numbers, "millimetres": kind == "millimetres"}
    return Entry(image, slice=record.slice, **marks)


def manifest_cells(record: Record) -> dict[str, str]:
    """With its path and series_uid, the cells of a row that is this case again."""
    kind, numbers, mask = _lesion(record)
    cells = {"slice": "" if record.slice is None else str(record.slice)}
    if mask:
        return cells | {"mask": mask, "mask_value": numbers[0]}
    names = {"region": LESION, "voxel": VOXEL, "millimetres": MILLIMETRES}.get(kind, ())
    return cells | dict(zip(names, numbers, strict=False))


def _lesion(record: Record) -> tuple[str, list[str], str]:
    """The kind, numbers and mask that `place_of` has written."""
    text = f"region {record.region}" if record.lesion else record.region
    kind, numbers, mask = (*text.split(" ", 2), "", "")[:3]
    mask = mask and os.path.normpath(os.path.join(_anchor(str(record.path)), mask))
    return kind, numbers.split(","), mask


def _anchor(path: str) -> str:
    return os.sep if is_url(path) else path


def is_gone(store: Store, record: Record) -> bool:
    """A series is gone with the last of its files, whatever else its folder holds."""
    if not record.path or is_url(record.path):
        return False
    return all(map(has_vanished, entry_of(store, record).files if record.part else [record.path]))
