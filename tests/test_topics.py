from itertools import product

import numpy as np
import pytest
import pytrec_eval
from PIL import Image
from samples import KINDS, picture, roster, study
from sklearn.svm import SVC
from stand_ins import EVERY, deep, scores, tiny, vectors

from likecase import Collection, Entry, evaluate_feedback, evaluate_topics
from likecase.evaluation import topics
from likecase.ranking.svm import COSTS, SHARPNESS

__all__ = ["deep", "tiny"]
METHODS = ["deep", "pd-lst", "gift", "blobs"]


def labelled(collection, label):
    return sorted((case for case in collection if case.label == label), key=lambda case: case.path)


def labels(hits):
    return [hit.label for hit in hits]


@pytest.fixture(scope="module")
def rich(tmp_path_factory, tiny):
    """Holds four methods, and a topic of three blots."""
    folder = tmp_path_factory.mktemp("rich")
    with Collection(folder / "archive") as made:
        made.add(study(folder / "study"), methods=METHODS, settings=tiny | {"words": 100})
        made.topics.train("blots", labelled(made, "blot")[:6:2])
        yield made


def test_commands_train_list_search_and_remove_a_topic(cli, deep, images):
    at, likes = (
        ("-c", deep.folder),
        ("--like", images / "blot0.png", "--like", images / "blot2.png"),
    )
    assert cli("topic", "train", "blots", *at, *likes, "--unlike", images / "rows0.png").status == 0
    [topic] = cli("topic", "list", *at, "--json").json["topics"]
    assert (topic["name"], topic["like"], topic["unlike"]) == ("blots", 2, 1)
    assert sum(topic["features"].values()) == pytest.approx(1, abs=0.01)
    hits = cli("search", *at, "--topic", "blots", "-k", 999, "--per-patient", 0, "--json").json[
        "hits"
    ]
    assert (len(hits), {hit["label"] for hit in hits[:8]}) == (24, {"blot"})
    assert [cli("topic", "remove", "blots", *at).status for _ in range(2)] == [0, 1]
    assert (deep.topics.all(), len(deep)) == ([], 24)


def test_a_topic_covers_later_cases_and_survives_a_refit_and_a_lost_example(deep):
    first, *others = labelled(deep, "blot")[:6:2]
    deep.topics.train("blots", [first, *others])
    deep.add(picture("blot", 30), picture("rows", 30), labels=["new blot", "new rows"])
    for change in (lambda: None, deep.refit, lambda: deep.remove(first)):
        change()
        with Collection(deep.folder) as reopened:
            found = labels(reopened.search(topic="blots", **EVERY))
        assert found.index("new blot") < 9 < found.index("new rows") + 2
    assert deep.topics["blots"].like == 2


def test_a_topic_without_its_examples_says_so(cli, deep, images):
    deep.topics.train("blots", [images / "blot0.png"])
    deep.remove(images / "blot0.png")
    run = cli("search", "-c", deep.folder, "--topic", "blots")
    assert (run.status > 0, "blots" in run.err) == (True, True)
    assert cli("topic", "list", "-c", deep.folder).status == 0


def test_two_step_search_puts_members_first_and_orders_the_rest_by_the_query(rich):
    found = labels(rich.search(picture("rows", 30), topic="blots", **EVERY))
    assert found[:3] == ["blot"] * 3
    assert [label for label in found if label != "blot"][:3] == ["rows"] * 3


def test_a_blobs_topic_ranks_by_an_rbf_svms_decision_value(rich):
    ids = [r.id for r in rich._store.cases.numbered(roster(rich).numbers)]
    member = np.isin(ids, [case.id for case in labelled(rich, "blot")[:6:2]])
    found, points = (
        scores(rich.search(topic="blots", method="blobs", **EVERY)),
        vectors(rich, "blobs"),
    )
    machines = (
        SVC(C=cost, gamma=sharpness / 110, class_weight="balanced").fit(points, member)
        for cost, sharpness in product(COSTS, SHARPNESS)
    )
    ours = np.arctanh([found[id] for id in ids])
    assert min(abs(svm.decision_function(points) - ours).max() for svm in machines) < 0.01


def test_each_trains_one_topic_a_label(cli, deep):
    assert cli("topic", "train", "--each", "label", "-c", deep.folder).status == 0
    assert {(t.name, t.like, t.unlike) for t in deep.topics.all()} == {(k, 8, 16) for k in KINDS}
    for kind in KINDS:
        assert labels(deep.search(topic=kind, k=4)) == [kind] * 4


def test_auto_routes_as_far_as_it_is_sure(empty):
    # CT's two organs lie apart. MR's three are one cloud.
    paths = [("CT", "head", 0), ("CT", "chest", 1), *(("MR", organ, 2) for organ in "abc")] * 10
    entries = [
        Entry(picture(seed=n, shape=(16, 16)), columns={"modality": modality, "anatomy": organ})
        for n, (modality, organ, _) in enumerate(paths)
    ]
    own = np.eye(4)[[axis for *_, axis in paths]] + np.random.default_rng(0).normal(
        0, 0.02, (50, 4)
    )
    empty.add(entries, vectors={"own": own})
    sure, unsure, lost = (empty.search(np.eye(4)[n], topic="auto") for n in (1, 2, 3))
    assert [(turn.level, turn.label) for turn in sure.routing.steps] == [
        ("modality", "CT"),
        ("anatomy", "chest"),
    ]
    assert {hit.columns["anatomy"] for hit in sure} == {"chest"}
    assert [turn.label for turn in unsure.routing.steps] == ["MR"]
    assert unsure.routing.declined.level == "anatomy"
    assert (lost.routing.steps, scores(lost)) == ((), scores(empty.search(np.eye(4)[3])))


@pytest.mark.parametrize("method", METHODS)
def test_judgements_move_their_kind_and_are_not_shown_again(rich, method):
    def place(label, **judged):
        hits = rich.search(picture("rows", 30), method=method, **judged, **EVERY)
        assert len(hits) == 24 - sum(map(len, judged.values()))
        return np.mean([hit.label == label for hit in hits[:8]])

    blots, rows = labelled(rich, "blot")[:4], labelled(rich, "rows")[:4]
    assert place("blot", like=blots, unlike=rows) > place("blot")
    assert labels(rich.search(like=blots, unlike=rows, method=method, k=1)) == ["blot"]


@pytest.mark.parametrize("method", METHODS)
def test_suggestions_are_other_patients_unjudged_cases(rich, method):
    (query, _, liked, *_), unliked = labelled(rich, "blot"), labelled(rich, "rows")[0]
    options = {"like": [liked], "unlike": [unliked], "method": method, "k": 6}
    asked = rich.search(query, suggest=True, **options)
    assert len({hit.patient for hit in asked} - {query.patient}) == 6
    assert not {liked.id, unliked.id} & set(scores(asked))
    assert list(scores(asked)) != list(scores(rich.search(query, **options)))


def test_topics_protocol_gives_trec_evals_average_precision(rich, monkeypatch):
    seen, measure = [], topics._topic_measures
    monkeypatch.setattr(topics, "_topic_measures", lambda *a: seen.append(a) or measure(*a))
    figures = evaluate_topics(rich, ["deep"], examples=1, label="site")["deep"]
    for key, barred in (("map", True), ("map_included", False)):
        qrels, run = {}, {}
        for n, (cases, relevant, members, found, _) in enumerate(seen[::2]):
            places = np.flatnonzero(~(barred & np.isin(cases.patients, cases.patients[members])))
            qrels[str(n)] = {str(p): int(relevant[p]) for p in places}
            run[str(n)] = {str(p): float(found[p]) for p in places}
        oracle = pytrec_eval.RelevanceEvaluator(qrels, ["map"]).evaluate(run).values()
        assert figures[key] == pytest.approx(np.mean([row["map"] for row in oracle]))
    assert figures["map"] < figures["map_included"] < 1


def test_feedback_protocol_shows_each_relevant_case_once(rich):
    figures = evaluate_feedback(rich, ["deep", "gift"], rounds=2)
    for found in figures.methods.values():
        # Three pages hold all 22 cases of other patients, of which 6 are relevant.
        assert sum(found["pages"]) == pytest.approx(0.6)
        assert sum(found["pages_without_feedback"]) == pytest.approx(0.6)
        assert found["pages"][0] == found["pages_without_feedback"][0]


@pytest.mark.parametrize(("protocol", "key"), [("topics", "map"), ("feedback", "precision")])
def test_protocols_report_what_they_print(cli, rich, tmp_path, protocol, key):
    options = "--method", "gift", "--rounds", 1, "--json", "--report", tmp_path / "page.html"
    found = cli("evaluate", "-c", rich.folder, "--protocol", protocol, *options).json
    assert f"{found['gift'][key]:.3f}" in (tmp_path / "page.html").read_text()


def test_blobs_command_draws_a_grey_image_in_colours(cli, images, tmp_path):
    assert cli("blobs", images / "blot0.png", "--sheet", tmp_path / "blobs.png").status == 0
    assert np.ptp(np.asarray(Image.open(tmp_path / "blobs.png").convert("RGB")), axis=2).max() > 100
    assert cli("blobs", tmp_path / "none.png", "--sheet", tmp_path / "blobs.png").status == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("topic train", "Give a NAME"),
        ("topic train x", "--like"),
        ("topic train auto --like CASE", "other than auto"),
        ("topic train x --like CASE --unlike CASE", "both liked and unliked"),
        ("topic train x --each label", "or else --each"),
        ("topic train x --like CASE --method vlad", "vlad"),
        ("search", "Name a query"),
        ("search --topic auto", "Name a query"),
        ("search --unlike CASE", "Name a query"),
        ("search CASE --topic nothing", "blots"),
        ("search CASE --topic blots --learned", "not both"),
        ("search CASE --route site", "--topic auto"),
        ("evaluate --protocol topics --examples 0", "one example"),
        ("evaluate --protocol feedback --learned", "takes --method"),
    ],
)
def test_wrong_usage_is_explained(cli, rich, command, cause):
    run = cli(*command.replace("CASE", next(iter(rich)).id).split(), "-c", rich.folder)
    assert (run.status, cause in run.err) == (2, True), run.err


def test_topic_never_suggests_its_own_examples(collection):
    like, unlike = labelled(collection, "rows")[:2], labelled(collection, "blot")[:2]
    collection.topics.train("rows", like, unlike)
    asked = collection.search(topic="rows", suggest=True, k=99, per_patient=0)
    assert {hit.id for hit in asked} == {c.id for c in collection} - {c.id for c in like + unlike}
