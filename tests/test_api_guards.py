import http.client
import io
import struct
import subprocess
import sys
import tempfile
import zlib
from unittest.mock import MagicMock

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from samples import picture, study
from scan_samples import slices, written
from schemathesis import checks
from test_api import TOKEN, ids, parts_of, serving

from likecase import Collection
from likecase.cli.serve import _open

PUBLIC = "https://cases.example.org"


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    with Collection(folder / "archive") as made:
        made.add(study(folder / "study"), methods=["bovw"])
        yield made


@pytest.fixture(scope="module")
def client(held):
    with serving(held, public_url=PUBLIC, upload_megabytes=1) as made:
        yield made


def png(width=80, height=64):
    """One whose header claims this size."""
    Image.fromarray(picture()).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("path", ["/api/info", "/api/topics", "/api/openapi.json"])
def test_nothing_of_the_api_is_served_without_the_token(client, path):
    assert client.get(path).status_code == 200
    for wrong in ("", f"Bearer {TOKEN}x", "Bearer é".encode()):
        assert client.get(path, headers={"authorization": wrong}).status_code == 401


def test_link_sets_no_cookie_for_other_ports_to_receive(client):
    with httpx.Client(base_url=client.base_url, trust_env=False) as visitor:
        assert "set-cookie" not in visitor.get(f"/?token={TOKEN}").raise_for_status().headers
        assert visitor.get("/api/info").status_code == 401
        assert visitor.get("/static/%2e%2e/api.py").status_code == 404


def test_no_reply_redirects_from_a_tls_proxy_to_plain_http(client):
    assert client.get("/api/info/", headers={"host": "cases.example.org"}).status_code == 404


def test_no_request_is_traced_where_opentelemetry_is_set_up(client, monkeypatch):
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    provider = MagicMock()
    client.get(f"/?token={TOKEN}")
    assert not provider.mock_calls


def test_browser_is_opened_without_the_token_in_its_command_line(monkeypatch, tmp_path):
    def browser(address):
        [page] = tmp_path.glob("*/*.html")
        seen.append((address == page.as_uri(), page.parent.stat().st_mode & 0o77, page.read_text()))

    seen, link = [], f"http://127.0.0.1:8765/?token={TOKEN}"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", browser)
    monkeypatch.setattr("time.sleep", lambda _: None)
    _open(link)
    assert seen == [(True, 0, f'<meta http-equiv="refresh" content="0; url={link}">')]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost.example.org"}, 403),
        ({"origin": "https://example.org"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "cases.example.org", "origin": "http://cases.example.org"}, 403),
        ({"host": "cases.example.org", "origin": PUBLIC}, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
    ],
)
def test_only_the_servers_own_host_and_origin_pass(client, headers, status):
    assert client.post("/api/cases", json={}, headers=headers).status_code == status


def test_every_reply_forbids_inline_code_and_caching(client):
    for reply in map(client.get, ("/", "/api/info", "/nothing")):
        policy = reply.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert reply.headers["cache-control"] == "no-store"


def test_no_request_can_name_a_path_or_an_address(client, held):
    case = next(iter(held))
    for name in (str(case.path), str(case.path.parent), f"{client.base_url}/studies"):
        replies = [
            client.post("/api/search", json={"case": name}),
            client.post("/api/search", json={"case": name, "box": [0, 0, 9, 9]}),
            client.post("/api/search", json={"upload": name}),
            client.post("/api/search", json={"case": case.id, "like": [name]}),
            client.post("/api/export/csv", json={"case": case.id, "unlike": [name]}),
            client.put("/api/labels", json={"cases": [name], "label": "x"}),
            client.put("/api/topics", json={"name": "x", "like": [name]}),
            *(client.get(f"/api/{p}?case={name}") for p in ("case", "film", "pixels", "thumbnail")),
        ]
        assert {reply.status_code for reply in replies} == {404}
    assert client.post("/api/search", json={"case": case.id, "mask": "m.png"}).status_code == 422


def test_name_of_an_upload_places_no_file(client, tmp_path):
    reply = client.post("/api/uploads", files={"file": (str(tmp_path / "x.png"), png())})
    assert reply.status_code == 201
    assert not list(tmp_path.iterdir())


def test_oversized_upload_is_refused_before_it_is_sent(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=5)
    headers = {"authorization": f"Bearer {TOKEN}", "content-length": str(2**21)}
    connection.request("POST", "/api/uploads", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_upload_cut_off_by_its_sender_or_by_stopping_leaves_no_traceback(held, capfd):
    with serving(held) as client:
        headers = {"authorization": f"Bearer {TOKEN}", "content-length": "999"}
        headers["content-type"] = "multipart/form-data; boundary=x"
        gone, slow = (http.client.HTTPConnection(client.base_url.netloc.decode()) for _ in range(2))
        for connection in gone, slow:
            connection.request("POST", "/api/uploads", headers=headers)
        client.get("/api/info")
        gone.close()
    assert slow.getresponse().status == 503
    assert "Traceback" not in capfd.readouterr().err
    slow.close()


def test_oversized_upload_that_states_no_length_is_refused(client):
    whole = client.build_request("POST", "/api/uploads", files={"file": ("a.png", bytes(2**20))})
    headers = {"content-type": whole.headers["content-type"]}
    assert (
        client.post("/api/uploads", content=iter([whole.read()]), headers=headers).status_code
        == 413
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.png", png(11_000, 11_000), "pixels"),
        ("a.png", png()[:200], "damaged"),
        ("a.png", b"", "empty"),
        ("a.dcm", b"text", "damaged"),
        ("a.zip", b"text", "damaged zip"),
        ("a.nii.gz", b"text", "damaged|cannot be opened"),
        ("a.csv", b"path\nimages/rows0.png\n", "not a PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_upload_is_told_its_cause_and_no_path(client, name, data, cause):
    reply = client.post("/api/search/file", files={"file": (name, data)})
    assert reply.status_code == 422
    assert any(one in reply.text for one in cause.split("|"))
    assert tempfile.gettempdir() not in reply.text


def test_two_series_at_once_are_refused(client, tmp_path):
    paths = written(tmp_path, slices() + slices(SeriesInstanceUID="1.2.9"))
    assert "2 separate series" in client.post("/api/uploads", files=parts_of(*paths)).text


@pytest.mark.parametrize(
    "option",
    [
        "--viewer=javascript:{study_uid}",
        "--public-url=http://cases.example.org",
        "--allow-origin=*",
        "--pacs=http://127.0.0.1/web/studies/1.2",
    ],
)
def test_unsafe_setting_is_wrong_usage(cli, held, option):
    assert cli("serve", "-c", held.folder, option).status == 2


def test_taken_port_is_explained(cli, held, client):
    assert "is taken" in cli("serve", "-c", held.folder, "--port", client.base_url.port).err


def test_command_prints_a_loopback_link_logs_no_token_and_stops_in_order(held):
    command = [sys.executable, "-m", "likecase", "serve", "-c", held.folder, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as child:
        try:
            link = child.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:")
            assert httpx.get(link, trust_env=False, timeout=30).status_code == 200
        finally:
            child.terminate()
        assert link.partition("token=")[2] not in "".join(child.communicate())
        assert child.returncode == 0


def test_help_does_not_load_the_server():
    code = "import sys, likecase.cli.commands; sys.exit('fastapi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_api_keeps_to_its_description_whatever_it_is_sent(client, held):
    schema = schemathesis.openapi.from_dict(client.get("/api/openapi.json").json())
    checks.load_all_checks()
    wanted = checks.CHECKS.get_by_names(
        [
            "not_a_server_error",
            "status_code_conformance",
            "content_type_conformance",
            "response_schema_conformance",
        ]
    )
    real = ids(held)[0]

    @settings(max_examples=8, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(data=st.data())
    def probe(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        # Random text is never an id, and would stop every request at the door.
        for values in (case.body, case.query):
            if isinstance(values, dict) and "case" in values and data.draw(st.booleans()):
                values.pop("upload", None)
                values.update({name: real for name in ("case", "hit") if name in values})
        headers = {"authorization": f"Bearer {TOKEN}"}
        case.call_and_validate(base_url=str(client.base_url), headers=headers, checks=wanted)

    for found in schema.get_all_operations():
        operation = found.ok()
        probe(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body:
            probe(operation, schemathesis.GenerationMode.NEGATIVE)
