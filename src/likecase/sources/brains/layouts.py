"""The cells of a table of regional values, whether it is wide, transposed or long."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from unicodedata import normalize

from likecase.errors import LikecaseError
from likecase.sources.brains import names
from likecase.sources.brains.freesurfer import CORNER, Reading, table_column
from likecase.sources.brains.numerals import decimal_mark, is_missing, is_number, number
from likecase.sources.tables.columns import column_name, kept
from likecase.sources.tables.parsing import Row, Table, open_table

KEYS = ("patient", "subject", "id")
KEY = re.compile(r"patient|(subject|subj|sub|participant|case)(_?id)?|ptid|id")
SUMMARY_ROW = re.compile(r"(grand )?total|sum|mean|average|median|sd", re.I)
REGION_KEYS = ("region", "roi", "structname", "structure", "parcel")
SIDE_KEYS = ("hemi", "hemisphere", "side")
SAMPLE = 200
"""The subjects from which a column's kind and the decimal mark are judged."""

Cell = tuple[int, str, str, str]
"""Its row's number, its subject, its column and its text."""
Meanings = Mapping[str, tuple[str, str]]
"""Column → its region and measure. A fact has no region, and a summary is left out."""


def open_region_table(path: str) -> Table:
    # Spaces come last, since they also part the words of headings.
    with suppress(LikecaseError):
        if len((table := open_table(path, KEYS, is_key=_is_key)).columns) > 1:
            return table
    with suppress(LikecaseError):
        table = open_table(path, KEYS, is_key=_is_key, separators=" ")
        if _is_key(table.columns[0]) and not re.search(r"[,;\t|]", "".join(table.headings)):
            return table
    return open_table(path, KEYS, is_key=_is_key)


def table_readings(table: Table) -> Iterator[Reading]:
    # Only its punctuation tells lh.aparc.area from lh_insula_area.
    marked = [column_name(name) for name in table.headings if re.search(r"[.:]|aparc", name, re.I)]
    corner = next(filter(None, map(CORNER.fullmatch, marked[:1])), None)
    if corner and KEY.fullmatch(table.columns[0]):
        corner = None
    keys = [column for column in table.columns if KEY.fullmatch(column)]
    if not (corner or keys):
        raise table.fault(
            table.header_row,
            "no column is named patient, subject or id. Add or rename one, bearing in mind that "
            "its cells are shown, which those of a patient id never are.",
        )
    key = corner[0] if corner else min(keys, key=lambda key: (key != "patient", key == "id"))
    if not corner and any(column in REGION_KEYS for column in table.columns):
        cells, meanings = _long(table, key)
    else:
        transposed = corner and _is_transposed(table, key)
        cells = partial(_transposed if transposed else _wide, table, key)
        meanings = _meanings(_samples(table, cells(), whole=bool(transposed)), corner)
    mark = _mark(table, (cell for cell in cells() if meanings.get(cell[2], ("",))[0]))
    for row, subject, column, text in cells():
        if not (meaning := meanings.get(column)):
            continue
        region, name = meaning
        if not region:
            yield from (
                Reading(row, subject, "", *fact)
                for fact in kept({name: normalize("NFC", text)}).items()
            )
        elif (value := number(text, mark)) is not None or is_missing(text):
            yield Reading(row, subject, region, name, value)
        else:
            raise table.fault(
                row, f"the {name} of {region} is {text!r}, not a number. Correct it or empty it."
            )


def _is_key(column: str) -> bool:
    # The last two are no keys, but they show the header of a table that is then turned down.
    return bool(
        KEY.fullmatch(column) or CORNER.fullmatch(column) or column in ("patient_id", "path")
    )


def _subjects(table: Table, key: str) -> Iterator[tuple[int, str, Row]]:
    for row, cells in table.rows():
        subject = normalize("NFC", cells.pop(key, ""))
        if cells and is_missing(subject):
            raise table.fault(row, f"its {key} is empty. Name the subject or delete the row.")
        if not is_missing(subject) and not SUMMARY_ROW.fullmatch(subject):
            yield row, subject, cells


def _wide(table: Table, key: str) -> Iterator[Cell]:
    columns = [column for column in table.columns if column and column != key]
    for row, subject, cells in _subjects(table, key):
        for column in columns:
            yield row, subject, column, cells.get(column, "")


def _is_transposed(table: Table, key: str) -> bool:
    def anatomy(headings: list[str]) -> float:
        return sum(map(names.is_anatomical, headings)) / max(len(headings), 1)

    firsts = [column_name(cells.get(key, "")) for _, cells in islice(table.rows(), SAMPLE)]
    return anatomy(firsts) > anatomy([name for name in table.columns if name and name != key])


def _transposed(table: Table, key: str) -> Iterator[Cell]:
    subjects = dict(zip(table.columns, table.headings, strict=True))
    rows = [cells for _, cells in islice(table.rows(), SAMPLE)]
    for column in table.columns:
        texts = [text for cells in rows if not is_missing(text := cells.get(column, ""))]
        if texts and not any(map(is_number, texts)):
            del subjects[column]  # Remarks on the regions.
    for row, heading, cells in _subjects(table, key):
        for column, subject in subjects.items():
            if column and column != key:
                yield row, normalize("NFC", subject), column_name(heading), cells.get(column, "")


def _samples(table: Table, cells: Iterable[Cell], *, whole: bool) -> dict[str, list[str]]:
    samples: dict[str, list[str]] = {}
    for _, _, column, text in islice(cells, None if whole else SAMPLE * len(table.columns)):
        if len(sample := samples.setdefault(column, [])) < SAMPLE and not is_missing(text):
            sample.append(text)
    return samples


def _meanings(samples: Mapping[str, list[str]], corner: re.Match[str] | None) -> Meanings:
    """In doubt a column is a fact: a lost region costs little, and a label would leak."""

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
    if 2 * len(anatomical := list(filter(names.is_anatomical, regions))) > len(regions):
        regions = anatomical
    meanings = {column: ("", column) for column in columns}
    for column in regions:
        region, measure = table_column(corner, column) if corner else names.split_measure(column)
        meanings[column] = names.region_name(region), measure
    return meanings


def _long(table: Table, key: str) -> tuple[Callable[[], Iterator[Cell]], Meanings]:
    """A row is one region of one subject. What is the same in all of a subject's rows is a fact."""
    region_key = next(column for column in REGION_KEYS if column in table.columns)
    measure_key = next((c for c in ("measure", "metric", "feature") if c in table.columns), "")
    others = [c for c in table.columns if c not in ("", key, region_key, measure_key, *SIDE_KEYS)]
    others = [c for c in others if c in names.MEASURES or not names.is_summary(c)]
    firsts: dict[str, Row] = {}
    numeric: defaultdict[str, int] = defaultdict(int)
    for _, subject, cells in _subjects(table, key):
        first = firsts.setdefault(subject, {})
        for column, text in cells.items():
            if not is_missing(text) and first.setdefault(column, text) != text:
                numeric[column] += 1 if is_number(text) else -1
    facts = [c for c in others if names.is_fact(c) or not (c in numeric or c in names.MEASURES)]
    measures = [c for c in others if c not in facts and numeric[c] >= 0]
    # The regions are known only row by row, so the meanings grow as the cells are read.
    meanings = {column: ("", column) for column in facts}

    def each() -> Iterator[Cell]:
        for row, subject, cells in _subjects(table, key):
            if cells and region_key not in cells:
                raise table.fault(row, f"its {region_key} is empty. Name it or delete the row.")
            parts = (cells.get(column, "") for column in (*SIDE_KEYS, region_key))
            region = names.region_name(" ".join(parts))
            yield from ((row, subject, column, cells.get(column, "")) for column in facts)
            for column in measures if cells else ():
                name = column
                if column == names.UNNAMED and measure_key in cells:
                    name = column_name(cells[measure_key])
                if names.is_fact(region):
                    meanings[f"{region} {name}"] = "", region
                elif not (names.is_summary(region) or names.is_fact(name)):
                    meanings[f"{region} {name}"] = region, names.MEASURES.get(name, name)
                yield row, subject, f"{region} {name}", cells.get(column, "")

    return each, meanings


def _mark(table: Table, cells: Iterable[Cell]) -> str:
    sample = list(islice(cells, 50 * SAMPLE))
    if mark := decimal_mark(text for *_, text in sample):
        return mark
    row, *_, text = next(cell for cell in sample if "," in cell[3])
    raise table.fault(
        row,
        f"the comma in {text} may mark decimals or thousands. "
        "Save the table with decimal points and without marks for thousands.",
    )
