"""What kind of source a table is, and the annotation files that a folder holds."""

import os
from collections.abc import Iterator, Sequence

from likecase.errors import LikecaseError
from likecase.progress import notify
from likecase.sources.brains.layouts import has_anatomy, names_subjects
from likecase.sources.brains.subjects import SCANS, Subjects
from likecase.sources.cache import SourceCache
from likecase.sources.folders import Files
from likecase.sources.source import Source
from likecase.sources.tables import evidence
from likecase.sources.tables.annotations import FORMS
from likecase.sources.tables.coco import coco_table, looks_like_coco
from likecase.sources.tables.finding import DiskSearch
from likecase.sources.tables.manifests import Manifest
from likecase.sources.tables.options import TableOpener
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.rows import RowReader
from likecase.sources.tables.table import Table, listed
from likecase.sources.tables.yolo import looks_like_yolo, yolo_table

JSON_FILES = 50
"""So many of a folder's JSON files, the shallowest first, are looked into."""


def names_subjects_or_scans(column: str) -> bool:
    return column in SCANS or names_subjects(column)


def table_source(roles: Roles, cache: SourceCache, folders: Sequence[str]) -> Source | None:
    """The table as a manifest of images or of brain scans. None if it holds regional values.

    Its images are looked for beside it, and in `folders`.
    """
    table = roles.table
    has_path = "path" in table.columns or bool(roles.given.get("path"))
    scans = [column for column in SCANS if column in table.columns]
    if scans and not has_path and evidence.are_file_names(table.sample(scans[0])):
        return Subjects.of_scans(roles.renamed_table())
    has_subjects = any(map(names_subjects, roles.renamed_table().columns))
    is_about_images = has_path or _is_about_images(roles)
    # Subjects often have folders of their names nearby, which would pass for their images.
    if is_about_images or not (has_subjects and has_anatomy(table)):
        disk = DiskSearch(table, cache, folders)
        if images := disk.image_column(roles):
            return Manifest(RowReader(roles, disk.locate), images, cache)
    if scans and not has_path:
        return Subjects.of_scans(roles.renamed_table())
    if (has_anatomy(table) and not has_path) or (has_subjects and not is_about_images):
        return None
    raise LikecaseError(
        f"{table.name}: no row matched, since it has no column named path, and none of its columns "
        f"({listed(table.headings)}) names files under {table.folder}. Give it as the --labels "
        "of its images' folder, or name the column with --column path=HEADING."
    )


def _is_about_images(roles: Roles) -> bool:
    """Whether the table has names of images, or boxes, whether or not their files are there."""
    table = roles.table
    return (
        any(evidence.are_file_names(table.sample(column)) for column in table.columns)
        or any(not evidence.are_numbers(table.sample(c)) for c in evidence.usual_columns(roles))
        or any(all(map(roles.candidates, form)) for form in FORMS if len(form) == 4)
    )


def annotation_sources(
    folder: Files, tables: TableOpener, cache: SourceCache, *, is_labelled: bool
) -> Iterator[Source]:
    """The lesions of the COCO and YOLO files in a folder, but for those that the run names.

    Unless the folder `is_labelled`, each whole image gets the labels of its lesions.
    """
    top, files = str(folder.origin), folder.other_files
    jsons = sorted((path for path in files if path.lower().endswith(".json")), key=len)
    paths = [path for path in jsons[:JSON_FILES] if looks_like_coco(path)]
    for path in paths + [top] * looks_like_yolo(files):
        try:
            read = yolo_table if path == top else coco_table
            table: Table = read(path, whole_images=not is_labelled)
            if not tables.has_opened(table.origin):
                yield from filter(None, [table_source(Roles(table, {}), cache, [top])])
        except LikecaseError as error:  # The images themselves are what was asked for.
            notify(f"Left out the boxes of {os.path.relpath(path)}: {error}")
