"""From each pixel's class to connected regions with tidy boundaries."""

import numpy as np

from likecase.arrays import FloatArray, IntArray

TRIVIAL = 0.005
"""The share of the image below which a region is dropped."""

BOUNDARY_ROUNDS = 4
COLOUR_BINS = (5, 10, 10)


def regions(classes: IntArray, colour: FloatArray) -> IntArray:
    """Each pixel's region, from 0 for the largest, or −1 where its region is trivial."""
    classes = majority(classes)
    labels = connected(classes)
    class_of = np.empty(labels.max() + 2, int)
    class_of[labels] = classes
    class_of[-1] = -1
    bins = _colour_bins(colour)
    for _ in range(BOUNDARY_ROUNDS):
        labels = _moved_boundaries(labels, bins)
    # A moving boundary can cut a region in two.
    return connected(class_of[labels])


def majority(classes: IntArray) -> IntArray:
    """The commonest class in each 3×3 window. A pixel wins the ties that it is part of."""
    padded = np.pad(classes, 1, mode="edge")
    members = (padded == np.arange(classes.max() + 1)[:, None, None]).astype(np.uint8)
    rows = members[:, :-2] + members[:, 1:-1] + members[:, 2:]
    votes = rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
    winners: IntArray = (2 * votes + members[:, 1:-1, 1:-1]).argmax(0)
    return winners


def connected(classes: IntArray) -> IntArray:
    """Number the 4-connected regions by falling area, ties in raster order. −1 is no class."""
    from skimage.measure import label  # Slow to load, and most searches never come here.

    pieces = label(classes, background=-1, connectivity=1)  # type: ignore[no-untyped-call]
    areas = np.bincount(pieces.ravel())
    areas[0] = 0
    numbers = np.argsort(-areas, kind="stable").argsort()
    return np.asarray(np.where(areas >= TRIVIAL * classes.size, numbers, -1)[pieces])


def _colour_bins(colour: FloatArray) -> IntArray:
    lightness, a, b = colour
    # Grey lies in the middle of a chroma bin, where noise cannot move it to another.
    places = np.array([5 * lightness, 5 * a + 5.5, 5 * b + 5.5]).astype(int)
    return np.asarray(np.ravel_multi_index(tuple(places), COLOUR_BINS, mode="clip"))


def _moved_boundaries(labels: IntArray, bins: IntArray) -> IntArray:
    """Give each boundary pixel to the adjacent region in whose interior its colour is commonest.

    Texture is measured over a window, so it makes a band around each edge. Colour is sharp.
    """
    padded = np.pad(labels, 1, mode="edge")
    around = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    boundary = np.logical_or.reduce([side != labels for side in around])
    interior = ~boundary & (labels >= 0)
    # The last row stays empty, for the label −1.
    shape = labels.max() + 2, np.prod(COLOUR_BINS)
    counts = np.bincount((labels * shape[1] + bins)[interior], minlength=shape[0] * shape[1])
    shares = counts.reshape(shape) / np.maximum(counts.reshape(shape).sum(1, keepdims=True), 1)
    candidates = np.array([side[boundary] for side in (labels, *around)])
    best = shares[candidates, bins[boundary]].argmax(0)
    moved = labels.copy()
    moved[boundary] = candidates[best, np.arange(len(best))]
    return moved
