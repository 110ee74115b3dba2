"""The checks that rest on a picture's thumbnail and size."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import FloatArray, IntArray, pages
from likecase.audit import quality
from likecase.audit.pictures import Pictures
from likecase.audit.previews import Preview
from likecase.parallel import threaded
from likecase.store.store import Store

KINDS = ("blank", "dark", "blurred", "odd_size")


def sizes_of(store: Store, numbers: IntArray) -> IntArray:
    """Each case's width and height in pixels, or zeros if they are not known."""
    records = (record for page in pages(numbers, 1024) for record in store.cases.numbered(page))
    return np.array([record.geometry.size or (0, 0) for record in records], int).reshape(-1, 2)


def picture_flaws(store: Store, numbers: IntArray, sizes: IntArray) -> dict[str, FloatArray]:
    """For each of KINDS, how bad each case is: from 0 to 1. A series goes by its middle slice."""
    found: dict[str, FloatArray] = {kind: np.zeros(len(numbers)) for kind in KINDS}
    if not len(numbers):
        return found
    pictures = Pictures(store, numbers)

    def measure(previews: Sequence[Preview]) -> list[tuple[float, float, float]]:
        return [quality.measures(preview) for preview in previews]

    jobs = map(pictures.previews, pages(pictures.firsts + pictures.counts // 2, 64))
    measured = np.concatenate(list(threaded(measure, jobs)))
    # A lesion's thumbnail is enlarged and outlined, and a fingerprint is too small to be sharp.
    is_whole = pictures.is_shown & ~np.isin(numbers, store.cases.marked())
    found |= quality.flaws(measured, is_whole)
    if (is_known := sizes.all(1)).any():
        found["odd_size"][is_known] = quality.odd_sizes(sizes[is_known].astype(float))
    return found
