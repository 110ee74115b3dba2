"""Where on a scan's grid an annotation lies."""

from __future__ import annotations

from itertools import product

import numpy as np

from likecase.arrays import Array, BoolArray
from likecase.cases.annotation import Annotation, Shape
from likecase.cases.region import Region
from likecase.cases.volume import Lesion
from likecase.errors import UnreadableError, UsageError
from likecase.sources.scans.arranging import triple
from likecase.sources.scans.grids import Grid

ON_THE_GRID = 0.1
"""How far a mask's voxel may lie from the scan's, in voxels. Formats round differently."""


def slice_place(number: int | None, grid: Grid, axis: int, name: str) -> int:
    """Where along `axis` the slice lies that users know by this number."""
    numbers = tuple(range(grid.shape[axis])) if axis else grid.numbers
    number = numbers[0] if number is None and len(numbers) == 1 else number
    if number not in numbers:
        fault = (
            "a box or point x,y needs a slice" if number is None else f"there is no slice {number}"
        )
        raise UsageError(f"{fault} in {name}. Its slices are {min(numbers)} to {max(numbers)}.")
    return numbers.index(number)


def boxed(region: Region, slice: int | None, grid: Grid, axis: int, name: str) -> Lesion:
    """A region on a slice across `axis`, with y and x along the other two in their order."""
    place = slice_place(slice, grid, axis, name)
    down, across = (other for other in range(3) if other != axis)
    region.check_inside(name, grid.shape[across], grid.shape[down])
    left, top, right, bottom = region.bounds
    centre = np.insert([(top + bottom - 1) / 2, (left + right - 1) / 2], axis, place)
    extent = np.insert([region.height, region.width], axis, 0) * grid.spacing
    return Lesion(triple(centre), None if region.is_point else triple(extent))


def pointed(annotation: Annotation, grid: Grid, name: str) -> Lesion:
    """A point in voxels or in millimetres. Raises UsageError if it lies outside the scan."""
    point = np.array(annotation.numbers, float)
    shown = ",".join(f"{n:g}" for n in annotation.numbers)
    if annotation.shape is Shape.VOXEL:
        centre = point[::-1]
        # The frames of one file need not be stored in order of position.
        if grid.numbers != tuple(range(grid.shape[0])):
            number = round(centre[0])
            centre[0] = grid.numbers.index(number) if number in grid.numbers else -1
        how = f"In voxels, x,y,z count from 0 in {'×'.join(map(str, grid.shape[::-1]))}."
    elif grid.placed:
        centre = grid.indices(point[None])[0]
        corners = grid.points(np.array(list(product(*((0, n - 1) for n in grid.shape)))))
        low, high = (",".join(f"{n:.0f}" for n in end) for end in np.sort(corners, 0)[[0, -1]])
        how = f"In LPS millimetres, it reaches from {low} to {high}."
    else:
        raise UsageError(f"{name} does not say where its slices lie. Give the point in voxels.")
    if not grid.holds(centre):
        raise UsageError(f"the point {shown} lies outside {name}.\n{how}")
    return Lesion(triple(np.clip(centre, 0, np.array(grid.shape) - 1)))


def masked(mask: BoolArray, grid: Grid) -> Lesion:
    """The lesion that a mask marks, centred on the box around it."""
    if not mask.any():
        raise UnreadableError("it marks no voxel with that number; choose one that it holds")
    held = (np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    low, high = np.array([indices[[0, -1]] for indices in held]).T
    depths = grid.offsets[:, 0]
    thickness = np.gradient(depths) if len(depths) > 1 else np.ones(1)
    extent = (high - low + 1.0) * grid.spacing
    extent[0] = thickness[low[0] : high[0] + 1].sum() * grid.spacing[0]
    return Lesion(triple((low + high) / 2), triple(extent), mask)


def paint(mask: BoolArray, grid: Grid, part: BoolArray, own: Grid) -> None:
    """Add `part`, whose grid must be `grid` or a piece of it, in any axis order."""
    probes = [sorted({0, min(1, length - 1), length - 1}) for length in own.shape]
    found = grid.indices(own.points(np.array(list(product(*probes)))))
    whole = np.rint(found).astype(int).reshape(*map(len, probes), 3)
    strides = [np.abs(np.diff(whole, axis=axis)).sum(axis=3).swapaxes(axis, 2) for axis in range(3)]
    if (
        np.abs(found - np.rint(found)).max() > ON_THE_GRID
        or not grid.holds(found)
        or any((moved != np.diff(by)).any() for moved, by in zip(strides, probes, strict=True))
    ):
        raise UnreadableError(
            f"it lies on another grid ({_described(own)}) than the scan ({_described(grid)}); "
            "resample it onto the scan, by nearest neighbour"
        )
    for number in np.flatnonzero(part.any(axis=(1, 2))):
        voxels = np.insert(np.argwhere(part[number]), 0, number, axis=1)
        mask[tuple(np.rint(grid.indices(own.points(voxels))).astype(int).T)] = True


def _described(grid: Grid) -> str:
    def listed(values: Array, between: str) -> str:
        return between.join(f"{round(value, 2):g}" for value in values)

    size, spacing = listed(np.array(grid.shape[::-1]), "×"), listed(grid.spacing[::-1], "×")
    return f"{size} voxels of {spacing} mm from {listed(grid.origins[0], ',')}"
