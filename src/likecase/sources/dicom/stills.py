"""One frame of a DICOM image as a picture."""

from dataclasses import replace

from PIL import Image

from likecase.arrays import BoolArray
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.cases.views import stretch
from likecase.sources.dicom.burned_in import scan_regions
from likecase.sources.dicom.display import displayed
from likecase.sources.dicom.frames import StoredFrames
from likecase.sources.dicom.header import kept_header
from likecase.sources.dicom.planes import PlaneReader

NEARLY_SQUARE = 1.02
"""Pixels that differ less from a square are not worth the blur of resampling."""


def still_picture(frames: StoredFrames, number: int, region: Region | None) -> Picture:
    """A frame as a viewer shows it, in true proportion. `region` is in stored pixels."""
    dataset = frames.dataset
    image = displayed(frames[number], dataset, number)
    if region:
        region.check_inside("the image", *image.size)
    picture = Picture(image, region, kept_header(dataset, number))
    if (inside := scan_regions(dataset)) is not None:
        picture = _cropped(picture, inside)
    down, across = stretch(PlaneReader(dataset).spacing(number)[1:], frames.shape).tolist()
    return _stretched(picture, across, down) if max(across, down) > NEARLY_SQUARE else picture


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
