"""A real PACS as a collection's source, and the privacy of every way in."""

import numpy as np
import pytest
import requests
from pacs_samples import running_orthanc, store
from pydicom import dcmread
from samples import stored_bytes, table
from scan_samples import anatomy, patient, segmentation, structure_set, written, zipped

from likecase.errors import UnreadableError
from likecase.sources.pacs import cases

QUICK = {"methods": ["gfm"]}
SECRETS = {
    "PatientName": "Zebedee^Quill",
    "PatientBirthDate": "19310527",
    "AccessionNumber": "ACC7731942",
    "PatientID": "MRN5550917",
}


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(tmp_path_factory.mktemp("orthanc")) as url:
        for n in (1, 2, 3):
            store(url, patient(n, StudyDate="20200101"))
        yield url


@pytest.fixture
def fetches(monkeypatch, tmp_path):
    """The series that are downloaded. None may be left on disk."""
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    seen, fetched = [], cases.downloaded

    def counted(url):
        seen.append(url.rpartition("/")[2])
        return fetched(url)

    monkeypatch.setattr(cases, "downloaded", counted)
    yield seen
    assert not list(temporary.iterdir())


def test_second_run_fetches_only_what_is_new(orthanc, empty, fetches):
    url, growing = f"{orthanc}?StudyDate=20200101-", patient(4)
    for each in growing:
        each.StudyDate = "20210101"
    store(orthanc, growing[:4])
    assert empty.add(url, **QUICK).added == 4
    assert sorted(fetches) == ["1.1.3", "1.2.3", "1.3.3", "1.4.3"]
    store(orthanc, growing[4:])
    summary = empty.add(url, prune=True)
    assert (summary.changed, summary.unchanged, fetches[4:]) == (1, 3, ["1.4.3"])
    assert b"StudyDate" not in stored_bytes(empty)


@pytest.mark.parametrize(
    ("n", "correction"), [(21, "PatientID"), (22, "IssuerOfPatientID"), (23, "PixelData")]
)
def test_corrected_series_is_read_again_as_the_same_case(orthanc, empty, fetches, n, correction):
    made, url = patient(n, PatientID="MRN5550917"), f"{orthanc}/studies/1.{n}"
    store(orthanc, made)
    empty.add(url, **QUICK)
    [before] = empty
    root = orthanc.rpartition("/")[0]
    [found] = requests.post(f"{root}/tools/lookup", data=f"1.{n}.3", timeout=9).json()
    requests.delete(root + found["Path"], timeout=9).raise_for_status()
    for each in made:
        setattr(each, correction, each.PixelData[::-1] if correction == "PixelData" else "MRN404")
    store(orthanc, made)
    assert (empty.add(url).changed, empty.add(url).unchanged, len(fetches)) == (1, 1, 2)
    [after] = empty
    assert (after.id, b"5550917" in stored_bytes(empty)) == (before.id, False)
    empty.remove(patient=made[0].PatientID)
    assert not len(empty)


def test_run_resumes_with_the_series_that_failed(cli, orthanc, empty, fetches, monkeypatch):
    command = ("index", f"{orthanc}?StudyDate=20200101", "-c", empty.folder, "--method", "gfm")
    working = cases.downloaded

    def failing(url):
        if url.endswith("1.2.3"):
            raise UnreadableError("the connection broke")
        return working(url)

    monkeypatch.setattr(cases, "downloaded", failing)
    run = cli(*command)
    assert (run.status, "series/1.2.3" in run.err, "StudyDate" in run.err) == (3, True, False)
    monkeypatch.setattr(cases, "downloaded", working)
    assert (cli(*command).status, len(empty), fetches[2:]) == (0, 3, ["1.2.3"])


@pytest.mark.parametrize(
    ("filters", "advice"), [("Modalty=CT", "Is it Modality?"), ("Modality=CT&Modality=MR", "CT,MR")]
)
def test_filter_that_a_server_would_ignore_is_refused(cli, orthanc, empty, filters, advice):
    run = cli("index", f"{orthanc}?{filters}", "-c", empty.folder)
    assert (run.status, advice in run.err, empty.exists) == (2, True, False)


def test_series_address_is_a_query(orthanc, empty, fetches, tmp_path):
    empty.add(f"{orthanc}/studies/1.1", f"{orthanc}/studies/1.2", **QUICK)
    stored, other = (f"{orthanc}/studies/1.{n}/series/1.{n}.3" for n in (1, 3))
    assert [hit.series_uid for hit in empty.search(stored)] == ["1.2.3"]
    assert len(fetches) == 2
    assert len(empty.search(stored, point=(20, 10, 3))) == 1
    written(tmp_path / "local", patient(3))
    assert list(empty.search(other)) == list(empty.search(tmp_path / "local"))


def test_manifest_marks_a_lesion_on_the_pacs(orthanc, empty, fetches, tmp_path):
    url = f"{orthanc}/studies/1.1/series/1.1.3"
    rows = table(tmp_path / "m.csv", [("path", "x", "y", "z"), (url, 20, 10, 3), (url, 9, 9, 1)])
    empty.add(rows, **QUICK)
    assert sorted(case.slice for case in empty) == [1, 3]
    assert (empty.add(rows).unchanged, len(fetches)) == (2, 1)
    assert (empty.add(methods=["gift"]).unreadable, len(fetches)) == ({}, 2)


def test_removed_series_is_not_fetched_again(orthanc, empty, fetches):
    empty.add(url := f"{orthanc}?StudyDate=20200101", **QUICK)
    empty.remove(patient="P2")
    assert (empty.add(url).skipped, len(fetches)) == ({"removed case": 1}, 3)
    assert b"series/1.2.3" not in stored_bytes(empty)


@pytest.mark.parametrize("on_a_pacs", [False, True])
def test_no_command_shows_or_keeps_who_a_patient_is(cli, empty, tmp_path, request, on_a_pacs):
    folder, out = tmp_path / "export", tmp_path / "out"
    out.mkdir()
    series = patient(9, SeriesDescription="Zebedee", **SECRETS)
    labels = np.zeros(anatomy(9).shape, np.uint8)
    labels[2:4, 5:20, 5:20] = 1
    first, *_ = written(folder / "scan", series)
    segmentation(folder / "seg.dcm", series, labels)
    drawn = dcmread(structure_set(folder / "rt.dcm", [("Zebedee", "GTV", [(1, 4, 6, 12)])]))
    drawn.update(SECRETS)
    drawn.save_as(folder / "rt.dcm")
    (folder / "cut.dcm").write_bytes(first.read_bytes()[:-900])
    for n in range(1, 6):
        written(folder / f"p{n}", patient(n))
    scan, source = folder / "scan", zipped(folder)
    if on_a_pacs:
        store(root := request.getfixturevalue("orthanc"), series)
        scan = source = f"{root}?PatientID=MRN5550917&PatientName=Zebedee*"
    masks = [("path", "mask"), (scan, "export/seg.dcm"), (scan, "export/rt.dcm")]
    named = [("accession", "label"), ("ACC7731942", "a"), ("ACC7731942x", "b")]
    commands = [
        (3, "index", folder, source, "--folder-labels", "--method", "gfm"),
        (0, "index", table(tmp_path / "m.csv", masks)),
        (0, "index", "--labels", table(tmp_path / "l.csv", named)),
        (1, "index", table(tmp_path / "bad.csv", [("path", "x", "y", "z"), (first, 1, 1, 99)])),
        (0, "search", scan, "--json", "--csv", out / "h.csv", "--include-same-patient"),
        (0, "search", scan, "--mask", folder / "rt.dcm", "--sheet", out / "h.png"),
        (0, "search", first, "--include-same-patient", "--per-patient", 0),
        (2, "search", scan, "--point", "1,1,99"),
        (1, "search", scan, "--mask", first),
        (1, "search", folder / "cut.dcm"),
        (1, "search", folder / "seg.dcm"),
        (None, "label", "a", scan),
        (None, "evaluate", "--report", out / "r.html", "--trec", out / "trec"),
        (0, "duplicates"),
        (0, "info", "--json"),
    ]
    shown = b""
    for status, *command in [*commands, (0, "remove", "--patient", "MRN5550917")]:
        shown += stored_bytes(empty)
        run = cli(*command, "-c", empty.folder)
        assert status in (None, run.status), (command, run.err)
        shown += (run.out + run.err).encode()
    shown += b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for secret in ("Zebedee", "Quill", *SECRETS.values()):
        assert secret.lower().encode() not in shown.lower()
    assert len(empty) == (5 if on_a_pacs else 10)


def test_prune_drops_a_series_that_the_pacs_has_lost_but_none_that_a_filter_hides(orthanc, empty):
    for n in (7, 8):
        store(orthanc, patient(n, StudyDate=f"199{n}0101"))
    root = orthanc.removesuffix("/").rpartition("/")[0]
    empty.add(f"{orthanc}?StudyDate=19000101-20200101", **QUICK)
    before = {case.series_uid for case in empty}
    [found] = requests.post(f"{root}/tools/lookup", data="1.7.3", timeout=9).json()
    requests.delete(root + found["Path"], timeout=9).raise_for_status()
    assert empty.add(f"{orthanc}?StudyDate=19000101", prune=True).pruned == 0
    assert empty.add(f"{orthanc}?StudyDate=19980101", prune=True).pruned == 1
    assert before - {case.series_uid for case in empty} == {"1.7.3"}


def test_a_study_on_the_pacs_is_one_query(orthanc, empty):
    for n in (31, 32, 33):
        store(orthanc, patient(n, StudyDate="19900101"))
    second = patient(31, SeriesInstanceUID="1.39.4", StudyInstanceUID="1.39", PatientID="P39")
    first = patient(33, SeriesInstanceUID="1.39.3", StudyInstanceUID="1.39", PatientID="P39")
    empty.add(f"{orthanc}?StudyDate=19900101", **QUICK)
    store(orthanc, [*first, *second])
    hits = empty.search(f"{orthanc}/studies/1.39", as_study=True)
    assert {hit.study for hit in hits[:2]} == {"1.31", "1.33"}
    assert [len(hit.pairs) for hit in hits] == [2, 2, 2]
