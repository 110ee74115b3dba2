import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from likecase.errors import LikecaseError
from likecase.ranking.feedback import Likeness
from likecase.ranking.routing import Route, Router
from likecase.ranking.svm import Svm
from likecase.ranking.topics import TopicRegression, members_first
from likecase.searching.topics.saved import Topic, groups

NONE = np.zeros(0, int)
CASES = np.arange(160)
GROUPS = CASES // 40
NOBODY = CASES < 0
NOISE = np.random.default_rng(0).normal(size=(2, 160, 4)).astype(np.float32)
LOOKS = 8 * np.eye(4, dtype=np.float32)[GROUPS] + NOISE[0]
VIEWS = {"noise": NOISE[1], "looks": LOOKS}
MODALITY = np.array(["CT", "CT", "MR", "MR"], object)[GROUPS]
ORGAN = np.array(["head", "lung", "head", "knee"], object)[GROUPS]


def first(scores, count=40):
    return set(GROUPS[np.argsort(-scores)[:count]])


def labels(route):
    return [step.label for step in route.steps]


def test_svm_equals_scikit_learns_on_standardised_values():
    view = NOISE[1] * np.float32([1, 10, 100, 0]) + LOOKS * np.float32([0.2, 0, 0, 0])
    svm, points = Svm(view, CASES[:40], CASES[40:]), StandardScaler().fit_transform(view)
    oracle = SVC(C=svm.cost, gamma=svm.gamma, class_weight="balanced").fit(points, GROUPS == 0)
    assert np.arctanh(svm(view)) == pytest.approx(oracle.decision_function(points), abs=0.01)


def test_svm_learns_from_one_example():
    assert first(Svm(LOOKS, np.array([45]), NONE)(LOOKS), 10) == {1}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_topics_work_when_every_case_is_an_example(count):
    views = {"looks": LOOKS[:count]}
    assert np.isfinite(Svm(LOOKS[:count], CASES[:count], NONE)(LOOKS)).all()
    assert np.isfinite(TopicRegression(views, CASES[:count], NONE)(views)).all()


def test_a_topic_without_examples_is_refused():
    with pytest.raises(LikecaseError, match="one example at least"):
        TopicRegression(VIEWS, NONE, CASES[:3])


def test_a_topic_drops_the_view_that_says_nothing():
    topic = TopicRegression(VIEWS, CASES[:10], NONE)
    assert topic.weights == {"looks": 1}
    assert first(topic({"looks": LOOKS})) == {0}
    assert topic(VIEWS).max() <= 1


def test_one_patient_cannot_compare_views_so_the_prior_decides():
    topic = TopicRegression(VIEWS, CASES[:10], NONE, patients=GROUPS, prior={"noise": 3})
    assert topic.weights == {"noise": 0.75, "looks": 0.25}


def test_the_order_and_repeats_of_examples_do_not_matter():
    one, other = (
        TopicRegression(VIEWS, np.array([1, 2, 3]), NONE),
        TopicRegression(VIEWS, np.array([3, 1, 2, 1]), NONE),
    )
    assert np.array_equal(one(VIEWS), other(VIEWS))


def test_a_negative_example_lowers_its_kind():
    without, given = (TopicRegression(VIEWS, CASES[:10], no)(VIEWS) for no in (NONE, CASES[10:15]))
    assert (given[10:15] < without[10:15]).all()


def test_two_step_search_puts_members_first_each_part_by_distance_to_the_query():
    topic = TopicRegression(VIEWS, CASES[:20], CASES[120:])
    likeness = Likeness(VIEWS, {"looks": LOOKS[50:51]}, topic.weights)
    scores = members_first(topic(VIEWS) >= topic.threshold, likeness, VIEWS)
    order = np.argsort(-scores)
    distances = np.linalg.norm(LOOKS - LOOKS[50], axis=1)[order]
    members = int(np.flatnonzero(order == 50)[0])
    assert members > 30
    assert set(GROUPS[order[:members]]) == {0}
    assert all((np.diff(part) > -1e-3).all() for part in np.split(distances, [members]))


def test_topics_that_chose_the_same_views_share_a_group():
    topics = {"c": {"x": 0.2, "y": 0.8}, "b": {"x": 1.0}, "a": {"y": 0.4, "x": 0.6}}
    saved = [Topic(name, 1, 0, None, features) for name, features in topics.items()]
    assert groups(saved) == {"x + y": ["a", "c"], "x": ["b"]}


def test_a_clear_query_is_routed_to_the_end():
    route = Router(LOOKS, [MODALITY, ORGAN], CASES)(LOOKS[90], CASES == 90)
    assert labels(route) == ["MR", "head"]
    assert [step.patients for step in route.steps] == [79, 39]
    assert 1 > route.steps[0].confidence >= route.steps[1].confidence


def test_routing_stops_above_a_level_that_looks_do_not_tell():
    sides = np.array(list("abcd"), object)[CASES % 4]
    route = Router(LOOKS, [MODALITY, sides], CASES)(LOOKS[0], CASES == 0)
    assert labels(route) == ["CT"]
    assert route.declined.confidence < 0.5


def test_routing_stops_at_a_label_of_too_few_patients():
    route = Router(LOOKS, [MODALITY, ORGAN], CASES // 10)(LOOKS[0], CASES < 10, sure=0)
    assert (labels(route), route.declined.patients) == (["CT"], 3)


def test_a_lone_label_routes_nothing():
    lone = np.where(GROUPS == 0, "hand", None)
    assert Router(LOOKS, [lone], CASES)(LOOKS[90], NOBODY) == Route(())


def test_the_labels_of_the_querys_own_cases_do_not_count():
    own = CASES < 6
    true, false = (
        Router(LOOKS, [level], CASES)(LOOKS[0], own).steps[0]
        for level in (MODALITY, np.where(own, "MR", MODALITY))
    )
    assert (false.label, false.confidence) == ("CT", pytest.approx(true.confidence, abs=1e-3))


def test_the_routed_group_comes_first_with_its_unlabelled_cases_in_plain_order():
    router = Router(LOOKS, [MODALITY, np.where(CASES % 2, None, ORGAN)], CASES)
    scores = router.scores(router(LOOKS[50], NOBODY), np.linspace(1, -5, 160), NOBODY)
    assert list(np.argsort(-scores)) == [*range(40, 80), *range(40), *range(80, 160)]
    assert scores.max() <= 1


def test_a_level_that_all_cases_share_is_passed():
    router = Router(LOOKS, [np.full(160, "CT", object), ORGAN], CASES)
    assert labels(router(LOOKS[50], CASES == 50)) == ["CT", "lung"]


def test_a_doubtful_negative_lowers_its_kind_less():
    no = CASES[10:15]
    firm, soft = (
        TopicRegression(VIEWS, CASES[:10], no, doubtful=which)(VIEWS) for which in (NONE, no)
    )
    assert (firm[no] < soft[no]).all()
