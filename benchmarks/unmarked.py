"""Unmarked queries among lesions: the cases have their boxes, and the queries have none.

Usage: python benchmarks/unmarked.py DATA CACHE [--set chest] [--method fast] [--every N]

A query's own patient teaches neither its box nor its differential, and is not counted as a hit.
A box is placed if its centre lies in a true box. A withheld differential counts as wrong.
"""

from pathlib import Path

import numpy as np
import pandas
from PIL import Image
from samples import manifest, sample
from timing import arguments, machine

import likecase
from likecase.evaluation.metrics import calibration_error

TABLES = {"brain-tumours": "labels.csv", "chest": "boxes.csv"}


def measured(hits, lesions):
    """One query's figures. `lesions` are the rows of its picture."""
    labels, first = set(lesions.label), hits.differential[0] if hits.differential else None
    x, y, width, height = hits.query_box or (np.nan,) * 4
    across, down = x + width / 2 - lesions.x, y + height / 2 - lesions.y
    return {
        "placed": (across.between(0, lesions.width) & down.between(0, lesions.height)).any(),
        "P@1": next(hit for hit in hits if hit.patient not in set(lesions.patient)).label in labels,
        "withheld": first is None,
        "right": first is not None and first.label in labels,
        "stated": first.probability if first else None,
    }


def report(name, found):
    given = found.dropna()
    shares = found.drop(columns="stated").mean()
    line = ", ".join(f"{figure} {value:.3f}" for figure, value in shares.items())
    if len(given):
        error = calibration_error(given.stated.to_numpy(float), given.right.to_numpy())
        is_sure_and_wrong = (given.stated >= 0.9) & ~given.right
        line += f"; of those given, right {given.right.mean():.3f}, calibration error {error:.3f}"
        line += f", wrong at 90% or more {is_sure_and_wrong.mean():.3f}"
    print(f"{len(found):,} queries, {name}: {line}")


def strangers(archive, rows):
    """How often a picture of another modality or anatomy, with no header, gets a differential."""
    kinds = {
        "head CT": rows.label == "CT_head",
        "any CT": rows.modality == "CT",
        "MR, not of the head or neck": rows.label.isin(["MR_msk", "MR_spine", "MR_breast"]),
    }
    for name, is_of_kind in kinds.items():
        answers = archive.search_many(list(sample(rows[is_of_kind], 100).path), learned=True)
        print(f"{name}: {np.mean([bool(hits.differential) for hits in answers]):.3f} get one")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--set", choices=TABLES, default="brain-tumours")
    parser.add_argument("--method", default="deep")
    parser.add_argument("--every", type=int, default=1, help="of the rows, which are cases")
    parser.add_argument("--queries", type=int, default=400, help="how many pictures, at random")
    given = parser.parse_args()
    print(machine())
    rows = pandas.read_csv(given.data / given.set / TABLES[given.set], dtype={"patient": str})
    rows["path"] = [str(given.data / given.set / path) for path in rows.path]
    cases = rows[:: given.every]
    archive = likecase.Collection(given.cache / f"{given.set}-{given.method}-{given.every}")
    archive.add(cases, methods=[given.method])

    # The path of an indexed picture would be searched for with its own box, so pixels are passed.
    others = rows if given.every == 1 else rows[~rows.path.isin(cases.path)]
    queries = sample(others.drop_duplicates("path"), given.queries)
    found = []
    for query in queries.itertuples():
        entry = likecase.Entry(Image.open(query.path), patient=query.patient)
        hits = archive.search(entry, learned=True, k=3)
        found.append(measured(hits, rows[rows.path == query.path]))
    found = pandas.DataFrame(found, queries.index)
    report("all", found)
    if "fold" in queries:
        report("of the folds that played no part in the design", found[queries.fold > 2])
    if given.set == "brain-tumours":
        strangers(archive, manifest(given.data, "teaching-file"))
