"""A real Dask scheduler and workers, each in its own process on loopback."""

import os
import re
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, Security
from pacs_samples import certificate
from samples import dataset, picture, save, save_dicom, table
from stand_ins import EVERY, scores, tiny  # noqa: F401

from likecase import Collection, LikecaseError, Method
from likecase.indexing import cluster

DASK = [sys.executable, "-m", "dask"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [*DASK, *arguments, "--host=127.0.0.1", "--no-dashboard"], **QUIET
    ) as one:
        try:
            yield one
        finally:
            one.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    loopback = "--dashboard-address=127.0.0.1:0"
    with (
        started("scheduler", "--port=0", f"--scheduler-file={file}", loopback),
        Client(scheduler_file=str(file), set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def staffed(scheduler):
    """A function that brings the cluster up to two workers, and gives its address."""
    address = scheduler.scheduler.address
    with ExitStack() as workers:

        def staff():
            for _ in range(2 - len(scheduler.nthreads())):
                options = ("--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0")
                workers.enter_context(started("worker", address, *options))
            scheduler.wait_for_workers(2, 120)
            return address

        yield staff


@contextmanager
def tapped(address):
    """Another address of the scheduler, and all that passes through it."""
    heard = bytearray()

    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                heard.extend(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Tap(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as far:
                threading.Thread(target=relay, args=(far, self.request), daemon=True).start()
                relay(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tap) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_address[1]}", heard
        server.shutdown()


def export(folder):
    """A manifest of pictures and a series, with a damaged file among them."""
    who = {"PatientName": "Curie^Marie", "PatientID": "MRN-77123", "BodyPartExamined": "ELBOW"}
    rows = [(save_dicom(folder / f"{n}.dcm", picture(seed=n), **who), "fibroma") for n in range(20)]
    for n in range(6):
        place = {"ImagePositionPatient": [0, 0, n], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        uids = {"SeriesInstanceUID": "1.2.3.404", "FrameOfReferenceUID": "1.2.3.505"}
        save_dicom(folder / "series" / f"{n}.dcm", picture("rows", n), **who, **place, **uids)
    (folder / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    rows += [(folder / "series", "fibroma"), (folder / "cut.png", "fibroma")]
    return table(folder / "cases.csv", [("path", "label"), *rows])


def test_a_cluster_gives_the_local_result_and_hears_no_header(staffed, tmp_path, tiny):  # noqa: F811
    sources = export(tmp_path / "export"), dataset(picture("columns"), PatientID="MRN-77123")
    local, spread = Collection(tmp_path / "local"), Collection(tmp_path / "spread")
    options = {"methods": ["deep", "bovw"], "settings": tiny}
    with tapped(staffed()) as (address, heard):
        assert spread.add(*sources, **options, cluster=address) == local.add(*sources, **options)
    assert b"19.dcm" in heard
    for secret in (
        b"Curie",
        b"MRN-77123",
        b"ELBOW",
        b"fibroma",
        b"1.2.3.404",
        b"1.2.3.505",
        b"JFIF",
    ):
        assert secret not in heard
    for method in options["methods"]:
        expected, found = (
            scores(one.search(picture(seed=99), method=method, **EVERY)) for one in (local, spread)
        )
        assert (len(found), found) == (22, pytest.approx(expected, abs=1e-5))


def test_a_worker_that_is_killed_midway_costs_nothing(staffed, manifest, empty, tmp_path):
    fuse, home = str(tmp_path / "fuse"), os.getpid()

    def fatal(seen):
        assert os.getpid() != home
        if np.array_equal(seen.image, middle) and not os.path.exists(fuse):
            Path(fuse).touch()
            os.kill(os.getpid(), 9)
        time.sleep(0.01)
        return np.asarray(seen.image).mean(1)

    middle = picture("columns", 4)
    summary = empty.add(manifest, methods=[Method("fatal", fatal)], cluster=staffed())
    assert (os.path.exists(fuse), summary.added, summary.unreadable) == (True, 24, {})
    [stored] = empty._store.descriptors("of fatal", [13])
    assert stored == pytest.approx(middle.mean(1))


def test_a_failure_on_a_worker_is_explained(staffed, manifest, empty):
    with pytest.raises(LikecaseError, match=r"The cluster at .* failed: division by zero"):
        empty.add(manifest, methods=[Method("broken", lambda _: 1 / 0)], cluster=staffed())


def test_files_that_the_workers_cannot_see_stop_the_run(staffed, manifest, empty, monkeypatch):
    bare = cluster._without_facts
    monkeypatch.setattr(
        cluster, "_without_facts", lambda e: bare(replace(e, image=f"{e.path}.elsewhere"))
    )
    monkeypatch.setattr(cluster, "has_vanished", lambda _: False)
    with pytest.raises(LikecaseError, match="A worker cannot see"):
        empty.add(manifest, methods=["bovw"], cluster=staffed())


def test_an_address_without_a_scheduler_is_refused(cli, manifest, empty):
    run = cli("index", manifest, "-c", empty.folder, "--method=bovw", "--cluster=nonsense://here")
    assert (run.status, "No Dask scheduler" in run.err, empty.exists) == (1, True, False)


def test_a_tls_address_without_certificates_says_where_to_name_them(cli, manifest, empty):
    run = cli("index", manifest, "-c", empty.folder, "--method=bovw", "--cluster=tls://127.0.0.1:0")
    assert (run.status, "TLS__CA_FILE" in run.err) == (1, True)


def test_the_slurm_recipe_indexes_over_tls_and_lets_no_stranger_in(manifest, tmp_path):
    """The manual's own script, with one node that is this machine's loopback."""
    manual = (Path(__file__).parents[1] / "docs" / "scale.md").read_text("utf-8")
    recipe = re.search(r"```bash\n(#!/bin/bash\n#SBATCH.*?)```", manual, re.S)[1]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    stand_ins = f"""
        hostname() {{ echo 127.0.0.1; }}
        srun() {{ "${{@:2}}"; }}
        dask() {{ {sys.executable} -m dask "$@"; }}
        likecase() {{ {sys.executable} -m likecase "$@" --method bovw; echo "status $?"; cat; }}
    """
    own = {"/archive/images": manifest, "/local/archive": tmp_path / "archive", "8786": port}
    for name, value in own.items():
        recipe = recipe.replace(name, str(value))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"HOME": str(tmp_path)}
    with subprocess.Popen(
        ["bash", "-c", stand_ins + recipe], env=environment, start_new_session=True, **pipes
    ) as job:
        try:
            assert next(line for line in job.stdout if b"status" in line) == b"status 0\n"
            [ours] = map(str, tmp_path.glob(".likecase-tls.*/job.pem"))
            member = Security(tls_ca_file=ours, tls_client_cert=ours)
            with Client(f"tls://127.0.0.1:{port}", security=member, set_as_default=False) as client:
                assert [worker[:6] for worker in client.nthreads()] == ["tls://"]
            stranger = Security(tls_ca_file=ours, tls_client_cert=str(certificate(tmp_path)))
            for scheme, security in (("tcp", None), ("tls", stranger)):
                with pytest.raises(OSError, match=r"(?i)timed out|closed|handshake"):
                    Client(f"{scheme}://127.0.0.1:{port}", security=security, timeout=1)
            job.stdin.close()
            job.wait(60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    assert not Path(ours).exists()
    with Collection(tmp_path / "archive") as made:
        assert len(made) == 24


def test_the_machine_that_asks_opens_none_of_the_files(staffed, tmp_path, monkeypatch):
    export(folder := tmp_path / "export").unlink()
    (folder / "cut.png").unlink()
    save(folder / "plain.png", picture("rows"))
    opened, real_open = [], open

    def noted(file, *more, **options):
        opened.append(str(file))
        return real_open(file, *more, **options)

    monkeypatch.setattr("builtins.open", noted)
    local = Collection(tmp_path / "local").add(folder, methods=["gfm"])
    assert str(folder / "plain.png") in opened
    opened.clear()
    with Collection(tmp_path / "spread") as spread:
        assert spread.add(folder, methods=["gfm"], cluster=staffed()) == local
        assert [file for file in opened if file.startswith(str(folder))] == []
        assert spread.add(folder).unchanged == local.added
