"""The default methods' accuracy under `evaluate`'s patient folds, as Markdown tables.

Usage: python benchmarks/accuracy.py DATA --cache FOLDER [--limit N] [--only TABLE]...

The collections stay in the cache folder, so features are computed once. Cells are MAP / P@1.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from samples import PICTURE_SETS, manifest, sample
from sklearn.model_selection import StratifiedGroupKFold
from timing import arguments

import likecase
from likecase.encoding.adapted import Adapted
from likecase.evaluation.metrics import calibration_error
from likecase.features.given import Given
from likecase.methods import PRESETS

DEEP = PRESETS["picture"]["deep"]
BLOCKS = ("centre mean", "early spread", "middle spread", "middle mean", "greys", "class token")
UNSEEN_FOLDS = (3, 4)


@dataclass(frozen=True)
class Altered:
    """The default encoding, of descriptors that `change` has altered."""

    change: object

    def fit(self, training):
        return training.derived(self, self.change).fitted(DEEP.encoding)

    def encoder(self, model):
        encode = DEEP.encoding.encoder(model)
        return lambda cases: encode(list(map(self.change, cases)))


def zeroing(block):
    return Altered(lambda blocks: blocks * (np.arange(len(blocks)) != block)[:, None])


ABLATION = {
    "`deep`": DEEP.encoding,
    "no diffusion": Adapted(diffusion=0),
    "no whitening": Adapted(whitening=0),
    "full whitening": Adapted(whitening=0.5),
    **{f"no {name}": zeroing(block) for block, name in enumerate(BLOCKS)},
    "class token only": Altered(lambda blocks: blocks[-1:]),
}


def unseen(rows):
    """The paths of the patients who were kept out of every choice in the method's design."""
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


def scores(evaluation, method, ids=None):
    queries = evaluation.per_query(method)
    means = (queries if ids is None else queries[queries.index.isin(ids)])[["map", "p@1"]].mean()
    return "{:.3f} / {:.3f}".format(*means)


def ece(evaluation, method, ids=None):
    stated = [
        (outcome.guess.probability, outcome.guess.is_right)
        for probe, outcome in zip(evaluation.probes, evaluation.outcomes[method], strict=True)
        if outcome.guess.probability is not None and (ids is None or probe.id in ids)
    ]
    return f"{calibration_error(*map(np.array, zip(*stated, strict=True))):.3f}" if stated else "–"


def indexed(data, cache, limit, name, methods):
    collection = likecase.Collection(cache / name)
    collection.add(sample(manifest(data, name), limit), methods=methods)
    return collection


def pictures(data, cache, limit):
    table("Pictures", "Set", "Queries", "`embedding`", "`deep`", "`deep` learned", "ECE")
    for name in PICTURE_SETS:
        collection = indexed(data, cache, limit, name, ["deep", "embedding"])
        plain = likecase.evaluate(collection, ["deep", "embedding"])
        learned = likecase.evaluate(collection, ["deep"], learned=True)
        paths = unseen(manifest(data, name))
        kept_out = {case.id for case in collection if case.path in paths}
        for queries, ids in (("all", None), (f"{len(kept_out):,} unseen", kept_out)):
            cells = [scores(plain, method, ids) for method in ("embedding", "deep")]
            row(name, queries, *cells, scores(learned, "deep", ids), ece(learned, "deep", ids))


def ablation(data, cache, limit):
    collections = [indexed(data, cache, limit, name, ["deep"]) for name in PICTURE_SETS]
    table("Ablation", "Variant", *PICTURE_SETS)
    for title, encoding in ABLATION.items():
        variant = replace(DEEP, name="variant", encoding=encoding)
        row(title, *(scores(likecase.evaluate(c, [variant]), "variant") for c in collections))


def compared(title, collection, default, baseline):
    table(title, f"`{baseline}`", f"`{default}`", f"`{default}` learned", "ECE")
    plain = likecase.evaluate(collection, [default, baseline])
    learned = likecase.evaluate(collection, [default], learned=True)
    cells = [scores(plain, method) for method in (baseline, default)]
    row(*cells, scores(learned, default), ece(learned, default))


def regions(data, cache, limit):
    """Tables are quick to index whole, so the limit does not apply."""
    folder, collection = data / "brain-regions", likecase.Collection(cache / "brain-regions")
    tables = sorted(folder.glob("*.tsv"))
    collection.add(tables, labels=folder / "labels.csv", methods=["regions", "gfm"])
    compared(folder.name, collection, "regions", "gfm")


def volumes(data, cache, limit):
    name, by_distance = "lung-nodules-3d", likecase.Method("diameter", Given("diameter"))
    rows = sample(manifest(data, name), limit)
    collection = likecase.Collection(cache / name, methods=[by_distance])
    collection.add(
        rows, methods=["deep"], vectors={"diameter": rows[["diameter_mm"]].astype(float)}
    )
    compared(name, collection, "deep", "diameter")


TABLES = {job.__name__: job for job in (pictures, ablation, regions, volumes)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--limit", type=int, help="cases from each set")
    parser.add_argument("--only", action="append", choices=TABLES)
    given = parser.parse_args()
    for name in given.only or TABLES:
        TABLES[name](given.data, given.cache / str(given.limit or "all"), given.limit)
