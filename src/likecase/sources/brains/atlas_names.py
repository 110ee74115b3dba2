"""The names of an atlas's regions, from a table beside it."""

import re
from contextlib import suppress
from pathlib import Path

from likecase.errors import LikecaseError
from likecase.sources.brains.names import region_name
from likecase.sources.formats import is_table
from likecase.sources.tables.parsing import open_table

NUMBER_COLUMNS = ("index", "id", "number", "value", "label_id", "roi", "label")
NAME_COLUMNS = ("name", "region", "label_name", "structure", "label")


def names_table(atlas: str) -> tuple[str, dict[int, str]]:
    """The path of the atlas's table and its names of regions, or "" and no names.

    It is the table whose file name shares most words with the atlas's, or is `labels`.
    """
    own, fits = _words(Path(atlas)), []
    for path in sorted(Path(atlas).parent.glob("*")):
        words = _words(path)
        if is_table(path.name) and (words & own or words <= {"labels", "names", "regions", "lut"}):
            fits.append((-len(words & own), len(words - own), str(path)))
    for *_, file in sorted(fits):
        with suppress(LikecaseError):
            if names := _names(file):
                return file, names
    return "", {}


def _words(path: Path) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", path.stem.lower())) - {"nii", "gz"}


def _names(path: str) -> dict[int, str]:
    """Label → name. Empty if the table is about something else."""
    table = open_table(path, NAME_COLUMNS.__contains__)
    name = next((column for column in NAME_COLUMNS if column in table.columns), "")
    key = next((c for c in NUMBER_COLUMNS if c in table.columns and c != name), "")
    if {"path", "patient", "subject", "atlas"}.intersection(table.columns):
        return {}
    return {
        int(number[1]): region_name(f"{row.get('hemisphere', '')} {row[name]}")
        for _, row in table.rows()
        if name in row and (number := re.fullmatch(r"(\d{1,9})([.,]0)?", row.get(key, "")))
    }
