"""Glances at files → stills and series. No file is opened."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from likecase.sources.dicom.series import Cases, Frame, HeaderSummary, Numbers, Plane, Series, Still

K = TypeVar("K", bound=Hashable)

SAME_COSINE = 0.02
SAME_MILLIMETRES = 0.005


class Image(NamedTuple):
    path: str
    number: int
    plane: Plane
    file: HeaderSummary


def cases_of(glances: Mapping[str, HeaderSummary]) -> Cases:
    """The result does not depend on the order of the files, nor on their names but for `path`."""
    cases = Cases([], [], Counter())
    met: set[HeaderSummary] = set()
    groups: defaultdict[tuple[str, str, str, str], list[Image]] = defaultdict(list)
    for path, file in sorted(glances.items()):
        # The whole glance is compared, since some anonymisers give all slices one UID.
        if file.instance and file._replace(layout=None) in met:
            cases.skipped["repeated instance"] += 1
            continue
        met.add(file._replace(layout=None))
        images = [Image(path, number, plane, file) for number, plane in enumerate(file.planes)]
        positions = {plane.position for plane in file.planes}
        if len(images) > 1 and (len(positions) == 1 or () in positions):
            cases.series.append(_series(images, (file.series, file.instance), placed=False))
        elif len(images) > 1:
            groups[file.series, file.study, file.instance, path] += images
        elif () in positions:
            cases.stills.append(Still(path))
        elif file.series:
            groups[file.series, file.study, "", ""] += images
        else:
            groups["", file.study, file.space, os.path.dirname(path)] += images
    for key, images in groups.items():
        _add(cases, images, key[:3])
    return cases


def lone_frame(path: str, file: HeaderSummary, number: int) -> Series:
    return _series([Image(path, number, file.planes[number], file)], None)


def _add(cases: Cases, images: list[Image], identity: tuple[str, ...]) -> None:
    views = _by_orientation(images)
    has_stack = max(map(len, views.values())) > 2
    for orientation, view in views.items():
        if has_stack and len(view) == 1:
            cases.skipped["localizer"] += 1
            continue
        direction = [round(100 * cosine) for cosine in orientation]
        # Slices of different sizes cannot be one volume, whatever their headers say.
        for size, alike in _split(view, _size).items():
            for moment, stack in _by_echo_and_time(alike, orientation):
                if len(stack) > 1:
                    cases.series.append(_series(stack, (identity, direction, size, moment)))
                else:
                    path, number, _, file = stack[0]
                    cases.stills.append(Still(path, number if len(file.planes) > 1 else None))


def _by_orientation(images: list[Image]) -> dict[Numbers, list[Image]]:
    """Scanners round the cosines of one stack differently from slice to slice."""
    views: dict[Numbers, list[Image]] = {}
    for cosines, alike in sorted(_split(images, lambda image: image.plane.orientation).items()):
        near = (
            known
            for known in views
            if len(known) == len(cosines)
            and all(abs(a - b) < SAME_COSINE for a, b in zip(known, cosines, strict=True))
        )
        views.setdefault(next(near, cosines), []).extend(alike)
    return views


def _by_echo_and_time(
    images: list[Image], orientation: Numbers
) -> Iterator[tuple[Numbers, list[Image]]]:
    """Only repeated positions split a stack: many scanners give each slice a time of its own."""
    if len(places := _places(images, orientation)) == len(images):
        first = min((image.plane.echo, image.plane.time[0]) for image in images)
        yield (*first, 0), [image for (image,) in places]
        return
    stated = _split(images, lambda image: (image.plane.echo, image.plane.time[0]))
    for moment, alike in sorted(stated.items()):
        places = _places(alike, orientation)
        for repeat in range(max(map(len, places))):
            yield (*moment, repeat), [place[repeat] for place in places if repeat < len(place)]


def _places(images: list[Image], orientation: Numbers) -> list[list[Image]]:
    """For each position along the slice normal, its images in order of time."""
    a, b, c, d, e, f = orientation or (1, 0, 0, 0, 1, 0)

    def depth(image: Image) -> float:
        x, y, z = image.plane.position
        return x * (b * f - c * e) + y * (c * d - a * f) + z * (a * e - b * d)

    places: list[list[Image]] = []
    for image in sorted(images, key=depth):
        if not places or depth(image) - depth(places[-1][0]) > SAME_MILLIMETRES:
            places.append([])
        places[-1].append(image)
    return [sorted(place, key=lambda i: (i.plane.time, i.file.instance)) for place in places]


def _size(image: Image) -> Numbers:
    return *image.file.shape, *(round(spacing, 2) for spacing in image.plane.spacing[1:])


def _split(images: Iterable[Image], key: Callable[[Image], K]) -> dict[K, list[Image]]:
    parts = defaultdict(list)
    for image in images:
        parts[key(image)].append(image)
    return parts


def _series(images: list[Image], identity: object, *, placed: bool = True) -> Series:
    _, _, plane, file = images[0]
    return Series(
        file.series,
        hashlib.sha256(ascii(identity).encode()).hexdigest()[:12],
        file.space,
        file.shape,
        plane.orientation if placed else (),
        plane.spacing,
        tuple(
            Frame(i.path, i.number, i.plane.position if placed else (), i.file.layout)
            for i in images
        ),
    )
