"""Find the cases in some files: join DICOM slices into series, and look into zip files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import archive_of, is_archive, members
from likecase.sources.cache import SourceCache
from likecase.sources.dicom.reading import read_header
from likecase.sources.dicom.series import HeaderSummary
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.entry import Entry, Failed
from likecase.sources.failures import explained
from likecase.sources.formats import checked_format, is_volume, may_be_stack
from likecase.sources.scans.animations import is_animated
from likecase.sources.scans.cases import FileStack, SeriesStack
from likecase.sources.scans.detached import files_of, header_of_pair
from likecase.sources.scans.reading import values_in_mask
from likecase.sources.scans.volume_files import stored_header

MASK_VALUES = 200
STATS = frozenset({"aseg.stats", "lh.aparc.stats", "rh.aparc.stats"})


def walk(
    top: str, without: str = os.devnull, *, subjects: bool = False
) -> Iterator[tuple[str, str]]:
    """Each file that is not hidden, and the first folder on the way to it.

    With `subjects`, a FreeSurfer subject's folder gives its statistics and not its working files.
    """
    visited, subject = {os.path.realpath(without)}, None
    failures: list[OSError] = []
    for reached, folders, files in os.walk(top, onerror=failures.append, followlinks=True):
        if (folder := os.path.realpath(reached)) in visited:
            folders.clear()
            continue
        visited.add(folder)
        folders[:] = sorted(filter(_is_unhidden, folders))
        branch = reached.removeprefix(top).lstrip(os.sep).split(os.sep)[0] or os.path.basename(top)
        if not (subject and reached.startswith(subject)):
            is_subject = subjects and any(os.path.exists(f"{folder}/stats/{n}") for n in STATS)
            subject = os.path.join(reached, "") if is_subject else None
        names = sorted(STATS.intersection(files) if subject else filter(_is_unhidden, files))
        yield from ((os.path.join(folder, name), branch) for name in names)
    yield from ((error.filename, "") for error in failures)  # Reading one will name the cause.


def _is_unhidden(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def cases_in(paths: Iterable[str], cache: SourceCache, *, expected: bool) -> Iterator[Entry]:
    """The cases that these files hold. If images are `expected`, any other file is a failure.

    What is no case, or cannot be read, comes as an entry that says so when its turn comes.
    """
    headers: dict[str, HeaderSummary] = {}
    skipped = Counter[str]()
    pending = [(path, expected) for path in reversed(_without_data_files(paths))]
    plain = (
        path for path, _ in pending if not (is_archive(path) or archive_of(path) or is_volume(path))
    )
    cache.learn_ahead(plain, partial(_contents, expected=expected), role="contents")
    while pending:
        path, is_expected = pending.pop()
        try:
            with explained():
                if is_archive(path) or (archive_of(path) and members(path) not in ([], [path])):
                    pending += [(member, False) for member in reversed(members(path))]
                elif is_volume(path) and not archive_of(path):
                    if not expected and _is_mask(path, cache):
                        cache.keep_without_case(path)
                        raise NotACaseError("mask")
                    yield from _volumes_in(path, cache)
                elif isinstance(found := _inspected(path, cache, is_expected), HeaderSummary):
                    headers[path] = found
                else:
                    yield from found
        except NotACaseError as kind:
            skipped[str(kind)] += 1
        except UnreadableError as error:
            yield Entry(Failed(path, error.with_traceback(None)))
    cases = cases_of(headers)
    yield from (Entry(path, slice=frame) for path, frame in cases.stills)
    yield from (Entry(SeriesStack(series)) for series in cases.series)
    for name, count in (skipped + cases.skipped).items():
        yield from [Entry(Failed("", NotACaseError(name)))] * count


def mask_values(path: str, cache: SourceCache) -> list[int]:
    return list(cache.known(path, lambda: values_in_mask(path), role="mask"))


def _is_mask(path: str, cache: SourceCache) -> bool:
    """By its name and its few values: either alone could be a scan's or a phantom's."""
    if not re.search("mask|label|seg|atlas", "/".join(path.lower().split(os.sep)[-2:])):
        return False
    try:
        return len(mask_values(path, cache)) < MASK_VALUES
    except UnreadableError:
        return False


def _without_data_files(paths: Iterable[str]) -> list[str]:
    """The paths without those that hold the voxels of a detached header among them."""
    named = list(dict.fromkeys(map(header_of_pair, paths)))
    data: set[str] = set()
    for path in filter(is_volume, named):
        with suppress(OSError):  # Reading the header will name the cause.
            data.update(files_of(path)[1:])
    return [path for path in named if path not in data or is_volume(path)]


def _volumes_in(path: str, cache: SourceCache) -> list[Entry]:
    try:
        count = cache.known(path, lambda: stored_header(path).volumes, role="volumes")
    except (UnreadableError, OSError):  # Reading it will name the cause, and keep its stored case.
        count = 1
    return [Entry(FileStack(path, index if count > 1 else None)) for index in range(count)]


def _inspected(path: str, cache: SourceCache, expected: bool) -> HeaderSummary | list[Entry]:
    """A DICOM file's header, or the cases in a picture file."""
    found = cache.known(path, lambda: _contents(path, expected), role="contents")
    if "skipped" in found:
        cache.keep_without_case(path)
        raise NotACaseError(found["skipped"])
    if "header" in found:
        return HeaderSummary.from_json(found["header"])
    if not (pages := found["pages"]):
        return _volumes_in(path, cache)
    return [Entry(path, slice=page if len(pages) > 1 else None) for page in pages]


def _contents(path: str, expected: bool) -> dict[str, object]:
    """What is remembered of a file, so that it is not opened again. A stack has no `pages`."""
    format = checked_format(path, expected=expected)
    if format == "picture":
        return {"pages": [] if may_be_stack(path) and is_animated(path) else [0]}
    if format == "tiff":
        from likecase.sources.scans.tiff import picture_pages

        return {"pages": picture_pages(path)}
    try:
        return {"header": read_header(path)}
    except NotACaseError as kind:
        return {"skipped": str(kind)}
