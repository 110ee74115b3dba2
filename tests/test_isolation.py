import ctypes
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydicom import uid
from scan_samples import slices, volume_in, written

from likecase.errors import UnreadableError
from likecase.sources.dicom import codecs as dicom_codecs
from likecase.sources.isolation import isolated


@pytest.mark.parametrize("death", [(os.abort,), (ctypes.string_at, 0), (os._exit, 0)])
def test_worker_that_dies_costs_one_call(death):
    with pytest.raises(UnreadableError, match="crashed"):
        isolated(*death)
    assert isolated(abs, -2) == 2


def test_worker_that_hangs_is_ended():
    worker = isolated(os.getpid)
    with pytest.raises(UnreadableError, match=r"did not finish in 0\.2 s"):
        isolated(time.sleep, 60, seconds=0.2)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_error_is_explained_and_keeps_the_worker():
    worker = isolated(os.getpid)
    with pytest.raises(UnreadableError, match="no such file"):
        isolated(os.stat, "no-such-file")
    assert isolated(os.getpid) == worker != os.getpid()


def test_crash_in_one_thread_leaves_the_others_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        calls = [(os.abort,) if n == 5 else (abs, -n) for n in range(40)]
        answers = [pool.submit(isolated, *call) for call in calls]
    assert isinstance(answers.pop(5).exception(), UnreadableError)
    assert [answer.result() for answer in answers] == [n for n in range(40) if n != 5]


def test_worker_is_silent_skips_the_users_script_and_ends_with_it(tmp_path):
    (tmp_path / "script.py").write_text("""import os
from likecase.sources.isolation import isolated
assert isolated(os.write, 1, b"noise") == isolated(os.write, 2, b"noise") == 5
print(isolated(os.getpid))""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, check=True)
    assert not done.stderr
    with pytest.raises(ProcessLookupError):
        os.kill(int(done.stdout), 0)


def test_only_compressed_slices_meet_the_worker_and_its_crash_names_them(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_codecs, "isolated", lambda *_: isolated(os.abort))
    made = slices()
    written(tmp_path, made)
    volume_in(tmp_path)
    made[2].compress(uid.RLELossless)
    paths = written(tmp_path, made)
    with pytest.raises(UnreadableError, match=f"{paths[2]}.*crashed"):
        volume_in(tmp_path)
