import logging
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from pacs_samples import mock_pacs, multipart, running_orthanc, store
from pydicom import dcmread, uid
from scan_samples import VOXELS, cases_in, slices, written

from likecase import limits
from likecase.errors import UnreadableError, UsageError
from likecase.sources.pacs import client as pacs
from likecase.sources.pacs import connection as pacs_connection
from likecase.sources.pacs.cases import Download
from likecase.sources.pacs.connection import TOKEN
from likecase.sources.reading import read

ONE_SERIES = [{"0020000D": {"Value": ["1"]}, "0020000E": {"Value": ["2"]}}]
COUNTED = [ONE_SERIES[0] | {"00201209": {"Value": [6]}}]


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(pacs_connection, "PAUSES", (0, 0))
    monkeypatch.delenv(TOKEN, raising=False)


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(tmp_path_factory.mktemp("orthanc")) as url:
        yield url


def scan(study, series=1, **tags):
    uids = {"StudyInstanceUID": f"1.{study}", "SeriesInstanceUID": f"1.{study}.{series}"}
    return slices(PatientID=f"P{study}", **uids | tags)


@pytest.fixture
def mock():
    with ExitStack() as servers:
        yield lambda *answers: servers.enter_context(mock_pacs(*answers))


def test_listing_reads_every_page_and_applies_filters(orthanc, monkeypatch):
    monkeypatch.setattr(pacs, "PAGE", 2)
    for n in range(5):
        store(orthanc, scan(10, n, Modality="CT" if n % 2 else "MR", StudyDate="20210304")[:1])
    urls = [f"{orthanc}/studies/1.10/series/1.10.{n}" for n in range(5)]
    for url, expected in [
        (f"{orthanc}/?PatientID=P10", urls),
        (f"{orthanc}/studies/1.10", urls),
        (f"{orthanc}?Modality=CT&StudyDate=2020-", urls[1::2]),
        (f"{orthanc}?StudyDate=20220101-&PatientID=P10", []),
        (urls[2], urls[2:3]),
    ]:
        assert sorted(series.url for series in pacs.list_series(url)) == expected


def test_stamp_changes_only_when_instances_arrive(orthanc):
    made, url = scan(11), f"{orthanc}/studies/1.11"
    store(orthanc, made[:4])
    before = pacs.list_series(url)
    assert pacs.list_series(url) == before
    store(orthanc, made[4:])
    assert pacs.list_series(url)[0].stamp != before[0].stamp


def test_fetched_series_is_what_its_files_give_and_leaves_nothing(orthanc, tmp_path):
    made = scan(12, EchoTime=10) + scan(12, EchoTime=20)
    made[0].compress(uid.RLELossless)
    written(tmp_path, made)
    store(orthanc, made + scan(12, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:1])
    download = Download(f"{orthanc}/studies/1.12/series/1.12.1")
    parts = [series.part for series in cases_in(tmp_path).series]
    assert download.contents() == [dict.fromkeys(parts, "volume"), {"localizer": 1}, []]
    assert np.array_equal(read(download.entries()[parts[0]]).volume.voxels, VOXELS)
    folder = Path(download.entries()[parts[0]].path)
    assert folder.stat().st_mode & 0o077 == 0
    del download
    assert not folder.exists()


def test_bad_instance_is_told_and_the_rest_are_fetched(orthanc):
    made = scan(13)
    made[0].PixelData = made[0].PixelData[:100]
    store(orthanc, made)
    download = Download(f"{orthanc}/studies/1.13/series/1.13.1")
    assert ["cut short" in fault for fault in download.contents()[2]] == [True]
    assert [len(case.files) for case in download.entries().values()] == [5]
    (folder,) = (Path(case.path) for case in download.entries().values())
    del download
    assert not folder.exists()


def test_unknown_series_is_explained_and_leaves_nothing(orthanc, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(UnreadableError, match="404"), pacs.fetched(f"{orthanc}/studies/9/series/9"):
        pass
    assert not list(tmp_path.iterdir())


def test_passing_failures_are_retried(mock, monkeypatch):
    monkeypatch.setattr(limits, "PACS_SECONDS", (1, 0.2))
    url, _ = mock((503, b""), (None, 0), (200, COUNTED), (None, 0.4))
    assert pacs.list_series(url) == [(f"{url}/studies/1/series/2", "6")]


def test_instances_are_counted_where_the_server_does_not(mock):
    instances = [{"00080018": {"Value": [f"3.{n}"]}} for n in range(3)]
    url, _ = mock((200, ONE_SERIES), (200, []), (200, instances))
    assert pacs.list_series(url)[0].stamp == "3"


def test_server_that_ignores_the_offset_is_not_taken_for_complete(mock, monkeypatch):
    monkeypatch.setattr(pacs, "PAGE", 1)
    with pytest.raises(UnreadableError, match="narrow the filters"):
        pacs.list_series(mock(*[(200, COUNTED)] * 2)[0])


def test_short_page_that_warns_of_more_is_not_taken_for_complete(mock):
    warning = ("Warning", "299 web: There are 7 additional results that can be requested")
    with pytest.raises(UnreadableError, match="narrow the filters"):
        pacs.list_series(mock(*[(200, COUNTED, warning)] * 2)[0])


def test_address_of_one_series_lists_no_other(mock):
    assert pacs.list_series(f"{mock((200, COUNTED))[0]}/studies/1/series/3") == []


def test_download_that_breaks_off_between_instances_is_fetched_again(mock):
    body, header = multipart(slices())
    url, heard = mock((200, body[: body.rindex(b"\r\n--part\r\n")], header), (200, body, header))
    with pacs.fetched(f"{url}/studies/1/series/2") as paths:
        assert np.array_equal([dcmread(path).pixel_array for path in paths], VOXELS)
    assert [asked["Accept"].endswith("transfer-syntax=*") for asked in heard] == [True, True]


def test_partial_content_is_not_taken_for_the_series(mock):
    url, _ = mock((206, *multipart(slices()[:3])))
    with pytest.raises(UnreadableError, match="only a part"):
        pacs.fetched(f"{url}/studies/1/series/2").__enter__()


@pytest.mark.parametrize("limit", ["PACS_SERIES_BYTES", "SLICES"])
def test_series_past_a_limit_is_refused(mock, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    url, _ = mock((200, *multipart(slices())))
    with pytest.raises(UnreadableError, match="more than"):
        pacs.fetched(f"{url}/studies/1/series/2").__enter__()


def test_listing_without_end_is_refused(mock, monkeypatch):
    monkeypatch.setattr(limits, "PACS_RESULTS", 3)
    pages = [(200, [COUNTED[0] | {"0020000E": {"Value": [str(n)]}}]) for n in range(9)]
    with pytest.raises(UnreadableError, match="more than 3 results"):
        pacs.list_series(mock(*pages)[0])


@pytest.mark.parametrize(
    ("status", "advice", "tries"), [(401, TOKEN, 1), (503, "later", 3), (200, "DICOMweb", 1)]
)
def test_failure_gives_a_way_out_and_no_secret(mock, monkeypatch, caplog, status, advice, tries):
    monkeypatch.setenv(TOKEN, "Zebedee")
    url, heard = mock(*[(status, b"Zebedee", ("Warning", "Zebedee"))] * 3)
    with caplog.at_level(logging.DEBUG), pytest.raises(UnreadableError, match=advice) as raised:
        pacs.list_series(f"{url}?PatientName=Zebedee")
    assert len(heard) == tries
    assert raised.value.__context__ is None
    assert "Zebedee" not in f"{raised.value} {caplog.text} {pacs.Address.of(url + '?a=Zebedee')}"


def test_token_does_not_follow_a_redirect_to_another_host(mock, monkeypatch):
    monkeypatch.setenv(TOKEN, "secret")
    other, heard_there = mock()
    url, heard = mock((302, b"", ("Location", other)))
    pacs.list_series(url)
    assert heard[0]["Authorization"] == "Bearer secret"
    assert heard_there[0]["Authorization"] is None


def test_token_is_not_sent_over_plain_http_beyond_loopback(mock, monkeypatch):
    monkeypatch.setenv(TOKEN, "secret")
    monkeypatch.setattr(pacs_connection, "_is_loopback", lambda host: False)
    url, heard = mock()
    with pytest.raises(UsageError, match="https"):
        pacs.list_series(url)
    assert not heard


def test_login_in_the_address_is_refused_without_being_shown(mock):
    with pytest.raises(UsageError, match=TOKEN) as raised:
        pacs.list_series(mock()[0].replace("//", "//me:Zebedee@"))
    assert "Zebedee" not in str(raised.value)
