"""Whatever a table holds, it is read rightly or refused with a message, and soon."""

import csv
import io
import math
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import picture, save
from test_region_tables import APARC_STATS, ASEG, ASEG_STATS

from likecase import Entry, LikecaseError, limits
from likecase.sources.cache import SourceCache
from likecase.sources.gathering import gather, queries_in
from likecase.sources.tables.label_tables import LabelTable
from likecase.sources.tables.numerals import number
from likecase.sources.tables.options import TableOpener
from likecase.sources.vectors import read_vectors

COCO_BOXES = '[{"image_id":1,"category_id":2,"bbox":[1,2,3,4]}]}'
SAMPLES = [
    ("boxes.csv", "path,label,patient,x,y,width,height\na.png,cyst,007,1,2,30,40\nb.png,,8,,,,\n"),
    (
        "points.csv",
        "path;label;x;y;z;x_mm;y_mm;z_mm;slice;mask\na.nii;b;1,5;2;3;;;;4;\nb;;;;;1;2;3",
    ),
    ("scans.csv", "patient,pet,mr,atlas,id\na,p.nii,m.nii,a.nii,1\na,q.nii,m.nii,a.nii,2\n"),
    ("forms.csv", "image,dx,A,B,x1,y1,x2,y2,bbox,report\na,b|c,1,0,1,2,3,4,,a.txt\n"),
    ("coco.json", '{"images":[{"id":1,"file_name":"a.png"}],"annotations":' + COCO_BOXES),
    ("wide.csv", ASEG),
    ("turned.txt", "lh.aparc.area a b\nlh_insula_area 10 11\nlh_cuneus_area 20 21\n"),
    ("long.csv", "id,hemi,roi,measure,value,age\na,lh,x,area,1.5,60\na,lh,y,area,2,60\n"),
    ("lh.aparc.stats", APARC_STATS),
    ("aseg.stats", ASEG_STATS),
]
PIECES = [
    *",;\t|\"' \n\r\0.-#=~/\\:²\u0663\ufeff\u2028",
    *("path", "label", "id", "total", "x", "NA", "nan", "inf", "1e999", "1,234", "1.2E+11", "C:\\"),
    *("..", "a.zip/", '""', "9" * 5000),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10_000),
        st.integers(0, 12),
        st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=5,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    save(folder / "a.png", picture())
    return folder


def mutated(path, data, edits):
    for place, length, piece in edits:
        start = place % (len(data) + 1)
        data = data[:start] + piece + data[start + length :]
    path.write_bytes(data)
    return path


def label_table(path):
    return LabelTable(TableOpener().open(path), SourceCache())


def read_in_every_way(path):
    for read in (label_table, lambda path: queries_in([path])):
        with suppress(LikecaseError):
            read(path)
    with suppress(LikecaseError):
        for entry in gather([path], SourceCache())[0]:
            assert all(entry.facts.values())
            assert all(map(math.isfinite, entry.annotation.numbers if entry.annotation else ()))


def workbook(rows, **cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def xlsx_with(change):
    book = zipfile.ZipFile(io.BytesIO(workbook([["path", "label"], ["a.png", "cyst"]])))
    members = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(members | {sheet: change(members[sheet])})


def ods(text, *, rows=1, columns=1):
    def row(text, rows, columns):
        return (
            f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell '
            f'table:number-columns-repeated="{columns}" office:value-type="string">'
            f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
        )

    cells = row("path", 1, 1) + row(text, rows, columns)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="a">{cells}</table:table>',
        }
    )


@pytest.mark.parametrize(("name", "text"), SAMPLES, ids=[name for name, _ in SAMPLES])
@given(edits=EDITS)
def test_damaged_table_is_read_or_refused(folder, name, text, edits):
    read_in_every_way(mutated(folder / name, text.encode(), edits))


@given(edits=EDITS)
def test_damaged_sheet_is_read_or_refused(folder, edits):
    path = folder / "m.xlsx"
    path.write_bytes(xlsx_with(lambda sheet: mutated(path, sheet, edits).read_bytes()))
    with suppress(LikecaseError):
        label_table(path)


@given(edits=EDITS)
def test_damaged_npy_file_gives_finite_vectors_or_is_refused(folder, edits):
    np.save(file := io.BytesIO(), np.ones((2, 3)))
    with suppress(LikecaseError):
        vectors = read_vectors(mutated(folder / "v.npy", file.getvalue(), edits))
        assert vectors.ndim == 2
        assert np.isfinite(vectors).all()


@pytest.mark.parametrize("array", [[1j, 2], ["1", "2"], [1e300, 1], [[], []]])
def test_vectors_that_are_not_real_and_finite_are_refused(array):
    with pytest.raises(LikecaseError):
        read_vectors(np.array(array))


@given(
    notes=st.lists(st.text('ab,;\t| "\n', max_size=8).map("é{}.".format), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_the_csv_module_writes_is_read_back(folder, notes, separator, encoding):
    with open(folder / "m.csv", "w", encoding=encoding, newline="") as file:
        rows = [("note", "path"), *((note, "a.png") for note in notes)]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [entry.columns["note"] for entry in queries_in([folder / "m.csv"])] == notes


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_number_is_read_back_in_each_countrys_spelling(value, marks):
    cell = f"{value:,.4f}".translate(str.maketrans(",.", marks))
    assert number(cell, marks[1]) == round(value, 4)


NUMBERS = st.floats() | st.integers() | st.text("12.-e", max_size=4) | st.none()


@given(st.sampled_from(["box", "point"]), NUMBERS | st.lists(NUMBERS, max_size=5))
def test_mark_is_finite_numbers_as_many_as_were_given_or_is_refused(kind, numbers):
    with suppress(LikecaseError):
        if mark := Entry("a.png", **{kind: numbers}).annotation:
            assert isinstance(numbers, list)
            assert mark.numbers == pytest.approx(list(map(float, numbers)), abs=0.5, rel=1e-9)


def numbered(pattern, count):
    return "".join(map(pattern.format, range(count)))


LONG = {
    "columns.csv": "path,label" + numbered(",c{}", 30_000) + "\na.png,b",
    "gaps.csv": "id" + numbered(",lh_{}", 5000) + "\na" + ",1.5" * 5000 + numbered("\ns{},2", 5000),
    "path.csv": "path,label\nC:\\" + "a\\" * 60_000 + ",b",
    "header.stats": "# a " + "lh." * 50_000 + "\n" + ASEG_STATS,
}


@pytest.mark.parametrize("name", LONG)
def test_long_input_takes_no_quadratic_time(folder, name):
    (folder / name).write_text(LONG[name])
    start = time.process_time()
    read_in_every_way(folder / name)
    assert time.process_time() - start < 8


def test_ods_file_is_read(folder):
    (folder / "m.ods").write_bytes(ods("a.png"))
    assert [entry.path for entry in queries_in([folder / "m.ods"])] == [str(folder / "a.png")]


MERGES = b'<row r="99999"><c r="A99999"><v>1</v></c></row></sheetData><mergeCells>%b</mergeCells>'
BOMBS = {
    "furthest.xlsx": lambda: workbook([["path"]], XFD1048576=1),
    "far.xlsx": lambda: workbook([["path"]], ALL100000=1),
    "merges.xlsx": lambda: xlsx_with(
        lambda sheet: sheet.replace(
            b"</sheetData>", MERGES % (b'<mergeCell ref="B2:B99999"/>' * 50_000)
        )
    ),
    "padded.xlsx": lambda: xlsx_with(lambda sheet: sheet.ljust(limits.TABLE_BYTES + 1)),
    "cells.ods": lambda: ods("a", rows=10**6, columns=90),
    "text.ods": lambda: ods("a" * 10**5, rows=10**6),
    "huge.csv": None,
}
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from likecase import LikecaseError
from likecase.sources.gathering import queries_in
from likecase.sources.isolation import stop_workers
try:
    queries_in(sys.argv[1:])
except LikecaseError as error:
    stop_workers()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(error if usage.ru_utime < 8 else "slow")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux only")
@pytest.mark.parametrize("name", BOMBS)
def test_table_that_is_or_grows_too_large_is_refused_quickly(tmp_path, name):
    with open(tmp_path / name, "wb") as file:
        file.write(BOMBS[name]()) if BOMBS[name] else file.truncate(2**34)
    command = [sys.executable, "-c", CAPPED, tmp_path / name]
    assert "over 256 MiB" in subprocess.run(command, capture_output=True, text=True).stdout
