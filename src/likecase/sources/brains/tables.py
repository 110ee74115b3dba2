"""Subjects from tables of regional values, merged over any number of files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from likecase.cases.subject import Subject
from likecase.errors import LikecaseError
from likecase.progress import counted, notify
from likecase.sources.brains.freesurfer import Reading, stats_readings
from likecase.sources.brains.layouts import table_readings
from likecase.sources.tables.table import Row, Table

CORTICAL_SIZES = ("area", "thickness", "volume")


def read_subjects(files: Sequence[Table | str]) -> dict[str, tuple[Subject, Row]]:
    """Each subject's values and facts, from tables and the paths of .stats files."""
    # Subject → region → measure → value, with the facts under the region "".
    found = defaultdict[str, defaultdict[str, dict[str, Any]]](lambda: defaultdict(dict))
    for file, reading in _readings(files):
        _, subject, region, name, value = reading
        if found[subject][region].setdefault(name, value) != value:
            raise _conflict(files, file, reading)
    facts = {subject: regions.pop("", {}) for subject, regions in found.items()}
    if columns := sorted(set().union(*facts.values())):
        notify(f"These columns are never ranked on: {_few(columns, len(columns), 12)}.")
    subjects = {name: Subject(dict(regions)) for name, regions in found.items()}
    _report_gaps(subjects)
    return {name: (subject, facts[name]) for name, subject in subjects.items() if subject.values}


def _readings(files: Iterable[Table | str]) -> Iterator[tuple[str, Reading]]:
    for file in files:
        name = file if isinstance(file, str) else file.name
        for one in stats_readings(file) if isinstance(file, str) else table_readings(file):
            # FreeSurfer writes a size of zero for a piece of cortex that it did not find.
            if one.value or not (one.name in CORTICAL_SIZES and one.region[:3] in ("lh_", "rh_")):
                yield name, one


def _conflict(files: Sequence[Table | str], file: str, reading: Reading) -> LikecaseError:
    # Reading again is cheaper than remembering where each of millions of values came from.
    first_file, first = next(pair for pair in _readings(files) if pair[1][1:4] == reading[1:4])
    what = f"{reading.name} of {reading.region}" if reading.region else reading.name
    return LikecaseError(
        f"{file}, row {reading.row}: {reading.subject} has {reading.value} as the {what}, but "
        f"{first.value} in {first_file}, row {first.row}. Correct one of them, give each visit "
        "a name of its own, or end each heading with its measure, as in insula_thickness."
    )


def _report_gaps(subjects: Mapping[str, Subject]) -> None:
    columns = sorted({column for subject in subjects.values() for column in subject.columns})
    if not (count := sum(len(columns) - len(subject.columns) for subject in subjects.values())):
        return
    gaps = (
        f"{name} {region} {measure}"
        for name, subject in subjects.items()
        for region, measure in columns
        if measure not in subject.values.get(region, ())
    )
    notify(f"No value in {counted(count, 'cell')}: {_few(gaps, count, 3)}. The rest are used.")
    alike: dict[str, str] = {}
    for name in subjects:
        if (other := alike.setdefault(name.casefold().lstrip("0"), name)) != name:
            notify(f"{other} and {name} count as two subjects. If they are one, spell them alike.")
            break


def _few(names: Iterable[str], count: int, most: int) -> str:
    return ", ".join(islice(names, most)) + (f" and {count - most:,} more" if count > most else "")
