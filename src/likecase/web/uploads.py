"""Files from someone else's machine, or a PACS → decoded queries. Nothing of them stays on disk."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from likecase.cases.picture import Item
from likecase.errors import LikecaseError, NotACaseError, UnreadableError
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry, Failed
from likecase.sources.expanding import Expander
from likecase.sources.failures import explained
from likecase.sources.formats import (
    DICOM_ENDINGS,
    PICTURE_ENDINGS,
    UNSUPPORTED_ENDINGS,
    VOLUME_ENDINGS,
    is_volume,
)
from likecase.sources.reading import read
from likecase.sources.scans.detached import is_self_contained
from likecase.web.settings import UPLOAD_STUDY_IMAGES

ENDINGS = (*PICTURE_ENDINGS, *DICOM_ENDINGS, *VOLUME_ENDINGS, *UNSUPPORTED_ENDINGS, ".zip")
MOST_DAMAGED_SLICES = 8
"""How many are left out of an upload. Its series are listed again after each."""
DAMAGED_SLICE = re.compile(r"its slice (?P<path>.+?) cannot be read: (?P<cause>.*?)\. Copy that")

Files = Sequence[tuple[str, BinaryIO]]
"""Each file's name as it was sent, and its contents."""


class Images(NamedTuple):
    items: list[Item]
    skipped: list[str]
    """For each file that was left out, its name and the cause."""


def read_upload(files: Files) -> Item:
    """The one picture or series that the files hold. Any damaged file refuses it."""
    with _saved(files) as upload:
        return _only(upload.read(most=1))[0]


def read_study_upload(files: Files) -> list[Item]:
    """Each picture or series that the files hold. Any damaged file refuses them."""
    with _saved(files) as upload:
        return _only(upload.read(most=UPLOAD_STUDY_IMAGES))


def read_what_can_be(files: Files) -> Images:
    """Each picture or series that the files hold, without the files that are damaged."""
    with _saved(files) as upload:
        found = upload.read(most=UPLOAD_STUDY_IMAGES)
        return found if found.items else Images(_only(found), [])


def read_from_pacs(address: str) -> Images:
    """Each picture or series at the address of a study or a series."""
    entries, found = Expander(SourceCache())(Entry(address)), Images([], [])
    try:
        _check_count(entries, UPLOAD_STUDY_IMAGES)
        for entry in entries:
            try:
                found.items.append(read(entry))
            except UnreadableError as error:
                found.skipped.append(re.sub(DAMAGED_SLICE.pattern + ".*", r"\g<cause>", str(error)))
        return found if found.items else Images(_only(found), [])
    except UnreadableError as error:
        raise UnreadableError(f"That study or series cannot be fetched: {error}.") from None


class _SavedFiles:
    """An upload in a private folder. Files are numbered, as a name may be a patient's or a path."""

    def __init__(self, folder: Path, files: Files) -> None:
        self._folder = folder
        self._names = [PurePosixPath(name).name for name, _ in files]
        self._skipped: list[str] = []
        for number, (name, file) in enumerate(files):
            path = folder / f"{number}{_ending(name)}"
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            try:
                with explained():
                    _refuse_detached(path)
            except UnreadableError as error:
                self._leave_out(str(path), str(error))
        self._source = path if len(files) == 1 else folder

    def read(self, most: int) -> Images:
        """Up to `most` images. A damaged slice is left out, and its series read without it."""
        for _ in range(MOST_DAMAGED_SLICES):
            items, failures = self._read_each(most)
            slices = [DAMAGED_SLICE.match(cause) for _, cause in failures]
            damaged = [one for one in slices if one and os.path.isfile(one["path"])]
            if not damaged:
                break
            for one in damaged:
                self._leave_out(one["path"], one["cause"])
        return Images(items, self._skipped + [self._sentence(*failure) for failure in failures])

    def _read_each(self, most: int) -> tuple[list[Item], list[tuple[str, str]]]:
        """The images, and the path and the cause of each failure."""
        items: list[Item] = []
        failures: list[tuple[str, str]] = []
        if not any(self._folder.iterdir()):
            return items, failures
        entries = Expander(SourceCache())(Entry(self._source))
        _check_count(entries, most)
        for entry in entries:
            try:
                items.append(read(entry))
            except NotACaseError as kind:
                failures.append((entry.name, f"it is a {kind}, not an image"))
            except LikecaseError as error:
                failures.append((entry.name, str(error)))
        return items, failures

    def _leave_out(self, path: str, cause: str) -> None:
        self._skipped.append(self._sentence(path, cause))
        os.unlink(path)

    def _sentence(self, path: str, cause: str) -> str:
        """A failure, under the names that the sender gave."""
        is_one_file = path != str(self._folder)
        text = f"{path}: {cause}" if is_one_file else cause
        saved = rf"{re.escape(str(self._folder))}(?:[/\\](\d+)(?:\.\w+)*)?"
        named = re.sub(saved, lambda one: self._names[int(one[1])] if one[1] else "it", text)
        return named.rstrip(".")


@contextmanager
def _saved(files: Files) -> Iterator[_SavedFiles]:
    with tempfile.TemporaryDirectory(prefix="likecase-") as made:
        folder = Path(made).resolve()
        try:
            yield _SavedFiles(folder, files)
        except LikecaseError as error:
            cause = re.sub(rf"{re.escape(str(folder))}\S*", "the file", str(error))
            raise UnreadableError(f"The upload cannot be read: {cause.rstrip('.')}.") from None
        finally:
            # An archive is kept open by its reader, so deleting it would not free its contents.
            for path in folder.glob("*.zip"):
                os.truncate(path, 0)


def _only(found: Images) -> list[Item]:
    """The images, unless any file was left out."""
    if found.skipped:
        raise UnreadableError(found.skipped[0])
    return found.items


def _ending(name: str) -> str:
    return next((ending for ending in ENDINGS if name.lower().endswith(ending)), "")


def _check_count(entries: list[Entry], most: int) -> None:
    cases = [entry for entry in entries if not isinstance(entry.image, Failed)]
    if len(cases) <= most:
        return
    if all(entry.place.is_in_4d_file for entry in cases):
        raise UnreadableError(f"it holds {len(cases):,} volumes; save the one that is meant")
    remedy = "the files of just one" if most == 1 else f"at most {most}"
    raise UnreadableError(f"it holds {len(cases):,} separate series or pictures; choose {remedy}")


def _refuse_detached(path: Path) -> None:
    """A volume's header can name any file on this machine as its voxels."""
    if is_volume(path.name) and not is_self_contained(str(path)):
        raise UnreadableError(
            "it is damaged, or a header whose voxels are in another file; "
            "save the volume as one .nii.gz, .nrrd or .mha file"
        )
