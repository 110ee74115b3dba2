import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pytest
import pytrec_eval
from samples import dataset, picture, save, study, table
from scipy import stats

from likecase import Entry, LikecaseError, Method, evaluate
from likecase.encoding.plain import AsIs
from likecase.evaluation.metrics import METRICS, measures, precision_by_recall, random_measures
from likecase.evaluation.statistics import holm, intervals, p_values

TREC_NAMES = ("map", "P_1", "P_5", "P_10", "recall_10", "recall_100", "ndcg_cut_10", "ndcg")
TREC_NAMES += ("recip_rank",)
# Poor features, so that the rankings have mistakes to measure.
CORNER = Method("corner", lambda seen: np.asarray(seen.image)[:2, :3])


def ranked(folder, method):
    found = defaultdict(list)
    for line in (folder / f"{method}.run").read_text().splitlines():
        query, _, case, *_ = line.split()
        found[query].append(case)
    return found


@pytest.mark.parametrize("several", [False, True])
def test_metrics_equal_trec_evals_on_the_files_written(collection, tmp_path, several):
    for case in list(collection)[::2] if several else ():
        collection.label(f"{case.label}|wide", case)
    evaluation = evaluate(collection, [CORNER], trec=tmp_path)
    qrels = pytrec_eval.parse_qrel((tmp_path / "qrels.txt").read_text().splitlines())
    run = pytrec_eval.parse_run((tmp_path / "corner.run").read_text().splitlines())
    oracle = pytrec_eval.RelevanceEvaluator(qrels, TREC_NAMES).evaluate(run).values()
    assert len(oracle) == 24
    for query, grades in qrels.items():
        shared = {id: {*collection[query].labels} & {*collection[id].labels} for id in run[query]}
        assert grades == {id: len(labels) for id, labels in shared.items() if labels}
    for ours, theirs in zip(METRICS, TREC_NAMES, strict=True):
        assert evaluation["corner"][ours] == pytest.approx(np.mean([row[theirs] for row in oracle]))
    assert evaluation["corner"]["map"] < 0.9


def test_precision_by_recall_matches_a_hand_calculation():
    assert precision_by_recall(np.array([1, 5, 6])) == pytest.approx([1] * 4 + [0.5] * 7)


@pytest.mark.parametrize("blocks", [[(4, 2)], [(7,), (3, 2)], [(0, 1)], [(1, 1, 1), (2, 1, 0, 1)]])
def test_baselines_are_the_mean_over_all_orders(blocks):
    gains = [np.repeat(np.arange(len(block)), block) for block in blocks]
    orders = product(*(set(permutations(block)) for block in gains))
    expected = np.mean([measures(np.concatenate(order)) for order in orders], 0)
    assert random_measures(*blocks) == pytest.approx(expected)


def test_majority_baseline_scores_the_commonest_labels_share(collection):
    collection.label("rows", [case for case in collection if case.label == "blot"])
    baselines = evaluate(collection, [CORNER], protocol="leave-one-out")["corner"]["baselines"]
    assert baselines["majority"]["p@1"] == pytest.approx(16 / 24)
    assert baselines["chance"]["p@1"] == pytest.approx((16 * 15 + 8 * 7) / (24 * 23))


def test_no_fold_ranks_or_fits_a_querys_patient_or_copy(collection, images, tmp_path):
    collection.add(Entry(save(tmp_path / "copy.bmp", picture("rows", 0)), label="rows"))
    fitted = []

    @dataclass(frozen=True)
    class Spy(AsIs):
        def fit(self, training):
            fitted.append(len(training.descriptors))
            return {}

    evaluate(collection, [Method("corner", CORNER.features, Spy())], trec=tmp_path)
    rankings = ranked(tmp_path, "corner")
    for query, cases in rankings.items():
        assert collection[query].patient not in {collection[case].patient for case in cases}
    assert collection[images / "rows0.png"].id not in rankings[collection[tmp_path / "copy.bmp"].id]
    assert sum(fitted) == 4 * 25
    assert set(fitted) == {len(cases) for cases in rankings.values()}


def test_without_patient_ids_a_study_still_stays_in_one_fold(empty, tmp_path):
    entries = [
        Entry(picture("rows", n), label="ab"[n // 2 % 2], columns={"study": f"S{n // 2}"})
        for n in range(20)
    ]
    empty.add(entries, methods=[CORNER])
    assert evaluate(empty, [CORNER], trec=tmp_path).protocol == "5 folds by study"
    for query, cases in ranked(tmp_path, "corner").items():
        assert empty[query].study not in {empty[case].study for case in cases}


def test_leave_one_out_ranks_as_search_does(collection, tmp_path):
    evaluate(collection, ["pd-lst"], protocol="leave-one-out", trec=tmp_path)
    for query, cases in ranked(tmp_path, "pd-lst").items():
        hits = collection.search(
            query, method="pd-lst", k=99, per_patient=0, include_same_patient=True
        )
        scores = {hit.id: hit.score for hit in hits}
        assert [scores[id] for id in cases] == pytest.approx(list(scores.values()), abs=1e-5)


def test_folds_and_labels_can_come_from_columns(collection, tmp_path):
    evaluate(collection, ["bovw"], folds="site", trec=tmp_path)
    for query, cases in ranked(tmp_path, "bovw").items():
        assert collection[query].columns not in [collection[case].columns for case in cases]
    assert set(evaluate(collection, ["bovw"], label="site")["bovw"]["per_label"]) == {"A", "B"}


def test_outside_queries_rank_the_collection_without_their_patient(collection, tmp_path):
    rows = [
        ("path", "label", "patient"),
        (save(tmp_path / "q.png", picture("rows", 30)), "Rows", "rows-0"),
        ("gone.png", "rows"),
    ]
    evaluation = evaluate(
        collection, ["bovw"], queries=table(tmp_path / "q.csv", rows), trec=tmp_path
    )
    assert [len(cases) for cases in ranked(tmp_path, "bovw").values()] == [22]
    assert (evaluation["bovw"]["p@1"], len(evaluation.unreadable)) == (1, 1)


def test_unlabelled_cases_are_neither_queries_nor_hits(collection, tmp_path):
    collection.label(None, [case for case in collection if case.label == "blot"])
    assert evaluate(collection, ["bovw"], trec=tmp_path)["bovw"]["queries"] == 16
    assert all(collection[id].label for ids in ranked(tmp_path, "bovw").values() for id in ids)


def test_evaluating_changes_no_search(collection):
    before = collection.search(picture(seed=9)), collection.info()
    evaluate(collection, ["pd-lst", CORNER], settings={"words": 20})
    assert (collection.search(picture(seed=9)), collection.info()) == before


def test_one_patient_cannot_be_evaluated(empty):
    empty.add(
        [dataset(picture(seed=n), PatientID="A") for n in range(4)],
        labels=list("abab"),
        methods=["bovw"],
    )
    with pytest.raises(LikecaseError, match="same patient id"):
        evaluate(empty)


def test_interval_counts_patients_rather_than_their_repeated_queries():
    values = np.random.default_rng(0).normal(size=(200, 1))
    low, high = intervals(np.repeat(values, 10, 0), np.repeat(np.arange(200), 10))[0]
    assert (low, high) == pytest.approx(
        stats.ttest_1samp(values[:, 0], 0).confidence_interval(), abs=0.015
    )


def test_paired_test_agrees_with_scipys_exact_one():
    gaps = np.random.default_rng(1).normal(0.5, size=12)
    exact = stats.permutation_test([gaps], np.mean, permutation_type="samples").pvalue
    assert p_values(gaps[:, None], np.arange(12))[0] == pytest.approx(exact, abs=0.01)
    assert p_values(np.zeros((12, 1)), np.arange(12))[0] == 1


def test_holm_matches_a_hand_calculation():
    assert holm(np.array([[0.04], [0.01], [0.03]]))[:, 0] == pytest.approx([0.06, 0.03, 0.06])


def test_report_is_self_contained_and_keeps_labels_as_text(collection, tmp_path):
    collection.label("<img src=x onerror=alert(1)>", [c for c in collection if c.label == "blot"])
    evaluation = evaluate(collection, ["bovw", CORNER])
    evaluation.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert page.count(' src="') == page.count(' src="data:image/jpeg') > 50
    assert f"{evaluation['corner']['map']:.3f}" in page
    assert evaluation.beats("bovw", "map") == ["corner"]


def test_learned_scores_a_fold_whose_others_have_one_label(collection, images):
    collection.label("common", collection)
    collection.label("rare", images / "blot0.png")
    figures = evaluate(collection, ["bovw"], learned=True)["bovw"]
    assert (figures["queries"], list(figures["per_label"])) == (23, ["common"])


def test_one_label_is_said_to_measure_nothing(collection, caplog):
    collection.label("common", collection)
    assert evaluate(collection, ["bovw"])["bovw"]["map"] == 1
    assert "any ranking is perfect" in caplog.text


def test_queries_that_are_the_whole_collection_are_refused(collection, manifest):
    with pytest.raises(LikecaseError, match="none to rank"):
        evaluate(collection, queries=manifest)


def test_one_case_is_not_taken_for_a_badly_anonymised_export(empty):
    empty.add(Entry(picture("rows", 0), label="rows"), methods=["gfm"])
    with pytest.raises(LikecaseError, match="one image"):
        evaluate(empty)


def test_queries_of_a_kind_that_the_method_does_not_take_are_refused(empty, manifest, tmp_path):
    rows = [("subject", "lh_insula_volume", "lh_cuneus_volume"), ("a", 1, 2), ("b", 3, 5)]
    empty.add(table(tmp_path / "regions.csv", rows))
    empty.label("adult", "a", "b")
    with pytest.raises(LikecaseError, match="is a picture, which regions cannot"):
        evaluate(empty, queries=manifest)


def test_a_clear_lead_is_significant_and_shown_among_many_methods(empty, tmp_path):
    def stripes(seen):
        return np.array([np.mean(seen.image, axis).std() for axis in (0, 1)])

    empty.add(study(tmp_path / "study", each=16), methods=[best := Method("stripes", stripes)])
    others = [Method(f"flat{n}", lambda _: np.ones(1)) for n in range(15)]
    found = evaluate(empty, [best, *others])
    assert len(found.beats("stripes", "map")) == len(others)
    assert "In map, stripes beats flat0, flat1" in repr(found)

    found.report(page := tmp_path / "report.html")
    plot = re.search(r'<svg.*?height="([\d.]+)pt".*?</svg>', page.read_text(), re.S)
    assert float(re.search(r'y="([\d.]+)"[^>]*>chance<', plot[0])[1]) < float(plot[1])


def test_features_of_several_sizes_are_refused(empty, manifest):
    empty.add(manifest, methods=[CORNER])
    ragged = Method("ragged", lambda seen: np.ones(1 + seen.image.getpixel((0, 0))))
    with pytest.raises(LikecaseError, match="differ in shape"):
        evaluate(empty, [ragged])


@pytest.mark.parametrize(
    ("method", "fault"),
    [(Method("bovw", CORNER.features), "another name"), (CORNER.features, r"likecase\.Method")],
)
def test_a_presets_name_and_a_bare_function_are_refused(collection, method, fault):
    before = collection.info()
    with pytest.raises(LikecaseError, match=fault):
        evaluate(collection, [method])
    collection.add()
    assert collection.info() == before


def test_a_held_method_whose_code_is_absent_is_named(collection, cli):
    collection.add(methods=[CORNER])
    assert "Left out corner" in cli("evaluate", "-c", collection.folder).err


@pytest.mark.parametrize("ending", [".png", ".bmp"])
def test_a_byte_or_pixel_copy_among_the_queries_is_the_indexed_case(
    collection, images, tmp_path, ending
):
    copy = save(tmp_path / f"copy{ending}", picture("rows", 0))
    for n, path in enumerate((images / "rows0.png", copy)):
        queries = table(tmp_path / "q.csv", [("path", "label"), (path, "rows")])
        evaluate(collection, ["bovw"], queries=queries, trec=tmp_path / str(n))
    assert ranked(tmp_path / "1", "bovw") == ranked(tmp_path / "0", "bovw")
    assert len(ranked(tmp_path / "1", "bovw")["query-1"]) == 22


def test_a_near_copy_comes_first_as_in_a_search(collection, images, tmp_path):
    worn = picture("rows", 0)
    worn[:2, :3] = 255 - worn[:2, :3]
    queries = [("path", "label"), (save(tmp_path / "worn.png", worn), "rows")]
    evaluate(collection, [CORNER], queries=table(tmp_path / "q.csv", queries), trec=tmp_path)
    assert ranked(tmp_path, "corner")["query-1"][0] == collection[images / "rows0.png"].id


def test_the_heading_counts_only_patients_who_have_an_id(collection):
    collection.add(Entry(picture("rows", 30), label="rows"))
    heading = evaluate(collection.folder, ["bovw"]).heading
    assert heading.startswith("24 cases of 12 patients and 1 case without an id as queries")
