"""Random histories of one collection, against a dictionary of what it should hold."""

import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from samples import save, stored_bytes, table

from likecase import Collection, Method
from likecase.ranking import sketches

ROWS = Method("rows", lambda picture: np.asarray(picture.image, float).mean(1))
NAMES = st.sampled_from([f"file-{n}" for n in range(8)])
PATIENTS = st.sampled_from(["ada-lovelace", "grace-hopper", "emmy-noether"])
LABELS = st.sampled_from(["cyst", "mass"])


class Archive(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.random = Path(tempfile.mkdtemp()), np.random.default_rng(0)
        self.collection = Collection(self.folder / "archive", methods=[ROWS])
        self.files, self.held, self.edited, self.removed = {}, {}, {}, set()
        self.patch = mock.patch.object(sketches, "LARGE", 4)
        self.patch.start()

    def teardown(self):
        self.patch.stop()
        self.collection.close()
        shutil.rmtree(self.folder)

    def path(self, name):
        return self.folder / f"{name}.png"

    @initialize(skipped=st.sampled_from([0, 1019]))
    def start(self, skipped):
        """Some histories cross the end of a block."""
        self.write("anchor", "nobody-else", "cyst")
        self.index(prune=False)
        with self.collection.store.database.transaction(write=True):
            self.collection.store.database.rows(f"UPDATE sqlite_sequence SET seq = seq + {skipped}")

    @rule(name=NAMES, patient=PATIENTS, label=LABELS, prune=st.booleans())
    def write_and_index(self, name, patient, label, prune):
        self.write(name, patient, label)
        self.index(prune)

    @rule(name=NAMES, patient=PATIENTS, label=LABELS)
    def write(self, name, patient, label):
        pixels = self.random.integers(256, size=(8, 8), dtype=np.uint8)
        save(self.path(name), pixels)
        self.files[name] = pixels, patient, label

    @rule(name=NAMES)
    def delete_file(self, name):
        if self.files.pop(name, None):
            self.path(name).unlink()

    @rule(prune=st.booleans())
    def index(self, prune):
        rows = [(self.path(name).name, *facts) for name, (_, *facts) in self.files.items()]
        manifest = table(self.folder / "cases.csv", [("path", "patient", "label"), *rows])
        self.collection.add(manifest, methods=[ROWS], prune=prune)
        self.held = {} if prune else self.held
        self.held |= {name: file for name, file in self.files.items() if name not in self.removed}
        self.edited = {name: label for name, label in self.edited.items() if name in self.held}

    @rule(name=NAMES, label=LABELS)
    def relabel(self, name, label):
        if name in self.held:
            self.collection.label(label, self.path(name))
            self.edited[name] = label

    @rule(patient=PATIENTS)
    def remove(self, patient):
        if theirs := {name for name, (_, own, _) in self.held.items() if own == patient}:
            assert self.collection.remove(patient=patient) == len(theirs)
            assert patient.encode() not in stored_bytes(self.collection)
            self.removed |= theirs
            self.held = {name: file for name, file in self.held.items() if name not in theirs}

    @rule(refit=st.booleans())
    def reopen(self, refit):
        self.collection.close()
        self.collection = Collection(self.folder / "archive", methods=[ROWS])
        if refit:
            self.collection.refit()
        assert self.collection.check() == []

    @precondition(lambda self: self.held)
    @invariant()
    def search_ranks_what_is_held(self):
        query = self.random.integers(256, size=(8, 8), dtype=np.uint8)
        expected = sorted(
            (
                np.linalg.norm(pixels.mean(1) - query.mean(1)),
                name,
                patient,
                self.edited.get(name, label),
            )
            for name, (pixels, patient, label) in self.held.items()
        )
        hits = self.collection.search(query, per_patient=0)
        assert [(hit.path.stem, hit.patient, hit.label) for hit in hits] == [
            e[1:] for e in expected
        ]
        assert [1 / hit.score - 1 for hit in hits] == pytest.approx(
            [e[0] for e in expected], rel=1e-3
        )
        firsts = {patient: name for _, name, patient, label in expected[::-1] if label == "cyst"}
        hits = self.collection.search(query, where={"label": "cyst"})
        assert {hit.patient: hit.path.stem for hit in hits} == firsts


TestArchive = Archive.TestCase
TestArchive.settings = settings(max_examples=20, stateful_step_count=25)
