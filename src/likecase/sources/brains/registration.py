"""Bring one volume into another's space, unless its header has already put it there."""

# mypy: allow-untyped-calls, no-warn-return-any

from itertools import product

import numpy as np
import SimpleITK as sitk

from likecase.arrays import Array, FloatArray
from likecase.cases.subject import enclosed
from likecase.errors import UnreadableError

COARSE, FINE = 8.0, 4.0
"""The voxel sizes, in millimetres, at which volumes are compared in turn."""
MARGIN = 2
"""Fine voxels around the brain that are compared too, since its edge says the most."""
RADIUS = 50.0
"""Millimetres in the optimiser's unit of length, so that rotations and shifts take like steps."""
PITCHES = (0.0, -0.35, 0.35)
"""The starting pitches, in radians. Heads differ most in this rotation."""
SAMPLES = 60_000

SCALP = 4.0
"""Half the thickness, in millimetres, of what is peeled off a head."""
CROWN = 80.0
"""Millimetres from the top of a head, within which there is brain and no neck."""


def drawn_template(atlas: sitk.Image) -> sitk.Image:
    """What a T1 scan in the atlas's space roughly shows: grey regions around white matter."""
    regions = sitk.GetArrayFromImage(atlas) > 0
    return like(atlas, np.where(regions, 0.6, enclosed(regions)).astype(np.float32))


def like(volume: sitk.Image, values: Array) -> sitk.Image:
    image = sitk.GetImageFromArray(values)
    image.CopyInformation(volume)
    return image


def without_scalp(mr: sitk.Image) -> sitk.Image:
    """Roughly skull-strip an MR, since a head with its scalp registers as a larger brain."""
    small = _shrunk(mr)
    values = sitk.GetArrayViewFromImage(small)
    below_fat = float(np.percentile(values[values >= values.mean()], 95))
    tissue = sitk.OtsuThreshold(sitk.Clamp(small, upperBound=below_fat), 0, 1)
    # The scalp is thin, and the dark skull parts it from the brain.
    pieces = sitk.ConnectedComponent(_depth(tissue) > SCALP)
    numbers = sitk.GetArrayFromImage(pieces)
    if not len(levels := np.flatnonzero(numbers.any((1, 2)))):
        return small
    # Lower down, a neck can be the largest piece.
    upper = numbers[max(0, levels[-1] - int(CROWN / small.GetSpacing()[2])) :]
    core = pieces == int(np.bincount(upper[upper > 0]).argmax())
    return sitk.Mask(small, _depth(core) > -2 * SCALP)


def _depth(mask: sitk.Image) -> sitk.Image:
    """The signed distance to the mask's surface in millimetres, positive inside."""
    return sitk.SignedMaurerDistanceMap(mask, True, False, True)


def _shrunk(image: sitk.Image) -> sitk.Image:
    return sitk.BinShrink(image, [max(1, int(FINE / 2 / step)) for step in image.GetSpacing()])


def regridded(image: sitk.Image, spacing: FloatArray, margin: float = 0) -> sitk.Image:
    """An empty grid with the same axes and centre, `margin` millimetres wider on every side."""
    size = np.array(image.GetSize())
    counts = np.ceil((size * image.GetSpacing() + 2 * margin) / spacing - 1e-6).astype(int)
    first = (size - 1) / 2 - (counts - 1) / 2 * spacing / image.GetSpacing()
    grid = sitk.Image(counts.tolist(), sitk.sitkUInt8)
    grid.SetSpacing(spacing.tolist())
    grid.SetDirection(image.GetDirection())
    grid.SetOrigin(image.TransformContinuousIndexToPhysicalPoint(first.tolist()))
    return grid


def register(
    fixed: sitk.Image, moving: sitk.Image, brain: sitk.Image, *, rigid: bool, tolerance: float
) -> sitk.Transform:
    """The transform from points of `fixed` to those of `moving`: rigid, or else affine.

    Only the mask `brain`, in the fixed space, is compared.
    A transform that moves it by less than `tolerance` millimetres on average becomes the identity.
    """
    targets, sources = _pyramid(fixed, 2 * COARSE), _pyramid(moving, 8 * COARSE)
    inside = sitk.Resample(_in_radii(brain), targets[1], interpolator=sitk.sitkNearestNeighbor)
    mask = sitk.BinaryDilate(inside, [MARGIN] * 3)
    points, head = _points(inside)[::10], _points(sitk.OtsuThreshold(sources[0], 0, 1))
    centre = points.mean(0)
    between = head.mean(0) - centre
    # A neck in the scan drags its centre down, but leaves the top of the head where it is.
    tops = [*between[:2], head[:, 2].max() - points[:, 2].max() - COARSE / RADIUS]
    starts: list[sitk.Euler3DTransform | sitk.AffineTransform] = [sitk.Euler3DTransform(centre)]
    for shift, pitch in product((between, tops), PITCHES):
        starts.append(sitk.Euler3DTransform(centre, pitch, 0, 0, shift))
    if not rigid:
        starts = [sitk.AffineTransform(s.GetMatrix(), s.GetTranslation(), centre) for s in starts]
    found = min(starts, key=lambda start: _optimise(targets[0], sources[0], mask, start))
    _optimise(targets[1], sources[1], mask, found)
    stretches = np.linalg.svd(np.reshape(found.GetMatrix(), (3, 3)), compute_uv=False)
    if not 0.5 < stretches.min() <= stretches.max() < 1.5:
        raise UnreadableError(
            "its MR could not be registered to the atlas; check that it is T1-weighted, shows a "
            "whole brain and has the right voxel size"
        )
    moved = np.array([found.TransformPoint(point) for point in points.tolist()])
    if RADIUS * np.linalg.norm(moved - points, axis=1).mean() < tolerance:
        return sitk.Transform()
    shift = RADIUS * np.array(found.GetTranslation())
    return sitk.AffineTransform(found.GetMatrix(), shift, RADIUS * centre)


def _in_radii(image: sitk.Image) -> sitk.Image:
    scaled = sitk.Image(image)
    scaled.SetSpacing(np.divide(image.GetSpacing(), RADIUS).tolist())
    scaled.SetOrigin(np.divide(image.GetOrigin(), RADIUS).tolist())
    return scaled


def _pyramid(image: sitk.Image, margin: float) -> list[sitk.Image]:
    small = _shrunk(image)
    return [
        _in_radii(
            sitk.Resample(
                sitk.DiscreteGaussian(small, [(size / 2.5) ** 2] * 3),
                regridded(small, np.full(3, size), margin),
            )
        )
        for size in (COARSE, FINE)
    ]


def _points(image: sitk.Image) -> FloatArray:
    """The world coordinates of a mask's voxels."""
    indices = np.argwhere(sitk.GetArrayFromImage(image))[:, ::-1]
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    points: FloatArray = indices @ axes.T + image.GetOrigin()
    return points


def _optimise(
    fixed: sitk.Image, moving: sitk.Image, mask: sitk.Image, transform: sitk.Transform
) -> float:
    """Improve the transform in place, and return its cost."""
    method, size = sitk.ImageRegistrationMethod(), fixed.GetSpacing()[0]
    # Sums over several threads are rounded differently from run to run.
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    # An affine search is between two T1 scans, where correlation is the more exact.
    if isinstance(transform, sitk.AffineTransform):
        method.SetMetricAsCorrelation()
    else:
        method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricFixedMask(mask)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1, SAMPLES / fixed.GetNumberOfPixels()), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(size / 2, size / 80, 200, 0.7, 1e-8)
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:
        return np.inf  # From this start the two hardly overlap.
    return float(method.GetMetricValue())
