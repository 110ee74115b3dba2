import http.client
import io
import struct
import subprocess
import sys
import tempfile
import zlib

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


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/api/info", "/api/openapi.json"])
def test_nothing_is_served_without_the_token(client, path):
    assert client.get(path).status_code == 200
    for wrong in ("", f"Bearer {TOKEN}x", "Bearer é".encode()):
        assert client.get(path, headers={"authorization": wrong}).status_code == 401


def test_link_sets_a_cookie_that_scripts_and_other_sites_cannot_use(client):
    with httpx.Client(base_url=client.base_url, trust_env=False) as visitor:
        assert "set-cookie" not in visitor.get("/?token=wrong").headers
        assert "HttpOnly; SameSite=Strict" in visitor.get(f"/?token={TOKEN}").headers["set-cookie"]
        assert visitor.get("/api/info").status_code == 200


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
    "option", ["--viewer=javascript:{study_uid}", "--public-url=http://cases.example.org"]
)
def test_unsafe_setting_is_wrong_usage(cli, held, option):
    assert cli("serve", "-c", held.folder, option).status == 2


def test_taken_port_is_explained(cli, held, client):
    assert "is taken" in cli("serve", "-c", held.folder, "--port", client.base_url.port).err


def test_command_prints_a_loopback_link_and_logs_no_token(held):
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
