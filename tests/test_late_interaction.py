import numpy as np
import pytest

from likecase.arrays import unit
from likecase.ranking import late_interaction
from likecase.ranking.late_interaction import LateInteraction
from likecase.ranking.neighbours import cosine


def rows(count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, 16))).astype(np.float32)


def interaction(*cases):
    return LateInteraction(np.concatenate(cases), np.cumsum([0, *map(len, cases)]))


def test_cases_of_one_row_are_scored_by_their_cosine():
    vectors, query = rows(20), rows(1, 1)
    scores = LateInteraction(vectors, np.arange(21))(query)
    assert scores == pytest.approx(cosine(vectors)(query)[0], abs=1e-6)


def test_a_twin_scores_one_above_a_longer_series_and_its_own_reverse():
    series = rows(30)
    scores = interaction(series, series[5:20][::-1], series[5:20], rows(9, 1))(series[5:20])
    assert scores[2] == pytest.approx(1)
    assert scores[3] < 0.7 < scores[:2].min() <= scores[:2].max() < 0.99


def test_a_slice_finds_its_series_and_its_row():
    series = rows(30)
    late = interaction(rows(1, 1), rows(7, 2), series)
    assert late(series[[17]]).argmax() == 2
    assert late.best_row(series[[17]], 2) == 17
    assert late.best_row(series[10:15], 2) == 12


def test_a_series_score_is_as_calculated_by_hand():
    x, y, z = np.eye(3, dtype=np.float32)
    scores = interaction([x], [z, y, y, x], [z])(np.array([x, y]))
    assert scores == pytest.approx([0.5, 0.9, 0])


def test_scores_do_not_depend_on_how_the_work_is_divided(monkeypatch):
    late = interaction(*(rows(size, size) for size in (1, 9, 2, 40, 1, 3)))
    at_once = late(rows(5))
    monkeypatch.setattr(late_interaction, "MOST_COSINES", 20)
    assert late(rows(5)) == pytest.approx(at_once, abs=1e-6)
