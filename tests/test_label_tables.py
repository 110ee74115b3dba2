"""A table of labels reaches the cases that its rows mean, and no others."""

from pathlib import Path

import pytest
from scan_samples import anatomy, slices, written
from shipped import QUICK, held, make, write

from likecase import LikecaseError

pytestmark = pytest.mark.usefixtures("here")
BOXES = "image_id,class_name,x_min,y_min,x_max,y_max"


def test_row_an_image_is_not_spread_over_the_patient(empty):
    make("train/a.dcm", "train/b.dcm", PatientID="P1")
    write("t.csv", "image_name,patient_id,diagnosis", "a,P1,melanoma", "b,P1,")
    empty.add("train", labels="t.csv", **QUICK)
    assert held(empty) == {"train/a.dcm": "melanoma", "train/b.dcm": None}
    write("t.csv", "image_name,patient_id,diagnosis", "c,P1,nevus", "d,P1,nevus")
    with pytest.raises(LikecaseError, match="no cell of image_name"):
        empty.add(labels="t.csv")


def test_numbers_that_happen_to_name_files_do_not_displace_the_patient(empty):
    make("1.dcm", PatientID="2")
    make("2.dcm", PatientID="1")
    empty.add(".", labels=write("t.csv", "id,patient,age,label", "1,1,1,a", "2,2,2,b"), **QUICK)
    assert held(empty) == {"1.dcm": "b", "2.dcm": "a"}


def test_boxes_become_lesions_beside_their_whole_image(empty):
    make("i/a.png", "i/b.png")
    lines = ["a,mass,0,0,30,30", "a,cyst,40,30,70,60", "b,clear,,,,"]
    empty.add("i", labels=write("t.csv", BOXES, *lines), **QUICK)
    lesions = {"i/a.png 0,0,30,30": "mass", "i/a.png 40,30,30,30": "cyst"}
    assert held(empty) == lesions | {"i/a.png": "cyst|mass", "i/b.png": "clear"}
    summary = empty.add("i", labels="t.csv")
    assert (summary.added, summary.changed, summary.unchanged) == (0, 0, 4)

    empty.add("i", labels=write("t.csv", BOXES, "a,mass,0,0,31,30", lines[2]), prune=True)
    assert held(empty) == {"i/a.png": "mass", "i/a.png 0,0,31,30": "mass", "i/b.png": "clear"}


@pytest.mark.parametrize("heading", ["image", "SOPInstanceUID"])
def test_rows_for_single_slices_label_their_series_and_mark_their_own_slice(empty, caplog, heading):
    scan = slices(anatomy(1))
    paths = written(Path("ct"), scan)
    written(Path("other"), slices(anatomy(2), SeriesInstanceUID="1.2.9"))
    paths = [path.rename(path.with_stem(f"ID_{path.stem}")) for path in paths]
    names = [p.stem for p in paths] if heading == "image" else [s.SOPInstanceUID for s in scan]
    lines = f"{names[1]},bleed,,,,", f"{names[4]},cyst,8,8,20,20"
    table = write("t.csv", f"{heading},label,x,y,width,height", *lines)
    empty.add("ct", "other", labels=table, **QUICK)
    assert held(empty) == {"ct": "bleed|cyst", "ct 8,8,20,20": "cyst", "other": None}
    assert [case.slice for case in empty if case.box] == [4]
    assert "A whole scan gets the labels of all its slices" in caplog.text


@pytest.mark.parametrize("order", [1, -1])
def test_table_of_images_and_table_of_boxes_keep_each_others_labels(empty, order):
    make("i/a.png")
    images = write("images.csv", "image,label,patient", "a,edema|mass,7")
    for table in [images, write("boxes.csv", BOXES, "a,mass,0,0,30,30")][::order]:
        empty.add("i", labels=table, **QUICK)
    assert held(empty) == {"i/a.png": "edema|mass", "i/a.png 0,0,30,30": "mass"}
    assert {case.patient for case in empty} == {"7"}


def test_edited_export_gives_each_case_its_own_rows_label(empty):
    make("i/a.png")
    empty.add("i", labels=write("t.csv", BOXES, "a,mass,0,0,30,30"), **QUICK)
    empty.export("out.csv")
    Path("out.csv").write_text(Path("out.csv").read_text().replace("mass", "edema", 1))
    empty.add(labels="out.csv")
    assert held(empty) == {"i/a.png": "edema", "i/a.png 0,0,30,30": "mass"}


def test_box_outside_its_image_is_refused_with_its_row(empty):
    make("i/a.png")
    with pytest.raises(LikecaseError, match=r"row 2: the box 0,0,90,30 reaches outside i/a\.png"):
        empty.add("i", labels=write("t.csv", BOXES, "a,mass,0,0,90,30"), **QUICK)


def test_blanked_cell_clears_the_label_and_a_table_without_labels_leaves_it(empty):
    make("a.png", "b.png")
    empty.add(".", labels=write("t.csv", "path,label", "a.png,cyst", "b.png,mass"), **QUICK)
    empty.add(labels=write("t.csv", "path,label", "a.png,", "b.png,mass"))
    empty.add(labels=write("r.csv", "path,report", "b.png,A large mass."))
    assert held(empty) == {"a.png": None, "b.png": "mass"}
    assert empty["b.png"].columns["report"] == "A large mass."


@pytest.mark.parametrize("fate", ["damaged", "deleted"])
@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ("south/t.csv", "images/{}.png"),
        ("south/t.csv", "{}.png"),
        ("south/images/t.csv", "{}"),
        ("t.csv", "{}.png"),
    ],
)
def test_label_of_a_lost_file_never_lands_on_its_namesake(empty, fate, table, cell):
    make(*(f"{site}/images/{n}.png" for site in ("north", "south") for n in "abc"))
    lost = Path("south/images/b.png")
    lost.write_bytes(b"\x89PNG and no more") if fate == "damaged" else lost.unlink()
    empty.add("north", **QUICK)
    empty.add("south", labels=write(table, "path,label", *(f"{cell.format(n)},s" for n in "abc")))
    labelled = {path for path, label in held(empty).items() if label}
    assert labelled == {"south/images/a.png", "south/images/c.png"}


def test_table_of_a_site_that_is_not_indexed_labels_nothing(empty):
    make("north/images/a.png", "south/images/a.png")
    empty.add("north", **QUICK)
    with pytest.raises(LikecaseError, match="no row matched"):
        empty.add(labels=write("south/t.csv", "image,label", "a,south"))


def test_table_whose_names_fit_two_sites_is_refused(empty):
    make("north/a.png", "north/b.png", "south/a.png")
    empty.add("north", "south", **QUICK)
    with pytest.raises(LikecaseError, match="Name the folder"):
        empty.add(labels=write("t.csv", "image,label", "a,cyst", "b,mass"))


@pytest.fixture
def two_sites(empty):
    make("north/a.dcm", PatientID="41", IssuerOfPatientID="N", AccessionNumber="9")
    make("north/b.dcm", PatientID="42", IssuerOfPatientID="N")
    make("south/a.dcm", PatientID="41", IssuerOfPatientID="S", AccessionNumber="9")
    empty.add("north", "south", **QUICK)
    return empty


@pytest.mark.parametrize("lines", [("PatientID,label", "41,s"), ("accession,label", "9,s")])
def test_id_of_two_patients_is_refused_with_the_choices(two_sites, lines):
    with pytest.raises(
        LikecaseError, match=r"(?s)row 2: .* fits 2 patients.*issued by [NS].*issuer"
    ):
        two_sites.add(labels=write("t.csv", *lines))
    assert set(held(two_sites).values()) == {None}


@pytest.mark.parametrize(
    ("sources", "lines"),
    [([], ("MRN,issuer,label", "41,s,x", "42,s,x")), (["south"], ("MRN,label", "41,x", "42,x"))],
)
def test_issuer_or_the_runs_own_source_settles_whose_id_it_is(two_sites, sources, lines):
    two_sites.add(sources, labels=write("t.csv", *lines))
    assert held(two_sites) == {"north/a.dcm": None, "north/b.dcm": None, "south/a.dcm": "x"}


def test_placeholder_names_no_patient(empty, caplog):
    make("a.dcm", "b.dcm", PatientID="0")
    make("c.dcm", PatientID="7")
    empty.add(".", labels=write("t.csv", "patient,label", "0,cyst", "7,mass"), **QUICK)
    assert held(empty) == {"a.dcm": None, "b.dcm": None, "c.dcm": "mass"}
    assert "0 is no patient (1 row)" in caplog.text


def test_rows_of_one_patient_conflict_even_after_one_without_a_label(empty):
    make("a.dcm", PatientID="7")
    write("t.csv", "patient,label,age", "7,,50", "7,cyst", "7,mass")
    with pytest.raises(LikecaseError, match="row 4: it conflicts with row 3"):
        empty.add(".", labels="t.csv", **QUICK)
