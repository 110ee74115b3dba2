"""Split parallel slices of one DICOM series into the volumes that were acquired.

An attribute that differs between slices does not make them different volumes: many scanners give
each slice, or each block of slices, its own number and time. So slices are parted by an attribute
only where the parts would cover the same anatomy twice.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple, TypeVar

from likecase.sources.dicom.series import HeaderSummary, Numbers, Plane

K = TypeVar("K")

SAME_MILLIMETRES = 0.005
SAME_GAP = 0.1
"""The share by which the gaps between evenly spaced slices may differ."""
SEAM_SLICES, SEAM_SHARE = 2, 0.2
"""How many slices, or what share of them, two blocks of one scan may both cover."""


class Image(NamedTuple):
    """One frame of a file."""

    path: str
    number: int
    plane: Plane
    file: HeaderSummary


class Slice(NamedTuple):
    depth: float
    """Along the slice normal. Slices at one position have exactly the same depth."""
    image: Image


Stack = list[Slice]
"""In order of depth. It may hold several slices at one depth."""


def acquisitions(images: list[Image], orientation: Numbers) -> list[list[Image]]:
    """Each volume's images, in order along the slice normal and with one at each position."""
    return [[one.image for one in stack] for stack in _volumes(_stacked(images, orientation))]


def grouped(items: Iterable[Image], key: Callable[[Image], K]) -> dict[K, list[Image]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def time_order(image: Image) -> tuple[Numbers, str, Numbers, int]:
    return image.plane.time, image.file.instance, image.plane.dimensions, image.number


def _stacked(images: list[Image], orientation: Numbers) -> Stack:
    a, b, c, d, e, f = orientation or (1, 0, 0, 0, 1, 0)

    def depth_of(image: Image) -> float:
        x, y, z = image.plane.position
        return x * (b * f - c * e) + y * (c * d - a * f) + z * (a * e - b * d)

    stack: Stack = []
    for image in sorted(images, key=depth_of):
        depth = depth_of(image)
        if stack and depth - stack[-1].depth <= SAME_MILLIMETRES:
            depth = stack[-1].depth
        stack.append(Slice(depth, image))
    return stack


def _volumes(stack: Stack) -> list[Stack]:
    """Split by the surest attribute that parts the stack, and then split each part."""
    for parts in _candidate_splits(stack):
        if len(parts) > 1:
            return [volume for part in parts for volume in _volumes(part)]
    return _by_repeat(stack)


def _candidate_splits(stack: Stack) -> Iterator[list[Stack]]:
    """The stack as each attribute parts it, with those that name an acquisition before clocks."""
    planes, depths = [one.image.plane for one in stack], _depths(stack)
    is_even = _is_even(depths)
    yield _parts(stack, [plane.component for plane in planes])

    # Slices that are taken in several passes fit evenly between each other, and the passes may
    # differ slightly in any setting. But they do not differ in their temporal position.
    yield _if_overlapping(_parts(stack, [plane.time[0] for plane in planes]), is_even=False)
    thickest = max(plane.spacing[0] for plane in planes)
    if is_even and len(stack) == len(depths) > 1 and _gaps(depths[:2])[0] > thickest * 2 / 3:
        return  # The usual scan, whose slices cover nothing twice.
    for values in zip(*((plane.echo, *plane.contrast) for plane in planes), strict=False):
        yield _if_overlapping(_parts(stack, values), is_even=is_even)
    yield from _splits_by_clock(stack, depths, is_even=is_even)


def _splits_by_clock(stack: Stack, depths: list[float], *, is_even: bool) -> Iterator[list[Stack]]:
    """The stack as each time or running number parts it, where that gives whole volumes."""
    planes = [one.image.plane for one in stack]
    clocks: list[Sequence[float]] = list(
        zip(*((plane.delay, *plane.time[1:4]) for plane in planes), strict=False)
    )
    counts = Counter(one.depth for one in stack).values()
    repeats, is_complete = max(counts), is_even and min(counts) == max(counts)
    # Instance numbers may run in any order, so they count only where the grid has a flaw.
    if not is_complete:
        clocks.append(_sweeps(stack))
    for clock in clocks:
        volumes = _if_repeated(_parts(stack, clock), is_even=is_even)
        # A clock that drifts from slice to slice, as the heart's does, gives only fragments.
        if repeats == 1:
            are_whole = all(_is_even(_depths(volume)) for volume in volumes)
        elif is_complete:
            are_whole = all(_depths(volume) == depths for volume in volumes)
        else:
            are_whole = not is_even or len(volumes) <= repeats
        if are_whole:
            yield volumes


def _parts(stack: Stack, values: Sequence[float]) -> list[Stack]:
    """The slices of each value, in order of value. Empty if most slices would stand alone."""
    if len(set(values)) == 1:
        return []
    parts = defaultdict(list)
    for one, value in zip(stack, values, strict=True):
        parts[value].append(one)
    alone = sum(len(part) for part in parts.values() if part[0].depth == part[-1].depth)
    return [] if 2 * alone > len(stack) else [parts[value] for value in sorted(parts)]


def _if_overlapping(parts: list[Stack], *, is_even: bool) -> list[Stack]:
    """The parts, if any of them covers anatomy that another does."""
    depths = [depth for part in parts for depth in _depths(part)]
    is_repeated = len(set(depths)) < len(depths)
    return parts if is_repeated or len(_joined(parts, is_even=is_even)) > 1 else []


def _if_repeated(parts: list[Stack], *, is_even: bool) -> list[Stack]:
    """The parts, with consecutive blocks joined, if all then pass through the same anatomy."""
    volumes = _joined(parts, is_even=is_even)
    starts, ends = [one[0].depth for one in volumes], [one[-1].depth for one in volumes]
    return volumes if volumes and max(starts) <= min(ends) else []


def _joined(parts: list[Stack], *, is_even: bool) -> list[Stack]:
    """Join each part to those before it, until one covers their anatomy again."""
    volumes: list[Stack] = []
    covered: list[float] = []
    for part in parts:
        if not volumes or _covers_again(part, covered, is_even=is_even):
            volumes.append([])
            covered = []
        volumes[-1] += part
        for depth in _depths(part):
            if not _count_within(covered, depth, depth):
                insort(covered, depth)
    return [sorted(volume, key=lambda one: one.depth) for volume in volumes]


def _covers_again(part: Stack, covered: list[float], *, is_even: bool) -> bool:
    """Whether `part` is a second scan of the depths `covered`, and not more of the same one.

    `is_even` says that all the slices, taken together, are evenly spaced.
    """
    depths = _depths(part)
    short, long = sorted((depths, covered), key=len)
    shared = _count_within(short, long[0], long[-1])
    if shared <= min(len(short) / 2, max(SEAM_SLICES, SEAM_SHARE * len(short))):
        return False
    if 2 * sum(_count_within(long, depth, depth) for depth in short) >= shared:
        return True
    # Its slices lie between the others. It is a scan of its own if both are regular, and either
    # they are irregular together or it leaves no gap for the others to fill.
    if len(short) < 3 or not (_is_even(short) and _is_even(long)):
        return False
    thickness = part[0].image.plane.spacing[0]
    return not is_even or median_low(_gaps(depths)) <= (1 + SAME_GAP) * thickness


def _sweeps(stack: Stack) -> list[int]:
    """For each slice, a count of how often the numbered order has turned back before it."""
    images = [one.image for one in stack]
    order = sorted(range(len(stack)), key=lambda n: (images[n].plane.time[-1], images[n].number))
    steps = [stack[later].depth - stack[earlier].depth for earlier, later in pairwise(order)]
    direction = 1 if 2 * sum(step > 0 for step in steps) >= len(steps) else -1
    sweeps = [0] * len(stack)
    for (earlier, later), step in zip(pairwise(order), steps, strict=True):
        sweeps[later] = sweeps[earlier] + (step * direction <= 0)
    return sweeps


def _by_repeat(stack: Stack) -> list[Stack]:
    """The earliest slice at each position, then the second at each, and so on."""
    if all(lower.depth < upper.depth for lower, upper in pairwise(stack)):
        return [stack]
    volumes: defaultdict[int, Stack] = defaultdict(list)
    met = Counter[float]()
    for one in sorted(stack, key=lambda one: (one.depth, time_order(one.image))):
        volumes[met[one.depth]].append(one)
        met[one.depth] += 1
    return list(volumes.values())


def _depths(stack: Stack) -> list[float]:
    return list(dict.fromkeys(one.depth for one in stack))


def _gaps(depths: list[float]) -> list[float]:
    return [upper - lower for lower, upper in pairwise(depths)]


def _count_within(depths: list[float], low: float, high: float) -> int:
    return bisect_right(depths, high) - bisect_left(depths, low)


def _is_even(depths: list[float]) -> bool:
    """Whether slices are evenly spaced, but for some that may be missing."""
    gaps = _gaps(depths) or [0.0]
    usual = median_low(gaps)
    regular = sum(gap <= (1 + SAME_GAP) * usual for gap in gaps)
    return min(gaps) >= (1 - SAME_GAP) * usual and 3 * regular >= 2 * len(gaps)
