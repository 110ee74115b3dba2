"""A collection that the release of format 2 really wrote opens whole."""

import hashlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from samples import picture, save, stored_bytes
from stand_ins import EVERY, scores

from likecase import Collection, LikecaseError

KILLED_MIDWAY = """
import os, signal, sys
from likecase import Collection
from likecase.store import format2

convert = format2.record_from

def dying(data, number, identities):
    if number > 8:
        os.kill(os.getpid(), signal.SIGKILL)
    return convert(data, number, identities)

format2.record_from = dying
len(Collection(sys.argv[1]))
"""


@pytest.fixture
def old(tmp_path):
    """The collection's folder. Its sources lie beside it, and no longer where it saw them."""
    with tarfile.open(Path(__file__).parent / "released" / "format2.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    assert read(tmp_path / "archive", "PRAGMA user_version") == [(2,)]
    return tmp_path / "archive"


def read(folder, sql):
    with closing(sqlite3.connect(folder / "collection.sqlite")) as connection:
        return connection.execute(sql).fetchall()


def assert_whole(folder):
    then = json.loads((folder.parent / "answers.json").read_text())
    with Collection(folder) as archive:
        now = {case.id: case.to_json() for case in archive}
        assert list(now) == [case["id"] for case in then["cases"]]
        for case in then["cases"]:
            # Two things are read anew: "0" is no patient, and a cell with a bar is two labels.
            case["patient"] = None if case["patient"] == "0" else case["patient"]
            case["label"] = "blot|mass" if case["label"] == "mass|blot" else case["label"]
            assert {key: now[case["id"]].get(key) for key in case} == case
        for id, digest in then["thumbnails"].items():
            assert hashlib.sha256(archive._store.thumbnail(id) or b"").hexdigest() == digest
        for id, method, expected in then["searches"]:
            found = scores(archive.search(id, method=method, **EVERY))
            assert found == pytest.approx(expected, abs=1e-5)
        # A topic's examples are its first hits, and what was unliked is its last.
        by_topic, earlier = (
            list(scores(archive.search(topic="lines", **EVERY))),
            list(then["topic"]),
        )
        assert (set(by_topic[:2]), by_topic[-1]) == (set(earlier[:2]), earlier[-1])
        archive.export(vectors=folder.parent / "now.npy", method="deep")
        np.testing.assert_allclose(
            np.load(folder.parent / "now.npy"), np.load(folder.parent / "vectors.npy"), atol=1e-6
        )
        then["info"]["settings"]["deep"] |= {"precision": "float", "version": 1}
        for key in ("cases", "methods", "settings", "fitted_on", "topics"):
            assert archive.info()[key] == then["info"][key]
        labelled = {case["id"] for case in then["cases"] if "blot" in str(case["label"])}
        assert set(scores(archive.search(text="blots", **EVERY))) == labelled != set()
        assert archive.check() == []


def test_everything_survives_with_the_sources_gone(old):
    assert_whole(old)
    assert read(old, "PRAGMA user_version") == [(3,)]


def test_a_migration_that_is_killed_midway_is_done_again(old):
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, old])
    assert killed.returncode == -signal.SIGKILL
    assert read(old, "PRAGMA user_version") == [(2,)]
    assert_whole(old)


def test_a_read_only_collection_opens_and_is_not_written_to(old, monkeypatch):
    before = stored_bytes(Collection(old))
    monkeypatch.setattr(os, "access", lambda *_: False)  # Tests may run as root.
    assert_whole(old)
    with Collection(old) as archive, pytest.raises(LikecaseError, match="is read-only"):
        archive.label("other", next(iter(archive)))
    assert stored_bytes(Collection(old)) == before


def test_its_tables_are_those_of_a_new_collection(old, collection):
    len(Collection(old))
    sql = """SELECT own.type, own.name, columns.name, columns.type FROM sqlite_master AS own
             LEFT JOIN pragma_table_info(own.name) AS columns WHERE own.sql NOT NULL"""
    assert set(read(old, sql)) == set(read(collection.folder, sql))
    sql = "SELECT sql FROM sqlite_master WHERE type IN ('trigger', 'view')"
    assert set(read(old, sql)) == set(read(collection.folder, sql))


def test_its_cases_follow_their_sources_and_its_removals_hold(old, monkeypatch):
    monkeypatch.chdir(old.parent)
    with Collection(old) as archive:
        labels = {case.id: case.label for case in archive}
        summary = archive.add("cases.csv", "export", "lesions.csv")
        assert (summary.added, summary.skipped) == (0, {"removed case": 3})
        assert {case.id: case.label for case in archive} == labels
        assert archive["images/rows1.png"].label == "by hand"
        assert archive["export/p1"].columns["report"] == "A small cyst."
        # Format 2 kept no issuer, so these two were one patient until they were read again.
        assert archive["export/film0.dcm"].patient != archive["export/film1.dcm"].patient
        assert archive.add("cases.csv", "export", "lesions.csv", restore=True).added == 3


def test_it_takes_new_cases_labels_and_removals(old):
    with Collection(old) as archive:
        archive.add(path := save(old.parent / "new.png", picture("rows", 40)))
        first = next(iter(archive))
        archive.label("new", path, first)
        archive.undo()
        assert archive[first].label == first.label
        archive.remove(patient="rows-1")
        assert b"by hand" not in stored_bytes(archive)
        assert archive.check() == []
    shutil.rmtree(old)
