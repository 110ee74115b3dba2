"""The accuracy of searches by words and by studies, on teaching-cases.

Usage: python benchmarks/text.py DATA CACHE [--only reports|pictures|studies|both]

The pictures are indexed once into CACHE, which takes about three core-minutes. Every figure comes
from `Collection.search`. Patients are split in two by a hash of their ids. Settings were chosen on
the design half, and the other half confirms them.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
from samples import manifest
from timing import arguments

import likecase

TEXT = ["caption", "history", "findings"]
EVERY = {"k": 9999, "per_patient": 0}


def average_precision(relevant, count):
    """Of a ranking that may leave out some of the `count` relevant items."""
    ranks = np.flatnonzero(relevant) + 1
    return (np.arange(1, len(ranks) + 1) / ranks).sum() / count


def show(name, values, is_design):
    values, is_design = np.array(values), np.array(is_design)
    halves = values[is_design].mean(), values[~is_design].mean(), values.mean(), len(values)
    print("{}: design {:.3f}, confirm {:.3f}, all {:.3f} ({} queries)".format(name, *halves))


def reports(collection, studies):
    """Each disease as words. A hit is a patient, and none of the answers is indexed."""
    values, is_design = [], []
    for disease, own in studies.groupby("disease"):
        hits = collection.search(text=disease.replace('"', " "), k=len(studies))
        ranks = [hit.rank for hit in hits if hit.patient in own.index]
        values.append(1 / ranks[0] if ranks else 0)
        is_design.append(own["is_design"].iloc[0])
    show("a disease finds its report, MRR", values, is_design)


def pictures(collection, rows):
    """A modality and a location as words, with no text indexed. A half is a gallery here."""
    patients = rows.groupby("location")["patient"].nunique()
    common = rows[rows["location"].isin(patients.index[patients >= 5])]
    found = {"design": [], "confirm": [], "all": []}
    for (modality, location), own in common.groupby(["modality", "location"]):
        text = f"{'MRI' if modality == 'MR' else modality} scan, {location}"
        ranked = rows.loc[[hit.path.name for hit in collection.search(text=text, **EVERY)]]
        galleries = ranked[ranked["is_design"]], ranked[~ranked["is_design"]], ranked
        for values, gallery in zip(found.values(), galleries, strict=True):
            if (relevant := gallery.index.isin(own.index)).any():
                values.append(average_precision(relevant, relevant.sum()))
    figures = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in found.items())
    print(f"words find pictures, MAP: {figures} ({len(found['all'])} queries)")


def by_studies(collection, studies, answer, name, columns=()):
    """Each study against the other patients' studies."""
    values, is_design = [], []
    for study, own in studies.iterrows():
        if others := (studies[answer] == own[answer]).sum() - 1:
            text = "\n\n".join(own[list(columns)].dropna()).replace('"', " ")
            words = {"text": text} if any(map(str.isalnum, text)) else {}
            hits = collection.search(study, as_study=True, **words, **EVERY)
            relevant = studies.loc[[hit.study for hit in hits], answer] == own[answer]
            values.append(average_precision(relevant, others))
            is_design.append(own["is_design"])
    show(name, values, is_design)


def main():
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--only", choices=("reports", "pictures", "studies", "both"))
    asked = parser.parse_args()
    rows = manifest(asked.data, "teaching-cases")
    rows.index = [Path(path).name for path in rows["path"]]
    rows["is_design"] = [hashlib.sha256(id.encode()).digest()[0] % 2 == 0 for id in rows["patient"]]
    studies = rows.drop_duplicates("study").set_index("study")
    studies["label"] = rows.groupby("study")["label"].agg(lambda own: own.value_counts().idxmax())

    bare, worded = asked.cache / "teaching-pictures", asked.cache / "teaching-reports"
    with likecase.Collection(bare) as collection:
        collection.add(rows[["path", "patient", "study"]])
    if not worded.exists():
        shutil.copytree(bare, worded)
    with likecase.Collection(worded) as collection:
        collection.add(labels=rows[["path", *TEXT]], columns={"label": ""})

    bare, worded = likecase.Collection(bare), likecase.Collection(worded)
    jobs = {
        "reports": lambda: reports(worded, studies),
        "pictures": lambda: pictures(bare, rows),
        "studies": lambda: by_studies(bare, studies, "label", "a study, MAP by label"),
        "both": lambda: by_studies(worded, studies, "acr", "with words, MAP by acr", TEXT[1:]),
    }
    for name, job in jobs.items():
        if asked.only in (None, name):
            job()


if __name__ == "__main__":
    main()
