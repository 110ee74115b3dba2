"""Put a volume and its lesion on an even, upright grid, turned as radiologists view it."""

from dataclasses import replace

import numpy as np

from likecase.arrays import Array
from likecase.cases.volume import Lesion, Volume
from likecase.sources.scans.grids import Grid
from likecase.sources.windowing import check_size

EVEN_TOLERANCE = 0.2
"""How far a slice may lie from its place on an even grid, in slices, and stay as it is."""
MOST_FILLED = 4
"""The factor by which filling gaps may lengthen a series, and about that for a tilt's canvas."""


def narrowest(values: Array) -> Array:
    """The values as int16 where that loses nothing, else as finite float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        whole = values.astype(np.int16, copy=False)
        if whole is values or np.array_equal(whole, values):
            return whole
        return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)


def arranged(volume: Volume, grid: Grid, slice_axis: int) -> Volume:
    """The volume in the standard arrangement. `volume` has its voxels and lesion on `grid`."""
    shifts = _tilt_shifts(volume, grid)
    volume = _evenly_spaced(_without_tilt(volume, shifts), grid)
    order, reverse = grid.view(slice_axis)
    shape, lesion = np.array(volume.voxels.shape), volume.lesion
    if lesion:
        centre = np.array(lesion.centre)[order]
        lesion = Lesion(
            triple(np.where(reverse, shape[order] - 1 - centre, centre)),
            lesion.extent and triple(np.array(lesion.extent)[order]),
            None if lesion.mask is None else _turned(lesion.mask, order, reverse),
        )
    slices = tuple(range(shape[slice_axis])) if slice_axis else volume.slices
    to_stored = _to_stored_pixels(shape, order, reverse)
    moved = {} if slice_axis else dict(zip(grid.numbers, shifts[:, ::-1], strict=True))
    frames = {}
    for number in slices:
        unshifted = to_stored - np.outer(moved.get(number, (0, 0)), (0, 0, 1))
        frames[number] = tuple(unshifted.ravel().tolist())
    return replace(
        volume,
        frames=frames,
        voxels=_turned(volume.voxels, order, reverse),
        spacing=triple(np.array(volume.spacing)[order]),
        slices=slices[::-1] if reverse[0] else slices,
        lesion=lesion,
        axis=slice_axis,
    )


def triple(values: Array) -> tuple[float, float, float]:
    first, second, third = map(float, values)
    return first, second, third


def _turned(voxels: Array, order: list[int], reverse: list[bool]) -> Array:
    """With its axes in this order, and then the marked ones reversed."""
    flips = tuple(slice(None, None, -1 if backwards else 1) for backwards in reverse)
    return np.ascontiguousarray(voxels.transpose(order)[flips])


def _to_stored_pixels(shape: Array, order: list[int], reverse: list[bool]) -> Array:
    """The 2×3 matrix from shares of a turned slice to x and y in the slice as it is stored."""
    matrix = np.zeros((2, 3))
    for along, axis in enumerate(order[:0:-1]):
        stored = int(axis == min(order[1:]))  # Users give x, the later axis, first.
        is_reversed = reverse[2 - along]
        matrix[stored, [along, 2]] = shape[axis] * np.array([1 - 2 * is_reversed, is_reversed])
    return matrix


def _tilt_shifts(volume: Volume, grid: Grid) -> Array:
    """Rows and columns by which to move each slice, to undo a tilted gantry without blurring."""
    shifts = np.rint(grid.offsets[:, 1:])
    # A larger shift comes from a wrong position, and not from a tilt.
    is_sound = np.ptp(shifts, axis=0).max() <= MOST_FILLED * max(volume.voxels.shape[1:])
    return np.asarray((shifts - shifts.min(axis=0)) * is_sound, int)


def _without_tilt(volume: Volume, shifts: Array) -> Volume:
    """With each slice moved by its shift, on a canvas that holds them all."""
    if not shifts.any():
        return volume
    count, rows, columns = volume.voxels.shape
    height, width = np.add(shifts.max(axis=0), (rows, columns)).tolist()
    check_size(width, height, count)
    if lesion := volume.lesion:
        shift = shifts[min(round(lesion.centre[0]), count - 1)]
        mask = None if lesion.mask is None else _shifted(lesion.mask, shifts, False)
        lesion = Lesion(triple(np.add(lesion.centre, (0, *shift))), lesion.extent, mask)
    return replace(
        volume, voxels=_shifted(volume.voxels, shifts, volume.voxels.min()), lesion=lesion
    )


def _shifted(voxels: Array, shifts: Array, fill: float) -> Array:
    count, rows, columns = voxels.shape
    canvas = np.full((count, *(shifts.max(axis=0) + np.array([rows, columns]))), fill, voxels.dtype)
    for target, plane, (top, left) in zip(canvas, voxels, shifts, strict=True):
        target[top : top + rows, left : left + columns] = plane
    return canvas


def _evenly_spaced(volume: Volume, grid: Grid) -> Volume:
    """Interpolate uneven or missing slices. Each new one is known by its nearest real one."""
    depths, count = grid.offsets[:, 0], len(grid.offsets)
    if np.abs(depths - np.arange(count)).max() <= EVEN_TOLERANCE:
        return volume
    gaps = np.diff(depths)
    # Filling such a gap would pass over most of the real slices.
    if gaps.max() > MOST_FILLED * (depths[-1] - gaps.max() + gaps.min()):
        step = volume.spacing[0] * np.quantile(gaps, 0.5, method="lower")
        return replace(volume, spacing=(float(step), *volume.spacing[1:]))
    usual = max(np.quantile(gaps, 0.25, method="lower"), 1 / MOST_FILLED)
    even, step = np.linspace(0, depths[-1], round(depths[-1] / usual) + 1, retstep=True)
    places = np.interp(even, depths, np.arange(count))
    nearest = np.rint(places).astype(int)
    check_size(volume.voxels.shape[2], volume.voxels.shape[1], len(even))
    voxels = volume.voxels[nearest]
    for number in np.flatnonzero(np.abs(places - nearest) > 0.01):
        below, share = divmod(places[number], 1)
        mixed = np.tensordot((1 - share, share), volume.voxels[int(below) : int(below) + 2], 1)
        voxels[number] = np.rint(mixed) if voxels.dtype == np.int16 else mixed
    if lesion := volume.lesion:
        depth = np.interp(lesion.centre[0], np.arange(count), depths) / step
        mask = None
        if lesion.mask is not None:
            mask = lesion.mask[nearest]
            for passed_over in np.setdiff1d(np.arange(count), nearest):
                mask[round(depths[passed_over] / step)] |= lesion.mask[passed_over]
        lesion = Lesion((float(depth), *lesion.centre[1:]), lesion.extent, mask)
    return replace(
        volume,
        voxels=voxels,
        spacing=(volume.spacing[0] * float(step), *volume.spacing[1:]),
        slices=tuple(volume.slices[number] for number in nearest),
        lesion=lesion,
    )
