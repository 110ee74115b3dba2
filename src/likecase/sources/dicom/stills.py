"""One frame of a DICOM image as a picture."""

from dataclasses import replace

from PIL import Image
from pydicom import Dataset

from likecase.arrays import BoolArray
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.cases.views import stretch
from likecase.sources.dicom.burned_in import scan_regions
from likecase.sources.dicom.display import displayed, is_grey, rescaled
from likecase.sources.dicom.frames import StoredFrames
from likecase.sources.dicom.header import kept_header
from likecase.sources.dicom.parsing import for_frame, numbers_of
from likecase.sources.dicom.planes import OTHER_SPACINGS, PlaneReader

NEARLY_SQUARE = 1.02
"""Pixels that differ less from a square are not worth the blur of resampling."""


def still_picture(
    frames: StoredFrames, number: int, region: Region | None, *, with_values: bool = False
) -> Picture:
    """A frame as a viewer shows it, in true proportion. `region` is in stored pixels."""
    dataset, stored = frames.dataset, frames[number]
    image = displayed(stored, dataset, number)
    if region:
        region.check_inside("the image", *image.size)
    picture = Picture(image, region, kept_header(dataset, number))
    if (inside := scan_regions(dataset)) is not None:
        picture = _cropped(picture, inside)
    down, across = stretch(PlaneReader(dataset).spacing(number)[1:], frames.shape).tolist()
    if max(across, down) > NEARLY_SQUARE:
        picture = _stretched(picture, across, down)
    # What the crop has blanked may be a name, so a cropped image keeps no other values.
    if with_values and inside is None and is_grey(dataset) and stored.itemsize > 1:
        picture = replace(picture, values=rescaled(stored, dataset, number))
    return replace(picture, millimetres=_pixel_width(dataset, number))


def _pixel_width(dataset: Dataset, frame: int) -> float | None:
    """In millimetres. An uncalibrated radiograph states it at the detector."""
    stated = [numbers_of(for_frame(dataset, frame, "PixelMeasures"), "PixelSpacing", 2)]
    stated += [numbers_of(dataset, keyword, 2) for keyword in OTHER_SPACINGS]
    return next((pair[1] for pair in stated if pair and min(pair) > 0), None)


def _cropped(picture: Picture, inside: BoolArray) -> Picture:
    """Blank what is not `inside`, and crop to that and the lesion."""
    image, lesion = picture.image, picture.region
    kept = Image.fromarray(inside)
    image = Image.composite(image, Image.new(image.mode, image.size), kept)
    if lesion:
        kept.paste(1, lesion.bounds)
    left, top, right, bottom = kept.getbbox() or (0, 0, *image.size)
    if lesion:
        lesion = replace(lesion, x=lesion.x - left, y=lesion.y - top)
    frame = (right - left, 0, left, 0, bottom - top, top)
    return Picture(image.crop((left, top, right, bottom)), lesion, picture.header, frame)


def _stretched(picture: Picture, across: float, down: float) -> Picture:
    width, height = picture.image.size
    image = picture.image.resize(
        (round(width * across), round(height * down)), Image.Resampling.BICUBIC
    )
    lesion = picture.region and picture.region.scaled(image.width / width, image.height / height)
    return Picture(image, lesion, picture.header, picture.placed)
