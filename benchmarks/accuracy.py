"""The default methods' accuracy under `evaluate`'s patient folds, as Markdown tables.

Usage: python benchmarks/accuracy.py DATA --cache FOLDER [--limit N] [--only TABLE]...
       [--set SET]... [--method METHOD]...

The collections stay in the cache folder, so features are computed once. Cells are MAP / P@1.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from samples import manifest, sample
from sklearn.model_selection import StratifiedGroupKFold
from timing import arguments

import likecase
from likecase.encoding.fusion import Fusion
from likecase.features.given import Given
from likecase.methods import PRESETS
from likecase.pipeline.fitting import Fitter
from likecase.store.cases import CaseSet

SETS = (
    "teaching-file", "teaching-cases", "skin", "fundus", "chest", "histology", "brain-tumours",
    "lung-nodules",
)  # fmt: skip
COMPARED = ("embedding", "siglip", "fast", "deep")
DEEP = PRESETS["picture"]["deep"]
UNSEEN_FOLDS = (3, 4)
SMALL, DRAWS, QUERIES = 10, 100, 50


@dataclass(frozen=True)
class FirstNetworkAlone(Fusion):
    """The default encoding, without SigLIP's blocks."""

    def fit(self, training):
        return super().fit(training.derived("first network", lambda blocks: blocks[:6]))

    def encoder(self, model):
        encode = super().encoder(model)
        return lambda cases: encode([blocks[:6] for blocks in cases])


ABLATION = {
    "`deep`": Fusion(),
    "no diffusion": Fusion(diffusion=0),
    "no whitening": Fusion(whitening=0),
    "no SigLIP 2": FirstNetworkAlone(),
}


def unseen(rows):
    """The paths of the patients who were kept out of every choice in region search's design."""
    patients = rows["patient"] if "patient" in rows else np.arange(len(rows))
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    folds = [places for _, places in splitter.split(rows, rows["label"], patients)]
    return {Path(path) for fold in UNSEEN_FOLDS for path in rows["path"].iloc[folds[fold]]}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def table(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def scores(evaluation, method):
    return "{map:.3f} / {p@1:.3f}".format_map(evaluation[method])


def ece(evaluation, method):
    error = evaluation[method].get("ece")
    return "–" if error is None else f"{error:.3f}"


def indexed(given, name, methods):
    collection = likecase.Collection(given.cache / name)
    collection.add(sample(manifest(given.data, name), given.limit), methods=methods)
    return collection


def pictures(given):
    methods = given.method or COMPARED
    table("Pictures", "Set", *methods, *(f"{method}, learned" for method in methods), "ECE")
    for name in given.set:
        collection = indexed(given, name, methods)
        plain = likecase.evaluate(collection, methods)
        learned = likecase.evaluate(collection, methods, learned=True)
        cells = [scores(run, method) for run in (plain, learned) for method in methods]
        row(name, *cells, ece(learned, methods[-1]))


def ranked_among_few(store, method, cases, queries):
    """The average precision and P@1 of each query that shares a label with one of the cases."""
    embeddings = partial(Fitter(store, cases).embeddings, method)
    orders = np.argsort(-embeddings(cases.numbers).scores(embeddings(queries.numbers)))
    for label, order in zip(queries.labels, orders, strict=True):
        wanted = set(label.split("|"))
        ranks = 1 + np.flatnonzero([bool(wanted & set(cases.labels[n].split("|"))) for n in order])
        if len(ranks):
            yield np.mean(np.arange(1, len(ranks) + 1) / ranks), ranks[0] == 1


def small(given):
    """Collections of ten cases drawn at random, queried by other patients."""
    methods = given.method or COMPARED
    table("Ten cases", "Set", *methods)
    for name in given.set:
        store = indexed(given, name, methods).testbed().store
        numbers, patients = store.cases.ordered(store.cases.numbers())
        every = CaseSet(numbers, patients, store.cases.column("label").at(numbers))
        random = np.random.default_rng(0)
        found = {method: [] for method in methods}
        for _ in range(DRAWS):
            cases = every[random.choice(len(every), SMALL, replace=False)]
            others = np.flatnonzero(~np.isin(every.patients, cases.patients))
            queries = every[random.permutation(others)[:QUERIES]]
            for method, results in found.items():
                results += ranked_among_few(store, PRESETS["picture"][method], cases, queries)
        row(name, *("{:.3f} / {:.3f}".format(*np.mean(one, 0)) for one in found.values()))


def ablation(given):
    collections = [indexed(given, name, ["deep"]) for name in given.set]
    table("Ablation", "Variant", *given.set)
    for title, encoding in ABLATION.items():
        variant = replace(DEEP, name="variant", encoding=encoding)
        row(title, *(scores(likecase.evaluate(c, [variant]), "variant") for c in collections))


def compared(title, collection, default, baseline):
    table(title, f"`{baseline}`", f"`{default}`", f"`{default}` learned", "ECE")
    plain = likecase.evaluate(collection, [default, baseline])
    learned = likecase.evaluate(collection, [default], learned=True)
    cells = [scores(plain, method) for method in (baseline, default)]
    row(*cells, scores(learned, default), ece(learned, default))


def regions(given):
    """Tables are quick to index whole, so the limit does not apply."""
    folder, collection = (
        given.data / "brain-regions",
        likecase.Collection(given.cache / "brain-regions"),
    )
    tables = sorted(folder.glob("*.tsv"))
    collection.add(tables, labels=folder / "labels.csv", methods=["regions", "gfm"])
    compared(folder.name, collection, "regions", "gfm")


def volumes(given):
    name, by_distance = "lung-nodules-3d", likecase.Method("diameter", Given("diameter"))
    rows = sample(manifest(given.data, name), given.limit)
    collection = likecase.Collection(given.cache / name, methods=[by_distance])
    collection.add(
        rows, methods=["deep"], vectors={"diameter": rows[["diameter_mm"]].astype(float)}
    )
    compared(name, collection, "deep", "diameter")


TABLES = {job.__name__: job for job in (pictures, small, ablation, regions, volumes)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--limit", type=int, help="cases from each set")
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--method", action="append", choices=COMPARED)
    given = parser.parse_args()
    given.cache /= str(given.limit or "all")
    given.set = given.set or SETS
    for name in given.only or TABLES:
        TABLES[name](given)
