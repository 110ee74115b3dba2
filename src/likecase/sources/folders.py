"""A folder tree, a zip file or some loose files, as a source."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from likecase.cases.annotation import Annotation
from likecase.errors import NotACaseError, UnreadableError
from likecase.progress import counted, notify
from likecase.sources.archives import archive_of, is_archive, members
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import STATS, cases_in
from likecase.sources.entry import Entry, Failed
from likecase.sources.expanding import Expander
from likecase.sources.folder_labels import FolderLabels
from likecase.sources.formats import is_flat_picture, is_picture
from likecase.sources.mask_classes import class_names
from likecase.sources.masks import is_empty, paired_masks
from likecase.sources.source import Source

SKIPPED_MASK = Entry(Failed("", NotACaseError("mask")))


@dataclass(frozen=True)
class FolderOptions:
    labelled: bool = False
    """Whether each image is labelled by its folder."""
    masks: bool = False
    """Whether a mask beside an image marks its lesion."""


class Files(Source):
    """Pictures are listed anew on each pass. The rest must be held, to be joined into series."""

    def __init__(
        self,
        origin: str | None,
        paths: Callable[[], Iterable[str]],
        cache: SourceCache,
        options: FolderOptions,
    ) -> None:
        """`origin` is the folder or the zip file, or None for files that were named one by one."""
        self.origin, self.is_folder = origin, origin is not None
        self._paths, self._options = paths, options
        self._labels = None
        if origin and options.labelled:
            pictures_or_all = (
                filter(is_picture, self._with_members()) if is_archive(origin) else paths()
            )
            self._labels = FolderLabels(origin, pictures_or_all, is_zip=is_archive(origin))
        # A file that is named by itself is meant as a case, whatever it is called.
        self._masks = paired_masks(self._with_members, cache) if origin or options.masks else {}
        self._class_names = lru_cache(16)(class_names)
        self._masks_of: dict[str, list[str]] = {}
        for mask, images in self._masks.items() if options.masks else ():
            for image in images:
                self._masks_of.setdefault(image, []).append(mask)

        self.stats: list[str] = []
        """The files of FreeSurfer subjects."""
        self.other_files: list[str] = []
        """All but those, the masks and the pictures that are listed on each pass."""
        self._pictures = 0
        for path in paths():
            if self._is_plain_picture(path):
                self._pictures += 1
            elif os.path.basename(path) in STATS:
                self.stats.append(path)
            elif path not in self._masks:
                self.other_files.append(path)
        self._others: list[Entry] = []
        expand = Expander(cache)
        for entry in cases_in(self.other_files, cache, expected=origin is None):
            if entry.path not in self._masks:
                self._others += self._lesions(self._labelled(entry), expand, cache)
        self._report_masks()

    @property
    def has_images(self) -> bool:
        return bool(self._pictures) or not all(entry.is_no_case for entry in self._others)

    def __len__(self) -> int:
        return self._pictures + len(self._others)

    def __iter__(self) -> Iterator[Entry]:
        for path in self._paths() if self._pictures else ():
            if self._is_plain_picture(path):
                yield self._labelled(Entry(path))
        yield from self._others

    def _is_plain_picture(self, path: str) -> bool:
        return is_flat_picture(path) and path not in self._masks and path not in self._masks_of

    def _with_members(self) -> Iterator[str]:
        for path in self._paths():
            yield path
            with suppress(UnreadableError):  # A damaged zip file is named when it is listed.
                yield from members(path) if is_archive(path) else ()

    def _labelled(self, entry: Entry) -> Entry:
        if not self._options.labelled or isinstance(entry.image, Failed):
            return entry
        path = entry.files[0]
        # The folders in a zipped DICOM export are no classes, but the one that it lies in is.
        if not (self.origin and is_picture(path)):
            path = archive_of(path) or path
        if self._labels and path != self.origin:
            return self._labels.labelled(entry, path)
        return replace(entry, label=os.path.basename(os.path.dirname(path)))

    def _lesions(self, entry: Entry, expand: Expander, cache: SourceCache) -> list[Entry]:
        """The lesions that masks mark in the image, or the image itself if they mark none."""
        lesions = []
        for mask in self._masks_of.get(entry.path or "", ()):
            found = expand(replace(entry, annotation=Annotation.of(mask=mask)))
            if not (isinstance(found[0].image, Failed) and is_empty(mask, cache)):
                names = self._class_names(os.path.dirname(mask))
                lesions += [_named_by_class(lesion, names) for lesion in found]
        return lesions or [entry]

    def _report_masks(self) -> None:
        if self._options.masks and not self._masks:
            notify(f"{self.origin or 'The files'}: no mask lies beside an image, so all are whole.")
        elif self._masks and not self._options.masks:
            self._others += [SKIPPED_MASK] * len(self._masks)
            example = os.path.relpath(next(iter(self._masks)), self.origin)
            notify(
                f"Left out {counted(len(self._masks), 'mask')}, such as {example}. "
                "--masks makes each the lesion of its image."
            )


def _named_by_class(lesion: Entry, names: dict[int, str]) -> Entry:
    value = lesion.annotation.mask_value if lesion.annotation else None
    return replace(lesion, label=names[value]) if value in names else lesion
