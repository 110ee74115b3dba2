"""TIFF files of several pages: a stack is a volume, and pages of different sizes are pictures."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tifffile

from likecase import limits
from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.archives import open_file
from likecase.sources.scans.header import VolumeHeader, luminance, millimetres_in
from likecase.sources.scans.streams import CUT_SHORT

# tifffile's names for the axes that can run through a stack, with the likeliest first.
DEPTH_AXES = "ZIQT"

logging.getLogger("tifffile").disabled = True  # It would quote a file's free text.


@contextmanager
def open_tiff(path: str) -> Iterator[Any]:
    """Some kinds of TIFF name other files as their pages. Those are never opened."""
    alone: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}
    with open_file(path) as file, tifffile.TiffFile(file, **alone) as tiff:
        yield tiff


def picture_pages(path: str) -> list[int]:
    """The numbers of the pages that are pictures of their own. Empty for a stack."""
    with open_tiff(path) as tiff:
        pages = _image_pages(tiff)
        if len({(page.shape, page.dtype) for page in pages}) > 1:
            return [page.index for page in pages]
        # Past 4 GiB, ImageJ describes the first page only.
        count = (tiff.imagej_metadata or {}).get("images", len(pages))
        return [] if max(count, len(pages), pages[0].imagedepth) > 1 else [0]


class TiffStack:
    def __init__(self, path: str) -> None:
        self._path = path
        with open_tiff(path) as tiff:
            first, (self._axes, shape) = tiff.pages.first, _layout(tiff)
            steps = np.diag(_spacing(tiff))
        depth = next((self._axes.index(name) for name in DEPTH_AXES if name in self._axes), None)
        self._depth = [] if depth is None else [depth]
        self._others = [
            axis for axis, name in enumerate(self._axes) if name not in "YXS" and axis != depth
        ]
        self.header = VolumeHeader(
            (first.imagewidth, first.imagelength, 1 if depth is None else shape[depth]),
            math.prod(shape[axis] for axis in self._others),
            first.dtype.itemsize * first.samplesperpixel,
            steps,
            np.zeros(3),
            placed=False,
        )

    def voxels(self) -> Array:
        with open_tiff(self._path) as tiff:
            pages, (_, shape) = _image_pages(tiff), _layout(tiff)
            if _is_described(tiff, pages):
                values = tiff.series[0].asarray(maxworkers=1)
            else:
                values = np.stack([page.asarray(maxworkers=1) for page in pages])
        plane = [self._axes.index(name) for name in "YXS" if name in self._axes]
        values = values.reshape(shape).transpose(self._others + self._depth + plane)
        if "S" in self._axes:
            values = luminance(values) if values.shape[-1] >= 3 else values[..., 0]
        if pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            values = -values if values.dtype.kind == "f" else ~values
        return np.asarray(values.reshape(self.header.shape))


def _image_pages(tiff: Any) -> list[Any]:
    """The pages without thumbnails, transparency masks and the smaller levels of a pyramid."""
    if len(tiff.pages) > limits.SLICES:
        raise UnreadableError(f"it has more than {limits.SLICES:,} pages; save a part of it")
    # tifffile ends the chain of pages silently where it breaks.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if len(tiff.pages) == 0 or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise UnreadableError(CUT_SHORT)
    first, *others = tiff.pages

    def is_copy(page: Any) -> bool:
        scale = page.imagewidth / first.imagewidth
        is_smaller = scale < 0.75 and abs(page.imagelength - scale * first.imagelength) <= 2
        return bool(page.is_reduced or page.is_mask or (is_smaller and first.is_tiled))

    return [first, *(page for page in others if not is_copy(page))]


def _is_described(tiff: Any, pages: list[Any]) -> bool:
    """Whether metadata, such as ImageJ's or OME's, arrange all the pages along named axes."""
    series = tiff.series[0]
    return bool(series.size >= len(pages) * pages[0].size and {"Y", "X"} <= set(series.axes))


def _layout(tiff: Any) -> tuple[str, tuple[int, ...]]:
    """The names and lengths of the stack's axes."""
    pages = _image_pages(tiff)
    if _is_described(tiff, pages):
        return tiff.series[0].axes, tiff.series[0].shape
    return f"I{pages[0].axes}", (len(pages), *pages[0].shape)


def _spacing(tiff: Any) -> Array:
    """Millimetres along x, y and z. Only ImageJ's resolution is to be trusted: others give dpi."""
    stated = tiff.imagej_metadata or {}
    if "unit" not in stated:
        return np.ones(3)
    across, down = (1 / (pixels or 1) for pixels in tiff.pages.first.resolution)
    scale = millimetres_in(stated["unit"])
    return np.asarray(np.array([across, down, abs(stated.get("spacing") or 1)]) * scale)
