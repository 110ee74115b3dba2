"""Downloading one tower of a checkpoint, from a stand-in for the Hub on this machine."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from stand_ins import tiny_siglip

from likecase.features.network.checkpoint import find

PROGRAM = "from likecase.features.network.checkpoint import find; print(find('some/net').digest)"


@pytest.fixture
def hub(tmp_path):
    folder = tmp_path / "published"
    tiny_siglip(folder)
    state = SimpleNamespace(folder=folder, sent=0, has_ranges=True, breaks_off=False)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            body = file.read_bytes() if file.is_file() else b""
            asked = state.has_ranges and re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
            self.send_response(404 if not body else 206 if asked else 200)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            body = body[int(asked[1]) : int(asked[2]) + 1] if asked else body
            body = body[:50_000] if state.breaks_off else body
            self.send_header("Content-Length", len(body))
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()
            state.sent += len(body)
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def fetch():
        own = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        own |= {"HF_HOME": str(tmp_path / "home"), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        own["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.run(command, env=own, capture_output=True, text=True)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        state.fetch = fetch
        yield state
        server.shutdown()


def test_only_the_vision_tower_is_downloaded_whole_and_once(hub):
    hub.breaks_off = True
    assert "could not be downloaded" in hub.fetch().stderr
    hub.breaks_off, hub.sent = False, 0
    digest = find(str(hub.folder)).digest
    assert hub.fetch().stdout.strip() == digest
    assert 0 < hub.sent < (hub.folder / "model.safetensors").stat().st_size / 2
    hub.sent = 0
    assert (hub.fetch().stdout.strip(), hub.sent) == (digest, 0)


def test_a_mirror_without_ranges_gives_the_whole_file(hub):
    hub.has_ranges = False
    assert hub.fetch().stdout.strip() == find(str(hub.folder)).digest
