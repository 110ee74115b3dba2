"""A real PACS for tests, and a mock."""

import io
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


@contextmanager
def running_orthanc(folder, **more):
    program = shutil.which("Orthanc", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program or not PLUGIN.exists():
        pytest.skip("Orthanc is absent; install Debian's orthanc and orthanc-dicomweb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "HttpPort": port,
        # Old versions ignore this and listen everywhere, but refuse all other hosts by the next.
        "HttpBindAddresses": ["127.0.0.1"],
        "RemoteAccessAllowed": False,
        "DicomServerEnabled": False,
        "StorageDirectory": str(folder),
        "Plugins": [str(PLUGIN)],
        "DicomWeb": {"Enable": True},
    }
    (folder / "orthanc.json").write_text(json.dumps(settings | more))
    with subprocess.Popen([program, folder / "orthanc.json"], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/dicom-web"
        finally:
            server.kill()


def store(orthanc, datasets, login=None):
    with requests.Session() as session:
        session.trust_env, session.auth = False, login
        for each in datasets:
            each.save_as(file := io.BytesIO(), enforce_file_format=True)
            url = orthanc.replace("dicom-web", "instances")
            session.post(url, file.getvalue(), timeout=10).raise_for_status()


@contextmanager
def mock_pacs(*answers, then=lambda request: (200, []), tls=None):
    """A server that gives these answers in turn and `then` others, and keeps the headers."""
    pending, heard = list(answers), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            status, body, *headers = pending.pop(0) if pending else then(self)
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

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/web", heard
        finally:
            server.shutdown()


def certificate(folder):
    """A self-signed certificate for loopback and its key, in one file."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout test.pem -out test.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "test.pem"


def multipart(datasets):
    """The body of a reply to WADO, and its header."""
    body = io.BytesIO()
    for each in datasets:
        body.write(b"--part\r\nContent-Type: application/dicom\r\n\r\n")
        each.save_as(file := io.BytesIO(), enforce_file_format=True)
        body.write(file.getvalue() + b"\r\n")
    kind = 'multipart/related; type="application/dicom"; boundary="part"'
    return body.getvalue() + b"--part--", ("Content-Type", kind)
