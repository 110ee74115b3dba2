"""Write format2.tar.xz: a small collection, its synthetic sources, and what it answered.

Run it from this folder with a checkout of the release that wrote format 2, commit feb1bc8:

    PYTHONPATH=CHECKOUT/src:CHECKOUT/tests python write_format2.py
"""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from samples import KINDS, picture, save, save_dicom, table
from scan_samples import anatomy, itk_file, patient, written
from stand_ins import EVERY, cohort

from likecase import Collection

ARCHIVE = Path("format2.tar.xz").resolve()
HOME = Path("/tmp/likecase-format2")


def write_sources():
    rows = [("path", "label", "patient", "x", "y", "width", "height", "site", "id")]
    for kind in KINDS:
        for n in range(3):
            path = save(Path(f"images/{kind}{n}.png"), picture(kind, n, (40, 48)))
            box = (8, 6, 20, 24) if n == 2 else ("",) * 4
            label = "mass|blot" if kind == "blot" and n == 0 else kind
            rows.append((path, label, f"{kind}-{n}" if n else "0", *box, "AB"[n % 2], len(rows)))
    table(Path("cases.csv"), rows)
    for n, issuer in enumerate(("NORTH", "SOUTH")):
        tags = {"PatientID": "4100", "IssuerOfPatientID": issuer, "Modality": "DX"}
        save_dicom(Path(f"export/film{n}.dcm"), picture("rows", 7 + n, (40, 48)), **tags)
    for n in (1, 2):
        written(Path(f"export/p{n}"), patient(n)[:3])
    mask = np.zeros((6, 40, 48), np.uint8)
    mask[1:3, 4:12, 4:12], mask[3:5, 26:36, 30:42] = 1, 2
    for name, voxels in (("scan.nii.gz", anatomy(5)), ("mask.nii.gz", mask)):
        itk_file(name, sitk.GetImageFromArray(voxels))
    header = ("path", "mask", "x", "y", "z")
    table(
        Path("lesions.csv"),
        [header, ("scan.nii.gz", "mask.nii.gz"), ("scan.nii.gz", "", "9.5", 30, 2)],
    )
    table(Path("reports.csv"), [("PatientID", "label", "report"), ("P1", "cyst", "A small cyst.")])


def write_collection(archive):
    methods = {"methods": ["deep", "bovw"], "settings": {"words": 8, "grid": 4}}
    archive.add("cases.csv", "export", "lesions.csv", labels="reports.csv", **methods)
    archive.add(picture("blot", 9, (40, 48)), labels=["in memory"])
    archive.add(cohort(Path("tables"), each=2)[0])
    archive.label("by hand", "images/rows1.png")
    archive.label("", "images/columns1.png")
    archive.topics.train("lines", ["images/rows0.png", "images/columns0.png"], ["images/blot0.png"])
    archive.remove("images/blot1.png", patient="P2")
    archive.remove([case for case in archive if case.columns.get("size_mm") == "12.0"])


def answers(archive):
    cases = list(archive)
    queries = [cases[0], next(case for case in cases if case.columns.get("slices"))]
    archive.export(vectors="vectors.npy", method="deep")
    return {
        "cases": [case.to_json() for case in cases],
        "thumbnails": {
            case.id: hashlib.sha256(archive.store.thumbnail(case.id) or b"").hexdigest()
            for case in cases
        },
        "searches": [
            (
                query.id,
                method,
                {hit.id: hit.score for hit in archive.search(query, method=method, **EVERY)},
            )
            for query in queries
            for method in ("deep", "bovw")
        ],
        "topic": {hit.id: hit.score for hit in archive.search(topic="lines", **EVERY)},
        "info": archive.info(),
    }


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    HOME.mkdir()
    os.chdir(HOME)
    write_sources()
    with Collection("archive") as made:
        write_collection(made)
        Path("answers.json").write_text(json.dumps(answers(made)))
    with tarfile.open(ARCHIVE, "w:xz") as packed:
        packed.add(".", filter=anonymous)
    shutil.rmtree(HOME)
