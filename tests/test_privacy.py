import shutil
import stat

import numpy as np
import pytest
from pydicom import uid
from samples import KINDS, PYDICOM, dataset, item, picture, save_dicom, stored_bytes, table

from likecase import Collection, Entry, LikecaseError
from likecase.features.local import Local
from likecase.sources.reading import read

PLANTED = {
    "PatientName": "Quixley^Zebedee",
    "PatientBirthDate": "19310417",
    "SeriesDescription": "Quixley",
}
SECRETS = ("quixley", "19310417", "mrn77", "acc55")


def test_no_identifier_reaches_the_collection_or_any_output(cli, tmp_path):
    rows = [("Accession Number", "label", "Patient Name", "DOB", "name")]
    for n in range(12):
        tags = {"PatientID": f"MRN77{n}", "AccessionNumber": f"ACC55{n}", **PLANTED}
        path = save_dicom(tmp_path / "scans" / f"{n}.dcm", picture(KINDS[n % 2], n), **tags)
        rows.append((f"ACC55{n}", KINDS[n % 2], "Quixley", "19310417", "Quixley"))
    path.with_name("cut.dcm").write_bytes(path.read_bytes()[:-500])
    labels = table(tmp_path / "t.csv", [*rows, ("ACC5599", "rows")])
    clash = table(tmp_path / "clash.csv", [*rows, ("ACC551", "other")])
    (out := tmp_path / "out").mkdir()
    at = ("-c", out / "archive")
    runs = [
        cli("index", path.parent, "--labels", labels, "--method", "bovw", *at),
        cli("index", "--labels", clash, *at),
        cli("search", path, "--json", "--csv", out / "hits.csv", "--sheet", out / "hits.png", *at),
        cli("search", path, "--where", "accession=ACC5599", *at),
        cli("search", path.with_name("cut.dcm"), *at),
        cli("evaluate", "--report", out / "report.html", "--trec", out / "trec", *at),
        cli("info", "--json", *at),
        cli("remove", "--patient", "MRN7799", *at),
        cli("remove", "--patient", "MRN771", *at),
    ]
    assert [run.status for run in runs] == [3, 1, 0, 0, 1, 0, 0, 1, 0]
    everything = "".join(run.out + run.err for run in runs).encode()
    everything += b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert [secret for secret in SECRETS if secret.encode() in everything.lower()] == []
    assert "scans" not in (out / "report.html").read_text()


def test_patient_hashes_differ_between_collections(tmp_path):
    first, second = Collection(tmp_path / "a"), Collection(tmp_path / "b")
    for collection in (first, second):
        collection.add(dataset(picture(), PatientID="77"), methods=["bovw"])
    assert next(iter(first)).patient != next(iter(second)).patient


def test_collection_is_readable_by_its_owner_alone(collection):
    paths = [collection.folder, *collection.folder.iterdir()]
    assert len(paths) > 1
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_remove_leaves_no_trace_of_a_patient_named_by_table_or_header(collection, tmp_path):
    collection.add(save_dicom(tmp_path / "theirs.dcm", picture(seed=50), PatientID="blot-1"))
    store = collection._store
    numbers = store.patients.cases_of(store.cases.identities.patient("blot-1"))
    traces = [b"blot-1", b"blot2.png", b"theirs.dcm"]
    for record in store.cases.numbered(numbers):
        traces += [record.id.encode(), store.thumbnail(record.id)[-80:]]
    traces += [row.tobytes()[500:560] for row in store.fingerprints(numbers)]
    traces += [case[100].tobytes() for case in store.descriptors(Local().key, numbers)]
    assert all(trace in stored_bytes(collection) for trace in traces)
    assert collection.remove(patient="blot-1") == 3
    assert not any(trace in stored_bytes(collection) for trace in traces)


def test_picture_with_burned_in_text_is_searched_but_never_kept(empty):
    scan = dataset(picture(), BurnedInAnnotation="YES")
    assert "1 case will be searched but never shown" in str(empty.add(scan, methods=["bovw"]))
    assert [tile.picture() for tile in empty.search(scan).tiles()] == [None, None]
    assert b"JFIF" not in stored_bytes(empty)


def test_ultrasound_is_cropped_to_its_regions_and_the_lesion_follows():
    corners = {
        "RegionLocationMinX0": 10,
        "RegionLocationMinY0": 20,
        "RegionLocationMaxX1": 59,
        "RegionLocationMaxY1": 49,
    }
    scan = dataset(
        picture(),
        Modality="US",
        SequenceOfUltrasoundRegions=[item(RegionSpatialFormat=1, **corners)],
    )
    seen = read(Entry(scan, box=(15, 25, 8, 8)))
    assert np.array_equal(seen.image, picture()[20:50, 10:60])
    assert seen.region.numbers == (5, 5, 8, 8)


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "localizer"),
        ({"Modality": "MR", "SeriesDescription": "3-plane Localizer"}, "localizer"),
        (
            {
                "ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"],
                "SeriesDescription": "Dose Report",
            },
            "dose report",
        ),
        (
            {
                "SOPClassUID": uid.SecondaryCaptureImageStorage,
                "SeriesDescription": "Patient Protocol",
            },
            "patient-information page",
        ),
    ],
)
def test_pages_and_localizers_are_not_cases(empty, tags, kind):
    real = dataset(
        picture(), SOPClassUID=uid.SecondaryCaptureImageStorage, SeriesDescription="Low dose chest"
    )
    others = (PYDICOM / "dicomdirtests" / "DICOMDIR", PYDICOM / "test-SR.dcm")
    summary = empty.add(real, dataset(picture(seed=1), **tags), others, methods=["bovw"])
    assert (summary.added, summary.skipped) == (1, {kind: 1, "DICOMDIR": 1, "structured report": 1})


def test_patients_are_found_after_a_failed_first_run(empty, manifest, tmp_path):
    (tmp_path / "bad.png").write_text("no picture")
    with pytest.raises(LikecaseError, match="no image"):
        empty.add(Entry(tmp_path / "bad.png", patient="007"), methods=["gfm"])
    empty.add(manifest, methods=["gfm"])
    assert Collection(empty.folder).remove(patient="blot-1") == 2


def test_collection_that_is_deleted_while_open_is_made_anew(collection, manifest):
    shutil.rmtree(collection.folder)
    assert collection.add(manifest, methods=["gfm"]).added == 24
    assert Collection(collection.folder).remove(patient="blot-1") == 2
