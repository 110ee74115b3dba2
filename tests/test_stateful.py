"""Random histories of one collection, against a model that follows each image by its pixels."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from samples import save, stored_bytes, table

from likecase import Collection, LikecaseError, Method, UsageError
from likecase.ranking import sketches

ROWS = Method("rows", lambda picture: np.asarray(picture.image, float).mean(1))
NAMES = st.sampled_from([f"file-{n}" for n in range(6)])
IDS = st.sampled_from(["ada-lovelace", "grace-hopper"])
PATIENTS = st.tuples(IDS, st.sampled_from(["north", "south"]))
LABELS = st.sampled_from(["cyst", "mass"])
SOURCES = st.sampled_from(["all", "course"])
PICKS = st.integers(0, 99)


@dataclass
class Picture:
    """What a table says of an image stays with it here, as a careful curator would keep it."""

    pixels: np.ndarray
    patient: tuple
    label: str


class Archive(RuleBasedStateMachine):
    """Images go by their numbers. Two manifests list the files, the second only every other one."""

    def __init__(self):
        super().__init__()
        self.folder, self.random = Path(tempfile.mkdtemp()), np.random.default_rng(0)
        self.collection = Collection(self.folder / "archive", methods=[ROWS])
        self.pictures, self.files = [], {}
        self.seen = {}
        """Each held image → each source that lists it → the name under which it last saw it."""
        self.by_hand, self.topic, self.history = {}, set(), []
        self.removed, self.removed_patients = set(), set()
        self.patch = mock.patch.object(sketches, "LARGE", 4)
        self.patch.start()

    def teardown(self):
        self.patch.stop()
        self.collection.close()
        shutil.rmtree(self.folder)

    def path(self, name):
        return self.folder / f"{name}.png"

    def case(self, image):
        """The image's case, found by its pixels."""
        [hit] = self.collection.search(self.pictures[image].pixels, k=1, include_same_patient=True)
        assert hit.score == pytest.approx(1, abs=0.2)
        return hit

    def pick(self, number):
        others = sorted(self.seen)[1:]
        return others[number % len(others)]

    @initialize(skipped=st.sampled_from([0, 1019]))
    def start(self, skipped):
        """Some histories cross the end of a block."""
        self.write("anchor", ("nobody-else", "north"), "cyst")
        self.index("all", prune=False)
        with self.collection._store.database.transaction(write=True):
            self.collection._store.database.rows(
                f"UPDATE sqlite_sequence SET seq = seq + {skipped}"
            )

    @rule(name=NAMES, patient=PATIENTS, label=LABELS, source=SOURCES, prune=st.booleans())
    def write_and_index(self, name, patient, label, source, prune):
        self.write(name, patient, label)
        self.index(source, prune)

    @rule(name=NAMES, patient=PATIENTS, label=LABELS)
    def write(self, name, patient, label):
        pixels = self.random.integers(256, size=(8, 8), dtype=np.uint8)
        save(self.path(name), pixels)
        self.files[name] = len(self.pictures)
        self.pictures.append(Picture(pixels, patient, label))

    @rule(name=NAMES)
    def delete_file(self, name):
        if self.files.pop(name, None):
            self.path(name).unlink()

    @rule(old=NAMES, new=NAMES, save_anew=st.booleans())
    def rename(self, old, new, save_anew):
        """Over any file of that name. Saved anew, it has other bytes."""
        if old in self.files and old != new:
            self.path(old).replace(self.path(new))
            self.files[new] = self.files.pop(old)
            if save_anew:
                level = int(self.random.integers(9))
                save(self.path(new), self.pictures[self.files[new]].pixels, compress_level=level)

    @rule(one=NAMES, other=NAMES)
    def swap(self, one, other):
        if one in self.files and other in self.files and one != other:
            for old, new in ((one, "aside"), (other, one), ("aside", other)):
                self.rename(old, new, save_anew=False)

    @rule(source=SOURCES, prune=st.booleans())
    def index(self, source, prune):
        listed = {n: image for n, image in self.files.items() if source == "all" or image % 2 == 0}
        rows = [
            (self.path(name).name, *self.pictures[image].patient, self.pictures[image].label)
            for name, image in listed.items()
        ]
        manifest = table(
            self.folder / f"{source}.csv", [("path", "patient", "issuer", "label"), *rows]
        )
        self.collection.add(manifest, methods=[ROWS], prune=prune)

        before = set(self.seen)
        for name, image in listed.items():
            if image in self.seen or not self.is_barred(image):
                kept = {s: n for s, n in self.seen.get(image, {}).items() if n == name}
                self.seen[image] = kept | {source: name}
        for image in before - set(listed.values()):
            self.seen[image] = {
                other: name
                for other, name in self.seen[image].items()
                if name not in listed and not (prune and other == source)
            }
            if not self.seen[image]:
                del self.seen[image]
                self.forget(image)

    def is_barred(self, image):
        return image in self.removed or self.pictures[image].patient in self.removed_patients

    def forget(self, image):
        for by_hand, topic in self.history:
            by_hand.pop(image, None)
            if topic:
                topic.discard(image)

    @precondition(lambda self: len(self.seen) > 1)
    @rule(number=PICKS, label=LABELS | st.none())
    def relabel(self, number, label):
        """None drops the hand label."""
        image = self.pick(number)
        if self.by_hand.get(image) != label:
            self.history.append(({image: self.by_hand.get(image)}, None))
        self.by_hand[image] = label
        if label:
            self.collection.label(label, self.case(image))
        else:
            self.collection.reset_labels(self.case(image))

    @precondition(lambda self: len(self.seen) > 1)
    @rule(number=PICKS)
    def train(self, number):
        """The anchor is always an example, so the topic never runs out of them."""
        self.history.append(({}, self.topic & self.seen.keys()))
        self.topic = {0, self.pick(number)} | (self.topic - self.seen.keys())
        self.collection.topics.train("mine", [self.case(0), self.case(self.pick(number))])

    @rule()
    def undo(self):
        self.history = [step for step in self.history if step != ({}, None)]
        if not self.history:
            with pytest.raises(LikecaseError, match="nothing to undo"):
                self.collection.undo()
            return
        self.collection.undo()
        by_hand, topic = self.history.pop()
        self.by_hand |= by_hand
        self.topic = self.topic if topic is None else topic | (self.topic - self.seen.keys())

    @precondition(lambda self: len(self.seen) > 1)
    @rule(number=PICKS)
    def remove_case(self, number):
        self.collection.remove(self.case(image := self.pick(number)))
        self.erased({image})

    @rule(id=IDS)
    def remove_patient(self, id):
        theirs = {image for image in self.seen if self.pictures[image].patient[0] == id}
        people = {self.pictures[image].patient for image in theirs}
        if len(people) > 1:
            with pytest.raises(UsageError, match="fits 2 patients"):
                self.collection.remove(patient=id)
        elif people:
            assert self.collection.remove(patient=id) == len(theirs)
            assert id.encode() not in stored_bytes(self.collection)
            self.removed_patients |= people
            self.erased(theirs)

    def erased(self, images):
        self.removed |= images
        for image in images:
            del self.seen[image]
            self.forget(image)

    @precondition(lambda self: self.seen)
    @rule(name=NAMES)
    def ask_with_a_copy(self, name):
        if (image := self.files.get(name)) in self.seen:
            hits = self.collection.search(shutil.copy(self.path(name), self.path("copy")), k=99)
            own = self.case(image)
            others = [hit for hit in hits if hit.id != own.id]
            assert (own.patient, own.columns["issuer"]) not in [
                (hit.patient, hit.columns["issuer"]) for hit in others
            ] or len({self.pictures[one].patient for one in self.seen}) == 1

    @rule(refit=st.booleans())
    def reopen(self, refit):
        self.collection.close()
        self.collection = Collection(self.folder / "archive", methods=[ROWS])
        if refit:
            self.collection.refit()
        assert self.collection.check() == []

    @precondition(lambda self: self.seen)
    @invariant()
    def search_ranks_what_is_held(self):
        query = self.random.integers(256, size=(8, 8), dtype=np.uint8)
        distances = {
            image: np.linalg.norm(self.pictures[image].pixels.mean(1) - query.mean(1))
            for image in self.seen
        }
        order = sorted(distances, key=distances.get)
        hits = self.collection.search(query, k=99, per_patient=0)
        assert [1 / hit.score - 1 for hit in hits] == pytest.approx(
            sorted(distances.values()), rel=1e-3
        )
        for hit, image in zip(hits, order, strict=True):
            picture = self.pictures[image]
            assert hit.path.stem in self.seen[image].values()
            assert (hit.patient, hit.columns["issuer"]) == picture.patient
            assert hit.label == (self.by_hand.get(image) or picture.label)
        people = {self.pictures[image].patient for image in self.seen}
        assert self.collection.info()["patients"] == len(people)

    @invariant()
    def topic_has_its_examples(self):
        sizes = [topic.like for topic in self.collection.topics.all()] if self.seen else []
        assert sum(sizes) == len(self.topic & self.seen.keys())


TestArchive = Archive.TestCase
TestArchive.settings = settings(max_examples=25, stateful_step_count=30)
