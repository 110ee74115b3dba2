"""Files from someone else's machine → one decoded query. Nothing of them stays on disk."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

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


def read_upload(files: Sequence[tuple[str, BinaryIO]]) -> Item:
    """The one picture or series that the files hold."""
    return _read(files, _only)[0]


def read_study_upload(files: Sequence[tuple[str, BinaryIO]]) -> list[Item]:
    """Each picture or series that the files hold."""
    return _read(files, _of_one_study)


def _read(
    files: Sequence[tuple[str, BinaryIO]], check: Callable[[list[Entry]], None]
) -> list[Item]:
    """Of their names only the endings are used: the rest may name a patient, or a path."""
    with tempfile.TemporaryDirectory(prefix="likecase-") as made:
        folder = Path(made).resolve()
        paths = [folder / f"{n}{_ending(name)}" for n, (name, _) in enumerate(files)]
        try:
            for path, (_, file) in zip(paths, files, strict=True):
                with path.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
                with explained():
                    _refuse_detached(path)
            entries = Expander(SourceCache())(Entry(paths[0] if len(paths) == 1 else folder))
            for entry in entries:
                if isinstance(entry.image, Failed):
                    raise entry.image.error
            check(entries)
            return list(map(read, entries))
        except LikecaseError as error:
            cause = f"it is a {error}, not an image" if isinstance(error, NotACaseError) else error
            text = re.sub(r"its slice .* cannot be read", "a slice cannot be read", str(cause))
            text = re.sub(rf"{re.escape(str(folder))}\S*", "the file", text)
            raise UnreadableError(f"The upload cannot be read: {text.rstrip('.')}.") from None
        finally:
            # An archive is kept open by its reader, so deleting it would not free its contents.
            for path in folder.glob("*.zip"):
                os.truncate(path, 0)


def _ending(name: str) -> str:
    return next((ending for ending in ENDINGS if name.lower().endswith(ending)), "")


def _of_one_study(entries: list[Entry]) -> None:
    if len(entries) > UPLOAD_STUDY_IMAGES:
        raise UnreadableError(
            f"it holds {len(entries):,} series or pictures; choose at most {UPLOAD_STUDY_IMAGES}"
        )


def _only(entries: list[Entry]) -> None:
    if len(entries) > 1 and all(entry.place.is_in_4d_file for entry in entries):
        raise UnreadableError(f"it holds {len(entries):,} volumes; save the one that is meant")
    if len(entries) > 1:
        raise UnreadableError(
            f"it holds {len(entries):,} separate series or pictures; choose the files of just one"
        )


def _refuse_detached(path: Path) -> None:
    """A volume's header can name any file on this machine as its voxels."""
    if is_volume(path.name) and not is_self_contained(str(path)):
        raise UnreadableError(
            "it is damaged, or a header whose voxels are in another file; "
            "save the volume as one .nii.gz, .nrrd or .mha file"
        )
