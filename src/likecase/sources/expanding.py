"""One row or query → its cases: a folder may hold several series, and a mask several lesions."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.errors import UnreadableError, UsageError
from likecase.sources.archives import holds_files
from likecase.sources.cache import SourceCache
from likecase.sources.dicom.reading import drawn_on
from likecase.sources.dicom.series import Series, Still
from likecase.sources.discovery import cases_in, mask_values, walk
from likecase.sources.entry import Entry, Failed, canonical, is_url
from likecase.sources.failures import explained
from likecase.sources.formats import is_flat_picture, is_picture, is_tiff, is_volume, may_be_stack
from likecase.sources.pacs.cases import Pacs
from likecase.sources.picture_masks import boxes
from likecase.sources.scans.cases import FileStack, SeriesStack
from likecase.sources.scans.reading import VOLUME_INDEX, referenced_series


class Expander:
    def __init__(self, cache: SourceCache) -> None:
        self._cache = cache
        # Not a method: a cycle of references would keep downloads on disk.
        self._held = lru_cache(16)(partial(_held, cache))

    def __call__(self, entry: Entry) -> list[Entry]:
        """The entries of its cases. Raises UsageError for a mark that fits no single case."""
        is_one = entry.is_composite or not entry.path or is_flat_picture(entry.path)
        if is_one and not entry.is_composite and not entry.mask:
            return [entry]
        try:
            with explained():
                cases = [entry] if is_one else self._cases(entry, str(entry.path))
                return [lesion for case in cases for lesion in self._lesions(case)]
        except UnreadableError as error:
            return [replace(entry, image=Failed(entry.name, error.with_traceback(None)))]

    def _cases(self, entry: Entry, path: str) -> list[Entry]:
        found = self._held(path)
        if not (is_url(path) or holds_files(path)):
            return _of_one_file(found, entry) or [entry]
        if not found:
            raise UnreadableError("it holds no image")
        cases = [one for one in found if not isinstance(one.image, Failed)]
        faults = [one for one in found if isinstance(one.image, Failed)]
        return [*_one_if_marked(_meant(cases, entry), entry), *faults]

    def _lesions(self, entry: Entry) -> list[Entry]:
        if entry.kind == Kind.VOLUME and entry.annotation and not entry.region:
            entry = replace(entry, slice=None)  # A mask or a point x,y,z has its own.
        if not (entry.annotation and entry.mask) or isinstance(entry.image, Failed):
            return [entry]
        mask = canonical(entry.mask)
        try:
            with explained():
                is_flat = is_picture(mask) and not (is_tiff(mask) and entry.kind == Kind.VOLUME)
                found = boxes(entry, mask) if is_flat else self._segments(entry, mask)
        except UnreadableError as error:
            raise UnreadableError(f"its mask {mask} cannot be used: {error}") from None
        wanted = entry.annotation.mask_value
        chosen = [lesion for value, lesion in found.items() if wanted in (None, value)]
        if not chosen:
            has = f"has only the values {', '.join(map(str, found))}" if found else "is empty"
            raise UnreadableError(f"its mask {mask} {has}")
        return chosen

    def _segments(self, entry: Entry, mask: str) -> dict[int, Entry]:
        return {
            value: replace(entry, annotation=Annotation.of(mask=mask, mask_value=value))
            for value in mask_values(mask, self._cache)
        }


def _held(cache: SourceCache, path: str) -> list[Entry]:
    """The cases at a path, and an entry for each file there that cannot be read."""
    files = [file for file, _ in walk(canonical(path))] if os.path.isdir(path) else [path]
    found = Pacs(path, cache) if is_url(path) else cases_in(files, cache, expected=files == [path])
    return [one for one in found if not one.is_no_case]


def _meant(cases: list[Entry], entry: Entry) -> list[Entry]:
    """Of a folder's cases, the series that the row names or that its mask was drawn on."""
    uids = [one.image.series.uid if isinstance(one.image, SeriesStack) else "" for one in cases]
    if len(cases) < 2 or not any(uids):
        return cases
    named, mask = entry.facts.get("series_uid"), entry.mask
    if named and named not in uids:
        raise UnreadableError("it holds no series with the series_uid that is given")
    with suppress(UnreadableError):  # The mask is named when its lesions are listed.
        named = named or (referenced_series(mask) if mask else None)
    return [one for one, uid in zip(cases, uids, strict=True) if uid == named] or cases


def _of_one_file(found: list[Entry], entry: Entry) -> list[Entry]:
    """The cases that a row means by one file. Empty if the file is simply read as it is."""
    is_paged = may_be_stack(str(entry.path))
    if is_paged and entry.slice is not None and _marks_a_page(entry):
        return []
    volumes = [one.image for one in found if isinstance(one.image, FileStack)]
    if not volumes:
        cases = found if is_paged else [one for one in found if _is_meant_series(one, entry)]
        return _one_if_marked(cases, entry)
    # The volumes of a 4D file share one grid, so a mark is on each unless the row names one.
    if len(volumes) > 1 and (named := entry.facts.get(VOLUME_INDEX)):
        last = len(volumes) - 1
        if not (volumes := [volume for volume in volumes if str(volume.index) == named]):
            raise UnreadableError(f"it has no volume {named}: its volumes are 0 to {last}")
    return [replace(entry, image=volume) for volume in volumes]


def _marks_a_page(entry: Entry) -> bool:
    """Whether a row's annotation, if it has one, is flat: a box, a point x,y or a picture."""
    if entry.mask and is_tiff(entry.mask):
        from likecase.sources.scans.tiff import picture_pages

        with suppress(OSError):  # The mask is named when its lesions are listed.
            return bool(picture_pages(entry.mask))
    return bool(not entry.annotation or entry.region or is_picture(entry.mask or ""))


def _is_meant_series(case: Entry, entry: Entry) -> bool:
    """A row's `slice` means that frame alone, unless a lesion is marked on it in a volume."""
    if not isinstance(case.image, SeriesStack):
        return False
    return entry.slice is None or bool(entry.annotation and case.image.series.orientation)


def _holding_the_mark(cases: list[Entry], entry: Entry) -> list[Entry]:
    """Of several DICOM cases, those that the mask refers to or that hold the marked frame."""
    dicom: dict[Series | Still, Entry] = {}
    for one in cases:
        if isinstance(one.image, SeriesStack):
            dicom[one.image.series] = one
        elif not one.is_composite and one.path and not is_picture(one.path):
            dicom[Still(one.path, one.slice)] = one
    if entry.mask and not (is_picture(entry.mask) or is_volume(entry.mask)):
        with suppress(UnreadableError):  # The mask is named when its lesions are listed.
            return [dicom[case] for case in drawn_on(entry.mask, list(dicom))] or cases
    # The volumes of one file number their slices by its frames, so a number is in just one.
    series = [case for case in dicom if isinstance(case, Series)]
    if entry.region and len(series) == len(cases) and len({one.path for one in series}) == 1:
        holding = [
            dicom[one]
            for one in series
            if len(one.files) == 1 and any(frame.number == entry.slice for frame in one.frames)
        ]
        return holding or cases
    return cases


def _one_if_marked(cases: list[Entry], entry: Entry) -> list[Entry]:
    if len(cases) > 1 and entry.annotation:
        cases = _holding_the_mark(cases, entry)
    if len(cases) > 1 and (entry.annotation or entry.slice is not None):
        raise UsageError(
            f"{entry.name} holds {len(cases)} series or images, so a mark could be in any of them. "
            "Give a folder that holds just one, a column series_uid, or an indexed series' id."
        )
    return [
        replace(entry, image=one.image, slice=entry.slice if one.slice is None else one.slice)
        for one in cases
    ]
