"""One row or query → its cases: a folder may hold several series, and a mask several lesions."""

import os
from dataclasses import replace
from functools import lru_cache

import numpy as np

from likecase.errors import NotACaseError, UnreadableError, UsageError
from likecase.sources.archives import is_archive
from likecase.sources.dicom.series import Series
from likecase.sources.entry import Entry, Failed, canonical, is_url
from likecase.sources.finding import cases_in, walk
from likecase.sources.formats import is_picture
from likecase.sources.memory import Memory
from likecase.sources.pacs.cases import Pacs
from likecase.sources.reading import explained, read
from likecase.sources.scans.cases import Stack
from likecase.sources.scans.reading import marks_in, referenced_series

MOST_VALUES = 100


class Expander:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._held = lru_cache(16)(self._find)

    def __call__(self, entry: Entry) -> list[Entry]:
        """Raises UsageError for a mark that fits no single case."""
        try:
            with explained():
                return [lesion for case in self._cases(entry) for lesion in self._lesions(case)]
        except UnreadableError as error:
            return [replace(entry, image=Failed(entry.name, error.with_traceback(None)))]

    def _cases(self, entry: Entry) -> list[Entry]:
        path = entry.path
        if entry.is_composite or not path or is_picture(path):
            return [entry]
        found = self._held(path)
        if not (is_url(path) or os.path.isdir(path) or is_archive(path)):
            # One frame is that frame, unless a lesion is marked on it in a stack.
            stacks = [
                one
                for one in found
                if isinstance(one.image, Stack)
                and (entry.slice is None or _is_solid(one.image, entry))
            ]
            return _one_if_marked(stacks, entry) if stacks else [entry]
        cases = [one for one in found if not isinstance(one.image, Failed)]
        faults = [
            one
            for one in found
            if isinstance(one.image, Failed) and not isinstance(one.image.error, NotACaseError)
        ]
        if not cases and not faults:
            raise UnreadableError("it holds no image")
        if entry.mask and len(cases) > 1 and (uid := referenced_series(os.fspath(entry.mask))):
            cases = [
                one for one in cases if getattr(getattr(one.image, "source", ""), "uid", "") == uid
            ] or cases
        return [*_one_if_marked(cases, entry), *faults]

    def _find(self, path: str) -> list[Entry]:
        if is_url(path):
            return list(Pacs(path, Memory()))
        files = (
            [file for file, _ in walk(os.path.realpath(path))] if os.path.isdir(path) else [path]
        )
        return list(cases_in(files, self._memory, expected=files == [path]))

    def _lesions(self, entry: Entry) -> list[Entry]:
        if not entry.mask or isinstance(entry.image, Failed):
            return [entry]
        mask = canonical(entry.mask)
        try:
            with explained():
                if is_picture(mask):
                    found = _boxes(entry, mask)
                else:
                    marks = self._memory.known(
                        mask, lambda: [(m.kind, m.numbers[0]) for m in marks_in(mask)]
                    )
                    found = {
                        value: replace(entry, mask=mask, mask_value=value, mask_kind=kind)
                        for kind, value in marks
                    }
        except UnreadableError as error:
            raise UnreadableError(f"its mask {mask} cannot be used: {error}") from None
        chosen = [lesion for value, lesion in found.items() if entry.mask_value in (None, value)]
        if not chosen:
            has = f"has only the values {', '.join(map(str, found))}" if found else "is empty"
            raise UnreadableError(f"its mask {mask} {has}")
        return chosen


def _is_solid(stack: Stack, entry: Entry) -> bool:
    source = stack.source
    return not isinstance(source, Series) or bool(entry.mark and source.orientation)


def _one_if_marked(cases: list[Entry], entry: Entry) -> list[Entry]:
    if len(cases) > 1 and (entry.is_marked or entry.slice is not None):
        raise UsageError(
            f"{entry.name} holds {len(cases)} series or images, so a mark could be in any of them. "
            "Give a folder that holds just one, or an indexed series' id."
        )
    return [
        replace(entry, image=one.image, slice=entry.slice if one.slice is None else one.slice)
        for one in cases
    ]


def _boxes(entry: Entry, mask: str) -> dict[int, Entry]:
    """The box around each value of a mask that is a picture."""
    whole = replace(entry, mask=None, mask_value=None)
    if entry.kind == "volume":
        raise UnreadableError("it is a picture, where a volume, SEG or RTSTRUCT is expected")
    values = np.asarray(read(Entry(mask)).key.image.convert("L"))
    if (size := read(whole).key.image.size) != values.shape[::-1]:
        raise UnreadableError(
            "it is {1}×{0}, and its picture {2}×{3}; resize it".format(*values.shape, *size)
        )
    if len(np.unique(values)) > MOST_VALUES or mask.lower().endswith((".jpg", ".jpeg")):
        values = (values > 127).astype(np.uint8)  # Smoothed or compressed: one lesion.
    found = {}
    for value in np.unique(values[values > 0]).tolist():
        y, x = np.nonzero(values == value)
        found[value] = replace(
            whole, box=list(map(int, (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)))
        )
    return found
