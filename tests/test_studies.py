"""Whole studies as queries and as hits, files as examples, and `show`."""

import csv
import json

import numpy as np
import pytest
from crowds import LARGE, PIXELS, crowd
from reports import studied
from samples import names, picture, save, save_dicom, table
from test_api import serving

from likecase import Collection, LikecaseError, UsageError
from likecase.cases.picture import THUMBNAIL
from likecase.ranking import sketches
from likecase.results.sheets import contact_sheet
from likecase.searching.studies.grouping import study_labels


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    with Collection(folder / "archive") as made:
        made.add(studied(folder / "in"), methods=["gfm"])
        yield made


@pytest.fixture
def held(archive):
    return archive.folder.parent / "in"


@pytest.fixture
def new(tmp_path):
    """The two files of a study that is not held."""
    return [save(tmp_path / f"new/{kind}.png", picture(kind, 77)) for kind in ("rows", "blot")]


def test_a_study_finds_studies_of_the_same_mix_with_their_pairs(archive, new):
    hits = archive.search(new, as_study=True, k=8)
    assert {hit.label for hit in hits} == {"rb"}
    assert len({hit.study for hit in hits}) == 8
    for hit in hits:
        stems = {case.id: case.path.stem for case in hit.cases}
        assert [(pair.query, stems[pair.id]) for pair in hit.pairs] == [
            (str(path), f"{hit.study}-{path.stem}") for path in new
        ]
        assert hit.id == max(hit.pairs, key=lambda pair: pair.score).id


def test_a_studys_sheet_has_a_row_for_each_hit_with_its_pairs_under_the_images(archive, new):
    hits = archive.search(new, as_study=True, k=3)
    images, *rows = hits.tile_rows()
    assert [[tile.id for tile in row] for row in rows] == [[p.id for p in h.pairs] for h in hits]
    assert len({tile.picture() for tile in images} - {None}) == 2
    assert contact_sheet([images, *rows]).width < 3 * THUMBNAIL


def test_a_studys_score_is_that_of_the_means(archive, held, tmp_path):
    archive.export(tmp_path / "cases.csv", tmp_path / "vectors.npy")
    rows = csv.DictReader((tmp_path / "cases.csv").read_text().splitlines())
    studies, vectors = np.array([row["study"] for row in rows]), np.load(tmp_path / "vectors.npy")
    means = {study: vectors[studies == study].mean(0) for study in studies}
    hits = archive.search("rb0", as_study=True, k=99)
    assert {hit.study for hit in hits} == means.keys() - {"rb0"}
    for hit in hits:
        distance = np.linalg.norm(means["rb0"] - means[hit.study])
        assert hit.score == pytest.approx(1 / (1 + distance), abs=1e-3)


def test_files_in_any_order_and_a_folder_are_the_same_query(archive, new, cli):
    def found(*queries):
        hits = cli("search", *queries, "--as-study", "-c", archive.folder, "--json").json["hits"]
        return [(hit["study"], hit["id"], round(hit["score"], 4)) for hit in hits]

    assert found(*new) == found(*new[::-1]) == found(new[0].parent)
    assert len(cli("search", *new, "-c", archive.folder, "--json").out.splitlines()) == 2
    assert "most like each image" in cli("search", *new, "--as-study", "-c", archive.folder).out


def test_a_manifest_is_one_search_for_each_study_in_the_order_of_first_rows(archive, tmp_path, cli):
    heading, *rows = csv.reader(studied(tmp_path / "q", 1, 50).read_text().splitlines())
    for n, name in enumerate("abc"):
        save_dicom(
            tmp_path / f"q/{name}.dcm", picture(seed=60 + n), StudyInstanceUID=f"1.2.{n % 2}"
        )
    mixed = [rows[n][:4] for n in (4, 0, 5, 1)] + [(f"{name}.dcm", "", "", "") for name in "abc"]
    manifest = table(tmp_path / "q/mixed.csv", [heading[:4], *mixed])
    run = cli("search", manifest, "--as-study", "-c", archive.folder, "--json")
    answers = [json.loads(line) for line in run.out.splitlines()]
    assert [one["query"] for one in answers] == ["cb50", "rc50", "1.2.0", "1.2.1"]
    assert [len(one["hits"][0]["pairs"]) for one in answers] == [2, 2, 2, 1]
    assert [one["hits"][0]["label"] for one in answers[:2]] == ["cb", "rc"]


def test_a_study_with_an_unreadable_image_is_not_searched_in_part(archive, new, cli):
    run = cli("search", new[0], new[0].with_name("lost.png"), "--as-study", "-c", archive.folder)
    assert (run.status, "lost.png" in run.err) == (1, True)


def test_the_querys_own_patient_is_hidden_and_one_cell_is_a_study_of_each_patient(empty, images):
    rows = [(f"rows{n}.png", f"p{n // 4}", "ab"[n % 2]) for n in range(8)]
    empty.add(table(images / "t.csv", [("path", "patient", "study"), *rows]), methods=["gfm"])
    query, every = images / "rows0.png", {"as_study": True, "per_patient": 0}
    hits = empty.search(query, **every)
    assert sorted((hit.patient, hit.study, len(hit.cases)) for hit in hits) == [
        ("p1", "a", 2),
        ("p1", "b", 2),
    ]
    assert hits.hidden.own_patient == 1
    assert len(empty.search(query, as_study=True)) == 1
    assert len(empty.search(query, include_same_patient=True, **every)) == 3
    with pytest.raises(UsageError, match="Several patients"):
        empty.search("a", as_study=True)


def test_a_case_without_a_study_is_its_own(collection, images):
    [hit] = collection.search([images / "rows0.png", images / "rows2.png"], as_study=True, k=1)
    assert (hit.study, [case.id for case in hit.cases]) == (hit.id, [hit.id])
    assert hit.patient in ("rows-2", "rows-3")


def test_a_study_gets_a_differential_that_its_own_label_has_no_part_in(archive, new):
    [first, *_] = archive.search(new, as_study=True, learned=True).differential
    assert (first.label, first.patients, first.example.label) == ("rb", 10, "rb")
    assert archive.search("rb3", as_study=True, learned=True).differential[0].patients == 9


def test_a_studys_labels_are_those_of_half_its_cases_or_the_commonest():
    assert study_labels(["a", "a", "b", None]) == "a"
    assert study_labels(["a", "b|c"]) == "a|b|c"
    assert study_labels(["a", "a", "b", "c", "d"]) == "a"
    assert study_labels([None]) is None


def test_a_study_with_its_history_or_a_condition(archive, new):
    hits = archive.search(new, as_study=True, text="a fall from a ladder", k=5)
    assert {(hit.columns["cause"], hit.matched) for hit in hits} == {("cause1", "both")}
    assert hits[0].label == "rb"
    assert {hit.label for hit in archive.search(new, as_study=True, where="label=cb")} == {"cb"}
    by_words = archive.search(text="ladder", as_study=True, k=99, per_patient=0)
    assert len(by_words) == len({hit.study for hit in by_words}) == 15


def test_a_plain_hit_names_the_other_cases_of_its_study(archive, new):
    for hit in archive.search(new[0]):
        assert [case.path.stem.split("-")[0] for case in hit.cases] == [hit.study] * 2


def test_a_large_collection_gives_the_studies_of_an_exact_search(tmp_path, monkeypatch):
    heading, *rows = csv.reader(crowd(tmp_path / "in", 600).read_text().splitlines())
    noted = [(*row, row[2], f"seen at site {row[3]}x") for row in rows]
    manifest = table(tmp_path / "in/t.csv", [(*heading, "study", "note"), *noted])
    Collection(tmp_path / "archive", methods=[PIXELS]).add(manifest, methods=[PIXELS])

    def answers():
        made, query = Collection(tmp_path / "archive", methods=[PIXELS]), rows[0][2]
        choices = [{}, {"learned": True}, {"text": "bx"}, {"where": "site=B"}]
        found = [made.search(query, as_study=True, k=3, **options) for options in choices]
        return [names(hits) for hits in (*found, made.search(found[0][0], text="bx", k=3))]

    exact = answers()
    monkeypatch.setattr(sketches, "LARGE", LARGE // 5)
    assert answers() == exact


@pytest.mark.parametrize("method", [None, "bovw"])
def test_files_can_be_liked_and_unliked(collection, images, new, method):
    rows, blot = new
    assert {hit.label for hit in collection.search(like=[blot], k=3, method=method)} == {"blot"}
    query = images / "columns0.png"
    for liked, unliked, label in ((rows, blot, "rows"), (blot, rows, "blot")):
        hits = collection.search(query, like=[liked], unlike=[unliked], method=method)
        assert next(hit.label for hit in hits if hit.label != "columns") == label


def test_a_liked_file_teaches_gift_too(empty, manifest, new):
    empty.add(manifest, methods=["gift"])
    assert empty.search(like=[new[1]], unlike=[new[0]])[0].label == "blot"


def test_a_like_that_is_neither_a_case_nor_a_file_is_refused(archive, new):
    with pytest.raises(LikecaseError, match="no such file"):
        archive.search(like=["nothing.png"])
    with pytest.raises(UsageError, match="Index those files"):
        archive.search(like=[new[0]], suggest=True)


def test_show_prints_a_case_whole_with_its_study(archive, held, cli):
    case = archive[held / "rb1-rows.png"]
    shown = cli("show", case.id, "-c", archive.folder, "--json").json
    assert shown.pop("cases") == [case.to_json(), archive[held / "rb1-blot.png"].to_json()]
    assert shown == case.to_json()
    out = cli("show", held / "rb1-rows.png", "-c", archive.folder).out
    assert all(text in out for text in ("Fell from a high ladder", "rb1-blot.png", case.id))
    assert cli("show", "nothing", "-c", archive.folder).status == 1


def test_studies_and_liked_uploads_over_http(archive, held, new):
    expected = [hit.study for hit in archive.search(new, as_study=True)]
    files = [("file", (path.name, path.read_bytes())) for path in new]
    with serving(archive) as client:

        def studies(answer):
            return [hit["study"] for hit in answer.json()["hits"]]

        options = {"options": json.dumps({"as_study": True})}
        assert studies(client.post("/api/search/file", files=files, data=options)) == expected
        keys = [client.post("/api/uploads", files=[file]).json()["upload"] for file in files]
        body = {"images": [{"upload": key} for key in keys]}
        assert studies(client.post("/api/search", json=body | {"as_study": True})) == expected
        assert client.post("/api/search", json=body).is_client_error
        liked = client.post("/api/search", json={"like": keys[:1]})
        assert studies(liked) == [hit.study for hit in archive.search(like=new[:1])]
        assert client.post("/api/search", json={"like": [str(new[0])]}).status_code == 404
        case = archive[held / "rb1-rows.png"]
        assert len(client.get("/api/study", params={"case": case.id}).json()["cases"]) == 2
