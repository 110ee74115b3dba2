from dataclasses import replace

import numpy as np
import pytest
from samples import picture
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from stand_ins import EVERY, deep, scores, tiny

from likecase import Entry, LikecaseError, evaluate
from likecase.evaluation.metrics import calibration_error
from likecase.ranking.calibration import ExclusiveLabels
from likecase.ranking.classifier import Classifier
from likecase.ranking.ridge import RIDGE

__all__ = ["deep", "tiny"]


def clouds(count, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(3, count, p=[0.5, 0.3, 0.2])
    return (random.normal(size=(count, 8)) + 1.6 * np.eye(8)[labels]).astype(np.float32), labels


@pytest.mark.parametrize("whole_label", [False, True])
def test_leaving_cases_out_equals_fitting_without_them(whole_label):
    (points, labels), patients = clouds(90), np.arange(90) // 3
    out = labels == 1 if whole_label else patients < 4
    refitted = Classifier(points, np.where(out, -1, labels), patients).without(np.zeros(90, bool))
    ours = Classifier(points, labels, patients).without(out)(points)
    np.testing.assert_allclose(ours, refitted(points), atol=2e-3)


def test_scores_and_held_out_scores_are_scikit_learns_kernel_ridge(monkeypatch):
    (points, labels), patients, unseen = clouds(60), np.arange(60) * 7 % 25, []
    fixed = ExclusiveLabels(floor=0.1, power=1)
    monkeypatch.setattr(ExclusiveLabels, "fit", lambda s, *_: unseen.append(s) or fixed)
    kept, targets = patients >= 3, np.eye(3)[labels]
    ours = Classifier(points, labels, patients).without(~kept)(points)
    oracle = KernelRidge(RIDGE, kernel="rbf", gamma=0.5 / points.var(0).sum())
    floored = oracle.fit(points[kept], targets[kept]).predict(points).clip(0) + 0.1
    np.testing.assert_allclose(ours, floored / floored.sum(1, keepdims=True), atol=1e-3)
    held_out = cross_val_predict(
        oracle, points[kept], targets[kept], groups=patients[kept], cv=LeaveOneGroupOut()
    )
    np.testing.assert_allclose(unseen[0], held_out, atol=1e-3)


@pytest.mark.parametrize("slices", [1, 4])
def test_probabilities_are_calibrated_even_with_repeated_slices(slices):
    points, labels, patients = (np.repeat(a, slices, 0) for a in (*clouds(300), np.arange(300)))
    predict = Classifier(points, labels, patients).without(np.zeros(len(points), bool))
    new, truth = clouds(4000, seed=1)
    found = predict(new)
    assert (found.argmax(1) == truth).mean() > 0.65
    assert calibration_error(found.max(1), found.argmax(1) == truth) < 0.05


def test_calibration_error_matches_a_hand_calculation():
    stated, right = np.array([0.9, 1, 0.62, 0.68, 0.3]), np.array([1, 0, 1, 1, 0], bool)
    assert calibration_error(stated, right) == pytest.approx((2 * 0.45 + 2 * 0.35 + 0.3) / 5)


@pytest.mark.parametrize("method", ["deep", "lmnn"])
@pytest.mark.parametrize("label", ["blot", "a new one", None])
def test_own_patients_labels_never_change_a_learned_result(deep, images, method, label):
    deep.add(methods=[method])
    query = Entry(picture("rows", 30), patient="rows-0")
    before = deep.search(query, learned=True, method=method, **EVERY)
    deep.label(label, images / "rows0.png", images / "rows1.png")
    after = deep.search(query, learned=True, method=method, **EVERY)
    assert scores(after) == pytest.approx(scores(before), abs=1e-3)
    assert after.differential == [
        replace(likely, probability=pytest.approx(likely.probability, abs=1e-3))
        for likely in before.differential
    ]


def test_unlabelled_cases_rank_with_the_label_they_resemble(deep, images):
    deep.label(None, images / "blot0.png", images / "rows0.png")
    hits = deep.search(picture("blot", 30), learned=True, k=8, per_patient=0)
    assert {hit.path.stem for hit in hits} == {f"blot{n}" for n in range(8)}


def test_a_changed_label_changes_the_next_search(deep):
    assert deep.search(picture("blot", 1), learned=True).differential[0].label == "blot"
    deep.label("cyst", [case for case in deep if case.label == "blot"])
    assert deep.search(picture("blot", 1), learned=True).differential[0].label == "cyst"


def test_a_label_needs_five_other_patients_for_a_probability(deep, images):
    def likeliest(query):
        found = deep.search(query, learned=True).differential[0]
        return found.label, found.patients, found.probability and found.probability > 0.5

    assert likeliest(picture("blot", 30)) == ("blot", 4, None)
    deep.add(Entry(picture("blot", 40), label="blot"))
    assert likeliest(picture("blot", 30)) == ("blot", 5, True)
    assert likeliest(images / "blot1.png") == ("blot", 4, None)


def test_order_within_a_label_and_its_example_follow_appearance(deep, images):
    plain, learned = (deep.search(images / "blot1.png", learned=b, **EVERY) for b in (False, True))
    plain, hits = ([hit for hit in one if hit.patient != "blot-0"] for one in (plain, learned))
    for label in ("rows", "columns", "blot"):
        assert [h.id for h in hits if h.label == label] == [h.id for h in plain if h.label == label]
    assert learned.differential[0].example.id == next(h.id for h in plain if h.label == "blot")


def test_labels_that_mean_nothing_are_not_learnt_under_evaluation(empty):
    random = np.random.default_rng(0)
    entries = [
        Entry(picture(seed=n, shape=(16, 16)), label="ab"[n // 2 % 2], patient=f"p{n // 2}")
        for n in range(120)
    ]
    empty.add(entries, vectors={"own": np.repeat(random.normal(size=(60, 20)), 2, 0)})
    assert evaluate(empty, learned=True)["own"]["accuracy"] < 0.72


def test_learning_needs_two_labels(deep):
    deep.label("same", list(deep))
    with pytest.raises(LikecaseError, match="two different labels"):
        deep.search(picture(), learned=True)


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("where", [None, "site=B"])
def test_a_copy_and_its_patient_never_inform_the_differential(deep, images, noise, where):
    original = picture("rows", 0).astype(int)
    worn = original + np.random.default_rng(0).integers(-noise, noise + 1, original.shape)
    query, theirs = worn.clip(0, 255).astype(np.uint8), [images / f"rows{n}.png" for n in (0, 1)]
    before = deep.search(query, learned=True, where=where)
    deep.label("a giveaway", theirs)
    after = deep.search(query, learned=True, where=where)
    assert where or after[0].path == theirs[0]
    assert after.differential[0].patients == 3
    assert [(one.label, one.example.id) for one in after.differential] == [
        (one.label, one.example.id) for one in before.differential
    ]
    assert "rows-0" not in {one.example.patient for one in after.differential}
