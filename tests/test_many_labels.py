"""Learning from more labelled cases than can be solved exactly, or than a sample holds."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from likecase import Collection, Entry
from likecase.evaluation.metrics import calibration_error
from likecase.ranking import classifier, nystrom, sketches
from likecase.ranking.classifier import Classifier
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.ridge import RIDGE
from likecase.ranking.sampling import priority_sample
from likecase.searching import by_labels, quantised_index


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_EXACT", 200)
    monkeypatch.setattr(classifier, "FEWEST_LANDMARKS", 200)
    monkeypatch.setattr(nystrom, "TESTED", 400)


def around_centres(labels, spread, seed=0):
    centres = np.random.default_rng(99).normal(size=(50, 16))
    noise = np.random.default_rng(seed).normal(0, spread, (len(labels), 16))
    return (centres[labels] + noise).astype(np.float32)


def fitted(points, labels):
    cases = np.arange(len(points))
    return Classifier(points, labels, cases).without(cases < 0)


def test_leaving_rows_out_equals_scikit_learns_ridge_on_nystrom_features():
    labels, patients = np.arange(90) % 3, np.arange(90) * 7 % 25
    points, kept = around_centres(labels, 2), patients >= 3
    ridge = nystrom.NystromRidge(points, points, LabelMatrix("abc", labels[:, None]), patients, 30)
    solution, values = ridge.without(~kept), ridge.kernel(points).astype(float)
    landmarks = values[values.argmax(0)] + nystrom.JITTER * np.eye(30)
    features = values @ np.linalg.inv(np.linalg.cholesky(landmarks)).T
    oracle, known = Ridge(RIDGE, fit_intercept=False), (features[kept], np.eye(3)[labels[kept]])
    expected = oracle.fit(*known).predict(features)
    np.testing.assert_allclose(values @ solution.weights, expected, atol=1e-3)
    held_out = cross_val_predict(oracle, *known, groups=patients[kept], cv=LeaveOneGroupOut())
    np.testing.assert_allclose(solution.held_out, held_out, atol=1e-3)


def test_accuracy_keeps_rising_past_the_exact_fit_and_stays_calibrated(small_limits):
    labels, truth = np.arange(3000) % 20, np.arange(3000) % 20
    points, new = around_centres(labels, 1.6), around_centres(truth, 1.6, seed=1)
    few, many = (fitted(points[:count], labels[:count])(new) for count in (200, 3000))
    is_right = many.argmax(1) == truth
    assert is_right.mean() > (few.argmax(1) == truth).mean() + 0.05
    assert calibration_error(many.max(1), is_right) < 0.06


@pytest.mark.parametrize("has_several", [False, True])
def test_labels_of_five_cases_among_thousands_are_learnt(small_limits, has_several):
    labels = np.concatenate([np.arange(3000) % 2, np.repeat(np.arange(2, 10), 5)])
    second = np.where(has_several & (labels == 0), 10, -1)
    predict = fitted(around_centres(labels, 0.4), np.column_stack([labels, second]))
    found = predict(around_centres(np.arange(2, 10), 0.4, seed=1))
    assert found.argmax(1).tolist() == list(range(2, 10))


def test_only_the_commonest_of_too_many_labels_are_learnt(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_LABELS", 2)
    labels = np.repeat([0, 1, 2], [10, 3, 10])
    found = fitted(around_centres(labels, 0.4), labels)(around_centres(np.arange(3), 0.4, seed=1))
    assert found[[0, 2]].argmax(1).tolist() == [0, 2]
    assert not found[:, 1].any()


def test_a_priority_sample_estimates_how_many_it_stands_for():
    weights = np.where(np.arange(20_000) < 50, 100.0, 1)
    places, chances = priority_sample(weights, 1000)
    assert places[:50].tolist() == list(range(50))
    assert (1 / chances).sum() == pytest.approx(20_000, rel=0.1)


def test_a_large_collection_keeps_rare_labels_and_counts_every_patient(empty, monkeypatch):
    monkeypatch.setattr(sketches, "LARGE", 100)
    monkeypatch.setattr(quantised_index, "SAMPLE", 20)
    monkeypatch.setattr(by_labels, "MOST_LABELLED", 20)
    monkeypatch.setattr(by_labels, "FEWEST_CASES", 6)
    labels = np.repeat([0, 1, 2], [200, 200, 6])
    pixels = np.random.default_rng(0).integers(0, 256, (len(labels), 8, 8), np.uint8)
    entries = [
        Entry(pixels[n], label=f"kind {label}", patient=f"p{n // 2}" if label < 2 else None)
        for n, label in enumerate(labels)
    ]
    empty.add(entries, vectors={"own": around_centres(labels, 0.3)})
    for label, patients in ((0, 100), (2, 6)):
        query = np.random.default_rng(99).normal(size=(50, 16))[label].astype(np.float32)
        likeliest = empty.search(query, learned=True).differential[0]
        assert (likeliest.label, likeliest.patients) == (f"kind {label}", patients)
        [step] = empty.search(query, topic="auto").routing.steps
        assert (step.label, step.patients) == (f"kind {label}", patients)


def test_a_slow_fit_is_kept_until_a_label_changes_or_a_case_goes(empty, small_limits, monkeypatch):
    labels = np.arange(300) % 3
    pixels = np.random.default_rng(0).integers(0, 256, (len(labels), 8, 8), np.uint8)
    vectors = around_centres(labels, 3)
    empty.add(list(pixels), labels=[f"kind {n}" for n in labels], vectors={"own": vectors})
    fits, fit = [], nystrom.NystromRidge._fit
    monkeypatch.setattr(nystrom.NystromRidge, "_fit", lambda *own: fits.append(1) or fit(*own))

    def differential():
        with Collection(empty.folder) as reopened:
            hits = reopened.search(vectors[0] + 1, learned=True)
        return [(one.label, one.probability) for one in hits.differential]

    first = differential()
    assert (differential(), len(fits)) == (first, 1)
    empty.label("kind 1", cases := list(empty)[:1])
    assert (differential() != first, len(fits)) == (True, 2)
    kept = "SELECT count(*) FROM parts WHERE name GLOB 'learnt *'"
    assert empty._store.database.rows(kept) != [(0,)]
    empty.remove(cases)
    assert empty._store.database.rows(kept) == [(0,)]
