"""Subjects from tables of regional values, merged over any number of files."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from likecase.errors import LikecaseError
from likecase.progress import counted, notify
from likecase.sources.brains.freesurfer import Reading, is_stats, stats_readings
from likecase.sources.brains.layouts import REGION_KEYS, open_region_table, table_readings
from likecase.sources.brains.names import is_anatomical, is_fact
from likecase.sources.formats import is_table
from likecase.subject import Subject

MANIFEST_COLUMNS = {"path", "pet", "mr", "atlas"}
CORTICAL_SIZES = ("area", "thickness", "volume")


@dataclass(frozen=True)
class TableSubject:
    subject: Subject
    files: tuple[str, ...]
    facts: Mapping[str, str]
    """The cells that are no region's, such as the label and age, under their usual names."""


def is_region_table(path: str | os.PathLike[str]) -> bool:
    """Whether the file is for `read_subjects`, which names any fault in it."""
    path = os.fspath(path)
    try:
        if is_stats(path):
            return any(stats_readings(path))
        table = open_region_table(path) if is_table(path) else None
    except LikecaseError:
        return False
    if not table or MANIFEST_COLUMNS.intersection(table.columns):
        return False
    try:
        regions = {reading.region for reading in islice(table_readings(table), 5000)} - {""}
    except LikecaseError:
        columns = [column for column in table.columns if not is_fact(column)]
        return any(is_anatomical(column) or column in REGION_KEYS for column in columns)
    # A table of labels may well have a number or two of its own.
    return len(regions) > 2 or any(map(is_anatomical, regions))


def read_subjects(paths: Iterable[str | os.PathLike[str]]) -> dict[str, TableSubject]:
    """Each subject by name, with its values from all the files. What is missing is reported."""
    files = list(dict.fromkeys(os.fspath(path) for path in paths))
    # Subject → region → measure → value, with the facts under the region "".
    found: defaultdict[str, defaultdict[str, dict[str, float | str]]]
    found = defaultdict(lambda: defaultdict(dict))
    sources: defaultdict[str, dict[str, None]] = defaultdict(dict)
    empty: set[tuple[str, str, str]] = set()
    for path in files:
        regional = False
        for reading in _readings(path):
            _, subject, region, name, value = reading
            sources[subject][path] = None
            regional |= bool(region)
            if value is None:
                empty.add((subject, region, name))
            elif found[subject][region].setdefault(name, value) != value:
                raise _conflict(files, path, reading)
        if not regional:
            raise LikecaseError(
                f"{path} has no regional values. It needs a row for each subject, "
                "and a column of numbers for each region."
            )
    subjects = {}
    for subject, paths_of_subject in sources.items():
        facts = {name: str(text) for name, text in found[subject].pop("", {}).items()}
        if values := found.pop(subject):
            measured = Subject(dict(values))  # type: ignore[arg-type]
            subjects[subject] = TableSubject(measured, tuple(paths_of_subject), facts)
    _report(subjects, [name for name in sources if name not in subjects], empty)
    return subjects


def _readings(path: str) -> Iterator[Reading]:
    for reading in (
        stats_readings(path) if is_stats(path) else table_readings(open_region_table(path))
    ):
        # FreeSurfer writes a size of zero for a piece of cortex that it did not find.
        lost = reading.value == 0 and reading.name in CORTICAL_SIZES
        cortical = lost and reading.region.startswith(("lh_", "rh_"))
        yield reading._replace(value=None) if cortical else reading


def _conflict(files: list[str], path: str, reading: Reading) -> LikecaseError:
    # Reading again is cheaper than remembering where each of millions of values came from.
    first_path, first = next(
        (file, other)
        for file in files
        for other in _readings(file)
        if other[1:4] == reading[1:4] and other.value is not None
    )
    what = f"{reading.name} of {reading.region}" if reading.region else reading.name
    return LikecaseError(
        f"{path}, row {reading.row}: {reading.subject} has {reading.value} as the {what}, but "
        f"{first.value} in {first_path}, row {first.row}. Correct one of them, give each visit "
        "a name of its own, or end each heading with its measure, as in insula_thickness."
    )


def _report(
    subjects: Mapping[str, TableSubject], left_out: list[str], empty: set[tuple[str, str, str]]
) -> None:
    if facts := sorted({name for subject in subjects.values() for name in subject.facts}):
        notify(
            f"These columns are not taken as regions, and are never ranked on: {_few(facts, 12)}."
        )
    if left_out:
        notify(f"Left out {counted(len(left_out), 'subject')} with no values: {_few(left_out)}.")
    gaps = sorted(
        (subject, region, name)
        for subject, region, name in empty
        if subject in subjects and name not in subjects[subject].subject.values.get(region, ())
    )
    if cells := [" ".join(gap) for gap in gaps]:
        notify(f"No value in {counted(len(cells), 'cell')}: {_few(cells)}. The rest are used.")
    columns = {
        (region, name)
        for subject in subjects.values()
        for region, measures in subject.subject.values.items()
        for name in measures
    }
    blanks = Counter(gap[0] for gap in gaps if gap[1:] in columns)
    short = [
        name
        for name, subject in subjects.items()
        if sum(map(len, subject.subject.values.values())) + blanks[name] < len(columns)
    ]
    if short:
        values = subjects[short[0]].subject.values
        region, name = min(pair for pair in columns if pair[1] not in values.get(pair[0], ()))
        notify(
            f"Some tables or regions are missing for {counted(len(short), 'subject')}: "
            f"{_few(short)}. The first has no {name} of {region}. The rest are used."
        )


def _few(names: Collection[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(islice(names, most)) + more
