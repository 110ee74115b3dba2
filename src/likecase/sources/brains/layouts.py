"""The cells of a table of regional values, whether it is wide, transposed or long."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from unicodedata import normalize

from likecase.errors import LikecaseError
from likecase.progress import counted, notify
from likecase.sources.brains import names
from likecase.sources.brains.freesurfer import CORNER, Reading, table_column
from likecase.sources.tables.columns import column_name, identifier, storable_cells
from likecase.sources.tables.headings import usual_role
from likecase.sources.tables.numerals import is_missing, is_number, number, number_reader
from likecase.sources.tables.table import Row, Table

KEY = re.compile(r"patient|(subject|subj|sub|participant|case)(_?id)?|ptid|id")
SUMMARY_ROW = re.compile(r"(grand )?total|sum|mean|average|median|sd", re.I)
REGION_KEYS = ("region", "roi", "structname", "structure", "parcel")
SIDE_KEYS = ("hemi", "hemisphere", "side")
FILES = re.compile(r"^(file|image|picture|dicom)")
SAMPLE = 200
"""The cells from which a column's kind is judged."""

Cell = tuple[int, str, str, str]
"""Its row's number, its subject, its column and its text, which is not missing."""
Meanings = dict[str, tuple[str, str]]
"""Column → its region and measure. A fact has no region, and a summary is left out."""


def names_subjects(column: str) -> bool:
    """Whether a column of this name shows the header of a table of regions."""
    return bool(KEY.fullmatch(column) or CORNER.fullmatch(column))


def has_anatomy(table: Table) -> bool:
    """Whether its headings or numbers are plainly those of brain regions."""
    if any(column in REGION_KEYS for column in table.columns) or _corner(table):
        return True
    named = (c for c in table.columns if names.is_anatomical(c) and not usual_role(c))
    return any(any(map(is_number, table.sample(column)[:5])) for column in named)


def table_readings(table: Table) -> Iterator[Reading]:
    """Each value and fact in the table."""
    cells = _layout(table)
    sample = (str(cell.value) for cell in cells() if cell.region)
    read = number_reader(sample, table.separator)
    for row, subject, region, name, text in cells():
        if not region:
            for fact in table.at(row, storable_cells, {name: normalize("NFC", str(text))}).items():
                yield Reading(row, subject, "", *fact)
        elif (value := table.at(row, read, f"{name} of {region}", text)) is not None:
            yield Reading(row, subject, region, name, value)


def _corner(table: Table) -> re.Match[str] | None:
    """The first heading, if it is one that FreeSurfer's table scripts write."""
    # Only its punctuation tells lh.aparc.area from lh_insula_area.
    marked = [column_name(name) for name in table.headings if re.search(r"[.:]|aparc", name, re.I)]
    return CORNER.fullmatch(marked[0]) if marked and not KEY.fullmatch(table.columns[0]) else None


def _layout(table: Table) -> Callable[[], Iterator[Reading]]:
    """A function that lists the readings, with their values still as text."""
    corner = _corner(table)
    keys = [column for column in table.columns if KEY.fullmatch(column)]
    if not (corner or keys):
        raise table.error(
            table.header_row,
            "no column is named patient, subject or id. Add or rename one, bearing in mind "
            "that its cells are shown, which those of a patient id never are.",
        )
    key = corner[0] if corner else min(keys, key=lambda key: (key != "patient", key == "id"))
    if bare := [subject for _, subject, cells in _subjects(table, key) if not cells]:
        notify(f"{table.name}: left out {counted(len(bare), 'row')} with no values, as {bare[0]}.")
    if not corner and any(column in REGION_KEYS for column in table.columns):
        return _long(table, key)
    cells = partial(_transposed if corner and _is_transposed(table, key) else _wide, table, key)
    meanings = _meanings(cells(), corner)
    regions = {region for region, _ in meanings.values()} - {""}
    # A table of labels may well have a number or two of its own, and a manifest more.
    is_regional = len(regions) > 2 and not any(map(FILES.match, table.columns))
    if not (is_regional or any(map(names.is_anatomical, regions))):
        raise _not_regional(table)
    return lambda: (
        Reading(row, subject, *meanings[column], text)
        for row, subject, column, text in cells()
        if column in meanings
    )


def _not_regional(table: Table) -> LikecaseError:
    return LikecaseError(
        f"{table.name} has no column named path, no column that names files near it, and no "
        "regional values. Give it as the --labels of its images, or use --column path=HEADING."
    )


def _subjects(table: Table, key: str) -> Iterator[tuple[int, str, Row]]:
    """Each row's number, subject and filled cells, without rows of totals or means."""
    for row, cells in table.rows():
        subject = table.at(row, identifier, normalize("NFC", cells.pop(key, "")))
        if cells and is_missing(subject):
            raise table.error(row, f"its {key} is empty. Name the subject or delete the row.")
        if not (is_missing(subject) or SUMMARY_ROW.fullmatch(subject)):
            yield row, subject, {name: text for name, text in cells.items() if not is_missing(text)}


def _wide(table: Table, key: str) -> Iterator[Cell]:
    for row, subject, cells in _subjects(table, key):
        yield from ((row, subject, *cell) for cell in cells.items())


def _is_transposed(table: Table, key: str) -> bool:
    def anatomy(headings: list[str]) -> float:
        return sum(map(names.is_anatomical, headings)) / max(len(headings), 1)

    firsts = [column_name(cells.get(key, "")) for _, cells in islice(table.rows(), SAMPLE)]
    return anatomy(firsts) > anatomy([name for name in table.columns if name and name != key])


def _transposed(table: Table, key: str) -> Iterator[Cell]:
    subjects = dict(zip(table.columns, table.headings, strict=True))
    # Columns without numbers are no subjects, but remarks on the regions.
    numeric = {column for _, _, column, text in _wide(table, key) if is_number(text)}
    for row, heading, column, text in _wide(table, key):
        if column in numeric:
            yield row, normalize("NFC", subjects[column]), column_name(heading), text


def _meanings(cells: Iterable[Cell], corner: re.Match[str] | None) -> Meanings:
    """Sort columns into regions and facts. A doubtful one is a fact, lest a label be ranked on."""
    samples = defaultdict[str, list[str]](list)
    for _, _, column, text in cells:
        if len(samples[column]) < SAMPLE:
            samples[column].append(text)

    def may_be_region(column: str, sample: list[str]) -> bool:
        if names.is_fact(column):
            return False
        if names.WITH_MEASURE.fullmatch(column):
            return True
        if all(number(text) == 0 for text in sample):
            return names.is_anatomical(column)
        # Among a few subjects, a measurement may well be 2.0 by chance.
        code = r"-?\d([.,]0)?" if len(sample) > 4 else r"-?\d"
        codes = all(re.fullmatch(code, text) for text in sample)
        return not codes and 2 * sum(map(is_number, sample)) > len(sample)

    columns = [column for column in samples if not names.is_summary(column)]
    regions = [column for column in columns if may_be_region(column, samples[column])]
    # Where most are named after anatomy, or numbered alike as A1 and A2 are, the rest are facts.
    families = defaultdict[str, list[str]](list)
    for column in regions:
        families["" if names.is_anatomical(column) else re.sub(r"\d+", "0", column)].append(column)
    regions = next((alike for alike in families.values() if 2 * len(alike) > len(regions)), regions)
    meanings = {column: ("", column) for column in columns}
    for column in regions:
        region, measure = table_column(corner, column) if corner else names.split_measure(column)
        meanings[column] = names.region_name(region), measure
    return meanings


def _long(table: Table, key: str) -> Callable[[], Iterator[Reading]]:
    """A row is one region of one subject. What is the same in all of a subject's rows is a fact."""
    region_key = next(column for column in REGION_KEYS if column in table.columns)
    measure_key = next((c for c in ("measure", "metric", "feature") if c in table.columns), "")
    others = set(table.columns) - {"", key, region_key, measure_key, *SIDE_KEYS}
    others = {c for c in others if c in names.MEASURES or not names.is_summary(c)}
    firsts: dict[tuple[str, str], str] = {}
    numeric = Counter[str]()
    for _, subject, column, text in _wide(table, key):
        if firsts.setdefault((subject, column), text) != text:
            numeric[column] += 1 if is_number(text) else -1
    facts = {c for c in others if names.is_fact(c) or not (c in numeric or c in names.MEASURES)}
    if not (measures := {c for c in others - facts if numeric[c] >= 0}):
        raise _not_regional(table)
    is_fact, is_summary = cache(names.is_fact), cache(names.is_summary)

    def each() -> Iterator[Reading]:
        for row, subject, cells in _subjects(table, key):
            if cells and region_key not in cells:
                raise table.error(row, f"its {region_key} is empty. Name it or delete the row.")
            region = names.region_name(" ".join(cells.get(c, "") for c in (*SIDE_KEYS, region_key)))
            for column, text in cells.items():
                name = column_name(cells.get(measure_key, column) if column == "value" else column)
                if column in facts or (column in measures and is_fact(region)):
                    yield Reading(row, subject, "", column if column in facts else region, text)
                elif column in measures and not (is_summary(region) or is_fact(name)):
                    yield Reading(row, subject, region, names.MEASURES.get(name, name), text)

    return each
