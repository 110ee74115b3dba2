"""Lesions in volumes, as cases and as queries."""

import json

import numpy as np
import pandas
import pytest
from PIL import Image
from samples import item, picture, save, save_dicom, table
from scan_samples import (
    anatomy,
    export,
    itk_file,
    itk_like,
    itk_series,
    patient,
    segmentation,
    structure_set,
    written,
)

from likecase import Collection
from likecase.errors import LikecaseError

QUICK = {"methods": ["pd-lst"], "settings": {"words": 40, "latent_topics": 6}}
LABELS = np.zeros(anatomy(1).shape, np.uint8)
LABELS[1:3, 4:16, 6:18], LABELS[4, 20:36, 24:40] = 1, 2
SQUARES = [("a", "GTV", [(1, 4, 6, 12), (2, 4, 6, 12)]), ("b", "GTV", [(4, 20, 24, 16)])]
COLUMNS = [
    "path",
    "label",
    "x",
    "y",
    "z",
    "width",
    "height",
    "slice",
    "x_mm",
    "y_mm",
    "z_mm",
    "mask",
    "mask_value",
]
# The voxel 20,10,3 is at -10 + 0.75·20, 20 + 0.5·10, 30 + 3·3 millimetres.
VOXEL, MILLIMETRES = {"x": 20, "y": 10, "z": 3}, {"x_mm": 5, "y_mm": 25, "z_mm": 39}
BOX = {"x": 6, "y": 4, "width": 20, "height": 12, "slice": 2}


def manifest_of(folder, *rows):
    cells = [[row.get(name, "") for name in COLUMNS] for row in rows]
    return table(folder / "marks.csv", [COLUMNS, *cells])


@pytest.fixture
def scans(tmp_path):
    folder = export(tmp_path / "scans", 6)
    itk_file(folder / "mask.nii.gz", itk_like(LABELS, itk_series(folder / "p1")))
    return folder


@pytest.fixture
def marked(empty, scans):
    segmentation(scans / "seg.dcm", patient(2), LABELS)
    structure_set(scans / "rt.dcm", SQUARES)
    rows = [
        {"path": "p1", "label": "mask", "mask": "mask.nii.gz"},
        {"path": ".", "label": "seg", "mask": "seg.dcm"},
        {"path": "p3", "label": "roi", "mask": "rt.dcm", "mask_value": 2},
        {"path": "p4", "label": "voxel", **VOXEL},
        {"path": "p5", "label": "mm", **MILLIMETRES},
        {"path": "p6", "label": "box", **BOX},
    ]
    assert empty.add(manifest_of(scans, *rows), **QUICK).unreadable == {}
    return empty


def lesions(collection):
    return sorted((c.label, c.path.name, c.slice, c.columns.get("size_mm")) for c in collection)


def test_each_kind_of_mark_is_a_lesion_with_its_slice_and_size(marked):
    assert lesions(marked) == [
        ("box", "p6", 2, "15.0"),
        ("mask", "p1", 1, "9.0"),
        ("mask", "p1", 4, "12.0"),
        ("mm", "p5", 3, None),
        ("roi", "p3", 4, "12.0"),
        ("seg", "p2", 1, "9.0"),
        ("seg", "p2", 4, "12.0"),
        ("voxel", "p4", 3, None),
    ]


def test_lesions_outlast_a_rerun_a_move_and_a_new_method(marked, scans, tmp_path):
    ids = {case.id for case in marked}
    assert marked.add(scans / "marks.csv").unchanged == 8
    marked.add(scans.rename(tmp_path / "moved") / "marks.csv")
    assert marked.add(methods=["gfm"]).unreadable == {}
    assert {case.id for case in marked} == ids


def test_stored_lesions_make_rows_that_are_the_same_cases(marked, tmp_path):
    rows = [{"path": r.path, **r.cells()} for r in marked._store.cases]
    with Collection(tmp_path / "again") as again:
        again.add(manifest_of(tmp_path, *rows), methods=["gfm"])
        assert {case.id for case in again} == {case.id for case in marked}


def test_table_of_hits_indexes_again_as_the_same_cases(marked, scans, tmp_path):
    marked.add(scans / "p1")
    hits = marked.search(patient(8)[0], k=20, per_patient=0)
    hits.to_csv(tmp_path / "hits.csv")
    with Collection(tmp_path / "again") as again:
        again.add(tmp_path / "hits.csv", methods=["gfm"])
        assert {case.id for case in again} == {case.id for case in marked}


def test_removed_lesion_stays_out_and_its_sister_stays_in(marked, scans):
    marked.remove(next(case for case in marked if (case.label, case.slice) == ("mask", 1)))
    summary = marked.add(scans / "marks.csv", prune=True)
    assert (summary.unchanged, summary.skipped, len(marked)) == (7, {"removed case": 1}, 7)


@pytest.mark.parametrize(
    ("name", "marks", "label"),
    [
        ("p4", ("--point", "20,10,3"), "voxel"),
        ("p4", ("--point", "5,25,39mm"), "voxel"),
        ("p5", ("--point", "20,10,3"), "mm"),
        ("p6", ("--box", "6,4,20,12", "--slice", 2), "box"),
    ],
)
def test_marked_twin_finds_its_lesion_first(cli, marked, scans, tmp_path, name, marks, label):
    twin = itk_file(tmp_path / "twin.nrrd", itk_series(scans / name))
    hits = cli("search", twin, "-c", marked.folder, "--json", *marks).json["hits"]
    assert hits[0]["label"] == label


def test_mask_of_several_labels_is_one_search_each(cli, marked, scans, tmp_path):
    twin = itk_file(tmp_path / "twin.nii", itk_series(scans / "p2"), "RAI")
    run = cli("search", twin, "-c", marked.folder, "--json", "--mask", scans / "mask.nii.gz")
    firsts = [json.loads(line)["hits"][0] for line in run.out.splitlines()]
    assert [(hit["label"], hit["slice"]) for hit in firsts] == [("seg", 1), ("seg", 4)]


def test_stored_case_is_marked_anew_on_its_own_slice(marked, scans):
    case = next(case for case in marked if case.label == "box")
    by_id = marked.search(case.id, box=(10, 10, 14, 14))
    assert list(by_id) == list(marked.search(scans / "p6", box=(10, 10, 14, 14), slice=2))
    assert len(by_id) == 5
    assert len(marked.search(case.id, point=(20, 10, 3))) == 5


def test_lesions_are_evaluated_and_none_is_a_duplicate(cli, marked):
    for case in marked:
        marked.label("high" if case.slice > 2 else "low", case)
    assert 0 < cli("evaluate", "-c", marked.folder, "--json").json["pd-lst"]["map"] <= 1
    report = cli("duplicates", "-c", marked.folder, "--json").out
    assert not any(case.id in report for case in marked)


def test_labels_name_one_lesion_of_a_scan(marked, scans):
    rows = [
        {"path": "p1", "label": "first", "mask_value": 1},
        {"path": "p1", "label": "second", "mask_value": 2},
        {"path": "p4", "label": "point", **VOXEL},
        {"path": "p5", "label": "new", **MILLIMETRES, "z_mm": 42},
    ]
    summary = marked.add(labels=manifest_of(scans, *rows))
    assert (summary.labelled, summary.added) == (4, 1)
    assert {(c.label, c.slice) for c in marked} >= {("first", 1), ("second", 4), ("point", 3)}


@pytest.mark.parametrize(
    "row",
    [
        {"path": "p2", **VOXEL, "z": 6},
        {"path": "p2", **MILLIMETRES, "z_mm": -39},
        {"path": "p2", **BOX, "width": 43},
        {"path": "p2", **BOX, "slice": ""},
        {"path": "p2", "slice": 6},
        {"path": ".", **VOXEL},
        {"path": "p2/0.dcm", **VOXEL},
        {"path": "mask.nii.gz", **VOXEL, "x": 48},
        {"path": "flat.png", **VOXEL},
    ],
)
def test_mark_that_misses_is_refused_with_its_row_before_any_work(empty, scans, row):
    save(scans / "flat.png", picture())
    with pytest.raises(LikecaseError, match="row 3"):
        empty.add(manifest_of(scans, {"path": "p1"}, row), **QUICK)
    assert not empty.exists


def test_real_mass_is_familiar_among_nodules_and_a_sarcoma_is_not(empty, data):
    nodules = pandas.read_csv(data / "lung-nodules-3d" / "labels.csv").query("diameter_mm > 20")
    for column in ("path", "mask"):
        nodules[column] = [data / "lung-nodules-3d" / cell for cell in nodules[column]]
    empty.add(nodules)
    chest, sarcoma = data / "formats" / "chest-ct", data / "formats" / "sarcoma" / "nifti"
    assert empty.search(chest, box=(295, 346, 42, 42), slice=7).unfamiliar is False
    assert empty.search(chest / "-115.000000.dcm", box=(295, 346, 42, 42)).unfamiliar is None
    assert empty.search(
        sarcoma / "MR_T1_image.nii.gz", mask=sarcoma / "MR_T1_mask.nii.gz"
    ).unfamiliar


def test_typographic_minus_is_a_minus(empty, scans):
    row = {"path": "p1", **MILLIMETRES, "x_mm": "\N{MINUS SIGN}5.25"}
    empty.add(manifest_of(scans, row), methods=["gfm"])
    assert [record.cells()["x_mm"] for record in empty._store.cases] == ["-5.25"]


def test_batch_of_queries_is_checked_before_the_first(marked, scans):
    queries = manifest_of(scans, {"path": "p1"}, {"path": "p2", **VOXEL, "z": 6})
    with pytest.raises(LikecaseError, match="row 3"):
        next(marked.search_many(queries))


def test_mask_on_another_grid_is_named_and_the_rest_indexed(cli, empty, scans):
    written(scans / "coarse", patient(7, PixelSpacing=[2, 2]))
    rows = [{"path": name, "mask": "mask.nii.gz"} for name in ("p1", "coarse")]
    run = cli("index", manifest_of(scans, *rows), "-c", empty.folder, "--method", "gfm")
    assert (run.status, len(empty)) == (3, 2)
    assert all(words in run.err for words in ("mask.nii.gz", "coarse", "resample it"))


@pytest.mark.parametrize("mode", ["L", "P", "I;16"])
def test_picture_mask_marks_an_ultrasound_in_its_stored_pixels(empty, tmp_path, mode):
    corners = {"MinX0": 10, "MinY0": 8, "MaxX1": 69, "MaxY1": 59}
    region = item(**{f"RegionLocation{name}": at for name, at in corners.items()})
    save_dicom(tmp_path / "us.dcm", picture(), Modality="US", SequenceOfUltrasoundRegions=[region])
    labels = np.zeros(picture().shape, np.uint16 if mode == "I;16" else np.uint8)
    labels[20:30, 15:35], labels[40:50, 40:48] = 1, 2
    mask = Image.fromarray(labels)
    if mode == "P":
        mask.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    mask.save(tmp_path / "mask.png")
    row = {"path": "us.dcm", "mask": "mask.png", "mask_value": 2}
    empty.add(manifest_of(tmp_path, row), methods=["gfm"])
    assert [case.region.numbers for case in empty] == [(40, 40, 8, 10)]


def test_real_structure_set_and_its_nifti_mask_are_one_lesion(empty, data, tmp_path):
    sarcoma = data / "formats" / "sarcoma"
    rows = [
        {"path": folder, "mask": next((folder / "mask").iterdir()), "label": folder.name}
        for folder in (sarcoma / "dicom" / "PET", sarcoma / "dicom" / "MR_T1")
    ]
    assert empty.add(manifest_of(tmp_path, *rows), **QUICK).unreadable == {}
    nifti = sarcoma / "nifti"
    assert (
        empty.search(nifti / "PET_image.nii.gz", mask=nifti / "PET_mask.nii.gz")[0].label == "PET"
    )
