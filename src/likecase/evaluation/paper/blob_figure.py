"""A picture beside its regions and their ellipses, after Figure 5 of the QTDIF paper."""

import os
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from likecase.arrays import FloatArray
from likecase.cases.picture import Picture, is_burned_in
from likecase.features.blobs import segment
from likecase.features.blobs.ellipse import Ellipse
from likecase.features.blobs.segmentation import CONTEXT
from likecase.results.sheets import BACKGROUND, GAP, LABEL_COLOURS
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry
from likecase.sources.expanding import Expander
from likecase.sources.reading import read_named

if TYPE_CHECKING:
    from likecase.sources.entry import Pixels

ZOOM = 2
OVERSAMPLING = 3
COLOURS = (*LABEL_COLOURS, "#e0455a", "#4a6cf0")
TINT = 0.55


def draw_blobs(
    image: "Picture | Entry | Pixels | str | os.PathLike[str]", *, modulated: bool = True
) -> Image.Image:
    """The picture, its ten largest regions, and their ellipses in the regions' mean colours.

    A region's tint in the second panel is its ellipse's colour in the third. Pixels that are
    known to show identities are withheld, as on a contact sheet.
    """
    if isinstance(image, Picture):
        picture = image
    else:
        entries = Expander(SourceCache())(image if isinstance(image, Entry) else Entry(image))
        picture = read_named(entries[0]).key
    found = segment(picture, modulated=modulated)
    size = width, height = ZOOM * found.image.width, ZOOM * found.image.height
    shown = picture.lesion(CONTEXT).convert("RGB").resize(size, Image.Resampling.LANCZOS)
    if is_burned_in(picture.header):
        shown = Image.new("RGB", size)

    palette = np.array([ImageColor.getrgb(colour) for colour in (*COLOURS, "black")], np.uint8)
    tints = Image.fromarray(palette[found.labels]).resize(size, Image.Resampling.NEAREST)
    regions = Image.blend(shown.convert("L").convert("RGB"), tints, TINT)

    pixels = np.asarray(found.image.convert("RGB"))
    blobs = Image.new("RGB", (OVERSAMPLING * width, OVERSAMPLING * height))
    draw = ImageDraw.Draw(blobs)
    # The larger ellipses go behind. A thin frame has a small area but a large ellipse.
    for region in np.argsort([-e.major * e.minor for e in found.ellipses], kind="stable"):
        points = ((_points(found.ellipses[region]) + 0.5) * ZOOM * OVERSAMPLING).ravel().tolist()
        draw.polygon(points, tuple(round(mean) for mean in pixels[found.labels == region].mean(0)))
        draw.line(points, COLOURS[region], 2 * OVERSAMPLING, "curve")

    figure = Image.new("RGB", (3 * width + 4 * GAP, height + 2 * GAP), BACKGROUND)
    for place, panel in enumerate((shown, regions, blobs.reduce(OVERSAMPLING))):
        figure.paste(panel, (GAP + place * (width + GAP), GAP))
    return figure


def _points(ellipse: Ellipse) -> FloatArray:
    turn = np.linspace(0, 2 * np.pi, 121)
    level = ellipse.major * np.cos(turn) + 1j * ellipse.minor * np.sin(turn)
    points = complex(ellipse.x, ellipse.y) + level * np.exp(1j * ellipse.angle)
    return np.column_stack([points.real, points.imag])
