"""The pixels of a series' files, as real values in one array."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from likecase.arrays import Array, BoolArray
from likecase.cases.volume import Lesion, Volume, Window
from likecase.errors import UnreadableError, UsageError
from likecase.sources.dicom.burned_in import may_show_text, scan_regions
from likecase.sources.dicom.display import (
    displayed,
    is_grey,
    is_inverse,
    rescaled,
    scaled,
    voi_greys,
)
from likecase.sources.dicom.files import open_dicom
from likecase.sources.dicom.frames import StoredFrames
from likecase.sources.dicom.header import kept_header
from likecase.sources.dicom.padding import Padding, darken_padding
from likecase.sources.dicom.parsing import for_frame, text_of
from likecase.sources.dicom.series import Frame, Series
from likecase.sources.entry import stamp_of
from likecase.sources.failures import explained
from likecase.sources.scans.arranging import narrowest, triple
from likecase.sources.scans.grids import Grid

NOT_HOUNSFIELD = ("Z_EFF", "ED", "EDW", "MGML", "PCT")
"""The units of multi-energy CT's maps (PS3.3 C.11.1.1.2). An unspecified unit is taken as HU."""
AIR = -1000
X_RAY = ("MG", "XA", "RF", "DX", "CR")
WINDOW_STEPS = 2**16


class SeriesFiles:
    """Reads the frames of a series, with its first file and one other open at a time."""

    def __init__(self, series: Series, first: Dataset | None = None) -> None:
        self.series = series
        self._path = series.frames[0].path
        with self._naming(self._path):
            self.first = open_dicom(self._path) if first is None else first
            self._open = StoredFrames(self.first)
            self.may_show_text = may_show_text(self.first)
            """Whether any file that has been read so far may."""

    def read(self, frame: Frame) -> tuple[Array, Array]:
        """A frame's stored values and its real ones. Colour is turned to grey."""
        with self._naming(frame.path):
            if frame.path != self._path:
                if pair := _at_offset(frame, self.series.shape):
                    return pair
                self._path, self._open = frame.path, StoredFrames(open_dicom(frame.path))
                self.may_show_text |= may_show_text(self._open.dataset)
            if self._open.shape != self.series.shape or frame.number >= self._open.count:
                raise UnreadableError("it has changed since it was listed; try again")
            stored, dataset = self._open[frame.number], self._open.dataset
            if is_grey(dataset):
                return stored, rescaled(stored, dataset, frame.number)
            grey = np.asarray(displayed(stored, dataset, frame.number).convert("L"))
            return grey, grey

    @contextmanager
    def _naming(self, path: str) -> Iterator[None]:
        try:
            with explained():
                yield
        except UnreadableError as error:
            if path == self.series.path:
                raise
            raise UnreadableError(
                f"its slice {path} cannot be read: {error}. Copy that file again, or remove it"
            ) from None


def stacked(files: SeriesFiles, grid: Grid, lesion: Lesion | None) -> Volume:
    """The series as a volume on its own grid, not yet turned to the standard view."""
    dataset, number = files.first, files.series.frames[0].number
    hounsfield = _is_hounsfield(dataset, number)
    # Hounsfield units mean the same however they are shown.
    inverse = is_grey(dataset) and is_inverse(dataset) and not hounsfield
    voxels, padded = _read_all(files, grid.shape, _padding(dataset, number, hounsfield))
    if padded is not None:
        darken_padding(voxels, padded, inverse=inverse, hounsfield=hounsfield)
    window = _window(voxels, dataset, number, inverse)
    if inverse:
        voxels = narrowest(np.subtract(float(voxels.min()) + voxels.max(), voxels, dtype="f"))
    header = kept_header(dataset, number)
    if files.may_show_text:
        header["burned_in"] = "YES"
    if len(files.series.files) > 1:
        header["sop_uid"] = ""
    spacing = triple(grid.spacing)
    volume = Volume(voxels, spacing, hounsfield, grid.numbers, lesion, header, window=window)
    return volume if (regions := scan_regions(dataset)) is None else _cropped(volume, regions)


def _read_all(
    files: SeriesFiles, shape: tuple[int, int, int], padding: Padding | None
) -> tuple[Array, BoolArray | None]:
    """The real values, and where they are padding."""
    voxels: Array = np.empty(shape, np.int16)
    padded = np.empty(shape, bool) if padding else None
    for place, frame in enumerate(files.series.frames):
        stored, values = files.read(frame)
        values = narrowest(values)
        voxels = voxels.astype(np.result_type(voxels, values), copy=False)
        voxels[place] = values
        if padding and padded is not None:
            padded[place] = padding.covers(stored)
    return voxels, padded


def _at_offset(frame: Frame, shape: tuple[int, int]) -> tuple[Array, Array] | None:
    """Stored and real values, read without parsing a file that is as it was when summarised."""
    if not frame.layout or frame.layout[0] != stamp_of(frame.path):
        return None
    _, offset, dtype, bits, slope, intercept = frame.layout
    stored = np.fromfile(frame.path, dtype, shape[0] * shape[1], offset=offset).reshape(shape)
    if unused := 16 - bits:  # They may hold anything, such as an overlay.
        stored = stored << unused >> unused
    return stored, scaled(stored, slope, intercept)


def _is_hounsfield(dataset: Dataset, frame: int) -> bool:
    unit = text_of(for_frame(dataset, frame, "PixelValueTransformation"), "RescaleType")
    return is_grey(dataset) and dataset.get("Modality") == "CT" and unit not in NOT_HOUNSFIELD


def _padding(dataset: Dataset, frame: int, hounsfield: bool) -> Padding | None:
    """The series' padding, unless it is a CT's that lies below air and so is black already."""
    padding = Padding.of(dataset) if is_grey(dataset) else None
    if padding and hounsfield:
        stored = np.array(padding).astype("i2" if dataset.get("PixelRepresentation") else "u2")
        return None if rescaled(stored, dataset, frame).max() <= AIR else padding
    return padding


def _window(voxels: Array, dataset: Dataset, frame: int, inverse: bool) -> Window | None:
    """The VOI transform of an X-ray image, for its voxels as they are once `inverse` is undone."""
    if text_of(dataset, "Modality") not in X_RAY or not is_grey(dataset):
        return None
    low, high = float(voxels.min()), float(voxels.max())
    steps = int(high - low) + 1 if voxels.dtype.kind == "i" else WINDOW_STEPS
    greys = voi_greys(np.linspace(low, high, steps), dataset, frame)
    if greys is None or greys.min() == greys.max():
        return None
    return Window(low, high, ~greys[::-1] if inverse else greys)


def _cropped(volume: Volume, regions: BoolArray) -> Volume:
    """Blank what lies outside an ultrasound's scan regions, and crop to them."""
    rows, columns = np.nonzero(regions)
    top, left = int(rows.min()), int(columns.min())
    crop = np.s_[..., top : rows.max() + 1, left : columns.max() + 1]
    voxels = volume.voxels[crop] * regions[crop]
    if lesion := volume.lesion:
        centre = np.subtract(lesion.centre, (0, top, left))
        if (centre < -0.5).any() or (centre > np.subtract(voxels.shape, 0.5)).any():
            raise UsageError("the lesion lies outside the ultrasound's declared scan regions.")
        mask = None if lesion.mask is None else lesion.mask[crop]
        lesion = Lesion(triple(centre), lesion.extent, mask)
    return replace(volume, voxels=voxels, lesion=lesion)
