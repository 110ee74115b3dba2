"""`evaluate` on studies and on words."""

import numpy as np
import pytest
from reports import HISTORIES, studied
from samples import picture, save, table

from likecase import Collection, LikecaseError, UsageError, evaluate, evaluate_text


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    with Collection(folder / "archive") as made:
        made.add(studied(folder / "in"), methods=["gfm"])
        yield made


def average_precision(relevant):
    ranks = np.flatnonzero(relevant) + 1
    return np.mean(np.arange(1, len(ranks) + 1) / ranks)


@pytest.mark.parametrize("words", [False, True])
def test_studies_are_ranked_as_a_search_ranks_them(archive, words):
    options = {"text_from": ["history"]} if words else {}
    scored = evaluate(archive, as_study=True, protocol="leave-one-out", **options)
    assert scored.heading.startswith("30 studies of 30 patients")
    for id, figures in scored.per_query("gfm").iterrows():
        case = archive[id]
        text = case.columns["history"] if words else None
        hits = archive.search(case.study, as_study=True, text=text, k=99)
        expected = average_precision([hit.label == case.label for hit in hits])
        assert figures["map"] == pytest.approx(expected)


@pytest.mark.parametrize("words", [False, True])
def test_a_manifests_studies_are_ranked_as_a_search_ranks_them(archive, tmp_path, words):
    rows = [("path", "label", "study", "history")]
    for n, kind in enumerate(["rows", "blot", "columns", "blot"]):
        path = save(tmp_path / f"{n}.png", picture(kind, 90 + n))
        label = next(iter(archive)).label * (n % 2 == 0)
        rows.append((path, label, f"new{n // 2}", HISTORIES[n // 2]))
    options = {"text_from": ["history"]} if words else {}
    scored = evaluate(archive, as_study=True, queries=table(tmp_path / "new.csv", rows), **options)
    expected = []
    for first, second in (rows[1:3], rows[3:]):
        text = first[3] if words else None
        hits = archive.search([first[0], second[0]], as_study=True, text=text, k=99)
        expected.append(average_precision([hit.label == first[1] for hit in hits]))
    assert scored.per_query("gfm")["map"].tolist() == pytest.approx(expected)


def test_one_indexed_image_among_the_queries_holds_out_its_whole_study(archive, tmp_path):
    case = list(archive)[1]
    queries = table(tmp_path / "held.csv", [("path", "label"), (case.path, case.label)])
    evaluate(archive, as_study=True, queries=queries, include_same_patient=True, trec=tmp_path)
    ranked = [line.split()[2] for line in (tmp_path / "gfm.run").read_text().splitlines()]
    assert {archive[id].study for id in ranked} == {one.study for one in archive} - {case.study}


def test_a_history_tells_what_the_pictures_cannot(archive, cli, tmp_path):
    def scored(*flags):
        run = cli("evaluate", "-c", archive.folder, "--as-study", "--label=cause", "--json", *flags)
        return run.json["gfm"]

    assert scored()["map"] < 0.7
    with_words = scored("--text-from=history", "--report", report := tmp_path / "report.html")
    assert with_words["intervals"]["map"][0] > 0.95
    assert not any(history in report.read_text() for history in HISTORIES)


def test_studies_can_learn_from_labels(archive):
    assert evaluate(archive, as_study=True, learned=True)["gfm"]["accuracy"] > 0.8


def test_texts_are_scored_against_every_case_but_their_own_patients(archive, cli, tmp_path):
    rows = [("a ladder", "cause1", "of rc1"), ("feverish cough", "CAUSE1", ""), ("x", "other", "")]
    texts = table(tmp_path / "texts.csv", [("text", "cause", "patient"), *rows])
    scored = evaluate_text(archive, texts, label="cause", trec=tmp_path)
    # The second finds the 30 wrong cases first.
    expected = [1, average_precision([False] * 30 + [True] * 30)]
    assert scored.per_query("text")["map"].tolist() == pytest.approx(expected)
    assert len((tmp_path / "text.run").read_text().splitlines()) == 58 + 60
    flags = ["--texts", texts, "--label=cause", "--as-study", "--report", tmp_path / "report.html"]
    figures = cli("evaluate", "-c", archive.folder, *flags, "--json").json["text"]
    expected = (1 + average_precision([False] * 15 + [True] * 15)) / 2
    assert figures["map"] == pytest.approx(expected)
    assert "ladder" not in (tmp_path / "report.html").read_text()


def test_the_answer_is_never_searched(archive, tmp_path):
    texts = table(tmp_path / "texts.csv", [("text", "cause"), ("cause1", "cause1")])
    assert evaluate_text(archive, texts, label="cause")["text"]["map"] < 0.8
    with pytest.raises(UsageError, match="is the answer"):
        evaluate_text(archive, texts, label="cause", text_in=["cause"])
    with pytest.raises(UsageError, match="is the answer"):
        evaluate(archive, as_study=True, text_from=["label"])
    with pytest.raises(LikecaseError, match="lacks label"):
        evaluate_text(archive, texts)
