"""Lay one picture exactly over another, starting from a rough guess.

A transform is a 3 × 3 affine matrix from one picture's pixels to the other's.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from likecase.arrays import BoolArray, FloatArray, unit
from likecase.audit.blurring import blurred

COARSE, FINE = 56, 128
"""The sides, in pixels, at which pictures are aligned first and compared last."""

MOST_ZOOM, MOST_STRETCH = 8, 2.2
HOPELESS = (0.2, 0.4, 0.55)
"""Alignment gives up under these correlations, after no step, one, and more."""

SETTLED = 0.25
"""It ends when a step would move the picture by less than this many pixels."""

OUTSIDE = -1000


class Overlay(NamedTuple):
    """Two pictures on one grid of pixels, which is no finer than the coarser of them."""

    fixed: FloatArray
    moved: FloatArray
    inside: BoolArray
    """Where both have pixels, away from their edges."""
    transform: FloatArray
    correlation: float
    """Of their details, at one contrast everywhere. It is positive for a negative too."""


def is_plausible(transform: FloatArray) -> bool:
    most, least = np.linalg.svd(transform[:2, :2], compute_uv=False)
    return bool(least > 1 / MOST_ZOOM and most < min(MOST_ZOOM, MOST_STRETCH * least))


def zoom_of(transform: FloatArray) -> float:
    return float(np.sqrt(abs(np.linalg.det(transform[:2, :2]))))


def aligned(
    fixed: Image.Image, moving: Image.Image, transform: FloatArray, side: int, steps: int
) -> Overlay:
    """Improve the transform by up to `steps` Gauss-Newton steps, at about `side` pixels."""
    zoom = zoom_of(transform)
    scale = min(1, zoom, side / np.sqrt(fixed.width * fixed.height))
    fixed, to_fixed = _resized(fixed, scale)
    moving, to_moving = _resized(moving, scale / zoom)
    pixels, between = np.asarray(fixed), to_moving @ transform @ np.linalg.inv(to_fixed)
    target = _levelled(pixels)
    slopes = _slopes(target)
    for done in range(steps + 1):
        moved, inside = _warped(moving, between, fixed.size)
        ours, theirs = target * inside, _levelled(moved) * inside
        correlation = float(np.vdot(unit(ours.ravel()), unit(theirs.ravel())))
        if done == steps or abs(correlation) < HOPELESS[min(done, 2)]:
            break
        step = _step(np.sign(correlation) * theirs - ours, slopes, inside)
        if np.abs(step @ [*fixed.size, 1]).max() + np.abs(step[:, 2]).max() < SETTLED:
            break
        between = between @ (np.eye(3) - np.vstack([step, [0, 0, 0]]))
    transform = np.linalg.inv(to_moving) @ between @ to_fixed
    return Overlay(pixels, moved, inside, transform, abs(correlation))


def details(pixels: FloatArray) -> FloatArray:
    """What varies over a few pixels: coarser than noise, and finer than anatomy."""
    return blurred(pixels, 0.7) - blurred(pixels, 2)


def _resized(image: Image.Image, scale: float) -> tuple[Image.Image, FloatArray]:
    size = np.maximum(np.multiply(image.size, scale).round().astype(int), 4)
    small = image.convert("F").resize(tuple(size), Image.Resampling.BICUBIC)
    return small, np.diag([*(size / image.size), 1])


def _warped(
    image: Image.Image, transform: FloatArray, size: tuple[int, int]
) -> tuple[FloatArray, BoolArray]:
    numbers = transform[:2].ravel().tolist()
    moved = image.transform(
        size, Image.Transform.AFFINE, numbers, Image.Resampling.BILINEAR, fillcolor=OUTSIDE
    )
    pixels = np.asarray(moved)
    covered = (pixels > OUTSIDE / 2).astype(np.float32)
    # The rim is left out too, since it holds the remains of any border that was trimmed.
    rim = 1 + min(size) // 40
    inside = np.zeros(pixels.shape, bool)
    inside[rim:-rim, rim:-rim] = True
    if covered.all():
        return pixels, inside
    share, nearby = blurred(np.stack([covered, pixels * covered]), rim)
    # Outside, the edge is continued, so that it adds no detail of its own.
    return np.where(covered, pixels, nearby / (share + 1e-6)), inside & (share > 0.93)


def _levelled(pixels: FloatArray) -> FloatArray:
    """Details at one contrast everywhere, which a change of greys or colours leaves alone."""
    fine = details(pixels)
    return np.asarray(fine / np.sqrt(blurred(fine * fine, 4) + 0.3))


def _slopes(pixels: FloatArray) -> FloatArray:
    """How each pixel changes with each of a transform's six numbers."""
    down, across = np.gradient(pixels)
    y, x = np.indices(pixels.shape, np.float32) + 0.5
    return np.stack([across * x, across * y, across, down * x, down * y, down]).reshape(6, -1)


def _step(error: FloatArray, slopes: FloatArray, inside: BoolArray) -> FloatArray:
    """By least squares in which the parts that differ, such as a caption, count for little."""
    weighted = slopes * (inside / (0.15 + blurred(error * error, 3))).ravel()
    curvature = (weighted @ slopes.T).astype(float) + 1e-3 * np.eye(6)
    return np.linalg.solve(curvature, weighted @ error.ravel()).reshape(2, 3)
