"""The audit's statistics, on vectors and labels whose truth is known."""

import numpy as np
import pytest

from likecase.audit import label_doubt
from likecase.audit.label_doubt import judge_labels
from likecase.audit.shortcuts import find_shortcuts
from likecase.audit.stratifying import stratified
from likecase.ranking.labelling import worth_labelling


def clusters(kinds, seed=0):
    random = np.random.default_rng(seed)
    return (3 * np.eye(16)[kinds] + random.normal(0, 0.4, (len(kinds), 16))).astype("f")


def singly(kinds):
    return [(f"kind {kind}",) for kind in kinds]


@pytest.mark.parametrize("part", [3000, 100])
def test_changed_labels_get_the_highest_doubts_and_their_true_label(part, monkeypatch):
    kinds = np.random.default_rng(0).integers(4, size=400)
    given = np.where(np.arange(400) < 20, (kinds + 1) % 4, kinds)
    monkeypatch.setattr(label_doubt, "PART", part)
    found = judge_labels([clusters(kinds)], singly(given), np.arange(400))
    assert len(set(np.argsort(-found.doubts)[:20]) - set(range(20))) <= (part < 400) * 2
    assert found.suggestions[:20] == singly(kinds[:20])


def test_a_patients_own_cases_cannot_vouch_for_a_wrong_label():
    kinds, patients = np.arange(90) % 2, np.arange(90)
    points, given = clusters(kinds), kinds.copy()
    points[:30], given[:30], patients[:30] = points[0], 1, 0
    assert judge_labels([points], singly(given), np.arange(90)).doubts[0] < 0.5
    found = judge_labels([points], singly(given), patients)
    assert found.doubts[:30].min() > found.doubts[30:].max()
    assert found.witnesses[:30].min() >= 30


def test_among_several_labels_a_missing_a_surplus_and_a_swapped_one_are_found():
    random = np.random.default_rng(0)
    true = np.eye(4, dtype=bool)[random.integers(4, size=(2, 300))].any(0)
    true[:3] = [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0]]
    given = true.copy()
    given[:3] = [[1, 0, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]]
    points = np.hstack([true, np.zeros((300, 8))]) + random.normal(0, 0.12, (300, 12))
    labels = [tuple(np.array(list("abcd"))[row]) for row in given]
    found = judge_labels([points], labels, np.arange(300))
    assert np.flatnonzero(found.doubts > 0.5).tolist() == [0, 1, 2]
    assert found.suggestions[:3] == [("a", "b"), ("a",), ("a", "b")]


def test_a_label_of_one_patient_is_not_called_wrong():
    kinds = np.r_[2, np.arange(60) % 2]
    assert judge_labels([clusters(kinds)], singly(kinds), np.arange(61)).doubts.max() < 0.5


def test_a_number_can_be_a_shortcut_but_a_patients_own_id_or_noise_cannot():
    random, patients = np.random.default_rng(0), np.arange(300) // 5
    kinds = random.integers(2, size=60)[patients]
    columns = {
        "dose": (kinds + random.uniform(0, 0.9, 300)).astype(str),
        "visit": np.array([f"v{patient}" for patient in patients]),
        "ward": random.choice(list("xyz"), 300),
    }
    [found] = find_shortcuts(columns, singly(kinds), patients)
    assert (found.column, found.rate) == ("dose", 1)
    assert found.strength > 0.75


@pytest.mark.parametrize("seed", range(5))
def test_stratifying_gives_each_part_its_share_of_each_of_several_labels(seed):
    random, shares = np.random.default_rng(seed), np.array([0.6, 0.2, 0.2])
    flags = random.random((1000, 5)) < [0.5, 0.3, 0.1, 0.03, 0.01]
    groups = random.integers(500, size=1000)
    parts = stratified(
        [tuple(map(str, np.flatnonzero(row))) for row in flags], groups, shares, seed
    )
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    for has in (*flags.T, np.ones(1000, bool)):
        assert np.bincount(parts[has], minlength=3) == pytest.approx(shares * has.sum(), abs=3)


def test_a_tiny_part_is_not_left_empty():
    assert sorted(stratified([()] * 3, np.arange(3), np.array([0.98, 0.01, 0.01]), 0)) == [0, 1, 2]


def test_a_first_batch_has_one_case_of_each_cluster():
    kinds, everyone = np.repeat(np.arange(5), [60, 30, 20, 15, 15]), np.ones(140, bool)
    picks, gains = worth_labelling(
        clusters(kinds), np.zeros((140, 1), bool), everyone, np.arange(140), 5
    )
    assert sorted(kinds[picks]) == list(range(5))
    assert (np.diff(gains) <= 0).all()


def test_suggest_without_a_query_goes_where_labels_are_lacking(cli, empty):
    kinds = np.arange(60) % 3
    pictures = [np.full((8, 8), n, np.uint8) for n in range(60)]
    labels = [f"kind {kind}" if kind < 2 and n < 30 else None for n, kind in enumerate(kinds)]
    empty.add(pictures, labels=labels, vectors={"own": clusters(kinds)})
    kind_of = {case.id: kind for case, kind in zip(empty, kinds, strict=True)}
    hits = cli("search", "-c", empty.folder, "--suggest", "-k", 100, "--json").json["hits"]
    assert kind_of[hits[0]["id"]] == 2
    assert sorted(hit["id"] for hit in hits) == sorted(case.id for case in empty if not case.label)
