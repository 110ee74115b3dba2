"""FreeSurfer's names for regions and measures, and its raw `.stats` files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from likecase.errors import LikecaseError
from likecase.sources.brains.names import MEASURES, is_summary, region_name, split_measure
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.numerals import is_missing, number
from likecase.sources.tables.text import read_text

CORNER = re.compile(rf"(?:([lr]h)_(\w+?)|measure)_({'|'.join(MEASURES)})")
"""The first heading from aparcstats2table (lh.aparc.area) or asegstats2table (Measure:volume)."""

STATS_MEASURES = (
    *("surfarea", "grayvol", "thickavg", "thickstd", "meancurv", "gauscurv", "foldind", "curvind"),
    *("volume_mm3", "normmean", "normstddev"),
)


class Reading(NamedTuple):
    """One cell: a region's measure, or with no region a fact's name and text."""

    row: int
    subject: str
    region: str
    name: str
    value: float | str


def cortical_region(side: str, parcellation: str, name: str) -> str:
    """Other parcellations reuse the default's names for other borders, so theirs are marked."""
    mark = column_name(parcellation).removeprefix("aparc")
    return region_name(f"{side}_{mark}_{name}")


def table_column(corner: re.Match[str], column: str) -> tuple[str, str]:
    """The region and measure that a heading means in a table with this first heading."""
    side, parcellation, measure = corner.groups()
    region, named = split_measure(column)
    if named not in MEASURES:
        named = MEASURES[measure]
    if side and not region.startswith(f"{'r' if side == 'lh' else 'l'}h_"):
        return cortical_region(side, parcellation, region.removeprefix(f"{side}_")), named
    return region_name(region), named


def stats_readings(path: str) -> Iterator[Reading]:
    header: dict[str, str] = {}
    rows = []
    for row, line in enumerate(read_text(path).splitlines(), 1):
        if not line.startswith("#"):
            rows += [(row, line.split())] if line.strip() else []
        elif len(words := line[1:].split(None, 1)) == 2:
            header[words[0]] = words[1].strip()
    columns = header.get("ColHeaders", "").lower().split()
    measures = [column for column in columns if column in STATS_MEASURES]
    if "structname" not in columns or not measures:
        raise LikecaseError(
            f"{path} holds no table of regions. Use aseg.stats, lh.aparc.stats or their like."
        )
    folder = Path(os.path.abspath(path)).parent
    subject = (
        header.get("subjectname") or (folder.parent if folder.name == "stats" else folder).name
    )
    # The file's name comes first, since lh.aparc.pial.stats names the annotation of lh.aparc.stats.
    named = re.search(r"([lr]h)\.(\S{1,99}?)\.(stats|annot)", f"{Path(path).name} {header}")
    side, parcellation = named.group(1, 2) if named else (header.get("hemi", ""), "aparc")
    for row, cells in rows:
        if len(cells) != len(columns):
            raise LikecaseError(
                f"{path}, row {row}: it has {len(cells)} cells under {len(columns)} headings. "
                "The file may be cut short; copy it again."
            )
        cell = dict(zip(columns, cells, strict=True))
        region = region_name(cell["structname"])
        if is_summary(region):
            continue
        if "thickavg" in cell:
            region = cortical_region(header.get("hemi", side), parcellation, region)
        for column in measures:
            if (value := number(cell[column])) is not None:
                yield Reading(row, subject, region, MEASURES[column], value)
            elif not is_missing(cell[column].lstrip("-")):
                raise LikecaseError(f"{path}, row {row}: its {column} is not a number. Correct it.")
