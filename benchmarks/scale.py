"""Time and memory at ten thousand to a million cases, and the search against FAISS's flat index.

Usage: python benchmarks/scale.py DATA CACHE [--cases N...] [--only PART]

The collections are built once into CACHE, as synthetic.py tells; a million cases take 32 GB.
Commands run as whole processes. Searches are whole calls of `Collection.search` for stored cases,
and their recall is against NumPy's ranking of all vectors under the same rules.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from samples import manifest, sample
from synthetic import large
from timing import LIKECASE, arguments, best_of, machine, process

import likecase
from likecase.methods import PRESETS
from likecase.parallel import batched, threaded
from likecase.pipeline import fitting

QUERIES, CHANGED = 200, 100
SEARCHES = {
    "no filter": lambda case: {},
    "any patient": lambda case: {"per_patient": 0, "include_same_patient": True},
    "the query's own set": lambda case: {"where": {"set": case.columns["set"]}},
    "the query's own label": lambda case: {"where": {"label": case.label}},
    "another set": lambda case: {
        "where": {"set": "lung-nodules" if "lung" not in case.columns["set"] else "brain-tumours"}
    },
}


def drawn(collection, count, seed):
    cases = collection.testbed().store.cases
    numbers = np.random.default_rng(seed).choice(cases.numbers(), count, False)
    return [record.to_case(likecase.Case) for record in cases.numbered(numbers)]


def report(name, *command):
    start = time.perf_counter()
    peak = process(*command)
    print(f"  {name}: {time.perf_counter() - start:.2f} s, {peak:.0f} MB")


def commands(data, folder, scratch, only):
    random = np.random.default_rng()  # Pictures that no earlier run has added.
    for n, path in enumerate(sample(manifest(data, "teaching-file"), CHANGED)["path"]):
        Image.open(path).rotate(random.uniform(10, 350)).save(scratch / f"{n}.png")
    with likecase.Collection(folder) as collection:
        ids = [case.id for case in drawn(collection, CHANGED, None)]
    like, query = [f"--like={id}" for id in ids[:10]], scratch / "0.png"
    process(*LIKECASE, "search", query, "-c", folder)  # The files are in the system's cache.
    daily = {
        "cold search": ("search", query),
        "cold search, filtered": ("search", query, "--where=set=teaching-file"),
        "cold search, learned": ("search", query, "--learned"),
        "cold search, with feedback": ("search", query, *like),
        "training a topic": ("topic", "train", "some", *like),
        "cold search by topic": ("search", "--topic=some"),
        "info": ("info",),
        f"adding {CHANGED}": ("index", scratch),
        f"removing {CHANGED}": ("remove", *ids),
    }
    upkeep = {
        "refitting diffusion, and encoding all": ("refit",),
        "export": ("export", f"--cases={scratch}/cases.csv", f"--vectors={scratch}/vectors.npy"),
        "check": ("check",),
    }
    for name, words in {"commands": daily, "upkeep": upkeep}.get(only, daily | upkeep).items():
        report(name, *LIKECASE, *words, "-c", folder)
    print(f"  on disk: {sum(file.stat().st_size for file in folder.iterdir()) / 1e9:.2f} GB")


def searches(folder):
    import faiss

    collection = likecase.Collection(folder)
    store = collection.testbed().store
    cases, numbers = store.cases, store.cases.numbers()
    flat = faiss.IndexFlatIP(store.methods.vectors("deep", numbers[:1])[0].shape[1])
    for page in np.array_split(numbers, 100):
        flat.add(store.methods.vectors("deep", page)[0])
    columns = {"id": cases.ids().at(numbers), "patient": cases.column("patient").at(numbers)}
    vectors = faiss.rev_swig_ptr(flat.get_xb(), flat.ntotal * flat.d).reshape(-1, flat.d)
    queries, places = drawn(collection, QUERIES, 0), {id: n for n, id in enumerate(columns["id"])}

    def exact(case, per_patient=1, include_same_patient=False, where=None):
        scores = vectors @ vectors[places[case.id]]
        scores[places[case.id]] = -2
        for name, value in (where or {}).items():
            scores[~cases.column(name).among([value])[numbers]] = -2
        best, found = np.argpartition(-scores, 2000)[:2000], {}
        for n in best[np.argsort(-scores[best])]:
            patient = columns["patient"][n] or columns["id"][n]
            if include_same_patient or patient != case.patient:
                found.setdefault(patient if per_patient else n, columns["id"][n])
        return list(found.values())[:10]

    def milliseconds(jobs):
        return np.percentile([1000 * best_of(1, job)[0] for job in jobs], [50, 95])

    peer = milliseconds(partial(flat.search, vectors[places[c.id]][None], 10) for c in queries)
    print("  FAISS flat, with no rules: median {:.1f} ms, p95 {:.1f} ms".format(*peer))
    for name, options in SEARCHES.items():
        jobs = [partial(collection.search, case, **options(case)) for case in queries]
        found = [[hit.id for hit in job()] for job in jobs]
        ours = milliseconds(jobs)
        truth = [exact(case, **options(case)) for case in queries]
        recall = np.mean([np.isin(a, b).mean() for a, b in zip(truth, found, strict=True)])
        print(
            f"  {name}: median {ours[0]:.1f} ms, p95 {ours[1]:.1f} ms, "
            f"{peer[0] / ours[0]:.1f}× FAISS, recall@10 {recall:.4f}"
        )


def dictionary(data, cases):
    """PD-LST on the nodule crops, over and over. Nothing is stored: that would take 37 GB."""
    method = PRESETS["picture"]["pd-lst"]
    paths = manifest(data, "lung-nodules")["path"]
    real = [method.describe(likecase.Picture(Image.open(path))) for path in paths]
    chosen = [real[n % len(real)] for n in range(cases)]
    training = fitting.Training(chosen[: fitting.SAMPLE], np.arange(fitting.SAMPLE))
    encode = method.encoding.encoder(method.encoding.fit(training))
    assert sum(map(len, threaded(encode, batched(chosen, 256)))) == cases


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--cases", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=("search", "commands", "upkeep", "dictionary"))
    parser.add_argument("--step", help="one part, for one size, in this process")
    given = parser.parse_args()
    if given.step == "dictionary":
        dictionary(given.data, *given.cases)
    elif given.step:
        folder = large(given.data, given.cache, *given.cases)
        if given.step == "search":
            searches(folder)
    else:
        print(machine())
        # Each in its own process, since Linux counts a parent's memory towards its child's peak.
        for cases in given.cases:
            print(f"{cases:,} cases")
            step = [sys.executable, __file__, given.data, given.cache, f"--cases={cases}", "--step"]
            process(*step, "build")
            if given.only in (None, "search"):
                subprocess.run([*step, "search"], check=True)
            if given.only in (None, "commands", "upkeep"):
                with tempfile.TemporaryDirectory() as scratch:
                    commands(given.data, given.cache / str(cases), Path(scratch), given.only)
            if given.only in (None, "dictionary"):
                report("fitting PD-LST, and encoding all", *step, "dictionary")
