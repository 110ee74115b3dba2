"""Interruptions, full disks, damage and other programs."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pandas
import pytest
from crowds import crowd
from samples import picture, save, study
from stand_ins import EVERY, scores

from likecase import Collection, LikecaseError
from likecase.indexing import commit, reading
from likecase.store import database

LIKECASE = [sys.executable, "-m", "likecase"]


def connection_to(collection):
    return sqlite3.connect(
        collection.folder / "collection.sqlite", isolation_level=None, check_same_thread=False
    )


def test_ctrl_c_says_so_and_keeps_what_was_read(empty, tmp_path):
    manifest = crowd(tmp_path / "scans", 3000)
    command = [*LIKECASE, "index", manifest, "-c", empty.folder, "--method", "gfm"]
    # A shell's background job ignores the signal, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as child:
        while not len(empty) and child.poll() is None:
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
        message = child.stderr.read()
    assert (child.returncode, message.splitlines()[-1].split(".")[0]) == (130, "Interrupted")
    assert empty.check() == []
    assert len(empty.search(picture(), **EVERY | {"k": 3000})) == len(empty)


def test_a_full_disk_is_named_and_loses_nothing(collection, tmp_path):
    more, before = study(tmp_path / "more", each=20), scores(collection.search(picture()))
    collection.close()
    room = (collection.folder / "collection.sqlite").stat().st_size // 8
    run = subprocess.run(
        [*LIKECASE, "index", more, "-c", collection.folder],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (run.returncode, "is full" in run.stderr, "Traceback" in run.stderr) == (1, True, False)
    assert collection.check() == []
    assert scores(collection.search(picture())) == before
    assert collection.add(more).added == 60


def test_a_read_only_collection_is_searched_but_not_changed(collection, monkeypatch):
    before = scores(collection.search(picture()))
    collection.close()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Tests may run as root.
    frozen = Collection(collection.folder)
    assert scores(frozen.search(picture())) == before
    assert frozen.check() == []
    for change in (frozen.remove, lambda case: frozen.label("other", case)):
        with pytest.raises(LikecaseError, match="is read-only"):
            change(next(iter(frozen)))


def test_a_file_that_vanishes_or_changes_during_a_run_is_set_right_by_the_next(
    empty, manifest, images, monkeypatch
):
    read, twin = reading.read, picture("rows", 77)

    def meddling(entry, **options):
        if entry.name.endswith("blot0.png"):
            (images / "blot0.png").rename(images / "away")
        found = read(entry, **options)
        if entry.name.endswith("blot1.png"):
            save(images / "blot1.png", twin)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(reading, "read", meddling)
        summary = empty.add(manifest, methods=["bovw"])
    assert summary.unreadable == {str(images / "blot0.png"): "there is no such file"}
    (images / "away").rename(images / "blot0.png")
    summary = empty.add(manifest)
    assert (summary.added, summary.changed) == (1, 1)
    assert empty.search(twin)[0].path == images / "blot1.png"


def test_searches_during_indexing_see_whole_commits(collection, tmp_path, monkeypatch):
    monkeypatch.setattr(commit, "COMMIT_CASES", 10)
    monkeypatch.setattr(commit, "COMMIT_SECONDS", 600)
    more, read, sizes = study(tmp_path / "more", each=20), reading.read, set()
    monkeypatch.setattr(reading, "read", lambda *a, **k: (time.sleep(0.03), read(*a, **k))[1])
    writer = threading.Thread(target=Collection(collection.folder).add, args=[more])
    writer.start()
    while writer.is_alive():
        hits = collection.search(picture(seed=99), method="bovw", **EVERY)
        assert all(hit.label for hit in hits)
        sizes.add(len(hits))
    assert sizes - {24, 84}
    assert sizes <= set(range(24, 85, 10))


def test_a_long_run_encodes_as_it_goes_and_ends_as_a_short_one_does(empty, manifest, monkeypatch):
    (short := Collection(manifest.parent / "short")).add(manifest, methods=["bovw"])
    monkeypatch.setattr(commit, "COMMIT_CASES", 8)
    monkeypatch.setattr("likecase.indexing.run.ENCODE_SECONDS", 0)
    save, sizes = commit.Committer._save, []

    def counting(*given):
        sizes.append(len(empty._store.methods.encoded("bovw")))
        save(*given)

    monkeypatch.setattr(commit.Committer, "_save", counting)
    assert empty.add(manifest, methods=["bovw"]).fitted == ["bovw"]
    assert sorted(set(sizes)) == [0, 8, 16]
    assert scores(empty.search(picture())) == pytest.approx(scores(short.search(picture())))


def test_a_second_writer_waits_and_at_last_is_told_why(collection, monkeypatch, caplog):
    case, other = next(iter(collection)), connection_to(collection)
    other.execute("BEGIN IMMEDIATE")
    assert len(collection.search(case)) == 10
    with monkeypatch.context() as patch:
        patch.setattr(database, "WAIT_SECONDS", 0.1)
        with pytest.raises(LikecaseError, match="Another program has been using"):
            collection.label("late", case)
    assert "Waiting for another program" in caplog.text
    threading.Timer(0.2, other.commit).start()
    collection.label("patient", case)
    assert collection[case].label == "patient"


def test_a_copy_and_a_moved_collection_answer_alike(collection, tmp_path):
    before = scores(collection.search(picture()))
    copy = shutil.copytree(collection.folder, tmp_path / "a copy?#%")
    collection.close()
    moved = collection.folder.rename(tmp_path / "moved")
    assert scores(Collection(copy).search(picture())) == before
    assert scores(Collection(moved).search(picture())) == before


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (
            """UPDATE slots SET data = zeroblob(length(data)) WHERE slot IN
               (SELECT slot FROM parts WHERE name = 'vector bovw' AND number = 1)""",
            "The vector bovw is damaged in 1 case: {}.",
        ),
        ("DELETE FROM parts WHERE name = 'fingerprint' AND number < 3", "2 cases lack their"),
        ("DELETE FROM parts WHERE name GLOB 'descr*' AND number = 1", "without its descriptors"),
        ("INSERT INTO slots (data) VALUES (x'01')", "have not all been overwritten"),
    ],
)
def test_check_names_what_is_damaged(collection, cli, damage, fault):
    first = next(iter(collection))
    assert cli("check", "-c", collection.folder).status == 0
    connection_to(collection).execute(damage)
    run = cli("check", "-c", collection.folder)
    assert (run.status, fault.format(first.id) in run.err) == (1, True)


@pytest.mark.parametrize("seed", range(6))
def test_a_file_with_overwritten_bytes_gives_the_right_hits_or_an_error(collection, cli, seed):
    query = next(iter(collection)).id
    expected = cli("search", query, "-c", collection.folder, "--json").out
    collection.close()
    data, random = (
        bytearray((file := collection.folder / database.FILE).read_bytes()),
        np.random.default_rng(seed),
    )
    for at in random.integers(len(data) - 4096, size=2 * 4 ** (seed // 2)):
        data[at : at + 4096] = random.bytes(4096)
    file.write_bytes(data)
    run = cli("search", query, "-c", collection.folder, "--json")
    assert run.out == expected or (run.status, "damaged" in run.err) == (1, True)
    assert cli("check", "-c", collection.folder).status == 1


def test_exported_cases_and_vectors_make_the_same_collection_again(exported, tmp_path, cli):
    collection, files = exported
    rows = pandas.read_csv(files[0])
    assert list(rows["id"]) == [case.id for case in collection]
    assert (rows["label"][0], set(rows["site"])) == ("'=edited", {"A", "B"})
    again = Collection(tmp_path / "again")
    again.add(files[0], vectors={"own": files[1]})
    first, second = (one.search(rows["path"][3]) for one in (collection, again))
    assert [(hit.path, hit.patient) for hit in first] == [(hit.path, hit.patient) for hit in second]
    assert [hit.score for hit in first] == pytest.approx([hit.score for hit in second], abs=1e-5)


@pytest.fixture
def exported(empty, manifest, tmp_path, cli):
    empty.add(manifest, vectors={"mine": np.random.default_rng(0).normal(size=(24, 7))})
    empty.label("=edited", next(iter(empty)))
    files = tmp_path / "cases.csv", tmp_path / "vectors.npy"
    cli("export", "-c", empty.folder, "--cases", files[0], "--vectors", files[1])
    return empty, files
