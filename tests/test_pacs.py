import json
import logging
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from pacs_samples import running_orthanc, store
from pydicom import uid
from scan_samples import VOXELS, cases_in, slices, written

from likecase.errors import UnreadableError, UsageError
from likecase.sources.pacs import client as pacs
from likecase.sources.pacs import connection as pacs_connection
from likecase.sources.pacs.connection import TOKEN
from likecase.sources.scans.reading import read_series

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
    """Start a server that gives these answers in turn, then empty pages, and keeps the headers."""
    servers = []

    def start(*answers):
        pending, heard = list(answers), []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                heard.append(self.headers)
                status, body, *headers = pending.pop(0) if pending else (200, [])
                if not status:
                    time.sleep(body)
                    return
                self.send_response(status, "Zebedee")
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/web", heard

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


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
    with pacs.fetched(f"{orthanc}/studies/1.12/series/1.12.1") as (cases, unreadable):
        assert [s.part for s in cases.series] == [s.part for s in cases_in(tmp_path).series]
        assert (cases.skipped, unreadable) == ({"localizer": 1}, {})
        assert np.array_equal(read_series(cases.series[0]).voxels, VOXELS)
        folder = Path(cases.series[0].path)
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()


def test_bad_instance_is_named_and_the_rest_are_fetched(orthanc):
    made, url = scan(13), f"{orthanc}/studies/1.13/series/1.13.1"
    made[0].PixelData = made[0].PixelData[:100]
    store(orthanc, made)
    with pacs.fetched(url) as (cases, unreadable):
        assert list(unreadable) == [f"{url}/instances/{made[0].SOPInstanceUID}"]
        assert len(cases.series[0].frames) == 5


def test_unknown_series_is_explained_and_leaves_nothing(orthanc, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(UnreadableError, match="404"), pacs.fetched(f"{orthanc}/studies/9/series/9"):
        pass
    assert not list(tmp_path.iterdir())


def test_passing_failures_are_retried(mock, monkeypatch):
    monkeypatch.setattr(pacs_connection, "TIMEOUTS", (1, 0.2))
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
    assert "Zebedee" not in f"{raised.value} {caplog.text} {pacs.shown(url + '?a=Zebedee')}"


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
