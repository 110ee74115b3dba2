"""The eight features of each brain region, after Zhang et al. 2016, who give only their names."""

# mypy: allow-untyped-calls

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray
from likecase.cases.case import Kind
from likecase.cases.picture import Item
from likecase.cases.subject import Brain, Subject, enclosed
from likecase.errors import UnreadableError
from likecase.features.protocol import Features

CEREBELLUM = re.compile(r"(cerebel|vermis)(?!.*(white|wm|peduncle))", re.I)
SMOOTHING = 0.8
"""In voxels. The steps of an unsmoothed mask would overstate its surface by a tenth."""


@dataclass(frozen=True)
class Regional(Features):
    """A subject's regional values, measured first if it comes as scans."""

    key: ClassVar[str] = "regions"
    kinds: ClassVar[tuple[Kind, ...]] = (Kind.SUBJECT,)

    def describe(self, items: Sequence[Item]) -> list[Array]:
        return [_measured(item).pack() for item in items]


def _measured(item: Item) -> Subject:
    """A subject from a table as it is, and one from scans by measuring them."""
    if isinstance(item, Brain):
        return brain_features(item)
    assert isinstance(item, Subject)
    return item


def brain_features(brain: Brain) -> Subject:
    """Measure each region's metabolism, volume and shape.

    A region outside the PET has no PET features, and one without grey matter has no shape.
    """
    from scipy.ndimage import find_objects  # SciPy's import is slower than a search.

    from likecase.features.cold_spots import lesion_mask

    scanned = (brain.labels > 0) & np.isfinite(brain.pet)
    uptake = brain.pet / _reference(brain, scanned)
    lesions = lesion_mask(uptake, scanned, brain.spacing)
    cranium = enclosed(brain.labels > 0)
    grey, size = _grey_matter(brain.mr, cranium), np.count_nonzero(cranium)
    values = {}
    for label, box in enumerate(find_objects(brain.labels), 1):
        if box:
            region = brain.labels[box] == label
            seen, tissue = region & scanned[box], region & grey[box]
            values[brain.names[label - 1]] = {
                **_metabolism(uptake[box][seen].astype(float), lesions[box][seen]),
                "volume": float(np.count_nonzero(tissue) / size),
                **_shape(tissue, brain.spacing),
            }
    return Subject(values)


def _reference(brain: Brain, scanned: BoolArray) -> float:
    """The cerebellum's mean uptake, or that of all regions if the atlas names no cerebellum."""
    is_cerebellar = np.array([False, *(bool(CEREBELLUM.search(name)) for name in brain.names)])
    values = brain.pet[scanned & is_cerebellar[brain.labels] if is_cerebellar.any() else scanned]
    if not values.size or (mean := float(values.mean(dtype=float))) <= 0:
        raise UnreadableError("its PET has no uptake in the cerebellum, which is the reference")
    return mean


def _metabolism(uptake: FloatArray, lesion: BoolArray) -> dict[str, float]:
    """The five PET features of one region. `lesion` marks its hypometabolic voxels."""
    if not uptake.size or (mean := float(uptake.mean())) <= 0:
        return {}
    within = float(uptake[lesion].mean()) if lesion.any() else mean
    around = within if lesion.all() else float(uptake[~lesion].mean())
    return {
        "mean_index": mean,
        "fisher_index": float(uptake.std()) / mean,
        "dog_area": float(lesion.mean()),
        "dog_mean": within,
        "dog_contrast": within / around if around > 0 else 1.0,
    }


def _grey_matter(mr: FloatArray, cranium: BoolArray) -> BoolArray:
    """The middle one of three classes of brightness, between fluid and white matter."""
    from skimage.filters import threshold_multiotsu

    values = mr[cranium]
    try:
        # A few bright vessels would otherwise be a class of their own.
        low, high = threshold_multiotsu(np.minimum(values, np.percentile(values, 99.5)), 3)
    except ValueError:  # Fewer than three values: a mask of grey matter.
        return mr > 0
    half_bin = (np.percentile(values, 99.5) - values.min()) / 512
    grey: BoolArray = (mr > low + half_bin) & (mr <= high + half_bin)
    return grey


def _shape(mask: BoolArray, spacing: Sequence[float]) -> dict[str, float]:
    """Solidity and convexity. Both come from one mesh, so that a convex shape scores 1 and 1."""
    from scipy.ndimage import gaussian_filter
    from scipy.spatial import ConvexHull
    from skimage.measure import marching_cubes, mesh_surface_area

    smooth = gaussian_filter(np.pad(mask, 2).astype(np.float32), SMOOTHING, mode="constant")
    if smooth.max() <= 0.51:
        return {}
    points, faces, *_ = marching_cubes(smooth, 0.5, spacing=tuple(spacing))
    a, b, c = points[faces.T].astype(float)
    hull = ConvexHull(points)
    return {
        "solidity": float(abs((a * np.cross(b, c)).sum()) / 6 / hull.volume),
        "convexity": float(hull.area / mesh_surface_area(points, faces)),
    }
