"""Every form of query, among every form of case: a differential that holds, or a reason."""

import numpy as np
import pytest
from lesion_samples import SIDE, planted, planted_volume, volume_file
from samples import save
from scan_samples import slices, written

from likecase import Collection, Entry

CASES = "whole", "boxed", "point", "series", "masked volume", "studies"
TABLE = """
                        whole  boxed  point  series  masked  studies
whole                   yes    found  found  no      no      yes
lone slice              yes    found  found  no      no      yes
boxed                   no     yes    no     no      no      no
masked                  no     yes    no     no      no      no
point                   no     no     yes    no      no      no
boxed lone slice        no     yes    no     no      no      no
series                  no     no     no     yes     no      no
boxed volume            no     yes    no     no      no      no
masked volume           no     yes    no     no      yes     no
study                   no     no     no     no      no      yes
"""
"""A row for each query. "found" is a differential for a region that likecase has chosen."""

PAIRINGS = [
    (row[:24].strip(), cases, answer)
    for row in TABLE.splitlines()[2:]
    for cases, answer in zip(CASES, row[24:].split(), strict=True)
]


def entries(form, seed, folder):
    """One case or query of this form: an entry, or a study's two."""
    (pixels, box, label), (voxels, mask, _) = planted(seed), planted_volume(seed)
    facts = {"label": label, "patient": f"P{seed}"}
    if form in ("study", "studies"):
        columns = {"study": f"S{seed}"}
        return [Entry(view, columns=columns, **facts) for view in (pixels, pixels[::-1])]
    image, marks = pixels, {}
    if "lone slice" in form:
        tags = {"Modality": "MR", "PixelSpacing": [1, 1], "WindowCenter": 128, "WindowWidth": 256}
        stored = slices(pixels[None], **tags)
        [image] = written(folder / f"slice {seed}", stored)
    if "volume" in form or form == "series":
        image = volume_file(folder / f"{seed}.nii", voxels)
    if "boxed" in form:
        marks = {"box": box, "slice": 2 if "volume" in form else None}
    if form == "point":
        marks = {"point": np.add(box[:2], SIDE // 2).tolist()}
    if form == "masked":
        image = save(folder / f"{seed}.png", pixels)
        marks = {"mask": save(folder / f"mask {seed}.png", 255 * mask[2])}
    if form == "masked volume":
        marks = {"mask": volume_file(folder / f"mask {seed}.nii", mask)}
    return [Entry(image, **facts, **marks)]


@pytest.fixture(scope="module")
def collections(tmp_path_factory, tiny):
    made = {}
    for form in CASES:
        folder = tmp_path_factory.mktemp("cases")
        made[form] = Collection(folder / "archive")
        cases = [entry for seed in range(20) for entry in entries(form, seed, folder)]
        made[form].add(cases, settings=tiny)
    yield made
    for collection in made.values():
        collection.close()


@pytest.mark.parametrize(("form", "cases", "answer"), PAIRINGS)
def test_a_pairing_is_calibrated_or_withheld(
    collections, tmp_path, monkeypatch, form, cases, answer
):
    # Whether a stand-in network finds one picture strange is beside the point here.
    monkeypatch.setattr("likecase.searching.search.is_out_of_distribution", lambda *_: False)
    query = entries(form, 100, tmp_path)
    is_study = form == "study"
    hits = collections[cases].search(
        query if is_study else query[0], learned=True, as_study=is_study
    )
    assert len(hits)
    if answer == "no":
        assert hits.differential == []
        assert hits.withheld.endswith(".")
    else:
        assert hits.withheld is None
        assert hits.differential[0].label == query[0].label
        assert (hits.query_box is not None) == (answer == "found")
