import csv
import io
import json
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Thread

import httpx
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from samples import picture, save, save_dicom
from scan_samples import VOXELS, itk_file, itk_series, slices, written
from stand_ins import deep, of_subjects, tiny

from likecase import Collection, Picture, Region, SearchOptions
from likecase.ranking.layout import LANDMARKS, layout
from likecase.web.app import create_app, listen, server
from likecase.web.cache import ExpiringCache
from likecase.web.matching_parts import matching_parts
from likecase.web.settings import Settings
from likecase.web.viewer import ViewerImage

__all__ = ["deep", "tiny"]

TOKEN = "a-token-for-the-tests"


@contextmanager
def serving(collection, **settings):
    """A client of a real server, on a free loopback port."""
    running = server(create_app(collection, Settings(token=TOKEN, **settings)))
    with listen(0) as listener:
        thread = Thread(target=running.run, args=[[listener]])
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {"authorization": f"Bearer {TOKEN}"}
        try:
            with httpx.Client(
                base_url=address, headers=headers, trust_env=False, timeout=30
            ) as made:
                yield made
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture
def client(collection):
    with serving(collection) as made:
        yield made


def ids(collection, label=None):
    return [case.id for case in collection if label in (None, case.label)]


def parts_of(*paths):
    return [("file", (path.name, path.read_bytes())) for path in paths]


def search(client, **body):
    return client.post("/api/search", json=body).raise_for_status().json()


def uploaded(client, *paths):
    return client.post("/api/uploads", files=parts_of(*paths)).raise_for_status().json()


def test_hits_are_those_that_the_command_line_prints(client, collection, cli):
    query, liked, unliked = ids(collection)[::8]
    printed = cli(
        *("search", query, "-c", collection.folder, "--json", "--learned", "--method=bovw"),
        *("--like", liked, "--unlike", unliked, "--where", "site=B"),
    ).json
    options = {"like": [liked], "unlike": [unliked], "where": {"site": ["B"]}}
    assert search(client, case=query, learned=True, method="bovw", **options) == printed


def test_boxed_upload_gets_the_hits_of_its_file_held_or_not(client, collection, tmp_path):
    path, box = save(tmp_path / "new.png", picture("rows", 99)), [5, 8, 40, 30]
    expected = collection.search(path, box=box).to_json()["hits"]
    once = client.post(
        "/api/search/file", files=parts_of(path), data={"options": json.dumps({"box": box})}
    )
    assert once.json()["hits"] == expected
    assert search(client, upload=uploaded(client, path)["upload"], box=box)["hits"] == expected
    assert len(collection) == 24


def test_case_boxed_anew_still_leaves_out_its_patient(client, collection):
    case = next(iter(collection))
    hits = search(client, case=case.id, box=[5, 8, 40, 30], k=99)["hits"]
    assert hits == collection.search(case, box=(5, 8, 40, 30), k=99).to_json()["hits"]
    assert case.patient not in {hit["patient"] for hit in hits}


@pytest.mark.parametrize("form", ["files", "zip", "v.nii.gz", "v.nrrd", "v.mha"])
def test_series_in_any_form_shows_its_real_values_and_takes_a_box(
    client, collection, tmp_path, form, monkeypatch
):
    paths = written(tmp_path / "ct", slices())
    expected = collection.search(tmp_path / "ct", box=(2, 3, 9, 6), slice=4).to_json()["hits"]
    if form == "zip":
        with zipfile.ZipFile(tmp_path / "ct.zip", "w") as archive:
            for path in paths:
                archive.write(path, path.name)
        paths = [tmp_path / "ct.zip"]
    elif form != "files":
        itk_file(tmp_path / form, itk_series(tmp_path / "ct"))
        paths = [tmp_path / form]
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    held = uploaded(client, *paths)
    assert not list(scratch.iterdir())
    film, place = held["film"], held["film"]["slices"].index(4)
    data = client.get("/api/pixels", params={"upload": held["upload"], "place": place}).content
    assert np.array_equal(np.frombuffer(data, film["type"]).reshape(film["shape"]), VOXELS[4])
    assert film["hounsfield"]
    assert search(client, upload=held["upload"], box=[2, 3, 9, 6], slice=4)["hits"] == expected


def test_series_may_have_over_a_thousand_files(client):
    reply = client.post("/api/uploads", files=[("file", ("a.txt", b"text"))] * 1001)
    assert reply.json()["detail"] == "The upload cannot be read: it holds no image."


def test_dicom_upload_leaves_out_its_patient_and_names_no_one(client, tmp_path):
    tags = {"PatientID": "rows-0", "PatientName": "Doe^Jane", "AccessionNumber": "ACC77"}
    held = uploaded(client, save_dicom(tmp_path / "Doe.dcm", picture("rows", 0), **tags))
    answer = search(client, upload=held["upload"], k=99)
    assert len(answer["hits"]) == 11
    assert not any(value in json.dumps([held, answer]) for value in ("Doe", "ACC77", '"rows-0"'))


def test_forgotten_upload_is_gone(client, images):
    key = uploaded(client, images / "rows0.png")["upload"]
    client.delete(f"/api/uploads/{key}")
    assert client.post("/api/search", json={"upload": key}).status_code == 404


def test_cache_keeps_within_its_memory_and_its_time():
    image = ViewerImage(Picture(Image.new("L", (10, 10))))
    cache = ExpiringCache(most_bytes=2 * image.nbytes)
    for key in "abac":
        cache.get(key) or cache.put(key, image)
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]
    cache = ExpiringCache(seconds=0)
    cache.put("a", image)
    assert cache.get("a") is None


def test_cases_that_another_program_indexes_appear(client, collection, tmp_path):
    client.get("/api/info"), client.post("/api/cases", json={})
    with Collection(collection.folder) as other:
        other.add(path := save(tmp_path / "late.png", picture("blot", 50)))
    assert client.get("/api/info").json()["cases"] == 25
    assert client.post("/api/cases", json={"offset": 24}).json()["cases"][0]["path"] == str(path)
    assert search(client, upload=uploaded(client, path)["upload"])["hits"][0]["path"] == str(path)


def test_pages_values_and_map_follow_a_new_label(client, collection):
    chosen, where = ids(collection)[3:8], {"label": ["odd"]}
    client.post("/api/map", json={})
    assert client.put("/api/labels", json={"cases": chosen, "label": "odd"}).json()["labelled"] == 5
    page = client.post("/api/cases", json={"where": where, "offset": 1, "limit": 2}).json()
    assert (page["total"], [case["id"] for case in page["cases"]]) == (5, chosen[1:3])
    assert client.get("/api/values?column=label&text=OD").json() == {"odd": 5}
    points = client.post("/api/map", json={}).json()
    labels = [points["labels"][code] for code in points["label"]]
    assert dict(zip(points["id"], labels, strict=True)) == {c.id: c.label for c in collection}
    assert sorted(client.post("/api/map", json={"where": where}).json()["id"]) == sorted(chosen)


def test_layout_keeps_clusters_apart_beyond_its_landmarks(monkeypatch):
    monkeypatch.setattr("likecase.ranking.layout.LANDMARKS", 90)
    random = np.random.default_rng(0)
    kinds = random.integers(3, size=LANDMARKS)
    places = layout((8 * np.eye(9)[kinds] + random.normal(size=(len(kinds), 9))).astype("f"))
    centres = np.array([places[kinds == kind].mean(0) for kind in range(3)])
    assert (np.linalg.norm(places[:, None] - centres, axis=2).argmin(1) == kinds).all()


def test_topic_is_saved_searched_and_removed(client, collection):
    client.put("/api/topics", json={"name": "a/b", "like": ids(collection, "rows")[:4]})
    assert [topic["name"] for topic in client.get("/api/topics").json()] == ["a/b"]
    assert search(client, topic="a/b") == collection.search(topic="a/b").to_json()
    client.delete("/api/topics", params={"name": "a/b"})
    assert collection.topics.all() == []


def test_exported_formula_stays_text(client, collection):
    collection.label("=cmd()", ids(collection))
    text = client.post("/api/export/csv", json={"case": ids(collection)[0]}).text
    assert {row["label"] for row in csv.DictReader(io.StringIO(text))} == {"'=cmd()"}


def test_case_whose_source_is_gone_shows_its_thumbnail_and_says_so(client, collection, images):
    shutil.rmtree(images)
    case = ids(collection)[0]
    assert "only the thumbnail" in client.get("/api/film", params={"case": case}).json()["notice"]
    assert search(client, case=case)["hits"]
    assert client.post("/api/search", json={"case": case, "box": [0, 0, 9, 9]}).status_code == 422


def test_burned_in_picture_is_never_sent(client, collection, tmp_path):
    collection.add(path := save_dicom(tmp_path / "b.dcm", picture(), BurnedInAnnotation="YES"))
    shown = {"case": collection[path].id}
    assert client.get("/api/thumbnail", params=shown).status_code == 404
    assert not any(client.get("/api/pixels", params=shown).content)


def test_matching_parts_point_at_where_the_lesion_lies_in_the_hit():
    class Patches:
        def patch_tokens(self, view):
            return np.asarray(view.resize((8, 8), Image.Resampling.BOX), "f")

    query, hit = np.full((2, 96, 96, 3), 90, np.uint8)
    query[32:64, 32:64] = hit[12:24, 72:84] = (250, 0, 0)
    _, heat = matching_parts(
        Patches(),
        Picture(Image.fromarray(query), Region(40, 40, 16, 16)),
        Picture(Image.fromarray(hit)),
    )
    assert np.argwhere(np.array(heat.values) > 0.5).tolist() == [[1, 6]]


def test_method_without_a_network_says_that_it_has_no_map_of_parts(client, collection):
    query, hit = ids(collection)[:2]
    asked = {"case": query, "hit": hit, "method": "bovw"}
    assert "cannot show" in client.post("/api/parts", json=asked).text


def test_sixteen_clients_get_the_answers_of_one(client, collection):
    expected = {case: collection.search(case).to_json() for case in ids(collection)}
    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(lambda case: search(client, case=case), [*expected] * 3))
    assert answers == [*expected.values()] * 3


def test_volume_header_cannot_name_a_file_on_the_server(client, tmp_path):
    image = sitk.GetImageFromArray(VOXELS)
    for detached, whole in (("v.mhd", "v.mha"), ("v.nhdr", "v.nrrd")):
        sitk.WriteImage(image, tmp_path / detached)
        header = (tmp_path / detached).read_text().replace("v.raw", str(tmp_path / "v.raw")) + "\n"
        for name in (detached, whole, "v.nii"):
            reply = client.post("/api/uploads", files={"file": (name, header.encode())})
            assert reply.status_code == 422
            assert "another file" in reply.json()["detail"]


def test_picture_matches_itself_in_every_part(deep):
    case = ids(deep)[0]
    with serving(deep) as client:
        parts = client.post("/api/parts", json={"case": case, "hit": case}).json()
    assert parts["hit"]["bounds"] == [0, 0, 1, 1]
    assert set(np.round(parts["hit"]["values"], 2).ravel()) - {0} == {1}


def test_subjects_are_searched_and_shown_without_an_image(tmp_path):
    with of_subjects(tmp_path) as subjects, serving(subjects) as client:
        assert search(client, case="s0") == subjects.search("s0").to_json()
        assert "no image" in client.get("/api/film?case=s0").json()["notice"]
        refusal = client.post(
            "/api/search/file", files=parts_of(save(tmp_path / "a.png", picture()))
        )
        assert refusal.status_code == 422


def test_every_search_option_is_a_flag_and_a_key(client, cli):
    keys = client.get("/api/openapi.json").json()["components"]["schemas"]["Search"]["properties"]
    help = cli("search", "--help").out
    for name in SearchOptions.__annotations__:
        assert keys[name]["description"]
        assert f"-{name.replace('_', '-')} " in help


def test_the_description_names_every_key_of_a_reply(client, collection):
    schemas = client.get("/api/openapi.json").json()["components"]["schemas"]
    reply = client.post("/api/search", json={"case": ids(collection)[0], "learned": True}).json()
    found = {"Hits": reply, "Hit": reply["hits"][0], "Likely": reply["differential"][0]}
    for name, value in (found | {"Hidden": reply["hidden"]}).items():
        assert set(schemas[name]["required"]) <= value.keys() <= schemas[name]["properties"].keys()
