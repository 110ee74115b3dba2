"""Kill -9 at random moments. `pytest tests/test_crashes.py --kills 200` is the full trial."""

import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from crowds import PIXELS, crowd
from samples import stored_bytes
from stand_ins import EVERY

from likecase import Collection, LikecaseError
from likecase.ranking import sketches

CASES, BEFORE, LARGE = 1200, 900, 1100
PATIENT = "person-0-00007"
JOBS = {
    "first index": "archive.add(manifest, methods=[PIXELS])",
    "later index": "archive.add(manifest)",
    "remove": f"archive.remove(patient='{PATIENT}')",
    "refit": "archive.refit(settings={'diffusion': 0.3})",
    "topics": "archive.topics.train_each()",
}
CHILD = f"""
import sys, scipy.sparse.linalg, faiss
from crowds import PIXELS
from likecase import Collection
from likecase.indexing import commit
from likecase.ranking import sketches
sketches.LARGE, commit.COMMIT_CASES = {LARGE}, 50
archive, manifest = Collection(sys.argv[1], methods=[PIXELS]), sys.argv[2]
print(flush=True)
exec(sys.argv[3])
print(flush=True)
"""


def pytest_generate_tests(metafunc):
    if "kill" in metafunc.fixturenames:
        kills = range(metafunc.config.getoption("--kills"))
        metafunc.parametrize(("kill", "job"), [(n, list(JOBS)[n % len(JOBS)]) for n in kills])


def run(job, folder, manifest, seconds=None):
    """How long the job took, or None if it was killed first."""
    command = [sys.executable, "-c", CHILD, folder, manifest, JOBS[job]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parent) as child:
        assert child.stdout.readline()
        start = time.perf_counter()
        if seconds is not None:
            time.sleep(seconds)
            child.send_signal(signal.SIGKILL)
        return time.perf_counter() - start if child.stdout.readline() else None


def state(folder):
    with Collection(folder, methods=[PIXELS]) as archive:
        hits = archive.search(next(iter(archive)), k=20)
        return archive.info(), [(hit.id, pytest.approx(hit.score, abs=1e-4)) for hit in hits]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """The manifest; and for each job its collection before, its time, and its result."""
    folder = tmp_path_factory.mktemp("crashes")
    manifest = crowd(folder / "scans", CASES)
    lines = manifest.read_text().splitlines()
    (part := manifest.with_name("part.csv")).write_text("\n".join(lines[: 1 + BEFORE]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sketches, "LARGE", LARGE)
        Collection(folder / "part").add(part, methods=[PIXELS])
        starts, jobs = {"first index": None, "later index": folder / "part"}, {}
        for job in JOBS:
            start = starts.get(job, folder / "first index")
            if start:
                shutil.copytree(start, folder / job)
            jobs[job] = start, run(job, folder / job, manifest), state(folder / job)
        yield manifest, jobs


def test_a_killed_job_leaves_whole_cases_and_a_rerun_finishes_it(scene, kill, job, tmp_path):
    manifest, jobs = scene
    (start, seconds, finished), folder = jobs[job], tmp_path / "archive"
    if start:
        shutil.copytree(start, folder)
    for share in random.Random(kill).random() * 0.5 ** np.arange(9):
        if run(job, folder, manifest, share * seconds) is None:
            break
        shutil.rmtree(folder)  # It was too late to interrupt anything.
        if start:
            shutil.copytree(start, folder)
    else:
        pytest.fail("The job was never interrupted.")

    archive = Collection(folder, methods=[PIXELS])
    cases = list(archive)
    if cases:
        assert len(archive.search(cases[0], **EVERY | {"k": CASES})) == len(cases) - 1
        assert archive.check() == []
        assert all(case.label and archive._store.thumbnail(case.id) for case in cases)
    if "index" in job:
        summary = archive.add(manifest, methods=[PIXELS])
        assert (summary.added, summary.changed) == (CASES - len(cases), 0)
    else:
        assert state(folder) in (state(start), finished)
        try:
            exec(JOBS[job], {"archive": archive})
        except LikecaseError as error:
            assert "No case" in str(error)  # noqa: PT017
    assert state(folder) == finished
    assert (PATIENT.encode() in stored_bytes(archive)) == (job != "remove")
