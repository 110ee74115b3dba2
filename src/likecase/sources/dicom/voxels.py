"""The pixels of a series' files, as real values in one array."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
from pydicom import Dataset

from likecase.arrays import Array
from likecase.errors import UnreadableError, UsageError
from likecase.sources.dicom.codecs import stored_pixels
from likecase.sources.dicom.display import displayed, is_inverse, rescaled
from likecase.sources.dicom.files import kept_header, scan_regions
from likecase.sources.dicom.series import Series
from likecase.sources.scans.arranging import check_voxels, narrowest, triple
from likecase.sources.scans.grids import Grid
from likecase.volume import Lesion, Volume


def stacked(
    series: Series,
    grid: Grid,
    lesion: Lesion | None,
    opened: Callable[[str], AbstractContextManager[Dataset]],
) -> Volume:
    """On its own grid. One file is open at a time."""
    check_voxels(*grid.shape)
    voxels: Array = np.empty(grid.shape, np.int16)
    places: dict[str, list[tuple[int, int]]] = {}
    for place, frame in enumerate(series.frames):
        places.setdefault(frame.path, []).append((place, frame.number))
    for path, frames in places.items():
        with opened(path) as dataset:
            for place, number in frames:
                values = narrowest(_values(dataset, number))
                if values.shape != series.shape:
                    raise UnreadableError("it has changed since it was listed; try again")
                voxels = voxels.astype(np.result_type(voxels, values), copy=False)
                voxels[place] = values
            if frames[0][0] == 0:
                header, regions, grey = kept_header(dataset), scan_regions(dataset), _grey(dataset)
                inverse = grey and is_inverse(dataset)
    hounsfield = grey and header["modality"] == "CT"
    if inverse and not hounsfield:  # Hounsfield units mean the same however they are shown.
        voxels = narrowest(
            np.subtract(float(voxels.min()) + float(voxels.max()), voxels, dtype="f")
        )
    if len(places) > 1:
        header["sop_uid"] = ""
    volume = Volume(voxels, triple(grid.spacing), hounsfield, grid.numbers, lesion, header)
    return volume if regions is None else _within(volume, regions > 0)


def _grey(dataset: Dataset) -> bool:
    return str(dataset.get("PhotometricInterpretation", "MONO")).startswith("MONO")


def _values(dataset: Dataset, frame: int) -> Array:
    if _grey(dataset):
        return rescaled(stored_pixels(dataset, frame), dataset, frame)
    return np.asarray(displayed(dataset, frame).convert("L"))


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
