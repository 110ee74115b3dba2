"""From a picture to its largest regions and their ellipses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray, IntArray
from likecase.cases.picture import Picture, fitted
from likecase.features.blobs.appearance import appearance, lab
from likecase.features.blobs.ellipse import Ellipse, contour, first_harmonic
from likecase.features.blobs.mixture import Clustering, cluster
from likecase.features.blobs.regions import regions

SIDE = 192
CONTEXT = 1.5
REGIONS = 10

CONSTANT = np.array([1e-4, 0.01, 0.01, 1e-4, 1e-4, 1e-4, 0, 0])
"""The deviation up to which a channel is left out, since standardising would blow up its noise.

For a* and b* it is the least that an eye sees: grey scans are often saved with a trace of colour.
"""


@dataclass(frozen=True)
class Segmentation:
    image: Image.Image
    """What was segmented: the picture, or its lesion in context, at the working size."""
    labels: IntArray
    """Each pixel's region, from 0 for the largest, or −1 if it is in none of the ten."""
    appearance: FloatArray
    """Each region's mean L*, a* and b* (in hundreds), polarity, anisotropy and contrast."""
    ellipses: list[Ellipse]
    """In the pixels of `image`."""


def segment(
    picture: Picture,
    *,
    modulated: bool = True,
    cluster: Callable[[FloatArray], Clustering] = cluster,
) -> Segmentation:
    """Cluster the pixels by appearance and position, and keep the largest connected regions."""
    image = fitted(picture.lesion(CONTEXT), SIDE)
    colour = lab(image)
    planes = appearance(colour, modulated=modulated)
    labels = regions(_classes(planes, cluster), colour)
    labels[labels >= REGIONS] = -1
    masks = [labels == region for region in range(labels.max() + 1)]
    means = [planes.reshape(6, -1) @ mask.ravel() / np.count_nonzero(mask) for mask in masks]
    ellipses = [first_harmonic(contour(mask)) for mask in masks]
    return Segmentation(image, labels, np.reshape(means, (-1, 6)), ellipses)


def _classes(planes: FloatArray, cluster: Callable[[FloatArray], Clustering]) -> IntArray:
    """Each pixel's component in a mixture over appearance and position."""
    _, height, width = planes.shape
    if height < width:
        # The mixture starts from runs of rows, and these strips should divide the longer side.
        return _classes(planes.swapaxes(1, 2), cluster).T
    position = np.indices((height, width), np.float32)
    points = np.concatenate([planes, position]).reshape(8, -1)
    points -= points.mean(1, keepdims=True)
    deviations = points.std(1)
    varying = deviations > CONSTANT
    if not varying[:6].any():
        # Position alone would cut a flat picture into arbitrary pieces.
        return np.zeros((height, width), int)
    return cluster(points[varying] / deviations[varying, None]).labels.reshape(height, width)
