import logging
import ssl
import time
from contextlib import ExitStack
from email.utils import formatdate
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from pacs_samples import certificate, mock_pacs, multipart, running_orthanc, store
from pydicom import dcmread, uid
from scan_samples import VOXELS, cases_in, slices, written

from likecase import limits
from likecase.errors import UnreadableError, UsageError
from likecase.sources.pacs import connection as pacs_connection
from likecase.sources.pacs import qido
from likecase.sources.pacs.address import PASSWORD, TOKEN, USER, Address
from likecase.sources.pacs.cases import Download
from likecase.sources.pacs.download import downloaded
from likecase.sources.pacs.listing import list_series
from likecase.sources.pacs.stamps import Stamper
from likecase.sources.reading import read

ONE_SERIES = [{"0020000D": {"Value": ["1"]}, "0020000E": {"Value": ["2"]}}]
COUNTED = [ONE_SERIES[0] | {"00201209": {"Value": [6]}}]


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(pacs_connection, "PAUSES", (0, 0))
    for name in (TOKEN, USER, PASSWORD):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(tmp_path_factory.mktemp("orthanc"), OverwriteInstances=True) as url:
        yield url


def scan(study, series=1, **tags):
    uids = {"StudyInstanceUID": f"1.{study}", "SeriesInstanceUID": f"1.{study}.{series}"}
    return slices(**{"PatientID": f"P{study}"} | uids | tags)


@pytest.fixture
def mock():
    with ExitStack() as servers:
        yield lambda *answers, **more: servers.enter_context(mock_pacs(*answers, **more))


def test_listing_reads_every_page_and_applies_filters(orthanc, monkeypatch):
    monkeypatch.setattr(qido, "PAGE", 2)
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
        assert sorted(list_series(url).series) == expected


def stamps(url):
    with pacs_connection.open_session(Address.of(url)) as session:
        return [Stamper(session).stamp(*listed) for listed in list_series(url).series.items()]


@pytest.mark.parametrize("through", ["Orthanc's own interface", "DICOMweb alone"])
def test_stamp_changes_with_each_correction_and_with_nothing_else(orthanc, monkeypatch, through):
    is_own = through.startswith("Orthanc")
    if not is_own:
        monkeypatch.setattr("likecase.sources.pacs.stamps.ORTHANC_ROOT", "/elsewhere")
    made, url = scan(20 + is_own), f"{orthanc}/studies/1.{20 + is_own}"
    store(orthanc, made[:4])
    seen = [stamps(url)]
    changes = [{}, {"RescaleSlope": 2}, {"IssuerOfPatientID": "North"}]
    for change in changes + [{"PixelData": bytes(384)}] * is_own:
        made[4].update(change)
        store(orthanc, made[4:5])
        assert stamps(url) not in seen
        seen.append(stamps(url))
    assert stamps(url) == seen[-1]


@pytest.mark.parametrize("has_instance_search", [True, False])
def test_stamp_shows_a_corrected_patient_where_a_server_gives_no_headers(mock, has_instance_search):
    def stamp(patient, instance="3.1"):
        def answer(request):
            level = urlsplit(request.path).path.rpartition("/")[2]
            if level == "series":
                return 200, [COUNTED[0] | {"00100020": {"Value": [patient]}}]
            is_known = level == "instances" and has_instance_search
            return (200, [{"00080018": {"Value": [instance]}}]) if is_known else (404, b"")

        answers.append(answer)
        return stamps(url)

    answers = []
    url, _ = mock(then=lambda request: answers[-1](request))
    assert stamp("A1") == stamp("A1") != stamp("A2")
    assert (stamp("A1") != stamp("A1", "3.2")) == has_instance_search


def test_stamp_ignores_the_order_of_headers_and_their_signed_addresses(mock):
    def headers(signature):
        bulk = {"7FE00010": {"vr": "OW", "BulkDataURI": f"/pixels?{signature}"}}
        return [{"00080018": {"Value": [n]}} | bulk for n in "12"]

    listing = (200, COUNTED), (200, [])
    url, _ = mock(*listing, (200, headers("a")), *listing, (200, headers("b")[::-1]))
    assert stamps(url) == stamps(url)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """An Orthanc that sends five results at most, and has a password."""
    settings = {"LimitFindResults": 4, "AuthenticationEnabled": True}
    settings["RegisteredUsers"] = {"ann": "Zebedee: ü"}
    with running_orthanc(tmp_path_factory.mktemp("capped"), **settings) as url:
        yield url


@pytest.fixture
def login(monkeypatch):
    monkeypatch.setenv(USER, "ann")
    monkeypatch.setenv(PASSWORD, "Zebedee: ü")
    return b"ann", "Zebedee: ü".encode()


def test_orthanc_password_is_taken_from_the_environment(capped, login, monkeypatch):
    store(capped, scan(1)[:1], login)
    assert list_series(f"{capped}/studies/1.1").series
    monkeypatch.setenv(PASSWORD, "Zebedee")
    with pytest.raises(UnreadableError, match=f"401.*{PASSWORD}") as raised:
        list_series(capped)
    assert "Zebedee" not in str(raised.value)


ARCHIVES = {
    "dates": lambda n: {"StudyDate": f"20{n:02}0304"},
    "one-day": lambda n: {"StudyDate": "20200304", "PatientID": f"LIDC-IDRI-{n:04}"},
    "no-dates": lambda n: {"PatientID": str(n * n)},
    "mixed": lambda n: {"StudyDate": "20200304" * (n % 2), "PatientID": f"x{n}" * (n % 3 > 0)},
    "one-study": lambda n: {"PatientID": "A", "StudyInstanceUID": "1.999"},
}


@pytest.mark.parametrize(("number", "archive"), list(enumerate(ARCHIVES, 1)))
def test_server_that_caps_its_results_without_a_word_is_listed_whole(
    capped, login, number, archive
):
    made = [
        scan(100 * number + n, AccessionNumber=archive, **ARCHIVES[archive](n))[0]
        for n in range(13)
    ]
    store(capped, made, login)
    listed = list_series(f"{capped}?AccessionNumber={archive}").series.values()
    assert sorted(one.series for one in listed) == sorted(one.SeriesInstanceUID for one in made)


@pytest.mark.parametrize(
    ("sent", "stated", "is_whole"), [(101, "", False), (37, 250, False), (100, 100, True)]
)
def test_listing_that_cannot_be_split_fails_if_it_looks_capped(mock, sent, stated, is_whole):
    pages = {
        "series": [COUNTED[0] | {"0020000E": {"Value": [f"2.{n}"]}} for n in range(sent)],
        "studies": [ONE_SERIES[0] | {"00201206": {"Value": [stated]}}],
    }
    url, _ = mock(then=lambda ask: (200, pages.get(Path(urlsplit(ask.path).path).name, [])))
    if is_whole:
        assert len(list_series(url).series) == sent
    else:
        with pytest.raises(UnreadableError, match=f"only the first {sent} .*LimitFindResults"):
            list_series(url)


def test_server_that_ignores_filters_is_not_split_without_end(mock):
    own = [{"00100020": f"P{n}", "00080020": f"202{n}0101", "0020000E": f"2.{n}"} for n in range(9)]
    page = [COUNTED[0] | {tag: {"Value": [value]} for tag, value in one.items()} for one in own]
    url, heard = mock(then=lambda request: (200, page))
    assert (len(list_series(url).series), len(heard) < 20) == (9, True)


def test_server_with_only_hierarchical_search_is_listed_study_by_study(mock):
    def answer(request):
        path, query = urlsplit(request.path).path, parse_qs(urlsplit(request.path).query)
        filters = {key: value for key, value in query.items() if key[0].isupper()}
        if (path, filters) == ("/web/studies", {"StudyDate": ["2020-"]}):
            return 200, [{"0020000D": {"Value": [study]}} for study in "12"]
        if path.startswith("/web/studies/") and filters == {"Modality": ["CT"]}:
            return 200, [{"0020000E": {"Value": [f"{path.split('/')[3]}.5"]}}]
        return 400, b""

    url, _ = mock(then=answer)
    listed = list_series(f"{url}?00080020=2020-&Modality=CT").series
    assert list(listed) == [f"{url}/studies/{n}/series/{n}.5" for n in "12"]


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_odd_uid_costs_at_most_its_own_series(orthanc, cli, empty):
    for n, odd in enumerate(["1.14.1", "anon-7f3a.2", "1.14/../Zebedee"]):
        store(orthanc, scan(14, n, SeriesInstanceUID=odd))
    run = cli("index", f"{orthanc}/studies/1.14", "-c", empty.folder, "--method=gfm")
    assert (run.status, len(empty), "1 result whose" in run.err) == (3, 2, True)
    assert "Zebedee" not in run.err


def test_private_authority_is_trusted_on_loopback_too(mock, tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file := certificate(tmp_path))
    url, _ = mock((200, COUNTED), tls=context)
    with pytest.raises(UnreadableError, match="no trusted certificate"):
        list_series(url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(file))
    assert len(list_series(url).series) == 1


def test_retry_after_is_obeyed_in_seconds_or_as_a_date_within_a_limit(mock, monkeypatch):
    waits = []
    monkeypatch.setattr(pacs_connection.time, "sleep", waits.append)
    asked = ["7", "1", "1", formatdate(time.time() + 100, usegmt=True), "soon"]
    url, _ = mock(*((429, b"", ("Retry-After", when)) for when in asked), (200, COUNTED))
    assert len(list_series(url).series) == 1
    assert waits == [7, 1, 1, pytest.approx(100, abs=20), 0]
    with pytest.raises(UnreadableError, match="left for 3,600 s"):
        list_series(mock((503, b"", ("Retry-After", "3600")))[0])


@pytest.mark.parametrize("wanted", ['"application/dicom"', "1.2.840.10008.1.2.4.91; q=0.55"])
def test_server_that_will_not_send_files_as_stored_is_asked_for_named_syntaxes(mock, wanted):
    sent = 200, *multipart(slices())
    url, _ = mock(then=lambda ask: sent if ask.headers["Accept"].endswith(wanted) else (406, b""))
    with downloaded(f"{url}/studies/1/series/2") as paths:
        assert len(paths) == 6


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
    with pytest.raises(UnreadableError, match="404"), downloaded(f"{orthanc}/studies/9/series/9"):
        pass
    assert not list(tmp_path.iterdir())


def test_passing_failures_are_retried(mock, monkeypatch):
    monkeypatch.setattr(limits, "PACS_SECONDS", (1, 0.2))
    url, _ = mock((503, b""), (None, 0), (200, COUNTED), (None, 0.4))
    assert list_series(url).series.keys() == {f"{url}/studies/1/series/2"}


def test_server_that_ignores_the_offset_is_not_taken_for_complete(mock, monkeypatch):
    monkeypatch.setattr(qido, "PAGE", 1)
    with pytest.raises(UnreadableError, match="narrow the filters"):
        list_series(mock(*[(200, COUNTED)] * 2)[0])


def test_short_page_that_warns_of_more_is_not_taken_for_complete(mock):
    warning = ("Warning", "299 web: There are 7 additional results that can be requested")
    with pytest.raises(UnreadableError, match="narrow the filters"):
        list_series(mock(*[(200, COUNTED, warning)] * 2)[0])


def test_address_of_one_series_lists_no_other(mock):
    assert list_series(f"{mock((200, COUNTED))[0]}/studies/1/series/3").series == {}


def test_download_that_breaks_off_between_instances_is_fetched_again(mock):
    body, header = multipart(slices())
    url, heard = mock((200, body[: body.rindex(b"\r\n--part\r\n")], header), (200, body, header))
    with downloaded(f"{url}/studies/1/series/2") as paths:
        assert np.array_equal([dcmread(path).pixel_array for path in paths], VOXELS)
    assert [asked["Accept"].endswith("transfer-syntax=*") for asked in heard] == [True, True]


def test_partial_content_is_not_taken_for_the_series(mock):
    url, _ = mock((206, *multipart(slices()[:3])))
    with pytest.raises(UnreadableError, match="only a part"):
        downloaded(f"{url}/studies/1/series/2").__enter__()


@pytest.mark.parametrize("limit", ["PACS_SERIES_BYTES", "SLICES"])
def test_series_past_a_limit_is_refused(mock, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    url, _ = mock((200, *multipart(slices())))
    with pytest.raises(UnreadableError, match="more than"):
        downloaded(f"{url}/studies/1/series/2").__enter__()


def test_listing_without_end_is_refused(mock, monkeypatch):
    monkeypatch.setattr(limits, "PACS_RESULTS", 3)
    pages = [(200, [COUNTED[0] | {"0020000E": {"Value": [str(n)]}}]) for n in range(9)]
    with pytest.raises(UnreadableError, match="more than 3 results"):
        list_series(mock(*pages)[0])


@pytest.mark.parametrize(
    ("status", "advice", "tries"), [(401, TOKEN, 1), (503, "later", 3), (200, "DICOMweb", 1)]
)
def test_failure_gives_a_way_out_and_no_secret(mock, monkeypatch, caplog, status, advice, tries):
    monkeypatch.setenv(TOKEN, "Zebedee")
    url, heard = mock(*[(status, b"Zebedee", ("Warning", "Zebedee"))] * 3)
    with caplog.at_level(logging.DEBUG), pytest.raises(UnreadableError, match=advice) as raised:
        list_series(f"{url}?PatientName=Zebedee")
    assert len(heard) == tries
    assert raised.value.__context__ is None
    assert "Zebedee" not in f"{raised.value} {caplog.text} {Address.of(url + '?a=Zebedee')}"


CREDENTIALS = [
    ({TOKEN: "secret"}, "Bearer secret"),
    ({USER: "Aladdin", PASSWORD: "open sesame"}, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),  # RFC 7617
]


@pytest.mark.parametrize(("variables", "header"), CREDENTIALS)
def test_credentials_follow_no_redirect_and_no_plain_http(mock, monkeypatch, variables, header):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    other, heard_there = mock()
    url, heard = mock((302, b"", ("Location", other)))
    list_series(url)
    assert (heard[0]["Authorization"], heard_there[0]["Authorization"]) == (header, None)
    monkeypatch.setattr(pacs_connection, "_is_loopback", lambda host: False)
    with pytest.raises(UsageError, match="https"):
        list_series(url)
    assert len(heard) == 1


def test_login_in_the_address_is_refused_without_being_shown(mock):
    with pytest.raises(UsageError, match=TOKEN) as raised:
        list_series(mock()[0].replace("//", "//me:Zebedee@"))
    assert "Zebedee" not in str(raised.value)
