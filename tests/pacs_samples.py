"""A real PACS for tests."""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


@contextmanager
def running_orthanc(folder):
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
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with subprocess.Popen([program, folder / "orthanc.json"], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/dicom-web"
        finally:
            server.kill()


def store(orthanc, datasets):
    with requests.Session() as session:
        session.trust_env = False
        for each in datasets:
            each.save_as(file := io.BytesIO(), enforce_file_format=True)
            url = orthanc.replace("dicom-web", "instances")
            session.post(url, file.getvalue(), timeout=10).raise_for_status()
