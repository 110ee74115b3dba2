"""The cases in some files: DICOM slices join into series, and archives are looked into."""

import os
import re
from collections.abc import Iterable, Iterator

from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import archive_of, is_archive, members
from likecase.sources.dicom.series import Glance
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.entry import Entry, Failed
from likecase.sources.formats import Format
from likecase.sources.memory import Memory
from likecase.sources.reading import checked_format, explained
from likecase.sources.scans.cases import Stack
from likecase.sources.scans.itk import is_volume
from likecase.sources.scans.marks import MaskKind
from likecase.sources.scans.reading import glance, marks_in

MASK_VALUES = 200


def walk(top: str, without: str = os.devnull) -> Iterator[tuple[str, str]]:
    """Each file that is not hidden, and the first folder on the way to it."""
    visited = {os.path.realpath(without)}
    pending: list[tuple[str, str | None]] = [(top, None)]
    while pending:
        folder, branch = pending.pop()
        if folder in visited:
            continue
        visited.add(folder)
        try:
            with os.scandir(folder) as items:
                names = sorted((item.name, item.is_dir()) for item in items)
        except OSError:
            yield folder, ""  # Reading it will name the cause.
            continue
        for name, is_folder in names:
            if name.startswith(".") or name == "__MACOSX":
                continue
            path = os.path.join(folder, name)
            if is_folder:
                pending.append((os.path.realpath(path), branch or name))
            else:
                yield path, branch or os.path.basename(top)


def cases_in(paths: Iterable[str], memory: Memory, *, expected: bool) -> Iterator[Entry]:
    """What is no case, or cannot be read, comes as an entry that says so when its turn comes."""
    glances: dict[str, Glance] = {}
    for path in paths:
        try:
            with explained():
                if is_archive(path) or (archive_of(path) and members(path)):
                    for member in members(path):
                        yield from _glanced(member, memory, glances, expected=False)
                elif is_volume(path):
                    if not expected and _is_mask(path, memory):
                        memory.set_aside(path)
                        raise NotACaseError("mask")
                    yield Entry(Stack(path))
                else:
                    yield from _glanced(path, memory, glances, expected=expected)
        except UnreadableError as error:
            yield Entry(Failed(path, error))
    cases = cases_of(glances)
    yield from (Entry(path, slice=frame) for path, frame in cases.stills)
    yield from (Entry(Stack(series)) for series in cases.series)
    yield from (Entry(Failed("", NotACaseError(kind))) for kind in cases.skipped.elements())


def mask_values(path: str, memory: Memory) -> dict[int, MaskKind]:
    marks = memory.known(
        path, lambda: [(mark.numbers[0], mark.kind) for mark in marks_in(path)], role="mask"
    )
    return dict(marks)


def _is_mask(path: str, memory: Memory) -> bool:
    """By its name and its few values: either alone could be a scan's or a phantom's."""
    if not re.search("mask|label|seg|atlas", "/".join(path.lower().split(os.sep)[-2:])):
        return False
    try:
        return len(mask_values(path, memory)) < MASK_VALUES
    except UnreadableError:
        return False


def _glanced(
    path: str, memory: Memory, glances: dict[str, Glance], *, expected: bool
) -> list[Entry]:
    def look() -> Glance | str | None:
        """For what is no case, its kind."""
        if checked_format(path, expected=expected) is not Format.DICOM:
            return None
        try:
            return glance(path)
        except NotACaseError as kind:
            memory.set_aside(path)
            return str(kind)

    try:
        with explained():
            found = memory.known(path, look)
    except UnreadableError as error:
        return [Entry(Failed(path, error.with_traceback(None)))]
    if found is None:
        return [Entry(path)]
    if isinstance(found, str):
        return [Entry(Failed(path, NotACaseError(found)))]
    glances[path] = Glance.from_json(found)
    return []
