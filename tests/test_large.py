"""Searches by sketches. The oracle is the same collection, searched exactly."""

import shutil
import sqlite3

import numpy as np
import pytest
from crowds import LARGE, PIXELS, crowd
from PIL import Image
from samples import stored_bytes

from likecase import Collection, evaluate
from likecase.arrays import unit
from likecase.encoding.pooling import pooled
from likecase.evaluation import protocols, testbed
from likecase.ranking import sketches
from likecase.ranking.sketches import Sketches
from likecase.searching.quantised_index import QuantisedIndex

CASES = 2400


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    with pytest.MonkeyPatch.context() as patch, Collection(folder / "archive") as made:
        patch.setattr(sketches, "LARGE", LARGE)
        made.add(crowd(folder / "scans", CASES), methods=[PIXELS])
        made.topics.train("first", [case for case in made if case.label == "kind 0"][:12])
    return folder / "archive"


@pytest.fixture
def large(built, tmp_path, monkeypatch):
    monkeypatch.setattr(sketches, "LARGE", LARGE)
    with Collection(shutil.copytree(built, tmp_path / "copy"), methods=[PIXELS]) as copy:
        yield copy


def reopened(collection):
    return Collection(collection.folder, methods=[PIXELS])


def sql(collection, statement):
    with sqlite3.connect(collection.folder / "collection.sqlite") as connection:
        rows = connection.execute(statement).fetchall()
    connection.close()
    return rows


def ranked(collection, queries, **options):
    return [[hit.id for hit in collection.search(query, **options)] for query in queries]


@pytest.mark.parametrize("step", [1, 3, 40])
def test_the_first_few_cases_in_order_are_those_of_the_whole_order(large, step):
    cases = large._store.cases
    numbers = cases.numbers()[::step]
    assert np.array_equal(cases.with_patients(numbers, 12), cases.with_patients(numbers)[:, :12])


@pytest.mark.parametrize("by_angle", [True, False])
@pytest.mark.parametrize("size", [8, 300])
def test_sketches_find_the_nearest_even_in_data_without_any_structure(by_angle, size):
    random = np.random.default_rng(0)
    rows = random.standard_normal((30_000, size), "f") * random.uniform(1, 1.1, (30_000, 1))
    made, among = Sketches.of(rows, np.arange(len(rows))), random.random(len(rows)) < 0.7
    found = 0
    for query in random.standard_normal((20, size), "f"):
        scores = unit(rows) @ query if by_angle else -np.linalg.norm(rows - query, axis=1)
        exact = np.argsort(np.where(among, -scores, np.inf))[:10]
        found += np.isin(exact, made.nearest(query, among, 24, by_angle=by_angle)).sum()
    assert found >= 196


def test_sketches_give_each_series_once_by_its_best_slice():
    rows = unit(np.random.default_rng(0).standard_normal((6000, 32), "f"))
    made = Sketches.of(rows, np.arange(6000) // 30)
    exact = np.argsort(-(rows @ rows[95]).reshape(200, 30).max(1))
    found = made.nearest(rows[95], np.ones(200, bool), 5, by_angle=True)
    assert (found[0], set(found)) == (3, set(exact[:5]))
    rough, sizes = made.rough(np.array([7, 2]))
    assert rough == pytest.approx(np.vstack([rows[210:240], rows[60:90]]), abs=0.01)
    assert list(sizes) == [30, 30]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"where": {"site": "B"}},
        {"where": {"label": "kind 3", "site": "b"}},
        {"k": 300, "per_patient": 0, "include_same_patient": True},
        {"learned": True},
        {"topic": "auto"},
        {"topic": "first"},
        {"like": [10, 11], "unlike": [40]},
        {"like": [10], "learned": True},
    ],
    ids=str,
)
def test_a_sketched_search_gives_the_exact_hits(large, monkeypatch, options):
    cases = list(large)
    queries = cases[100:1000:150]
    options = options | {
        way: [cases[n] for n in options.get(way, ())] for way in ("like", "unlike")
    }
    found = ranked(large, queries, **options)
    with large._searcher.current() as snapshot:
        assert isinstance(snapshot.index("pixels"), QuantisedIndex)
    monkeypatch.setattr(sketches, "LARGE", 10**6)
    exact = ranked(reopened(large), queries, **options)
    assert sum(map(list.__eq__, found, exact)) >= len(queries) - 1
    assert np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)]) > 0.98


def test_topics_suggestions_and_differentials_work_on_sketches(large, monkeypatch):
    cases = list(large)

    def answers(collection):
        learned = collection.search(cases[0], learned=True)
        return (
            ranked(collection, [None], topic="first", k=30),
            ranked(collection, [None], like=cases[:1], suggest=True),
            [(one.label, one.probability, one.example.id) for one in learned.differential],
        )

    found = answers(large)
    monkeypatch.setattr(sketches, "LARGE", 10**6)
    assert found == answers(reopened(large))


@pytest.mark.parametrize("options", [{}, {"learned": True}, {"suggest": True}, {"topic": "first"}])
def test_a_filter_that_nothing_meets_gives_no_hits(large, options):
    assert not large.search(next(iter(large)), where={"site": "nowhere"}, **options)


def test_a_larger_k_than_there_are_patients_gives_one_hit_of_each(large):
    hits = large.search(next(iter(large)), k=10**6)
    assert len({hit.patient for hit in hits}) == len(hits) == CASES // 2 - 1


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM parts WHERE number < 0",
        "DELETE FROM parts WHERE number < 0 AND field IN ('signs', 'site')",
        """UPDATE slots SET data = randomblob(length(data))
           WHERE slot IN (SELECT slot FROM parts WHERE number < 0)""",
    ],
)
def test_a_deleted_or_damaged_index_rebuilds_itself(large, damage):
    queries, derived = list(large)[:3], "SELECT * FROM contents WHERE number < 0 ORDER BY 1, 2, 3"
    before, blocks = ranked(large, queries, where={"site": "B"}), sql(large, derived)
    assert {name for name, *_ in blocks} == {"record", "vector pixels", "words"}
    sql(large, damage)
    assert ranked(reopened(large), queries, where={"site": "B"}) == before
    # A search derives only the blocks that it needs, and this one has no words.
    needed = [block for block in blocks if block[0] != "words"]
    assert [block for block in sql(large, derived) if block[0] != "words"] == needed
    sql(large, damage)
    assert large.check() == []
    assert sql(large, derived) == blocks


def test_adding_and_removing_a_few_cases_fits_nothing_and_shows_at_once(large, tmp_path):
    model = large._store.methods.model("pixels")
    assert large.add(crowd(tmp_path / "more", 10, seed=1)).fitted == []
    new = large[tmp_path / "more" / "scan-1-00000.png"]
    Image.open(new.path).save(twin := tmp_path / "twin.bmp")
    assert large.search(twin)[0].id == new.id
    large.remove(new, *list(large)[:50])
    assert new.id not in ranked(large, [twin])[0]
    assert np.array_equal(large._store.methods.model("pixels")["anchors"], model["anchors"])


def test_removal_leaves_no_trace_in_slots_blocks_or_the_model(large):
    store, cases = large._store, list(large)
    reader = reopened(large)
    reader.info()  # With the file open elsewhere, closing it would not empty its log.
    numbers = np.arange(1, 1401)
    vectors = store.methods.vectors("pixels", numbers)[0]
    looks = PIXELS.encoding.points(store.methods.model("pixels"), vectors)
    assert (looks @ store.methods.model("pixels")["anchors"].T).max() < 0.95
    large.label("relabelled", cases[:1400:3])
    traces = [
        *(text.encode() for case in cases[:1400:10] for text in (case.patient, case.path.name)),
        *(row.tobytes()[:32] for row in vectors[::10]),
        *(row.tobytes()[:32] for row in Sketches.of(vectors, numbers).values[::10]),
        *(row.tobytes()[:64] for row in store.descriptors("of pixels", numbers[::10])),
        *(store.thumbnail(case.id)[-40:] for case in cases[:1400:10]),
    ]
    before = stored_bytes(large)
    assert sum(trace in before for trace in traces) > 0.99 * len(traces)
    for start in range(0, 1400, 350):
        large.remove(np.random.default_rng(0).permutation(cases[start : start + 350]))
    after = stored_bytes(large)
    assert not any(trace in after for trace in traces)
    assert large.check() == []


def test_refits_reuse_the_space_of_the_vectors_that_they_replace(large):
    for _ in range(3):
        large.refit()
    [(spare,)] = sql(large, "SELECT count(*) FROM spare")
    assert spare < 50


def test_a_pooled_anchor_is_the_mean_of_five_patients():
    others = unit(np.array([[9, 0], [9, 1], [9, 2], [9, 3], [9, 4], [9, 5], [0, 1]], "f"))
    found = pooled(others[:1], others, np.array([0, 0, 1, 2, 3, 4, 5]))
    assert found[0] == pytest.approx(unit(others[[0, 2, 3, 4, 5]].sum(0)))


def test_evaluation_takes_whole_patients_and_says_so(large, monkeypatch, caplog):
    monkeypatch.setattr(testbed, "MOST_CASES", 400)
    monkeypatch.setattr(protocols, "MOST_QUERIES", 150)
    result = evaluate(large)
    patients = {large[id].patient for id, _ in result.cases.values()}
    assert (len(result.cases), len(patients), result["pixels"]["queries"]) == (400, 200, 150)
    assert "Took 400 of the 2,400 labelled cases" in caplog.text
