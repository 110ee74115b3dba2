import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from samples import dataset, names, picture, save, save_dicom, table

from likecase import Collection, Entry, UsageError
from likecase.sources.gathering import queries_in

ALL = {"k": 99, "per_patient": 0}


def test_scores_are_those_of_euclidean_distance(collection, images):
    numbers = np.arange(1, 25)
    vectors = dict(
        zip(names(collection), collection._store.methods.vectors("pd-lst", numbers)[0], strict=True)
    )
    hits = collection.search(
        images / "rows0.png", method="pd-lst", include_same_patient=True, **ALL
    )
    expected = {name: 1 / (1 + np.linalg.norm(v - vectors["rows0"])) for name, v in vectors.items()}
    del expected["rows0"]
    assert [hit.score for hit in hits] == pytest.approx(sorted(expected.values())[::-1], abs=1e-5)
    assert [hit.score for hit in hits] == pytest.approx(
        [expected[n] for n in names(hits)], abs=1e-5
    )


def test_hits_are_each_other_patients_best_case(collection, images):
    everything = collection.search(images / "rows0.png", **ALL)
    best = {}
    for hit in everything:
        best.setdefault(hit.patient, hit.id)
    hits = collection.search(images / "rows0.png", k=99)
    assert (len(everything), "rows-0" in best) == (22, False)
    assert [hit.id for hit in hits] == list(best.values())
    assert [hit.rank for hit in hits] == list(range(1, 12))


def test_id_path_link_and_case_name_the_same_query(collection, images, tmp_path):
    (tmp_path / "link.png").symlink_to(path := images / "rows0.png")
    queries = (
        path,
        collection[path].id,
        collection[path],
        tmp_path / "link.png",
        f"{images}/../images/rows0.png",
    )
    assert len({tuple(names(collection.search(query))) for query in queries}) == 1


def test_dicom_query_leaves_out_its_patients_manifest_rows_copies_included(collection):
    query = dataset(picture("rows", 0), PatientID="ROWS-0")
    assert "rows-0" not in {hit.patient for hit in collection.search(query, **ALL)}
    assert names(collection.search(query, include_same_patient=True))[0] == "rows0"


@pytest.mark.parametrize("placeholder", ["", "ANONYMOUS", "Unknown", "0000", "anon_patient"])
def test_placeholder_patients_are_each_their_own(empty, placeholder):
    scans = [dataset(picture(seed=n), PatientID=placeholder) for n in range(4)]
    empty.add(scans[1:], methods=["bovw"])
    assert len(empty.search(scans[0])) == empty.info()["patients"] == 3


def test_one_patient_id_for_everything_is_said_and_still_gives_hits(empty, tmp_path, caplog):
    paths = [
        save_dicom(tmp_path / f"{n}.dcm", picture(seed=n), PatientID="EXPORT") for n in range(4)
    ]
    empty.add(paths, methods=["bovw"])
    assert len(empty.search(paths[0])) == 3
    assert "same patient id" in caplog.text


def test_manifests_patients_override_a_shared_header_id(empty, tmp_path):
    paths = [
        save_dicom(tmp_path / f"{n}.dcm", picture(seed=n), PatientID="EXPORT") for n in range(4)
    ]
    empty.add(
        [Entry(path, patient=name) for path, name in zip(paths, "aabc", strict=True)],
        methods=["bovw"],
    )
    assert sorted(names(empty.search(paths[0]))) == ["2", "3"]


def test_filter_comes_before_the_cut_to_k(collection, images):
    hits = collection.search(
        images / "rows0.png", k=4, per_patient=0, where={"Label": "BLOT", "site": "b"}
    )
    assert sorted(names(hits)) == ["blot2", "blot3", "blot6", "blot7"]
    either = collection.search(picture(), where={"patient": ["rows-1", "blot-0"]})
    assert {hit.patient for hit in either} == {"rows-1", "blot-0"}


def test_empty_name_is_refused(collection):
    with pytest.raises(UsageError, match="is empty"):
        collection.search("")


def test_unknown_column_is_refused_with_the_known_ones(collection):
    with pytest.raises(UsageError, match=r"no column 'sit'.*site"):
        collection.search(picture(), where={"sit": "A"})


def test_box_decides_what_is_compared(empty):
    for kind in ("rows", "columns", "blot"):
        empty.add(
            [Entry(picture(kind, n, (90, 90)), label=kind, box=(15, 15, 60, 60)) for n in range(4)],
            methods=["bovw"],
        )
    both = np.hstack([picture("rows", 9, (90, 90)), picture("columns", 9, (90, 90))])
    assert empty.search(both, box=(15, 15, 60, 60))[0].label == "rows"
    assert empty.search(both, box=(105, 15, 60, 60))[0].label == "columns"
    with pytest.raises(UsageError, match=r"reaches outside .*180×90"):
        empty.search(both, box=(150, 15, 60, 60))


def test_new_box_on_an_indexed_picture_keeps_its_patient_out(collection, images):
    hits = collection.search(images / "rows0.png", box=(5, 5, 50, 50), **ALL)
    assert len(hits) == 22


def test_batch_answers_each_row_as_it_would_be_alone(collection, images, tmp_path):
    outside = save(tmp_path / "q.png", picture("rows", 40))
    rows = [
        ("path", "patient", "x", "y"),
        (images / "blot1.png",),
        ("gone.png",),
        (outside, "rows-1", 30, 30),
    ]
    first, failed, last = collection.search_many(table(tmp_path / "q.csv", rows), k=99)
    assert first == collection.search(images / "blot1.png", k=99)
    assert last == collection.search(Entry(outside, patient="rows-1", point=(30, 30)), k=99)
    assert (len(last), len(failed), "no such file" in failed.error) == (11, 0, True)


def test_labels_do_not_move_the_plain_ranking(collection):
    before = names(collection.search(picture(), **ALL))
    collection.label("same", list(collection))
    collection.refit()
    assert names(collection.search(picture(), **ALL)) == before


def test_open_collection_sees_what_another_adds(collection, tmp_path):
    collection.search(picture())
    Collection(collection.folder).add(save(tmp_path / "new.png", picture(seed=60)))
    assert names(collection.search(picture(seed=60)))[0] == "new"


def test_sheet_shows_the_pictures_after_the_sources_are_gone(collection, images, tmp_path):
    id = collection[images / "blot0.png"].id
    shutil.rmtree(images)
    hits = collection.search(id, k=1)
    hits.sheet(tmp_path / "hits.png")
    sheet = Image.open(tmp_path / "hits.png").convert("L")
    for left, name in ((14, "blot0"), (234, names(hits)[0])):
        tile = sheet.crop((left, 33, left + 192, 187)).resize((80, 64))
        assert np.abs(np.asarray(tile, int) - picture(name[:-1], int(name[-1]))).mean() < 4


def test_csv_is_a_manifest_in_which_formulas_stay_text(collection, tmp_path):
    collection.label("=cmd()", list(collection))
    hits = collection.search(picture())
    hits.to_csv(path := tmp_path / "hits.csv")
    assert {row["label"] for row in csv.DictReader(path.read_text().splitlines())} == {"'=cmd()"}
    assert [(e.path, e.label, e.patient) for e in queries_in([path])] == [
        (str(h.path), h.label, h.patient) for h in hits
    ]
    assert hits.to_frame()["score"].tolist() == [hit.score for hit in hits]


@pytest.mark.parametrize("column", ["Größe", "部位"])
def test_where_takes_a_column_in_any_script(empty, images, tmp_path, column):
    rows = [("path", column), (images / "rows0.png", "a"), (images / "blot0.png", "b")]
    empty.add(table(tmp_path / "cases.csv", rows), methods=["gfm"])
    assert names(empty.search(picture("rows", 9), where={column: "b"})) == ["blot0"]


def test_cases_and_values_come_singly_or_in_any_container(collection, images):
    query = images / "rows0.png"
    ids = collection.search(query, k=3).to_frame()["id"]
    assert collection.label(0, ids) == collection.label(0, set(ids)) == 3
    found = collection.search(query, where={"label": np.array([0, 1])})
    assert [hit.id for hit in found] == list(ids)
    assert collection.topics.train("one", ids[0]).like == 1

    collection.add(Entry(picture("blot", 9), patient="7"))
    assert collection.remove(ids, patient=7) == 4


def test_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Collection("~/archive").folder == tmp_path / "archive"


@pytest.mark.parametrize("k", [1, 4, 99])
def test_a_search_says_how_many_hits_the_patient_rules_hid(collection, images, cli, k):
    query = images / "rows0.png"
    hits = collection.search(query, k=k)
    everything = collection.search(query, k=99, per_patient=0, include_same_patient=True)
    passed = everything if k == 99 else [hit for hit in everything if hit.score >= hits[-1].score]
    own = sum(hit.patient == "rows-0" for hit in passed)
    expected = {"own_patient": own, "per_patient": len(passed) - own - len(hits)}
    assert hits.to_json().get("hidden") == (expected if any(expected.values()) else None)
    assert "hidden" not in everything.to_json()
    assert ("Hid " in cli("search", query, "-c", collection.folder, "-k", k).out) == bool(
        hits.hidden
    )
