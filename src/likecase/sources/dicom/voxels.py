"""The pixels of a series' files, as real values in one array."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from likecase.arrays import Array
from likecase.cases.volume import Lesion, Volume
from likecase.errors import UnreadableError, UsageError
from likecase.sources.dicom.codecs import stored_pixels
from likecase.sources.dicom.display import displayed, is_grey, is_inverse, rescaled, scaled
from likecase.sources.dicom.files import kept_header, scan_regions
from likecase.sources.dicom.parsing import for_frame, open_dicom, text_of
from likecase.sources.dicom.series import Frame, Series
from likecase.sources.entry import stamp_of
from likecase.sources.failures import explained
from likecase.sources.scans.arranging import narrowest, triple
from likecase.sources.scans.grids import Grid

NOT_HOUNSFIELD = ("Z_EFF", "ED", "EDW", "MGML", "PCT")
"""The units of multi-energy CT's maps (PS3.3 C.11.1.1.2). An unspecified unit is taken as HU."""


def stacked(series: Series, grid: Grid, lesion: Lesion | None, given: Dataset | None) -> Volume:
    """On its own grid. One file is open at a time, unless the one dataset is `given`."""
    voxels: Array = np.empty(grid.shape, np.int16)
    opened = {} if given is None else {series.path: given}
    for place, frame in enumerate(series.frames):
        with _naming(frame.path, series):
            if not place or (values := _at_offset(frame, series.shape)) is None:
                if frame.path not in opened:
                    opened = {frame.path: open_dicom(frame.path)}
                values = _values(dataset := opened[frame.path], frame.number)
            if values.shape != series.shape:
                raise UnreadableError("it has changed since it was listed; try again")
            if not place:
                header, regions = kept_header(dataset), scan_regions(dataset)
                hounsfield = _is_hounsfield(dataset, frame.number)
                inverse = is_grey(dataset) and is_inverse(dataset)
            elif text_of(dataset, "BurnedInAnnotation").upper() == "YES":
                header["burned_in"] = "YES"
        values = narrowest(values)
        voxels = voxels.astype(np.result_type(voxels, values), copy=False)
        voxels[place] = values
    if inverse and not hounsfield:  # Hounsfield units mean the same however they are shown.
        voxels = narrowest(np.subtract(float(voxels.min()) + voxels.max(), voxels, dtype="f"))
    if len(series.files) > 1:
        header["sop_uid"] = ""
    volume = Volume(voxels, triple(grid.spacing), hounsfield, grid.numbers, lesion, header)
    return volume if regions is None else _within(volume, regions > 0)


@contextmanager
def _naming(path: str, series: Series) -> Iterator[None]:
    try:
        with explained():
            yield
    except UnreadableError as error:
        if path == series.path:
            raise
        raise UnreadableError(
            f"its slice {path} cannot be read: {error}. Copy that file again, or remove it"
        ) from None


def _at_offset(frame: Frame, shape: tuple[int, int]) -> Array | None:
    """Without parsing its header again, if the file is as it was at the glance."""
    if not frame.layout or frame.layout[0] != stamp_of(frame.path):
        return None
    _, offset, dtype, bits, slope, intercept = frame.layout
    stored = np.fromfile(frame.path, dtype, shape[0] * shape[1], offset=offset).reshape(shape)
    if unused := 16 - bits:  # They may hold anything, such as an overlay.
        stored = stored << unused >> unused
    return scaled(stored, slope, intercept)


def _values(dataset: Dataset, frame: int) -> Array:
    if is_grey(dataset):
        return rescaled(stored_pixels(dataset, frame), dataset, frame)
    return np.asarray(displayed(dataset, frame).convert("L"))


def _is_hounsfield(dataset: Dataset, frame: int) -> bool:
    unit = text_of(for_frame(dataset, frame, "PixelValueTransformation"), "RescaleType")
    return is_grey(dataset) and dataset.get("Modality") == "CT" and unit not in NOT_HOUNSFIELD


def _within(volume: Volume, regions: Array) -> Volume:
    rows, columns = np.nonzero(regions)
    crop = np.s_[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    voxels = volume.voxels[crop] * regions[crop]
    if lesion := volume.lesion:
        centre = np.subtract(lesion.centre, (0, rows.min(), columns.min()))
        if (centre < -0.5).any() or (centre > np.subtract(voxels.shape, 0.5)).any():
            raise UsageError("the lesion lies outside the ultrasound's declared scan regions.")
        mask = None if lesion.mask is None else lesion.mask[crop]
        lesion = Lesion(triple(centre), lesion.extent, mask)
    return replace(volume, voxels=voxels, lesion=lesion)
