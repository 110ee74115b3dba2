import os
import pickle

import openpyxl
import pandas
import pytest
from samples import picture, save

from likecase import Entry, LikecaseError
from likecase.sources.cache import SourceCache
from likecase.sources.gathering import gather, queries_in

CLEAN = """path,label,patient,x,y,width,height
scans/a.png,œdème,007,1,2,30,40
scans/b.png,None,1e3,,,,
"""
EXPECTED = [("a.png", "œdème", "007", "1,2,30,40"), ("b.png", "None", "1e3", "None")]


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        save(tmp_path / "scans" / f"{name}.png", picture())
    return tmp_path


def parsed(source, folder):
    entries = queries_in([source])
    prefix = f"{folder}/scans/"
    return [(e.path.removeprefix(prefix), e.label, e.patient, str(e.region)) for e in entries]


SPELLINGS = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "pipes": CLEAN.replace(",", "|").encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel ansi": CLEAN.encode("cp1252"),
    "excel unicode": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "title": ("Cases by path, March; draft\n\n" + CLEAN).encode(),
    "title with a key": ("Path,D:\\export\n" + CLEAN).encode(),
    "spaces": CLEAN.replace(",,,,", "").replace(",", " ").encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,,,,\n\n").encode(),
    "total row": (CLEAN + "Total,,,1,2,30,40").encode(),
    "padded with NUL": CLEAN.replace("œdème", "œdème\0").encode(),
    "capitals": CLEAN.replace("path,label,patient", "PATH, Label,Patient ").encode(),
    "backslashes": CLEAN.replace("scans/", ".\\SCANS\\").encode(),
    "drive": CLEAN.replace("scans/", "C:\\Users\\me\\scans\\").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(";30;", ";29,6;").encode(),
    "guarded id": CLEAN.replace("007", '"=""007"""').encode(),
    "missing values": CLEAN.replace(",,,,", ",NA,NA,NA,NA").encode(),
    "short row": CLEAN.replace(",,,,", "").encode(),
    "w and h": CLEAN.replace("width,height", "w,h").encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_table_as_people_save_it_reads_like_the_clean_one(folder, spelling):
    (folder / "m.csv").write_bytes(SPELLINGS[spelling])
    assert parsed(folder / "m.csv", folder) == EXPECTED


def test_workbook_with_a_cover_sheet_and_a_title_reads_like_the_clean_table(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Cases"],
        [],
        CLEAN.split()[0].split(","),
        ["scans/a.png", "œdème", "007", 1, 2.0, 30, 40],
        ["scans/b.png", "None", "1e3"],
    ):
        sheet.append(row)
    book.save(folder / "m.xlsx")
    assert parsed(folder / "m.xlsx", folder) == EXPECTED


def test_cell_merged_over_rows_belongs_to_each(folder):
    book = openpyxl.Workbook()
    for row in (["path", "patient"], ["scans/a.png", "007"], ["scans/b.png"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(folder / "m.xlsx")
    assert [entry.patient for entry in queries_in([folder / "m.xlsx"])] == ["007", "007"]


def test_data_frame_is_a_manifest(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "m.csv").write_text(CLEAN, "utf-8")
    frame = pandas.read_csv("m.csv", dtype={"patient": str}, keep_default_na=False, na_values=[""])
    assert parsed(frame, folder) == EXPECTED


def test_labels_that_differ_in_letter_case_are_one(folder):
    (folder / "m.csv").write_text("path,label\na,Cyst\nb,cyst\nc,cyst \nd,mass")
    assert [entry.label for entry in queries_in([folder / "m.csv"])] == [
        "cyst",
        "cyst",
        "cyst",
        "mass",
    ]


def test_ids_that_pandas_wrote_as_floats_are_whole(folder):
    (folder / "m.csv").write_text("path,label,patient\na,1.0,70.0\nb,,1.10")
    rows = [(entry.label, entry.patient) for entry in queries_in([folder / "m.csv"])]
    assert rows == [("1.0", "70"), (None, "1.10")]


def test_width_and_height_alone_are_ordinary_columns(folder):
    (folder / "m.csv").write_text("path,width,height\nscans/a.png,80,64")
    [entry] = queries_in([folder / "m.csv"])
    assert (entry.region, entry.columns) == (None, {"width": "80", "height": "64"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("patient", "Label", "row 1: two columns mean 'label'"),
        (",height", ",depth", "row 1: there is no column 'height'"),
        ("30,40", "80,40", r"row 2: the box 1,2,80,40 reaches outside scans/a.png \(80×64\)"),
        ("30,40", "30,", "row 2: the box 1,2,30, is not 4 numbers"),
        ("30,40", "30,inf", "row 2: the height is 'inf', not a number"),
        ("30,40", "0,40", "row 2: .* is empty or negative"),
        ("30,40", '"1,030",40', "row 2: is width 1,030 in thousands"),
        ("œdème", "cyst, large", "row 2: it has more cells"),
        ("None", '"open', "row 3: its quotation marks"),
        ("1e3", "1.23457E+11", "row 3: a spreadsheet has cut an id"),
        ("scans/b.png", "", "row 3: its path is empty"),
        ("1e3,,,,", "1e3,,,,\nscans/b.png,cyst,8", "row 4: it conflicts with row 3"),
    ],
)
def test_wrong_table_is_refused_with_its_row_before_any_work(folder, empty, old, new, message):
    (folder / "m.csv").write_text(CLEAN.replace(old, new), "utf-8")
    with pytest.raises(LikecaseError, match=message):
        empty.add(folder / "m.csv", methods=["bovw"])
    assert not empty.folder.exists()


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx"])
def test_file_that_is_no_table_is_refused(folder, name):
    (folder / name).write_bytes((folder / "scans" / "a.png").read_bytes())
    with pytest.raises(LikecaseError, match=name):
        queries_in([folder / name])


def test_label_total_is_no_total_row(folder):
    (folder / "m.csv").write_text("label,path\nTotal,a.png\npartial,b.png\nTotal,")
    assert [entry.label for entry in queries_in([folder / "m.csv"])] == ["Total", "partial"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1.266;2\nd;1,5;2", 1266),
        ("1,266;2\nd;1,5;2", 1),
        ("1.266;2\nd;1.5;2", 1),
        ("1 266;2", 1266),
        ("1,266;177,250", 1),
    ],
)
def test_other_cells_show_what_marks_thousands(folder, rows, expected):
    (folder / "m.csv").write_text(f"path;x;y\nc;{rows}")
    assert queries_in([folder / "m.csv"])[0].region.x == expected


def test_path_never_leads_to_a_twin_in_another_letter_case(folder):
    if (folder / "scans" / "A.png").exists():
        pytest.skip("this file system ignores letter case")
    save(folder / "scans" / "A.png", picture())
    (folder / "m.csv").write_text("path\nSCANS/a.png\nSCANS/A.png\nSCANS/a.PNG")
    paths = [entry.path.removeprefix(f"{folder}/") for entry in queries_in([folder / "m.csv"])]
    assert paths == ["scans/a.png", "scans/A.png", "SCANS/a.PNG"]


def test_link_that_loops_hides_no_other_file(folder):
    (folder / "scans" / "loop").symlink_to("loop")
    [files] = gather([folder], SourceCache())
    assert sorted(os.path.basename(entry.name) for entry in files) == ["a.png", "b.png", "loop"]


def test_composite_entries_survive_pickling(folder):
    (folder / "r.csv").write_text("id,lh_a_area\nx,10")
    (folder / "s.csv").write_text("patient,pet,mr,atlas\nx,p.nii,m.nii,a.nii")
    entries = queries_in([folder / "r.csv", folder / "s.csv", Entry("a.nii", point=(1, 2, 3))])
    assert pickle.loads(pickle.dumps(entries)) == entries
