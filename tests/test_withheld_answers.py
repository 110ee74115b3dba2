"""Queries for which labels, topics or the collection itself have no answer."""

import numpy as np
import pytest
from samples import picture, save_dicom

from likecase import Entry
from likecase.arrays import unit
from likecase.features.network import image_kinds
from likecase.ranking.coverage import Coverage
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.learned import Completed, label_agreement
from likecase.ranking.out_of_distribution import least_usual_likeness, likeness

CENTRES = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
KINDS = np.arange(120) // 30


def of_kinds(kinds, seed=1):
    noise = np.random.default_rng(seed).normal(0, 0.3, (len(kinds), 16))
    return (CENTRES[kinds] + noise).astype(np.float32)


def filled(collection, labels):
    """Thirty cases of each of four kinds."""
    pixels = np.random.default_rng(0).integers(0, 256, (120, 8, 8), np.uint8)
    collection.add(list(pixels), labels=labels, vectors={"own": of_kinds(KINDS)})
    return collection


def test_free_text_labels_get_no_differential_where_categories_beside_them_do(empty):
    filled(empty, [f"kind {kind}" if kind < 2 else f"note {n}" for n, kind in enumerate(KINDS)])
    assert empty.search(CENTRES[0], learned=True).differential[0].label == "kind 0"
    plain, learned = (empty.search(CENTRES[3], learned=learns) for learns in (False, True))
    assert learned.differential == []
    assert "free text" in learned.withheld
    assert list(learned) == list(plain)
    assert empty.search(CENTRES[3], learned=True, like=[plain[0]]).withheld == learned.withheld


def test_a_rare_label_among_free_text_is_still_named(empty):
    filled(empty, ["rare" if n < 6 else f"note {n}" if n >= 30 else None for n in range(120)])
    likeliest = empty.search(CENTRES[0], learned=True).differential[0]
    assert (likeliest.label, likeliest.patients) == ("rare", 6)
    assert likeliest.probability > 0.7


def test_a_kind_that_nobody_labelled_gets_neither_a_route_nor_a_differential(empty):
    filled(empty, [f"kind {kind}" if kind < 2 and n % 3 else None for n, kind in enumerate(KINDS)])
    for kind in (0, 1):
        [step] = empty.search(CENTRES[kind], topic="auto").routing.steps
        assert step.label == f"kind {kind}"
    for kind in (2, 3):
        routing = empty.search(CENTRES[kind], topic="auto").routing
        assert (routing.steps, routing.declined, routing.unmatched) == ([], None, "label")
        assert "have no label" in empty.search(CENTRES[kind], learned=True).withheld


@pytest.mark.parametrize("one_in", [2, 5, 10])
def test_labels_that_are_missing_at_random_cover_nearly_every_query(one_in):
    random = np.random.default_rng(0)
    points, cases = random.normal(size=(600, 16)).astype(np.float32), np.arange(400)
    labels = LabelMatrix.parse("abb"[n % 3] if n % one_in == 0 else None for n in cases)
    coverage = Coverage(points[:400], labels, cases)
    assert np.mean([coverage.covers(point, cases < 0) for point in points[400:]]) >= 0.95


def test_the_case_with_the_likely_findings_beats_one_with_all_findings():
    cases = LabelMatrix.parse(["a|b", "a|b|c|d|e|f", "c"])
    query = np.array([0.7, 0.6, 0.1, 0.1, 0.1, 0.1])
    scores = label_agreement(query, Completed(cases, np.zeros((0, 6))), is_exclusive=False)
    assert np.argsort(-scores).tolist() == [0, 1, 2]
    assert scores[0] == pytest.approx((1 - 0.3 * 0.4 + 1.3 / (1.7 + 2 - 1.3)) / 2)


def test_all_aspects_together_turn_away_few_of_a_collections_own_kind():
    aspects = unit(np.random.default_rng(0).normal(size=(3, 1200, 12)) + 1)
    cases, new = aspects[:, :200], aspects[:, 200:]
    least = least_usual_likeness(cases, np.arange(200))
    assert 0.005 < (likeness(new, cases) < least).any(1).mean() < 0.06
    of_another_kind = [new[0], -new[1], new[2]]
    assert (likeness(of_another_kind, cases) < least).any(1).all()


def test_each_phrase_is_taken_for_its_own_modality_and_anatomy():
    phrases = np.load(image_kinds.EMBEDDINGS).astype(np.float32)
    assert phrases.shape[:2] == np.shape(image_kinds.PHRASES)
    modalities, kinds = image_kinds.kind_profiles(np.concatenate(phrases))
    assert kinds.argmax(1).tolist() == list(range(len(kinds)))
    assert (modalities.argmax(1) == np.arange(len(kinds)) // phrases.shape[1]).mean() > 0.9


@pytest.mark.parametrize(
    ("held", "asked", "is_stranger"), [("MRI", "CT", True), ("CR", "DX", False), ("?", "CT", False)]
)
def test_a_header_of_a_modality_that_no_case_has_makes_a_stranger(
    empty, tmp_path, held, asked, is_stranger
):
    entries = [
        Entry(picture(kind, n), label=kind, columns={"modality": held})
        for kind in ("rows", "blot")
        for n in range(5)
    ]
    empty.add(entries, methods=["gift"])
    query = save_dicom(tmp_path / "query.dcm", picture("rows", 9), Modality=asked)
    hits = empty.search(query, learned=True)
    assert (bool(hits.unfamiliar), not hits.differential) == (is_stranger, is_stranger)
