"""Topics and feedback in a large collection, and the memory that indexing takes.

Usage: python benchmarks/topics.py DATA [--cases N] [--images N N] [--only topics|memory]

The large collection is synthetic, and says nothing of accuracy. Each case is a distinct 8×8 image
in memory with a vector of our own: the `deep` vector of one of 300 teaching-file images, fitted on
those, plus Gaussian noise of half its length. It counts as relevant by that image's label.
Memory is the peak resident size of `likecase index` on 33×33 PNG files of noise.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from samples import manifest, sample
from timing import LIKECASE, arguments, best_of, latency, machine, process

import likecase
from likecase.encoding.training import Training
from likecase.methods import PRESETS
from likecase.parallel import threaded

ORIGINALS, NOISE = 300, 0.5
EXAMPLES, JUDGED, ROUNDS = 10, 30, 21


def deep_vectors(paths):
    deep = PRESETS["picture"]["deep"]
    cases = list(threaded(lambda path: deep.features(likecase.Picture(Image.open(path))), paths))
    return deep.encoding.encoder(deep.encoding.fit(Training(cases, np.arange(len(cases)))))(cases)


def synthetic(data, cases, folder):
    rng = np.random.default_rng(0)
    rows = sample(manifest(data, "teaching-file"), ORIGINALS)
    originals, parents = deep_vectors(rows["path"]), rng.integers(len(rows), size=cases)
    size = originals.shape[1]
    vectors = originals[parents] + NOISE / size**0.5 * rng.standard_normal((cases, size), "f")
    images = list(rng.integers(256, size=(cases, 8, 8), dtype=np.uint8))
    labels = rows["label"].to_numpy()[parents].tolist()
    collection = likecase.Collection(folder)
    [seconds] = best_of(1, lambda: collection.add(images, labels=labels, vectors={"own": vectors}))
    print(f"{len(collection):,} cases of {size} values, added in {seconds:.0f} s")
    return collection


def topics(collection):
    """Every round has other examples, so that none is answered from a cache."""
    cases = list(collection)
    labels = np.array([case.label for case in cases])
    rng = np.random.default_rng(0)

    def drawn(among, count):
        return [cases[place].id for place in rng.permutation(np.flatnonzero(among))[:count]]

    kinds = [labels == label for label in rng.choice(labels, ROUNDS)]
    examples = {f"topic {n}": drawn(kind, EXAMPLES) for n, kind in enumerate(kinds)}
    judgements = [(drawn(kind, JUDGED // 2 + 1), drawn(~kind, JUDGED // 2)) for kind in kinds]

    def train(name):
        collection.topics.train(name, examples[name])

    def feedback(judged):
        (query, *like), unlike = judged
        collection.search(query, like=like, unlike=unlike)

    print(f"  training a topic from {EXAMPLES} examples: {latency(train, examples)}")
    print(f"  search by topic: {latency(lambda name: collection.search(topic=name), examples)}")
    print(f"  feedback round with {JUDGED} judgements: {latency(feedback, judgements)}")


def memory(sizes, scratch):
    print("Peak memory of likecase index")
    rng = np.random.default_rng(0)
    for size in sizes:
        (folder := Path(tempfile.mkdtemp(dir=scratch)) / "images").mkdir()
        for n in range(size):
            Image.fromarray(rng.integers(256, size=(33, 33), dtype="u1")).save(folder / f"{n}.png")
        for name, options in (("pd-lst", ["--method=pd-lst"]), ("default", [])):
            peak = process(*LIKECASE, "index", folder, "-c", folder.with_name(name), *options)
            print(f"  {name}, {size:,} images: {peak:.0f} MB")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cases", type=int, default=100_000, help="for topics and feedback")
    parser.add_argument("--images", type=int, nargs="+", default=[1000, 10_000], help="for memory")
    parser.add_argument("--only", choices=("topics", "memory"))
    given = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        # First, since Linux counts a parent's resident memory towards its child's peak.
        if given.only != "topics":
            memory(given.images, scratch)
        if given.only != "memory":
            topics(synthetic(given.data, given.cases, Path(scratch, "large")))
