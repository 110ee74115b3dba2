"""Scanner exports, from the command line to a collection and back."""

import shutil

import numpy as np
import pytest
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from samples import PYDICOM, stored_bytes, table
from scan_samples import (
    anatomy,
    export,
    itk_file,
    itk_series,
    patient,
    slices,
    written,
    zipped,
)

from likecase.sources import discovery, isolation
from likecase.sources.scans.cases import Stack

QUICK = {"methods": ["pd-lst"], "settings": {"words": 40, "latent_topics": 6}}
ANYONE = {"include_same_patient": True, "per_patient": 0}


@pytest.fixture
def scans(tmp_path):
    return export(tmp_path / "export")


@pytest.fixture
def indexed(empty, scans):
    empty.add(scans, **QUICK)
    return empty


def flattened(scans):
    for path in list(scans.rglob("*.dcm")):
        path.rename(scans / f"{path.stem}{path.parent.name}.dcm")
    return scans


def by_series(collection):
    return {case.series_uid: case for case in collection}


def forbid_reading(monkeypatch):
    for owner, name in ((discovery, "read_header"), (Stack, "read"), (Stack, "digest")):
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail("a file was read again"))


def test_each_series_is_a_case_and_the_rest_is_counted(empty, scans, monkeypatch):
    written(scans / "scout", patient(4, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:2])
    shutil.copy(scans / "p1" / "0.dcm", scans / "p1" / "again")
    (scans / "notes.pdf").write_text("%PDF")
    summary = empty.add(scans, **QUICK)
    assert summary.skipped == {"localizer": 2, "repeated instance": 1, "non-image file": 1}
    assert {(c.path.name, c.columns["slices"]) for c in empty} == {(f"p{n}", "6") for n in "123"}
    assert empty.info()["patients"] == 3
    (scans / "p1" / "again").unlink()
    forbid_reading(monkeypatch)
    again = empty.add(scans)
    assert (again.unchanged, again.skipped["localizer"]) == (3, 2)


def test_dicomdir_tree_gives_its_series_and_not_its_directory(empty):
    summary = empty.add(PYDICOM / "dicomdirtests", **QUICK)
    assert summary.skipped["DICOMDIR"]
    assert "5" in {case.columns.get("slices") for case in empty}


@pytest.mark.parametrize(
    "given", [lambda s: sorted(s.rglob("*.dcm")), zipped, flattened, lambda s: zipped(flattened(s))]
)
def test_loose_zipped_and_flat_exports_give_the_same_series(empty, scans, given):
    source = given(scans)
    assert empty.add(source, **QUICK).added == 3
    assert empty.add(source).unchanged == 3
    assert sorted(by_series(empty)) == ["1.1.3", "1.2.3", "1.3.3"]
    assert empty.add(methods=["gfm"]).unreadable == {}
    assert len(empty.search(by_series(empty)["1.1.3"], method="gfm")) == 2


def test_folder_in_a_zip_is_a_source_and_a_query(empty, scans):
    archive = zipped(scans)
    empty.add(archive / "p1", archive / "p2", **QUICK)
    assert len(empty) == 2
    assert len(empty.search(archive / "p3")) == 2
    assert len(empty.search(archive / "p1", box=(4, 4, 12, 12), slice=2)) == 1


def test_series_that_left_its_zip_is_pruned(empty, scans):
    empty.add(zipped(scans), **QUICK)
    shutil.rmtree(scans / "p2")
    assert empty.add(zipped(scans), prune=True).pruned == 1


def test_manifest_names_a_folder_a_slice_or_one_series_of_many(empty, scans, tmp_path):
    rows = [
        ("path", "label", "slice", "series_uid"),
        ("export/p1", "whole", "", ""),
        ("export/p2/0.dcm", "file", "", ""),
        ("export/p2", "section", 4, ""),
        ("export", "chosen", "", "1.3.3"),
    ]
    empty.add(table(tmp_path / "m.csv", rows), **QUICK)
    assert {(c.label, c.path.name, c.slice, c.columns.get("slices")) for c in empty} == {
        ("whole", "p1", None, "6"),
        ("file", "0.dcm", None, None),
        ("section", "p2", 4, "1"),
        ("chosen", "p3", None, "6"),
    }


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("series_uid", "1.4.3"),
        ("study_uid", "1.4"),
        ("patient", "P4"),
        ("accession", "Acc4"),
        ("path", "export/p4"),
    ],
)
def test_labels_join_series(empty, scans, tmp_path, key, value):
    written(scans / "p4", patient(4, AccessionNumber="Acc4"))
    empty.add(scans, labels=table(tmp_path / "l.csv", [(key, "label"), (value, "it")]), **QUICK)
    assert [case.series_uid for case in empty if case.label] == ["1.4.3"]


def test_twins_come_first_and_a_mirror_does_not(indexed, scans, tmp_path):
    written(tmp_path / "mirror", slices(anatomy(2)[:, :, ::-1].copy(), PatientID="M"))
    indexed.add(tmp_path / "mirror")
    written(tmp_path / "shuffled", patient(2)[::-1])
    image = itk_series(scans / "p2")
    for twin in (
        tmp_path / "shuffled",
        itk_file(tmp_path / "a.nii.gz", image),
        itk_file(tmp_path / "b.nrrd", image, "IRA"),
        itk_file(tmp_path / "c.mha", image, "RAS"),
    ):
        first, second, *_ = indexed.search(twin, **ANYONE)
        assert (first.path.name, first.score > second.score) == ("p2", True)


def test_header_window_does_not_change_a_slices_hits(indexed):
    hits = [
        indexed.search(patient(7, WindowCenter=centre, WindowWidth=width)[2])
        for centre, width in ((40, 400), (-600, 1500))
    ]
    assert list(hits[0]) == list(hits[1])


def test_real_slice_finds_its_series_and_the_hit_names_it(cli, data, tmp_path, monkeypatch):
    formats, folder = data / "formats", tmp_path / "c"
    pet = formats / "sarcoma" / "dicom" / "PET"
    assert cli("index", formats / "chest-ct", pet, "-c", folder).status == 0
    monkeypatch.chdir(formats / "chest-ct")
    depths = sorted(float(path.stem) for path in (formats / "chest-ct").iterdir())
    search = ("search", "-c", folder, "--json", "--include-same-patient")
    hit = cli(*search, "-115.000000.dcm").json["hits"][0]
    assert (hit["path"], hit["slice"]) == (str(formats / "chest-ct"), depths.index(-115))
    twin = cli(*search, formats / "sarcoma" / "nifti" / "PET_image.nii.gz").json["hits"][0]
    assert twin["path"].startswith(str(pet))


def test_series_keeps_its_id_and_label_as_files_come_go_and_move(indexed, scans, tmp_path):
    case = by_series(indexed)["1.1.3"]
    indexed.label("kept", case)

    def rerun(source=scans):
        assert indexed.add(source).added == 0
        assert indexed[case.id].label == "kept"
        return indexed[case.id].path, indexed[case.id].columns["slices"]

    last = max((scans / "p1").iterdir(), key=lambda path: dcmread(path).ImagePositionPatient[2])
    aside = last.rename(tmp_path / "aside")
    assert rerun() == (scans / "p1", "5")
    (scans / "p1" / "0.dcm").rename(scans / "p1" / "renamed")
    assert rerun() == (scans / "p1", "5")
    aside.rename(scans / "elsewhere")
    assert rerun() == (scans, "6")
    (scans / "elsewhere").unlink()
    moved = scans.rename(tmp_path / "moved")
    assert rerun(moved) == (moved / "p1", "5")
    assert indexed.add(methods=["gfm"]).unreadable == {}


def test_lone_slice_gives_way_to_the_series_that_it_joins(empty, scans):
    made = patient(4)
    written(scans / "p4", made[:1])
    empty.add(scans, **QUICK)
    written(scans / "p4", made)
    summary = empty.add(scans, prune=True)
    assert (summary.added, summary.pruned, len(empty)) == (1, 1, 4)


def test_vanished_series_goes_only_when_pruned(empty, scans):
    empty.add(flattened(scans), **QUICK)
    for path in scans.glob("*p2.dcm"):
        path.unlink()
    assert (empty.add(scans).pruned, len(empty)) == (0, 3)
    assert empty.add(scans, prune=True).pruned == 1
    assert sorted(by_series(empty)) == ["1.1.3", "1.3.3"]


def test_removed_series_stays_out_and_leaves_no_trace(empty, scans, tmp_path):
    made = patient(987654321)
    written(scans / "unwanted", made)
    empty.add(scans, **QUICK)
    assert b"987654321" in stored_bytes(empty)
    empty.remove(patient="P987654321")
    assert empty.add(scans).skipped == {"removed case": 1}
    assert empty.add(scans.rename(tmp_path / "moved")).added == 0
    for trace in ("987654321", "unwanted", *(each.SOPInstanceUID for each in made)):
        assert trace.encode() not in stored_bytes(empty)


def test_series_and_its_volume_file_are_duplicates(cli, indexed, scans, tmp_path):
    indexed.add(itk_file(tmp_path / "twin.nii", itk_series(scans / "p2"), "RAS"))
    report = cli("duplicates", "-c", indexed.folder, "--json").out
    found = {case.path.name for case in indexed if case.id in report}
    assert found == {"p2", "twin.nii"}


def test_series_are_evaluated(cli, empty, tmp_path):
    rows = [("patient", "label"), *((f"P{n}", "ab"[n % 2]) for n in range(1, 7))]
    empty.add(export(tmp_path / "e", 6), labels=table(tmp_path / "l.csv", rows), **QUICK)
    run = cli("evaluate", "-c", empty.folder, "--json", "--report", tmp_path / "r.html")
    assert 0 < run.json["pd-lst"]["map"] <= 1


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-500])


def as_video(path):
    dataset = dcmread(path)
    dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    dataset.PixelData = encapsulate([b"film"])
    dataset.save_as(path)


def absurd(path):
    dataset = dcmread(path)
    dataset.update({"Rows": 65535, "Columns": 65535, "NumberOfFrames": 9999})
    dataset.save_as(path)


@pytest.mark.parametrize("spoil", [cut_short, as_video, absurd])
def test_bad_slice_is_named_and_the_rest_indexed(cli, empty, scans, spoil):
    spoil(bad := scans / "p2" / "3.dcm")
    run = cli("index", scans, "-c", empty.folder, "--method", "gfm")
    assert (run.status, len(empty)) == (3, 3)
    assert str(bad) in run.err
    assert "export it" in run.err
    query = cli("search", bad, "-c", empty.folder)
    assert (query.status, str(bad) in query.err, "export it" in query.err) == (1, True, True)


def test_crashing_decoder_costs_one_series(cli, empty, scans, monkeypatch):
    dataset = dcmread(bad := scans / "p2" / "3.dcm")
    dataset.compress(uid.RLELossless)
    dataset.save_as(bad)
    isolation.stop_workers()
    monkeypatch.setattr(isolation, "START", "import os, sys; sys.stdin.buffer.read(1); os._exit(9)")
    run = cli("index", scans, "-c", empty.folder, "--method", "gfm")
    assert (run.status, len(empty)) == (3, 2)
    assert f"{bad} cannot be read: its decoder crashed" in run.err


def test_changed_voxels_behind_a_detached_header_are_read_again(empty, scans, tmp_path):
    empty.add(itk_file(tmp_path / "a.mhd", itk_series(scans / "p1")), **QUICK)
    np.asarray(anatomy(2)).tofile(tmp_path / "a.raw")
    assert empty.add(tmp_path / "a.mhd").changed == 1


def test_a_collection_is_a_data_frame_of_its_cases(collection):
    frame = collection.to_frame()
    assert list(zip(frame.id, frame.label, strict=True)) == [(c.id, c.label) for c in collection]
    assert "mask" not in frame
