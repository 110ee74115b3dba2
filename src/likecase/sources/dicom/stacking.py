"""Group header summaries into stills and series. No file is opened."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from likecase.sources.dicom.acquisitions import Image, acquisitions, grouped, time_order
from likecase.sources.dicom.series import (
    Cases,
    Frame,
    HeaderSummary,
    Numbers,
    Series,
    Still,
    hashed_uid,
)

SAME_COSINE = 0.02


def cases_of(headers: Mapping[str, HeaderSummary]) -> Cases:
    """The cases in some files, by path. Their order and names affect only the cases' paths."""
    cases = Cases([], [], Counter())
    met: set[HeaderSummary] = set()
    groups: defaultdict[tuple[str, str, str, str], list[Image]] = defaultdict(list)
    for path, file in sorted(headers.items()):
        # The whole summary is compared, since some anonymisers give all slices one UID.
        summary = file._replace(layout=None)
        if file.instance and summary in met:
            cases.skipped["repeated instance"] += 1
            continue
        met.add(summary)
        images = [Image(path, number, plane, file) for number, plane in enumerate(file.planes)]
        positions = {plane.position for plane in file.planes}
        if file.concatenation and () not in positions:
            groups[file.series, file.study, file.concatenation, ""] += images
        elif len(images) > 1 and () in positions:
            cases.series.extend(_cines(images, (file.series, file.instance)))
        elif len(images) > 1:
            groups[file.series, file.study, file.instance, path] += images
        elif () in positions:
            cases.stills.append(Still(path))
        elif file.series:
            groups[file.series, file.study, "", ""] += images
        else:
            groups["", file.study, file.space, os.path.dirname(path)] += images
    for (series, study, source, _), images in groups.items():
        is_multi_frame = len(images[0].file.planes) > 1
        if is_multi_frame and len({image.plane.position for image in images}) == 1:
            cases.series.extend(_cines(images, (series, source)))
        else:
            _add_volumes(cases, images, (series, study, source))
    return cases


def lone_frame(path: str, file: HeaderSummary, number: int) -> Series:
    """One frame of a file, as a series of one slice."""
    return _series([Image(path, number, file.planes[number], file)], None)


def _cines(images: list[Image], identity: tuple[str, str]) -> Iterator[Series]:
    """Frames of one position in order of time: a cine for each echo and complex component."""
    parts = grouped(images, lambda image: (image.plane.component, image.plane.echo))
    if len(parts) == 1 or min(map(len, parts.values())) == 1:
        yield _series(sorted(images, key=_frame_order), identity, placed=False)
        return
    for kind, part in sorted(parts.items()):
        yield _series(sorted(part, key=_frame_order), (identity, kind), placed=False)


def _frame_order(image: Image) -> tuple[Numbers, float]:
    return image.plane.dimensions, image.plane.time[0]


def _add_volumes(cases: Cases, images: list[Image], identity: tuple[str, ...]) -> None:
    views = _by_orientation(images)
    has_stack = max(map(len, views.values())) > 2
    for orientation, view in views.items():
        if has_stack and len(view) == 1:
            cases.skipped["localizer"] += 1
            continue
        direction = [round(100 * cosine) for cosine in orientation]
        # Slices of different sizes cannot be one volume, whatever their headers say.
        for size, alike in grouped(view, _size).items():
            for name, volume in _named(acquisitions(alike, orientation)):
                if len(volume) > 1:
                    cases.series.append(_series(volume, (identity, direction, size, name)))
                else:
                    path, number, _, file = volume[0]
                    cases.stills.append(Still(path, number if len(file.planes) > 1 else None))


def _by_orientation(images: list[Image]) -> dict[Numbers, list[Image]]:
    """Group by direction cosines, which scanners round differently from slice to slice."""
    views: dict[Numbers, list[Image]] = {}
    for cosines, alike in sorted(grouped(images, lambda image: image.plane.orientation).items()):
        near = next((known for known in views if _are_close(known, cosines)), cosines)
        views.setdefault(near, []).extend(alike)
    return views


def _are_close(first: Numbers, second: Numbers) -> bool:
    return len(first) == len(second) and all(
        abs(a - b) < SAME_COSINE for a, b in zip(first, second, strict=True)
    )


def _named(volumes: list[list[Image]]) -> Iterator[tuple[Numbers, list[Image]]]:
    """Name each by its echo, its temporal position and its turn among those that share both."""
    alike = defaultdict(list)
    for volume in volumes:
        alike[min((image.plane.echo, image.plane.time[0]) for image in volume)].append(volume)
    for stated, repeats in sorted(alike.items()):
        repeats.sort(key=lambda volume: min(map(time_order, volume)))
        for turn, volume in enumerate(repeats):
            yield (*stated, turn), volume


def _size(image: Image) -> Numbers:
    _, between_rows, between_columns = image.plane.spacing
    return *image.file.shape, round(between_rows, 2), round(between_columns, 2)


def _series(images: list[Image], identity: object, *, placed: bool = True) -> Series:
    _, _, plane, file = images[0]
    frames = (
        Frame(path, number, own.position if placed else (), of.layout, hashed_uid(of.instance))
        for path, number, own, of in images
    )
    return Series(
        file.series,
        hashlib.sha256(ascii(identity).encode()).hexdigest()[:12],
        file.space,
        file.shape,
        plane.orientation if placed else (),
        plane.spacing,
        tuple(frames),
        file.as_stored,
    )
