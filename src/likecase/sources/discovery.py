"""The cases in some files: DICOM slices join into series, and archives are looked into."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import archive_of, is_archive, members
from likecase.sources.cache import SourceCache
from likecase.sources.dicom.reading import read_header
from likecase.sources.dicom.series import HeaderSummary
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.entry import Entry, Failed
from likecase.sources.failures import explained
from likecase.sources.reading import checked_format
from likecase.sources.scans.cases import Stack
from likecase.sources.scans.itk import is_volume
from likecase.sources.scans.reading import values_in_mask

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
        folders[:] = sorted(filter(_is_shown, folders))
        branch = reached.removeprefix(top).lstrip(os.sep).split(os.sep)[0] or os.path.basename(top)
        if not (subject and reached.startswith(subject)):
            is_subject = subjects and any(os.path.exists(f"{folder}/stats/{n}") for n in STATS)
            subject = os.path.join(reached, "") if is_subject else None
        names = sorted(STATS.intersection(files) if subject else filter(_is_shown, files))
        yield from ((os.path.join(folder, name), branch) for name in names)
    yield from ((error.filename, "") for error in failures)  # Reading one will name the cause.


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def cases_in(paths: Iterable[str], memory: SourceCache, *, expected: bool) -> Iterator[Entry]:
    """What is no case, or cannot be read, comes as an entry that says so when its turn comes."""
    glances: dict[str, HeaderSummary] = {}
    skipped = Counter[str]()

    def looked_at(path: str) -> Iterator[Entry]:
        try:
            with explained():
                if is_archive(path) or (archive_of(path) and members(path) not in ([], [path])):
                    yield from chain.from_iterable(map(looked_at, members(path)))
                elif is_volume(path) and not archive_of(path):
                    if not expected and _is_mask(path, memory):
                        memory.set_aside(path)
                        raise NotACaseError("mask")
                    yield Entry(Stack(path))
                elif found := _glanced(path, memory, expected=expected):
                    glances[path] = found
                else:
                    yield Entry(path)
        except NotACaseError as kind:
            skipped[str(kind)] += 1
        except UnreadableError as error:
            yield Entry(Failed(path, error.with_traceback(None)))

    yield from chain.from_iterable(map(looked_at, paths))
    cases = cases_of(glances)
    yield from (Entry(path, slice=frame) for path, frame in cases.stills)
    yield from (Entry(Stack(series)) for series in cases.series)
    for name, count in (skipped + cases.skipped).items():
        yield from [Entry(Failed("", NotACaseError(name)))] * count


def mask_values(path: str, memory: SourceCache) -> list[int]:
    return list(memory.known(path, lambda: values_in_mask(path), role="mask"))


def _is_mask(path: str, memory: SourceCache) -> bool:
    """By its name and its few values: either alone could be a scan's or a phantom's."""
    if not re.search("mask|label|seg|atlas", "/".join(path.lower().split(os.sep)[-2:])):
        return False
    try:
        return len(mask_values(path, memory)) < MASK_VALUES
    except UnreadableError:
        return False


def _glanced(path: str, memory: SourceCache, *, expected: bool) -> HeaderSummary | None:
    """None for a picture."""

    def look() -> HeaderSummary | str | None:
        if checked_format(path, expected=expected) != "dicom":
            return None
        try:
            return read_header(path)
        except NotACaseError as kind:  # Remembered by its kind, so that it is not opened again.
            memory.set_aside(path)
            return str(kind)

    if isinstance(found := memory.known(path, look), str):
        raise NotACaseError(found)
    return None if found is None else HeaderSummary.from_json(found)
