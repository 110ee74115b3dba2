"""Tables are read by the evidence of their headings and cells, in the forms that sets have."""

import gzip
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scan_samples import anatomy, export
from shipped import QUICK, held, make, mask, write

from likecase import Collection, LikecaseError, TableInput, UsageError
from likecase.sources.gathering import queries_in

pytestmark = pytest.mark.usefixtures("here")


def rows(table, **options):
    entries = queries_in([TableInput(table, **options)])
    return [(Path(e.path).name, e.label, str(e.annotation or "")) for e in entries]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Image Index", "a.1.png"),
        ("image_id", "a.1"),
        ("Bilddatei", "A.1.PNG"),
        ("id", "a.1"),
        ("Path", "set/part 1/a.1.png"),
        ("Path", "renamed/part 1/a.1.png"),
        ("File_name", "part 1_a.1.png"),
        ("where", "part 1\\a.1"),
    ],
)
def test_image_column_is_the_one_whose_cells_match_files(empty, heading, cell):
    make("set/part 1/a.1.png", "set/part 2/58.png")
    write("set/t.csv", f"age,{heading},dx", f"58,{cell},cyst")
    assert rows("set/t.csv") == [("a.1.png", "cyst", "")]
    empty.add("set", labels="set/t.csv", **QUICK)
    assert held(empty) == {"set/part 1/a.1.png": "cyst", "set/part 2/58.png": None}


def test_run_says_in_one_line_how_it_read_the_table(caplog):
    make("images/a.png", "images/b.png")
    lines = "a,cyst,7,1,2,9,9", "b,mass,-1,,,,", "c,mass,8,,,,"
    assert len(rows(write("t.csv", "image_id,dx,subject_id,xmin,ymin,xmax,ymax", *lines))) == 2
    assert caplog.messages == [
        "t.csv: 2 of 3 rows matched; images: image_id, by file name; label: dx; "
        "patient: subject_id; box: xmin, ymin, xmax, ymax; -1 is no patient (1 row). "
        "1 row unmatched: row 4."
    ]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("x_min,y_min,x_max,y_max", "10.4,20,30.4,45", "10,20,20,25"),
        ("x1,y1,x2,y2,width,height", "-3,20,30,45,80,64", "0,20,30,25"),
        ("left,top,width,height", "10,20,5,6", "10,20,5,6"),
        ("Bbox [x,y,w,h],,,", "10.5,20,69.5,6", "11,20,69,6"),
        ("cx,cy,w,h", "20,30,10,20", "15,20,10,20"),
        ("x_center,y_center,width,height", "0.5,0.5,0.25,0.5", "30,16,20,32"),
        ("x,y,width,height", "0.5,0.25,0.5,0.75", "40,16,40,48"),
        ("x,y", "0.25,0.5", "20,32"),
        ("bbox", '"[30, 20, 10, 5]"', "30,20,10,5"),
        ("x,y,width,height", "0,0,0,0", ""),
        ("x,y,width,height", ",,80,64", ""),
        ("OriginalImage[Width,Height],Spacing[x,y]", "2500,2000,0.14,0.14", ""),
        ("left,right", "3,4", ""),
    ],
)
def test_box_is_read_in_each_usual_form(header, cells, expected):
    make("a.png")
    assert rows(write("t.csv", f"image,{header}", f"a.png,{cells}")) == [("a.png", None, expected)]


@pytest.mark.parametrize(
    ("header", "cells", "flag", "columns", "expected"),
    [
        ("Left,Right", "a.png,b.png", "path=Left", {"path": "Right"}, ("b.png", None, "")),
        ("file,dx,diagnosis", "a,x,y", "label=dx", {"label": "diagnosis"}, ("a.png", "y", "")),
        (
            "file,Bounding_boxes",
            'a,"1, 2, 11, 22"',
            "corners=Bounding_boxes",
            {"corners": "Bounding_boxes"},
            ("a.png", None, "1,2,10,20"),
        ),
    ],
)
def test_ambiguity_is_refused_with_the_flag_that_settles_it(header, cells, flag, columns, expected):
    make("a.png", "b.png")
    with pytest.raises(LikecaseError, match=f"--column {flag}"):
        rows(write("t.csv", header, cells))
    assert rows("t.csv", columns=columns) == [expected]


def test_row_with_two_images_is_two_cases_each_with_its_own_label(empty):
    make("i/l.png", "i/r.png")
    write("t.csv", "ID,Left,Right,Left dx,Right dx", "7,l.png,r.png,cataract,normal")
    columns = {"path": ["Left", "Right"], "label": ["Left dx", "Right dx"], "patient": "ID"}
    assert rows("t.csv", columns=columns) == [("l.png", "cataract", ""), ("r.png", "normal", "")]
    empty.add("i", labels="t.csv", columns=columns, **QUICK)
    assert held(empty) == {"i/l.png": "cataract", "i/r.png": "normal"}
    assert empty.info()["patients"] == 1


def test_of_nested_folders_the_innermost_names_the_images():
    make("p10000032/s50414267/a.png", "p10000032/s53189527/b.png")
    [row] = rows(write("metadata", "subject_id,study_id,dx", "10000032,53189527,cyst"))
    assert row == ("s53189527", "cyst", "")


def test_name_of_two_files_is_settled_by_another_cell_or_refused():
    make("train/1.png", "test/1.png")
    [entry] = queries_in([write("t.csv", "image,split", "1,test")])
    assert entry.path.endswith("test/1.png")
    with pytest.raises(LikecaseError, match=r"row 2: it could name test/1\.png or train/1\.png"):
        rows(write("t.csv", "image,dx", "1,cyst"))


def test_mask_of_the_same_name_is_no_namesake():
    make("images/1.png")
    mask("masks/1.png", (1, 1, 9, 9))
    assert queries_in([write("t.csv", "image,dx", "1,cyst")])[0].path.endswith("images/1.png")


def test_table_that_matches_nothing_is_an_error(empty):
    make("images/a.png")
    write("t.csv", "image_id,split,dx", "b,images,cyst")
    with pytest.raises(LikecaseError, match="no row matched"):
        empty.add("t.csv", **QUICK)
    with pytest.raises(LikecaseError, match="no row matched"):
        empty.add("images", labels="t.csv", **QUICK)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": "Befunde"}, "no column 'Befunde' for label: t.csv has path, Befund"),
        ({"colour": "Befund"}, "'colour' is no role"),
        ({"x_max": "Befund"}, "no column 'x_min'"),
    ],
)
def test_wrong_role_or_heading_is_refused(empty, columns, message):
    with pytest.raises(LikecaseError, match=message):
        empty.add(write("t.csv", "path,Befund", "a.png,3"), columns=columns, **QUICK)


def test_list_without_a_header_loses_no_row():
    make("a b.png", "c.png")
    assert [row[0] for row in rows(write("t.txt", "a b.png", "c.png"))] == ["a b.png", "c.png"]
    make("im_1.png", "im_2.png")
    assert len(rows(write("t.csv", "im_1,a", "im_2,b"))) == 2
    write("t.csv", "a b.png,1", "c.png,0")
    assert [row[1] for row in rows("t.csv", columns={"label": "column_2"})] == ["1", "0"]


def test_world_coordinates_mark_a_volume_that_is_named_by_its_uid(empty):
    image = sitk.GetImageFromArray(anatomy(1))
    image.SetOrigin((-100, -100, -50))
    Path("subset0").mkdir()
    sitk.WriteImage(image, "subset0/1.3.6.1.4.1.99.mhd")
    write("t.csv", "seriesuid,coordX,coordY,coordZ,diameter_mm", "1.3.6.1.4.1.99,-80.5,-85,-47,6")
    assert rows("t.csv") == [("1.3.6.1.4.1.99.mhd", None, "-80.5,-85,-47mm")]
    empty.add("subset0", labels="t.csv", **QUICK)
    assert len(empty) == 2


def test_dicom_files_are_found_by_their_uids(empty):
    export(Path("scans"), 2)
    make("scans/x.dcm", SOPInstanceUID="1.2.3.4.5.6")
    write("t.csv", "ImageId,dx", "1.2.3.4.5.6,cyst")
    assert rows("t.csv") == [("x.dcm", "cyst", "")]
    empty.add("scans", labels="t.csv", **QUICK)
    assert held(empty) == {"scans/p1": None, "scans/p2": None, "scans/x.dcm": "cyst"}


FINDINGS = "Path,Sex,Edema,Mass,Nodule", "a.png,F,1.0,-1.0,1.0", "b.png,M,,0.0,-1.0", "c.png,M,0,1,"


@pytest.mark.parametrize("label", ["Edema..Nodule", "Edema,Mass,Nodule", ["Edema", "Mass|Nodule"]])
def test_only_a_one_in_a_findings_column_is_a_label(label):
    labels = [row[1] for row in rows(write("t.csv", *FINDINGS), columns={"label": label})]
    assert labels == ["Edema|Nodule", None, "Mass"]


def test_one_column_is_a_finding_if_it_has_uncertain_cells_and_else_names_classes():
    write("t.csv", *FINDINGS)
    assert [row[1] for row in rows("t.csv", columns={"label": "Mass"})] == [None, None, "Mass"]
    write("t.csv", "path,cancer", "a.png,0", "b.png,1")
    assert [row[1] for row in rows("t.csv", columns={"label": "cancer"})] == ["0", "1"]


def test_columns_of_findings_are_pointed_out_and_one_hot_ones_are_taken(caplog):
    assert {row[1] for row in rows(write("t.csv", *FINDINGS))} == {None}
    assert "--column label=Edema..Nodule" in caplog.text
    write("t.csv", "path,MEL,NV", "a.png,0.0,1.0", "b.png,1.0,0.0")
    assert [row[1] for row in rows("t.csv")] == ["NV", "MEL"]


def test_several_labels_come_from_bars_lists_and_rows():
    lines = "a.png,b | A", "b.png,\"['b', ' c']\"", "c.png,c", "c.png,a", "d.png,[]", "e.png,a"
    labels = [row[1] for row in rows(write("t.csv", "path,Labels", *lines))]
    assert labels == ["a|b", "b|c", "a|c", "a|c", None, "a"]


@pytest.mark.parametrize("labels", [["+", "-", "++"], ["250.0", "250", "070.10", "070.1", "1E+05"]])
def test_labels_stay_as_typed_through_an_export(empty, labels):
    make(*(f"{n}.png" for n in range(len(labels))))
    lines = (f"{n}.png,{label},80,64" for n, label in enumerate(labels))
    empty.add(write("t.csv", "path,label,width,height", *lines), **QUICK)
    empty.export("out.csv")
    assert sorted(row[1] for row in rows("out.csv")) == sorted(labels)


def test_dash_among_diagnoses_is_no_label():
    assert rows(write("t.csv", "path,label", "a.png,-", "b.png,cyst"))[0][1] is None


def test_exported_hits_add_no_rank_or_score(collection):
    collection.search(next(iter(collection))).to_csv("hits.csv")
    with Collection("again") as again:
        again.add("hits.csv", **QUICK)
        assert again.info()["columns"] == ["site"]


def test_assumed_encoding_is_stated_and_a_named_one_is_used(caplog):
    Path("t.csv").write_bytes("path,label\na.png,киста".encode("cp1251"))
    rows("t.csv")
    assert "read as cp1252" in caplog.text
    assert rows("t.csv", encoding="cp1251")[0][1] == "киста"
    with pytest.raises(LikecaseError, match="is not in ascii"):
        rows("t.csv", encoding="ascii")
    with pytest.raises(UsageError, match="no encoding"):
        rows("t.csv", encoding="russian")


def test_column_of_text_files_becomes_their_text(caplog):
    make("a.png", "b.png")
    report = "No change.\n" * 20_000 + "Finished."
    write("reports/a.txt", report)
    write("t.csv", "path,report", "a.png,a.txt", "b.png,b.txt")
    assert [e.columns.get("report") for e in queries_in(["t.csv"])] == [report, None]
    assert "could not read 1 text file, such as b.txt" in caplog.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Mass;Edema", "Mass", "Edema"], "Edema|Mass"),
        (["Mass, Edema", "Mass", "Edema"], "Edema|Mass"),
        (["7 12", "7", "12"], "12|7"),
        (["Mass, benign", "Mass", "Edema"], "Mass, benign"),
        (["1,5", "1", "5"], "1,5"),
        (["Mass, Edema", "Mass", "Edema|Mass"], "Mass, Edema"),
    ],
)
def test_other_marks_separate_labels_only_if_the_parts_are_labels_themselves(cells, expected):
    make("0.png", "1.png", "2.png")
    lines = (f'{n}.png,"{cell}"' for n, cell in enumerate(cells))
    assert rows(write("t.csv", "path,label", *lines))[0][1] == expected


@pytest.mark.parametrize("name", ["metadata.jsonl", "t.json"])
def test_json_objects_are_rows(caplog, name):
    make("a.png", "b.png")
    first = '{"file_name": "a.png", "labels": ["mass", "cyst"], "bbox": [30, 20, 10, 5], "x2": {}}'
    second = '{"file_name": "b.png", "labels": 250.10, "bbox": null}'
    write(name, *([first, "", second] if name.endswith("l") else [f"[{first}, {second}]"]))
    assert rows(name) == [("a.png", "cyst|mass", "30,20,10,5"), ("b.png", "250.10", "")]
    assert "left out x2" in caplog.text
    for wrong in ("[1]", "[]", "[{"):
        with pytest.raises(LikecaseError, match="JSON"):
            rows(write(name, wrong))


@pytest.mark.parametrize("heading", ["lesion_id", "age"])
def test_table_without_patients_names_the_flag_that_gives_it_some(caplog, heading):
    make(*(paths := ["patient01/a.png", "patient01/b.png", "patient02/a.png"]))
    write("t.csv", f"path,{heading}", *map(",".join, zip(paths, "778", strict=True)))
    rows("t.csv")
    [option] = shlex.split(re.search(r"no patients \(--column (\S+)", caplog.text)[1])
    entries = queries_in([TableInput("t.csv", dict([option.split("=", 1)]))])
    first, second, other = (entry.patient for entry in entries)
    assert first == second != other


def test_rerun_reads_a_manifest_with_the_options_of_its_last_run(empty, caplog):
    def write_table(*lines):
        Path("t.csv").write_text("\n".join(["path,Befund,Zweit", *lines]), "cp1251")

    make("p1/a.png", "p2/b.png")
    write_table("p1/a.png,киста,cyst")
    columns = {"label": "Befund", "patient": "path:^[^/]+"}
    empty.add("t.csv", columns=columns, encoding="cp1251", **QUICK)
    write_table("p1/a.png,киста,cyst", "p2/b.png,глиома,glioma")
    empty.add("t.csv")
    assert [(case.label, case.patient) for case in empty] == [("киста", "p1"), ("глиома", "p2")]
    assert "read as last time, with --column label=Befund" in caplog.text
    empty.add("t.csv", columns={"diagnosis": "Zweit"})
    empty.add("t.csv")
    assert [(case.label, case.patient) for case in empty] == [("cyst", "p1"), ("glioma", "p2")]


def test_list_of_folders_without_a_header_says_where_its_labels_are(caplog):
    make("set/train/a/1.png", "set/train/b/1.png")
    write("set/t.csv", "Set-v1/train/a/,1", "Set-v1/train/b/,0")
    assert [row[0] for row in rows("set/t.csv")] == ["a", "b"]
    assert "--column label=column_2" in caplog.text


def test_very_long_cell_reaches_the_collection_and_its_export_whole(empty):
    make("a.png", "b.png")
    report = "Stable. " * 26_000 + "End."
    empty.add(write("t.csv", "path,report", f"a.png,{report}", "b.png,Clear."), **QUICK)
    empty.export("again.csv")
    assert [e.columns["report"] for e in queries_in(["again.csv"])] == [report, "Clear."]


def test_headings_that_only_contain_the_word_patient_are_ordinary_columns():
    make("a.png")
    [entry] = queries_in([write("t.csv", "path,inpatient,outpatient_visits", "a.png,1,3")])
    assert entry.facts == {"inpatient": "1", "outpatient_visits": "3"}


def test_subject_on_both_sides_of_a_split_is_a_leak(empty):
    make("a.png", "b.png", "c.png")
    lines = "a.png,71,train", "b.png,71,test", "c.png,72,test"
    empty.add(write("t.csv", "path,subject_id,split", *lines), **QUICK)
    leaks = [leak for leak in empty.duplicates("split").leaks if leak.kind == "patient"]
    assert [[case.path.name for case in leak.cases] for leak in leaks] == [["a.png", "b.png"]]


def test_querys_box_in_shares_of_the_picture_is_refused(empty):
    make("a.png", "b.png")
    empty.add(".", **QUICK)
    with pytest.raises(UsageError, match="looks like shares"):
        empty.search("a.png", box=(0.1, 0.2, 0.5, 0.5))


def test_reports_under_the_heading_findings_are_no_labels():
    assert rows(write("t.csv", "path,findings", "a.png,The lungs are clear."))[0][1] is None


def test_accession_number_cannot_be_shown_as_the_study():
    with pytest.raises(UsageError, match="only as a hash"):
        rows(write("t.csv", "path,AccessionNumber", "a.png,9"), columns={"study": "accession"})


def test_export_gives_no_role_to_columns_that_were_denied_one(empty):
    make("a.png")
    write("t.csv", "path,study_id,exam_id,source", "a.png,1,2,gone.txt")
    empty.add("t.csv", columns={"study": ""}, **QUICK)
    empty.export("out.csv")
    [entry] = queries_in(["out.csv"])
    assert entry.columns == {"study_id": "1", "exam_id": "2", "source": "gone.txt"}


def test_column_of_names_that_is_given_as_the_patient_is_never_shown(empty):
    make("a.png", "b.png")
    write("t.csv", "path,Patient Name", "a.png,Ada Lovelace", "b.png,Ada Lovelace")
    empty.add("t.csv", columns={"patient": "Patient Name"}, **QUICK)
    assert empty.info()["patients"] == 1
    assert "Ada" not in str([case.to_json() for case in empty])


def test_tables_by_image_and_by_study_join_in_turn(empty):
    make("files/p10000032/s50414267/aa.jpg", "files/p10000032/s53189527/bb.jpg")
    findings = b"subject_id,study_id,Edema,Mass\n10000032,50414267,1.0,\n10000032,53189527,-1.0,1.0"
    Path("t.csv.gz").write_bytes(gzip.compress(findings))
    empty.add("files", labels="t.csv.gz", columns={"label": "Edema..Mass"}, **QUICK)
    write("files/s1.txt", "Clear.")
    empty.add(labels=write("r.csv", "subject_id,study_id,path", "10000032,50414267,files/s1.txt"))
    found = {c.path.stem: (c.label, c.patient, c.study, c.columns.get("report")) for c in empty}
    assert found == {
        "aa": ("Edema", "10000032", "50414267", "Clear."),
        "bb": ("Mass", "10000032", "53189527", None),
    }


def test_command_line_reads_manifests_and_queries_with_the_same_flags(cli):
    make("a.png", "b.png")
    Path("t.csv").write_bytes(
        "Eins,Zwei,Befund\na.png,b.png,киста\nb.png,a.png,рак".encode("cp1251")
    )
    flags = "--column", "label=Befund", "--encoding", "cp1251", "-c", "archive"
    assert cli("index", "t.csv", "--column", "path=Eins", "--method", "bovw", *flags).status == 0
    run = cli("search", "t.csv", "--column", "path=Zwei", "--json", *flags)
    assert [line.count("\\u043a\\u0438") > 0 for line in run.out.splitlines()] == [True, False]


def test_vectors_follow_sources_that_mix_dicom_pictures_and_manifests(empty):
    order = ["d.dcm", "c.png", "m.png", "b.dcm", "a.png"]
    make(*order)
    sources = [*order[:2], write("t.csv", "path", "m.png"), *order[3:]]
    empty.add(sources, vectors={"own": np.eye(5)})
    assert [empty.search(v + 0.1, method="own")[0].path.name for v in np.eye(5)] == order


def test_table_of_regions_takes_roles_too():
    write("t.csv", "Proband,dx,lh_insula_area,rh_insula_area", "a,autism,10.5,11.5")
    [subject] = queries_in([TableInput("t.csv", {"patient": "Proband"})])
    assert (subject.part, subject.label) == ("a", "autism")
