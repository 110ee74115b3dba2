"""likecase's quantised index beside FAISS's RaBitQ fast-scan: recall and CPU time, on one thread.

VECTORS is a matrix of real vectors, as `likecase export --vectors` writes it. Some of its rows are
held out as queries. The rest are grown to a large collection: each new vector lies between a real
one and one of its neighbours, plus a random step. Every index proposes a search's usual shortlist,
and recall is the share of the exact ten nearest that are on it.
"""

import argparse
import time
from functools import partial

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from likecase.arrays import unit
from likecase.ranking.neighbours import best_among
from likecase.ranking.sketches import Sketches

QUERIES, K, SHORTLIST = 40, 10, 24
NEIGHBOURS, STEPS, BLOCK = 20, 64, 1024


def grown(real, count, random):
    near = np.argsort(-real @ real.T)[:, 1 : NEIGHBOURS + 1]
    blocks = []
    for _ in range(count // BLOCK):
        parents = random.integers(len(real), size=BLOCK + STEPS)
        steps = real[near[parents, random.integers(NEIGHBOURS, size=len(parents))]] - real[parents]
        along = random.random((BLOCK, 1), np.float32) * steps[:BLOCK]
        weights = random.standard_normal((BLOCK, STEPS), np.float32) / (2 * STEPS**0.5)
        blocks.append(unit(real[parents[:BLOCK]] + along + weights @ steps[BLOCK:]))
    return np.concatenate(blocks)


class Ours:
    def build(self, vectors):
        numbers = np.arange(len(vectors)).reshape(-1, BLOCK)
        self.blocks = [vars(Sketches.of(vectors[block], block)) for block in numbers]
        return sum(array.nbytes for block in self.blocks for array in block.values())

    def load(self):
        self.sketches = Sketches.joined(self.blocks, BLOCK * len(self.blocks))

    def shortlist(self, query, among):
        return self.sketches.nearest(query, among, SHORTLIST, by_angle=True)


class Faiss:
    """An index of FAISS's factory. With `depth`, its best are scored again at a byte a value."""

    def __init__(self, factory, depth=None, probes=None):
        self.factory, self.depth, self.probes = factory, depth, probes

    def build(self, vectors):
        index = faiss.index_factory(vectors.shape[1], self.factory, faiss.METRIC_INNER_PRODUCT)
        index.train(vectors[:20_000])
        index.add(vectors)
        self.stored = faiss.serialize_index(index)
        self.values = np.zeros(0, np.int8)
        if self.depth:
            self.values = np.rint(vectors * (127 / abs(vectors).max(1, keepdims=True))).astype("i1")
            self.steps = 1 / np.linalg.norm(self.values.astype("f"), axis=1)
        return self.stored.nbytes + self.values.nbytes

    def load(self):
        self.index, self.values = faiss.deserialize_index(self.stored), self.values.copy()

    def shortlist(self, query, among):
        options = faiss.SearchParameters()
        if self.probes:
            options = faiss.SearchParametersIVF(nprobe=self.probes)
        bitmap = np.packbits(among, bitorder="little")
        options.sel = selector = faiss.IDSelectorBitmap(bitmap)
        found = self.index.search(query[None], self.depth or SHORTLIST, params=options)[1][0]
        del selector
        found = found[found >= 0]
        if not self.depth:
            return found
        cosines = self.values[found].astype("f") @ query * self.steps[found]
        return found[np.argsort(-cosines)[:SHORTLIST]]


INDEXES = {
    "likecase": Ours,
    "RaBitQ fast-scan, 1 bit, best 1,000 again": partial(Faiss, "RR,RaBitQfs", depth=1000),
    "RaBitQ fast-scan, 1 bit, best 3,000 again": partial(Faiss, "RR,RaBitQfs", depth=3000),
    "RaBitQ fast-scan, 4 bits": partial(Faiss, "RR,RaBitQfs4"),
    "IVF RaBitQ fast-scan, 32 of 256 lists, best 200 again": partial(
        Faiss, "RR,IVF256,RaBitQfs", depth=200, probes=32
    ),
    "IVF RaBitQ fast-scan, all 256 lists, best 200 again": partial(
        Faiss, "RR,IVF256,RaBitQfs", depth=200, probes=256
    ),
}


def filters(vectors, exact, random):
    """Masks of the cases that one query may be shown."""
    chance = random.random(len(exact))
    # As a filter on a modality or a label is, where the query has another.
    like_a_far_case = vectors @ vectors[random.choice(np.flatnonzero(exact < np.median(exact)))]
    return {
        "no filter": np.ones(len(exact), bool),
        "a random 10%": chance < 0.1,
        "a random 0.1%": chance < 0.001,
        "a far cluster, 5%": like_a_far_case > np.quantile(like_a_far_case, 0.95),
    }


def cpu_seconds(job, *arguments):
    start = time.process_time()
    result = job(*arguments)
    return time.process_time() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors")
    parser.add_argument("--cases", type=int, default=200 * BLOCK)
    given = parser.parse_args()
    random = np.random.default_rng(0)
    real = random.permutation(unit(np.load(given.vectors).astype(np.float32)))
    queries, vectors = real[:QUERIES], grown(real[QUERIES:], given.cases, random)
    trials = {}
    for query, exact in zip(queries, queries @ vectors.T, strict=True):
        for name, among in filters(vectors, exact, random).items():
            trials.setdefault(name, []).append((query, among, best_among(exact, among, K)))

    print(f"{len(vectors):,} vectors of {vectors.shape[1]} values, FAISS {faiss.__version__}")
    print(f"| Index | Bytes a case | Build | Load | {' | '.join(trials)} |")
    for name, make in INDEXES.items():
        index = make()
        building, size = cpu_seconds(index.build, vectors)
        loading = min(cpu_seconds(index.load)[0] for _ in range(3))
        cells = [name, f"{size / len(vectors):.0f}", f"{building:.1f} s", f"{1e3 * loading:.0f} ms"]
        for searches in trials.values():
            times, recalls = [], []
            for query, among, nearest in searches:
                seconds, found = cpu_seconds(index.shortlist, query, among)
                times.append(seconds)
                recalls.append(np.isin(nearest, found).mean())
            cells.append(f"{np.mean(recalls):.3f} in {1e3 * np.median(times):.1f} ms")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    faiss.omp_set_num_threads(1)
    with threadpool_limits(1):
        main()
