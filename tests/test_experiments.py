from dataclasses import replace

import numpy as np
import pytest
from samples import roster
from scipy.spatial.distance import cdist
from stand_ins import of_subjects

from likecase import evaluate, sweep
from likecase.encoding.recounting import Shortlist
from likecase.evaluation.testbed import open_testbed
from likecase.evaluation.trials import Trials


@pytest.fixture
def brains(tmp_path):
    with of_subjects(tmp_path / "cohort") as made:
        made.label("ill", "s0", "s1", "s2")  # So that there are mistakes to count.
        yield made


@pytest.mark.parametrize("protocol", ["folds", "leave-one-out"])
@pytest.mark.parametrize("method", ["pd-lst", "td", "itra"])
def test_sweep_scores_each_setting_as_evaluate_does(collection, method, protocol):
    common = {"label": "site", "protocol": protocol}
    grid = {"words": [40], "latent_topics": [4], "keep": [0.3, 0.7]}
    rows = sweep(collection, grid, method=method, **common).rows()
    assert [row["keep"] for row in rows] == [0.3, 0.7]
    for row in rows:
        alone = evaluate(collection, [method], settings={k: row[k] for k in grid}, **common)[method]
        assert [row[f"p@{k}"] for k in (1, 5, 10)] == pytest.approx(
            [alone[f"p@{k}"] for k in (1, 5, 10)]
        )


@pytest.mark.parametrize("size", [1, 3, 40, 200])
def test_shortlist_counts_as_direct_assignment_to_the_kept_words(size):
    random = np.random.default_rng(0)
    words, *cases = (random.normal(size=(n, 6)).astype(np.float32) for n in (200, 500, 30, 90))
    kept = np.sort(random.permutation(200)[:size])
    direct = [np.bincount(cdist(case, words[kept]).argmin(1), minlength=size) for case in cases]
    np.testing.assert_array_equal(Shortlist(cases, words).counts(kept), direct)


def test_each_fold_is_scored_by_the_setting_that_is_best_elsewhere():
    right = np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)[..., None]
    trials = Trials([], right, np.array([[0, 1], [1, 0]]), np.array([0, 0, 1, 1]), np.arange(4))
    precision, chosen = trials.tuned([0, 1])
    assert (precision.sum(), chosen) == (0, [1, 0])
    assert replace(trials, elsewhere=np.eye(2)).tuned([0, 1])[0].mean() == 1


def test_a_folds_own_labels_never_reach_the_choice_of_its_settings(brains, monkeypatch):
    cases = roster(brains)
    folds = open_testbed(brains).folds(cases)
    monkeypatch.setattr("likecase.evaluation.testbed.Testbed.folds", lambda *_: folds)
    before = sweep(brains, {"words": [4, 8, 16]}, method="bovw").trials.elsewhere
    brains.label("other", [r.id for r in brains._store.cases.numbered(cases.numbers[folds == 0])])
    after = sweep(brains, {"words": [4, 8, 16]}, method="bovw").trials.elsewhere
    assert after[:, 0].tolist() == before[:, 0].tolist()
    assert after.tolist() != before.tolist()


def test_command_spreads_ranges_and_lists_into_a_grid(cli, brains, tmp_path):
    grid = "--set", "keep=0.1:0.3:0.1", "--set", "words=10,20", "--set", "latent-topics=3"
    run = cli("sweep", "-c", brains.folder, *grid, "-k", 2, "--json", "--csv", tmp_path / "s.csv")
    assert [(row["keep"], row["words"]) for row in run.json["rows"]] == [
        (keep, words) for keep in (0.1, 0.2, 0.3) for words in (10, 20)
    ]
    assert (tmp_path / "s.csv").read_text().split()[0] == "keep,words,latent_topics,p@1,p@2"


@pytest.mark.parametrize("wrong", ["keep=0.9:0.1:0.1", "keep=0:1:0", "keep=1:2", "keep=7", "a=1"])
def test_a_wrong_grid_is_wrong_usage(cli, brains, wrong):
    assert cli("sweep", "-c", brains.folder, "--set", wrong).status == 2


@pytest.mark.parametrize(("held", "majority"), [("collection", 8 / 24), ("brains", 15 / 24)])
def test_one_command_reproduces_the_papers_tables_and_figures(
    cli, request, tmp_path, held, majority
):
    folder, page = request.getfixturevalue(held).folder, tmp_path / "paper.html"
    options = "--quick", "--seeds", 1, "--words", 20, "--json"
    results = cli("reproduce", "-c", folder, "--report", page, *options).json
    assert (results["cases"], results["majority"]) == (24, pytest.approx(majority))
    for table in results["accuracy"].values():
        assert {"random-words", "small-kmeans", "bovw"} < set(table)
        for row in table.values():
            assert row["lead"] == pytest.approx(table["pd-lst"]["p@1"] - row["p@1"])
    alone = evaluate(folder, ["bovw"], settings={"words": 20})["bovw"]["p@1"]
    assert results["accuracy"]["folds"]["bovw"]["p@1"] == pytest.approx(alone)
    assert f"{alone:.3f}" in page.read_text()
    assert str(tmp_path) not in page.read_text()
    assert "no picture" not in page.read_text()
