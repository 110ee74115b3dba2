"""A collection that another program changes, replaces or damages while it is open."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from pacs_samples import running_orthanc, store
from samples import picture, study
from scan_samples import patient
from stand_ins import EVERY
from test_api import serving

from likecase import Collection, LikecaseError


def test_a_server_whose_folder_is_replaced_stores_its_labels_in_the_new_one(collection, tmp_path):
    first, second, *_ = collection
    collection.close()
    shutil.copytree(collection.folder, tmp_path / "backup")
    with serving(collection) as client:
        client.put("/api/labels", json={"cases": [first.id], "label": "lost"}).raise_for_status()
        shutil.rmtree(collection.folder)
        assert client.put("/api/labels", json={"cases": [first.id], "label": "x"}).is_client_error
        shutil.copytree(tmp_path / "backup", collection.folder)
        client.put("/api/labels", json={"cases": [second.id], "label": "kept"}).raise_for_status()
        assert client.get("/api/info").json()["labels"].keys() & {"lost", "kept"} == {"kept"}
        with Collection(collection.folder) as other:
            assert (other[first].label, other[second].label) == (first.label, "kept")


def test_labels_are_added_reset_and_undone_over_http(collection):
    first = next(iter(collection))
    with serving(collection) as client:
        client.put("/api/labels", json={"cases": [first.id], "label": "a", "mode": "add"})
        assert client.post("/api/labels/reset", json={"cases": [first.id]}).json() == {"reset": 1}
        assert collection[first].label == first.label
        assert client.post("/api/undo").json() == {"cases": 1, "topics": []}
        assert collection[first].labels == ("a", first.label)
        assert [client.post("/api/undo").status_code for _ in range(2)] == [200, 409]


def test_a_read_only_reader_stops_serving_a_case_that_its_owner_removes(collection, monkeypatch):
    gone = next(iter(collection))
    collection.close()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Tests may run as root.
    reader = Collection(collection.folder)
    assert gone.id in [hit.id for hit in reader.search(picture(seed=99), **EVERY)]
    command = [sys.executable, "-m", "likecase", "remove", gone.id, "-c", collection.folder]
    subprocess.run(command, check=True)
    assert gone.id not in [hit.id for hit in reader.search(picture(seed=99), **EVERY)]
    assert reader._store.thumbnail(gone.id) is None


@pytest.mark.parametrize("damage", ["form = '(2,)<f2'", "form = 'nonsense'", "rows = 7"])
def test_check_finds_damage_to_what_says_how_data_are_read(collection, damage):
    with closing(sqlite3.connect(collection.folder / "collection.sqlite")) as other, other:
        other.execute(f"UPDATE parts SET {damage} WHERE name GLOB 'vector *' AND number = 3")
    assert "is damaged in 1 case" in collection.check()[0]


def test_an_old_sqlite_is_named(empty, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(LikecaseError, match=r"needs 3\.31 or later"):
        empty.add(study(tmp_path / "study", each=1), methods=["gfm"])


def test_one_pacs_under_two_host_names_is_held_once(empty, tmp_path):
    (tmp_path / "orthanc").mkdir()
    with running_orthanc(tmp_path / "orthanc") as url:
        store(url, patient(1) + patient(2))
        empty.add(url, methods=["gfm"])
        for _ in range(2):
            summary = empty.add(url.replace("127.0.0.1", "localhost"), prune=True)
            assert (summary.added, summary.unchanged, len(empty)) == (0, 2, 2)
