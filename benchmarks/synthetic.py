"""Large collections, derived from real ones. They say nothing of accuracy.

The three sets of pictures are indexed with `deep`. Each further patient has one to seven cases,
all grown from one real case. A case's descriptors lie at a random point between that case's and
one of its 20 nearest neighbours', plus a random step, half as long as the steps between real
neighbours and made of those. It has the real case's label, thumbnail and `set`. Its fingerprint is
a blend of three real ones, each shifted, but every thousandth is a noisy copy of the one before.
"""

import shutil

import numpy as np
from samples import PICTURE_SETS, manifest

import likecase
from likecase.arrays import unit_blocks
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record

PAGE, NEIGHBOURS, STEPS, COPY_EVERY = 1000, 20, 64, 1000


def real(data, cache):
    collection = likecase.Collection(cache / "real")
    if not collection.exists:
        sets = [manifest(data, name).assign(set=name) for name in PICTURE_SETS]
        collection.add(sets, methods=["deep"])
    return collection


class Grower:
    def __init__(self, collection, seed=0):
        store, self.random = collection.testbed().store, np.random.default_rng(seed)
        self.records, self.key = list(store.cases), store.methods.held()["deep"].features
        numbers = [record.number for record in self.records]
        self.descriptors = np.array(store.descriptors(self.key, numbers), np.float32)
        self.fingerprints = store.fingerprints(numbers)
        self.thumbnails = [store.thumbnail(record.id) for record in self.records]
        looks = unit_blocks(self.descriptors - self.descriptors.mean(0))
        self.near = np.argsort(-looks @ looks.T)[:, 1 : NEIGHBOURS + 1]

    def grown(self, parents):
        """Descriptors."""
        random, real = self.random, self.descriptors.reshape(len(self.descriptors), -1)
        parts = []
        for some in np.array_split(parents, -(-len(parents) // 100)):
            share = random.random((len(some), 1), np.float32)
            starts = random.integers(len(real), size=STEPS)
            steps = real[self._neighbours(starts)] - real[starts]
            weights = random.standard_normal((len(some), STEPS), np.float32) / (2 * STEPS**0.5)
            parts.append((1 - share) * real[some] + share * real[self._neighbours(some)])
            parts[-1] += weights @ steps
        return np.concatenate(parts).reshape(-1, *self.descriptors.shape[1:]).astype(np.float16)

    def add(self, store, first, count):
        random = self.random
        patients = np.repeat(np.arange(count), random.integers(1, 8, count))[:count]
        parents = random.integers(len(self.records), size=count)[patients]
        fingerprints = sum(
            np.roll(self.fingerprints[some], random.integers(1024), 1) / 3
            for some in (parents, *random.integers(len(self.records), size=(2, count)))
        )
        fingerprints[-1] = (fingerprints[-2] + random.normal(0, 1, 1024)).clip(0, 255)
        with store.changing_cases():
            for n, descriptors in enumerate(self.grown(parents)):
                facts = self.records[parents[n]].facts.to_cells()
                stated = {name: facts[name] for name in ("label", "set")}
                stated["patient"] = f"s{first + patients[n]}"
                id = f"s{first + n:011}"
                listing = Listing(None, Place(f"/archive/{id}.png"), digest=random.bytes(16))
                record = Record(id, Kind.PICTURE, [listing], stated=Facts.from_cells(stated))
                record.content = record.pixels = random.bytes(16)
                number, thumbnail = store.cases.save(record), self.thumbnails[parents[n]]
                store.save_picture(number, fingerprints[n].astype(np.uint8), thumbnail, [])
                store.save_descriptors(number, {self.key: descriptors})

    def _neighbours(self, cases):
        return self.near[cases, self.random.integers(NEIGHBOURS, size=len(cases))]


def large(data, cache, cases):
    """The folder of a collection of this many cases, which is built once."""
    folder, draft = cache / str(cases), cache / "draft"
    if not folder.exists():
        with real(data, cache) as origin:
            grower = Grower(origin)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(origin.folder, draft)
        with likecase.Collection(draft) as collection:
            for first in range(len(collection), cases, PAGE):
                grower.add(collection.testbed().store, first, min(PAGE, cases - first))
            collection.refit()
        draft.rename(folder)
    return folder
