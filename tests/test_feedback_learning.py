import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from likecase.ranking.feedback import NOISE, UNLIKED, Relevance

NONE = np.zeros(0, int)
GROUPS = np.arange(120) // 30


@pytest.fixture
def views():
    points = 6 * np.eye(4)[GROUPS] + np.random.default_rng(0).normal(size=(120, 4))
    return {"looks": points.astype(np.float32)}


def refined(plain, views, liked, unliked, weights=None):
    return np.tanh(Relevance(plain, views, liked, unliked, weights)(plain, views))


def informative(views, liked, unliked, count, free):
    return Relevance(None, views, liked, unliked).informative(None, views, free, count)


def plain_from(views, place):
    return 1 / (1 + np.linalg.norm(views["looks"] - views["looks"][place], axis=1))


def test_scores_without_a_query_equal_scikit_learns_gaussian_process(views):
    points = views["looks"].astype(float)
    oracle = GaussianProcessRegressor(RBF(points.var(0).sum() ** 0.5), alpha=NOISE, optimizer=None)
    expected = oracle.fit(points[[0, 1, 40]], [1, 1, UNLIKED]).predict(points)
    found = refined(None, views, np.array([0, 1]), np.array([40]))
    assert np.arctanh(found) == pytest.approx(expected, abs=1e-4)


def test_no_judgement_leaves_the_plain_order(views):
    plain = plain_from(views, 0)
    assert np.array_equal(np.argsort(refined(plain, views, NONE, NONE)), np.argsort(plain))


def test_other_cases_score_as_they_would_among_those_learnt_from(views):
    plain, judged = plain_from(views, 0), (np.array([3]), np.array([40]))
    found = Relevance(plain, views, *judged)(plain[70:], {"looks": views["looks"][70:]})
    assert np.tanh(found) == pytest.approx(refined(plain, views, *judged)[70:], abs=1e-6)


def test_judgements_overrule_the_query(views):
    scores = refined(plain_from(views, 0), views, np.array([30, 31, 32]), np.array([1, 2, 3]))
    assert set(GROUPS[np.argsort(-scores)[:30]]) == {1}
    assert scores.max() <= 1


def test_unlikes_alone_send_their_kind_to_the_end(views):
    assert set(GROUPS[np.argsort(refined(None, views, NONE, np.array([60, 61])))[:25]]) == {2}


def test_the_scale_of_scores_and_views_does_not_matter(views):
    plain, judged = plain_from(views, 0), (np.array([3]), np.array([40]))
    scaled = refined(plain / 50 - 3, {"looks": views["looks"] * 1000 + 5}, *judged)
    assert scaled == pytest.approx(refined(plain, views, *judged), abs=1e-4)


def test_a_view_without_weight_changes_nothing(views):
    both = {**views, "other": views["looks"][::-1]}
    found = refined(None, both, np.array([3]), NONE, weights={"looks": 2, "other": 0})
    assert found == pytest.approx(refined(None, views, np.array([3]), NONE))


@pytest.mark.parametrize("plain", [np.ones(5), np.array([1, 0.5, -np.inf, 0.2, 0.1])])
def test_identical_cases_and_barred_scores_give_finite_scores(plain):
    flat = {"flat": np.ones((5, 3), np.float32)}
    assert np.isfinite(refined(plain, flat, np.array([0]), np.array([1]))).all()


def test_proposals_are_each_case_once_that_is_free(views):
    free = np.isin(np.arange(120), range(2, 30))
    found = informative(views, np.array([0]), np.array([1]), 500, free)
    assert sorted(found) == list(range(2, 30))


def test_nothing_is_proposed_when_all_is_judged(views):
    assert not len(informative(views, np.arange(60), np.arange(60, 120), 5, GROUPS < 0))


def test_proposals_take_one_from_each_heap_of_copies():
    heaps = {"looks": np.eye(4, dtype=np.float32)[GROUPS]}
    found = informative(heaps, np.array([0]), NONE, 3, GROUPS > 0)
    assert sorted(GROUPS[found]) == [1, 2, 3]


@pytest.mark.parametrize(("liked", "unliked"), [([], [1]), ([], [1, 2, 3]), ([40], [])])
def test_a_few_judgements_do_not_drive_out_the_querys_kind(views, liked, unliked):
    plain, query = plain_from(views, 0), {"looks": views["looks"][:1]}
    relevance = Relevance(plain, views, np.array(liked, int), np.array(unliked, int), query=query)
    assert np.count_nonzero(GROUPS[np.argsort(-relevance(plain, views))[:20]] == 0) >= 15
