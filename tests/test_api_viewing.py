"""What the API gives a viewer: real values, held answers, a PACS's studies, and other origins."""

import io
import shutil

import numpy as np
import pytest
from browsing import built, collection
from lesion_samples import boxed_pictures, planted, planted_volume, volume_file
from pacs_samples import mock_pacs, multipart
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from samples import dataset, picture, save, save_dicom
from scan_samples import anatomy, slices, written
from test_api import client, ids, parts_of, search, serving, uploaded

from likecase import Entry
from likecase.results import lettering, sheets
from likecase.results.hits import Hit, Hits
from likecase.sources.reading import read
from likecase.web.answers import continued
from likecase.web.viewer import ViewerImage
from likecase.web.windows import LUNG, SOFT_TISSUE, ct_window

__all__ = ["built", "client", "collection"]

RADIOGRAPH = {"SOPClassUID": uid.ComputedRadiographyImageStorage, "Modality": "CR"}


@pytest.mark.parametrize(
    ("photometric", "tags"),
    [
        ("MONOCHROME1", RADIOGRAPH | {"ImagerPixelSpacing": [0.2, 0.2]}),
        ("MONOCHROME2", {"SOPClassUID": uid.MRImageStorage, "PixelSpacing": [0.2, 0.2]}),
    ],
)
def test_lone_image_has_its_real_values_its_window_and_millimetres(photometric, tags):
    values = np.random.default_rng(0).integers(0, 4096, (64, 80), np.uint16)
    header = {"Modality": "MR", "WindowCenter": 2000, "WindowWidth": 1000} | tags
    image = ViewerImage(read(Entry(dataset(values, photometric, **header))))
    assert np.array_equal(image.values(0), values)
    assert image.about["millimetres"] == 0.2
    assert image.about["window"] == pytest.approx((2000, 1000), abs=10)
    rising = np.arange(256)
    expected = rising[::-1] if photometric == "MONOCHROME1" else rising
    assert image.about["greys"] == pytest.approx(expected, abs=2)


def test_only_a_ct_with_lung_in_the_body_opens_in_the_lung_window():
    rows, columns = np.indices((256, 256))
    thigh = np.where(np.hypot(rows - 100, columns - 128) < 60, 40, -1000)
    thigh[170:230] = -850  # The couch's foam.
    chest = np.where(np.hypot(rows - 100, columns - 128) < 40, -850, thigh)
    assert ct_window(thigh, 1.5, None) == ct_window(thigh, 1.5, (118, 130, 20, 20)) == SOFT_TISSUE
    assert ct_window(chest, 1.5, None) == ct_window(chest, 1.5, (118, 90, 20, 20)) == LUNG


def test_box_in_stored_pixels_is_found_again_in_a_turned_series(client, collection, tmp_path):
    written(tmp_path / "ct", slices(anatomy(0), orientation=(-1, 0, 0, 0, -1, 0)))
    collection.add(Entry(tmp_path / "ct", box=(4, 6, 10, 8), slice=2))
    image = ViewerImage(collection.cases.image(ids(collection)[-1]))
    assert image.box_from_stored((4, 6, 10, 8), 2) == [48 - 14, 40 - 14, 10, 8]


def test_unmarked_upload_is_searched_by_its_proposed_box_as_its_file_is(empty, tiny, tmp_path):
    empty.add(boxed_pictures(tmp_path / "lesions", 30), settings=tiny)
    flat = save(tmp_path / "a.png", planted(100)[0])
    volume_file(solid := tmp_path / "a.nii.gz", planted_volume(101, at=3)[0], "RAS")
    with serving(empty) as client:
        for path in (flat, solid):
            expected = empty.search(path, learned=True).to_json()
            assert expected["query_box"]
            found = search(client, upload=uploaded(client, path)["upload"], learned=True)
            assert found == expected | {"query": "upload"}


def test_matching_parts_are_sought_in_the_box_that_was_found(client, collection):
    query, hit = ids(collection)[:2]
    asked = {"case": query, "hit": hit, "hit_outline": [0, 0, 0.1, 0.125]}
    assert max(client.post("/api/parts", json=asked).json()["hit"]["bounds"]) < 0.4


def test_series_whose_source_is_gone_shows_the_slice_that_was_found(client, collection, tmp_path):
    written(tmp_path / "ct", slices(anatomy(0)))
    collection.add(tmp_path / "ct")
    shutil.rmtree(tmp_path / "ct")
    case = ids(collection)[-1]
    expected = Image.open(io.BytesIO(collection.cases.thumbnail(case, 1))).convert("RGB")
    assert collection.cases.thumbnail(case, 1) != collection.cases.thumbnail(case)
    pixels = client.get("/api/pixels", params={"case": case, "slice": 1}).content
    assert pixels == expected.tobytes()


def test_export_of_a_held_answer_is_not_searched_again(client, collection):
    query = ids(collection)[0]
    held = client.post("/api/answers", json={"case": query, "k": 3}).json()
    first, *others = (hit["id"] for hit in held["hits"])
    collection.remove(first)
    _, *rows = client.post("/api/export/csv", json={"answer": held["answer"]}).text.splitlines()
    assert [row.split(",")[6] for row in rows] == others


def test_held_answer_goes_with_its_upload(client, tmp_path):
    upload = uploaded(client, save_dicom(tmp_path / "a.dcm", picture()))["upload"]
    held = client.post("/api/answers", json={"upload": upload}).json()
    client.delete(f"/api/uploads/{upload}")
    assert client.post("/api/export/sheet", json={"answer": held["answer"]}).status_code == 404


def test_more_hits_repeat_no_case_and_no_patient():
    def hits(*names):
        return Hits(None, [Hit(id=name, patient=name[0], rank=0, score=0) for name in names])

    more = continued(hits("a1", "b1"), hits("c1", "b2", "a1", "d1"), one_per_patient=True)
    assert [(hit.rank, hit.id) for hit in more] == [(1, "a1"), (2, "b1"), (3, "c1"), (4, "d1")]


def test_damaged_file_of_a_series_is_named(client, tmp_path):
    paths = written(tmp_path / "ct", slices())
    paths[0].write_bytes(paths[0].read_bytes()[:-100])
    (stray := tmp_path / "stray.png").write_bytes(b"text")
    refusal = client.post("/api/uploads", files=parts_of(*paths)).json()["detail"]
    assert refusal.startswith(f"The upload cannot be read: {paths[0].name}: ")
    reply = client.post("/api/uploads/each", files=parts_of(*paths, stray)).json()
    assert [len(image["film"]["slices"]) for image in reply["images"]] == [5]
    assert {text.split(":")[0] for text in reply["skipped"]} == {paths[0].name, "stray.png"}


def test_slice_that_fails_only_when_decoded_is_left_out_by_name(client, tmp_path):
    series = slices()
    for one in series:
        one.compress(uid.RLELossless, generate_instance_uid=False)
    series[0].PixelData = encapsulate([bytes(range(80))])
    paths = written(tmp_path / "ct", series)
    reply = client.post("/api/uploads/each", files=parts_of(*paths)).json()
    assert [len(image["film"]["slices"]) for image in reply["images"]] == [5]
    assert [text.split(":")[0] for text in reply["skipped"]] == [paths[0].name]


def test_uids_are_fetched_from_the_named_pacs_alone(client, collection, tmp_path):
    series, uids = slices(), {"study_uid": "1.2", "series_uid": "1.2.3"}
    written(tmp_path / "ct", series)
    listed = {"0020000D": {"Value": ["1.2"]}, "0020000E": {"Value": ["1.2.3"]}}

    def reply(request):
        if request.path.endswith("/series/1.2.3"):
            return 200, *multipart(series)
        is_first_page = "offset=0" in request.path or "offset" not in request.path
        return 200, [listed] if "/series?" in request.path and is_first_page else []

    with mock_pacs(then=reply) as (address, heard), serving(collection, pacs=address) as fetching:
        for wrong in ("../1", "1.2?PatientID=1", "1.2/series", address):
            assert fetching.post("/api/search", json={"study_uid": wrong}).status_code == 422
        assert not heard
        expected = collection.search(tmp_path / "ct").to_json()["hits"]
        assert search(fetching, **uids)["hits"] == expected
        assert search(fetching, study_uid="1.2")["hits"] == expected
        assert len(fetching.post("/api/uploads/pacs", json=uids).json()["images"]) == 1
    assert "--pacs" in client.post("/api/search", json=uids).json()["detail"]


def test_only_an_allowed_origin_is_answered_and_it_still_needs_the_token(collection):
    viewer = {"origin": "https://viewer.example.org", "sec-fetch-site": "cross-site"}
    asking = {"access-control-request-method": "POST"}
    asking["access-control-request-headers"] = "authorization,content-type"
    with serving(collection, allowed_origins=("https://Viewer.example.org:443/",)) as client:
        without_token = viewer | {"authorization": ""}
        assert client.options("/api/search", headers=without_token | asking).status_code == 200
        reply = client.get("/api/info", headers=viewer).raise_for_status()
        assert reply.headers["access-control-allow-origin"] == viewer["origin"]
        assert client.get("/api/info", headers=without_token).status_code == 401
        other = client.get("/api/info", headers=viewer | {"origin": "https://other.example.org"})
        assert other.status_code == 403
        assert "access-control-allow-origin" not in other.headers


def test_sheet_holds_every_hit_of_a_search_and_says_where_it_stops(monkeypatch):
    assert sheets.MOST_ROWS * sheets.HITS_ACROSS >= 1000
    monkeypatch.setattr(sheets, "MOST_ROWS", 2)
    whole, cut = (
        sheets.contact_sheet([[sheets.Tile("", None, "", lambda: None)] * n]) for n in (10, 11)
    )
    assert cut.crop((0, 0, *whole.size)).tobytes()[:-99999] == whole.tobytes()[:-99999]
    assert len(cut.crop((0, whole.height, *cut.size)).getcolors(999)) > 1


@pytest.mark.parametrize("has_fonts", [True, False])
def test_labels_in_other_scripts_can_be_told_apart_on_a_sheet(has_fonts, monkeypatch):
    if not has_fonts:
        monkeypatch.setattr(lettering, "_installed_fonts", list)
        monkeypatch.setattr(lettering, "_font_with", lettering._font_with.__wrapped__)
    labels = ["肺炎", "骨折", "폐렴", "골절", "ปอด", "ไตก"]
    drawn = [sheets.contact_sheet([[sheets.Tile("", one, "", lambda: None)]]) for one in labels]
    assert len({sheet.tobytes() for sheet in drawn}) == len(labels)
