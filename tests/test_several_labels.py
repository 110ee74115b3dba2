"""Cases with several labels. Each finding shifts its own axis of the vectors, so truth is known."""

import numpy as np
import pytest
from samples import picture
from sklearn.metrics import roc_auc_score
from test_api import serving

from likecase import Entry, evaluate, evaluate_feedback, evaluate_topics
from likecase.evaluation.metrics import area_under_roc, calibration_error
from likecase.ranking.classifier import Classifier
from likecase.ranking.label_matrix import LabelMatrix

FINDINGS = np.array(["effusion", "mass", "nodule"])


def findings(count, shift, seed=0):
    """Points, and which findings each has: at least one."""
    random = np.random.default_rng(seed)
    has = random.random((count, 3)) < (0.5, 0.3, 0.2)
    has[~has.any(1), 0] = True
    points = random.normal(size=(count, 6)) + shift * np.pad(has, ((0, 0), (0, 3)))
    return points.astype(np.float32), has


POINTS, HAS = findings(90, shift=6)
CELLS = ["|".join(FINDINGS[row]) for row in HAS]


@pytest.fixture
def chests(empty):
    entries = [Entry(picture(seed=n, shape=(16, 16)), label=cell) for n, cell in enumerate(CELLS)]
    empty.add(entries, vectors={"own": POINTS})
    return empty


def test_each_finding_gets_its_own_calibrated_probability():
    points, has = findings(600, shift=1.5)
    labels = LabelMatrix.of([tuple(np.flatnonzero(row)) for row in has])
    predict = Classifier(points, labels.codes, np.arange(600)).without(np.zeros(600, bool))
    new, truth = findings(4000, shift=1.5, seed=1)
    found = predict(new)
    assert found.sum(1).mean() == pytest.approx(truth.sum(1).mean(), abs=0.07)
    for probabilities, is_present in zip(found.T, truth.T, strict=True):
        assert calibration_error(probabilities, is_present) < 0.05
        assert roc_auc_score(is_present, probabilities) > 0.75


def test_auc_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    scores, positive = random.integers(5, size=200) / 5, random.random(200) < 0.3
    assert area_under_roc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    assert area_under_roc(scores, np.ones(200, bool)) is None


def test_a_query_with_two_findings_is_likely_to_have_both(chests):
    hits = chests.search(np.array([6.0, 6, 0, 0, 0, 0]), learned=True)
    likely = {one.label: one for one in hits.differential if one.probability > 0.8}
    assert set(likely) == {"effusion", "mass"}
    assert all(label in one.example.labels for label, one in likely.items())
    with_both = hits[: HAS[:, :2].all(1).sum()]
    assert all({"effusion", "mass"} <= set(hit.labels) for hit in with_both)


def test_evaluation_scores_each_label_and_speaks_of_no_patients(chests, tmp_path):
    evaluation = evaluate(chests, learned=True)
    per_label = evaluation["own"]["per_label"]
    assert [per_label[name]["queries"] for name in FINDINGS] == HAS.sum(0).tolist()
    assert min(figures["auc"] for figures in per_label.values()) > 0.95
    assert evaluation["own"]["protocol"].startswith("5 folds by image")
    for found in (evaluation, evaluate_feedback(chests), evaluate_topics(chests)):
        found.report(tmp_path / "report.html")
        assert "patient" not in (tmp_path / "report.html").read_text("utf-8")


def test_labels_that_mean_nothing_have_no_auc_to_speak_of(empty):
    entries = [Entry(picture(seed=n, shape=(16, 16)), label=cell) for n, cell in enumerate(CELLS)]
    empty.add(entries, vectors={"own": findings(90, shift=0, seed=5)[0]})
    assert evaluate(empty, learned=True)["own"]["auc"] < 0.62


def test_info_values_and_the_map_count_each_label(chests):
    counts = dict(zip(FINDINGS, HAS.sum(0), strict=True))
    assert (chests.info()["labels"], chests.info()["unlabelled"]) == (counts, 0)
    with serving(chests) as client:
        assert client.get("/api/values?column=label").json() == counts
        drawn = client.post("/api/map", json={}).json()
    for id, label, place in zip(drawn["id"], drawn["label"], drawn["label_set"], strict=True):
        labels = chests[id].labels
        assert {drawn["labels"][code] for code in drawn["label_sets"][place]} == set(labels)
        assert drawn["labels"][label] == min(labels, key=counts.get)


def test_each_label_becomes_a_topic_until_it_is_gone(chests):
    topics = chests.topics.train_each()
    assert {t.name: (t.like, t.unlike) for t in topics} == {
        name: (count, 90 - count) for name, count in zip(FINDINGS, HAS.sum(0), strict=True)
    }
    chests.topics.train("mine", list(chests)[:2])
    chests.label("nodule", list(chests), mode="drop")
    chests.topics.train_each("Label")
    assert chests.info()["topics"] == ["effusion", "mass", "mine"]
    chests.undo()
    assert "nodule" in chests.info()["topics"]


def test_a_query_is_routed_to_a_single_finding(chests):
    hits = chests.search(np.array([0.0, 6, 0, 0, 0, 0]), topic="auto", k=int(HAS[:, 1].sum()))
    assert [step.label for step in hits.routing.steps] == ["mass"]
    assert all("mass" in hit.labels for hit in hits)


def test_the_protocols_take_a_shared_label_as_relevant(chests):
    assert set(evaluate_topics(chests)["own"]["per_label"]) == set(FINDINGS)
    # Nine pages hold all the other cases.
    sharing = (HAS @ HAS.T).sum(1) - 1
    pages = evaluate_feedback(chests, rounds=8)["own"]["pages"]
    assert 10 * sum(pages) == pytest.approx(sharing.mean())


def test_one_case_with_two_labels_leaves_the_others_rivals():
    points, has = findings(300, shift=2)
    single = np.c_[has.argmax(1), np.full(300, -1)]
    double = single.copy()
    double[0] = 0, 1
    before, after = (
        Classifier(points, codes, np.arange(300)).without(np.zeros(300, bool))(points[1:] + 0.1)
        for codes in (single, double)
    )
    assert after.sum(1) == pytest.approx(1)
    assert abs(after - before).mean() < 0.01
