"""A query without a mark, among cases that are lesions."""

import io
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from lesion_samples import (
    boxed_pictures,
    is_inside,
    planted,
    planted_volume,
    tissue,
    volume_file,
)
from PIL import Image
from samples import save, save_dicom, stored_bytes, table
from scan_samples import slices, written
from test_api import serving, uploaded

from likecase import Collection, Entry, evaluate
from likecase.cases.picture import OUTLINE
from likecase.pipeline.lesion_finder import FEWEST_PATIENTS, LesionFinder
from likecase.ranking.detector import best_box, coverage, with_surround
from likecase.store.lesions import FINDER, OVERVIEW

PATIENTS = 30


@pytest.fixture(scope="module")
def built(tmp_path_factory, tiny):
    """A collection of marked pictures, whose files have since been deleted."""
    folder = tmp_path_factory.mktemp("lesions")
    with Collection(folder / "archive") as made:
        made.add(boxed_pictures(folder / "sources", PATIENTS), settings=tiny)
    shutil.rmtree(folder / "sources")
    return folder / "archive"


@pytest.fixture
def lesions(built, tmp_path):
    with Collection(shutil.copytree(built, tmp_path / "lesions")) as copy:
        yield copy


def finder_of(collection):
    store = collection._store
    [held] = store.methods.held().values()
    return store.parts.one(FINDER + held.features, -1)


def test_the_surround_is_the_mean_of_nine_tokens():
    tokens = np.zeros((4, 4, 1), np.int8)
    tokens[1, 1] = 90
    assert with_surround(tokens)[..., 1].tolist() == [[10, 10, 10, 0]] * 3 + [[0] * 4]


def test_a_box_covers_the_area_of_its_ellipse_and_is_found_again():
    box = np.array([0.2, 0.5, 0.5, 0.3])
    shares = coverage(box, 20, 20)
    assert shares.mean() == pytest.approx(np.pi / 4 * 0.5 * 0.3, rel=0.03)
    assert best_box(shares)[0] == pytest.approx(box, abs=0.02)


def test_a_lesion_smaller_than_a_patch_still_teaches():
    assert np.argwhere(coverage(np.array([0.501, 0.101, 0.001, 0.001]), 10, 10)).tolist() == [
        [1, 5]
    ]


def test_the_lesion_is_found_and_named_with_the_sources_gone(lesions):
    named = []
    for pixels, box, kind in map(planted, range(100, 110)):
        hits = lesions.search(pixels, learned=True)
        assert is_inside(hits.query_box, box)
        assert hits[0].label == kind
        named += [likely.label == kind for likely in hits.differential[:1]]
    # With so few examples, about one picture in fifteen is taken for unfamiliar.
    assert named.count(True) == len(named) >= 7


def test_the_proposed_box_gives_the_same_hits_when_it_is_drawn(lesions):
    pixels, _, _ = planted(100)
    proposed = lesions.search(pixels)
    drawn = lesions.search(pixels, box=proposed.query_box)
    assert drawn.query_box is None
    assert list(drawn) == list(proposed)


def test_a_proposed_box_is_trusted_less_than_one_that_is_drawn(lesions):
    pixels, _, _ = planted(100)
    proposed = lesions.search(pixels, learned=True)
    drawn = lesions.search(pixels, box=proposed.query_box, learned=True)
    assert 0.5 < proposed.differential[0].probability < drawn.differential[0].probability


def test_a_picture_without_a_lesion_gets_no_differential(lesions):
    hits = lesions.search(tissue(100), learned=True)
    assert hits.differential == []
    assert hits.withheld


@pytest.mark.parametrize("order", ["LPS", "RAS", "PLS"])
def test_in_a_volume_the_slice_and_box_are_those_that_a_user_would_give(lesions, tmp_path, order):
    voxels, mask, kind = planted_volume(101, at=3)
    path = volume_file(tmp_path / "query.nii.gz", voxels, order)
    hits = lesions.search(path, learned=True)
    stored = sitk.GetArrayFromImage(sitk.ReadImage(volume_file(tmp_path / "m.nii", mask, order)))
    x, y, width, height = hits.query_box
    assert stored[hits.query_slice, y + height // 2, x + width // 2]
    assert hits[0].label == kind
    assert hits.withheld
    assert list(lesions.search(path, box=hits.query_box, slice=hits.query_slice)) == list(
        lesions.search(path)
    )


def test_in_a_dicom_series_the_box_is_on_a_slice_as_it_was_acquired(lesions, tmp_path):
    """Its voxels are cubes, so that without a box it would be viewed in other, axial slices."""
    voxels, _, _ = planted_volume(100, at=1)
    sagittal = slices(voxels, (0, 1, 0, 0, 0, -1), Modality="MR", PixelSpacing=[3, 3])
    written(tmp_path / "series", sagittal)
    hits = lesions.search(tmp_path / "series")
    assert hits.query_slice == 1
    assert is_inside(hits.query_box, planted(100)[1])


def test_a_lone_dicom_slice_is_boxed_in_its_stored_pixels(lesions, tmp_path):
    voxels, _, _ = planted_volume(100)
    [path] = written(tmp_path / "slice", slices(voxels[2:3], (-1, 0, 0, 0, -1, 0), Modality="MR"))
    hits = lesions.search(path)
    assert is_inside(hits.query_box, planted(100)[1])
    assert hits.query_slice is None


@pytest.mark.parametrize("count", [1, 8])
def test_the_querys_own_patient_never_teaches_its_box(tmp_path, tiny, count):
    """Whether that patient's boxes are right or wrong, the proposal is the same."""
    pixels, _, _ = planted(100)
    found = []
    for name, corner in (("a", 10), ("b", 70)):
        with Collection(tmp_path / name) as collection:
            collection.add(boxed_pictures(tmp_path / "sources", 12), settings=tiny)
            store = collection._store
            [held] = store.methods.held().values()
            own = store.lesions.surveyed(held.features)[:count]
            with store.database.transaction(write=True):
                store.parts.drop(FINDER + held.features)
                for number in own.tolist():
                    box = np.array([corner, corner, 20, 20]) / 100
                    store.lesions.save_survey(held.features, number, {"box": box})
            with store.database.transaction():
                finder = LesionFinder.of(store, collection._searcher.method(None))
                found.append([finder.find([Image.fromarray(pixels)], out) for out in (own, [])])
    (without_a, with_a), (without_b, with_b) = found
    assert without_a.box.tolist() == without_b.box.tolist()
    assert with_a.score != with_b.score
    assert without_a.score == without_b.score


def test_a_search_leaves_out_the_examples_of_the_querys_patient(lesions, monkeypatch):
    excluded, find = [], LesionFinder.find

    def noting(self, images, numbers):
        excluded.extend(lesions._store.cases.numbered(numbers))
        return find(self, images, numbers)

    monkeypatch.setattr(LesionFinder, "find", noting)
    lesions.search(Entry(planted(100)[0], patient="P3"), include_same_patient=True)
    lesions.search(planted(4)[0])
    assert {record.facts.patient for record in excluded} == {"P3", "P4"}


def test_remove_erases_what_was_learnt_of_a_case(lesions):
    store, [case] = lesions._store, lesions.search(where="patient=P3")
    number, [held] = store.cases.with_id(case.id).number, store.methods.held().values()
    [overview] = store.lesions.overviews([number])
    [tokens] = store.lesions.survey_field(held.features, [number], "")
    traces = [overview.jpeg[700:760], tokens.tobytes()[500:560], finder_of(lesions)[5000:5060]]
    assert all(trace in stored_bytes(lesions) for trace in traces)
    lesions.remove(case.id)
    assert not any(trace in stored_bytes(lesions) for trace in traces)
    pixels, box, _ = planted(100)
    assert is_inside(lesions.search(pixels).query_box, box)


def test_no_overview_is_kept_of_a_picture_that_may_show_a_name(empty, tmp_path):
    pixels, box, _ = planted(0)
    flagged = save_dicom(tmp_path / "a.dcm", pixels, BurnedInAnnotation="YES")
    empty.add([Entry(flagged, box=box), Entry(planted(1)[0], box=box)], methods=["gfm"])
    assert len(empty._store.lesions.with_overviews()) == len(empty) - 1 == 1


def test_without_overviews_as_after_a_migration_nothing_is_guessed(lesions):
    store = lesions._store
    with store.database.transaction(write=True):
        store.parts.drop(OVERVIEW)
        store.lesions.drop_features(next(iter(store.methods.held().values())).features)
    hits = lesions.search(planted(100)[0], learned=True)
    assert (hits.query_box, hits.differential) == (None, [])
    assert "Mark its lesion" in hits.withheld


@pytest.mark.parametrize("method", ["deep", "gfm"])
def test_with_too_little_to_learn_from_whole_is_compared_with_whole(empty, tmp_path, tiny, method):
    manifest = boxed_pictures(tmp_path / "sources", FEWEST_PATIENTS - 1)
    empty.add(manifest, methods=[method], settings=tiny if method == "deep" else {})
    shutil.rmtree(tmp_path / "sources")
    for n in (2, 5, 6):
        hits = empty.search(planted(n)[0] + np.uint8(1), learned=True)
        assert hits[0].patient == f"P{n}"
        assert (hits.query_box, hits.differential) == (None, [])
        assert "whole pictures were compared" in hits.withheld


def test_an_indexed_picture_without_a_mark_gets_a_box_too(lesions, tmp_path):
    pixels, box, _ = planted(100)
    lesions.add(path := save(tmp_path / "puzzle.png", pixels))
    hits = lesions.search(path)
    assert is_inside(hits.query_box, box)
    assert hits.case.id not in [hit.id for hit in hits]


def test_the_box_is_in_the_json_on_the_terminal_and_on_the_sheet(lesions, tmp_path, cli):
    pixels, box, _ = planted(100)
    words = "search", save(tmp_path / "query.png", pixels), "-c", lesions.folder
    found = cli(*words, "--json").json["query_box"]
    assert is_inside(found, box)
    assert f"--box {','.join(map(str, found))}" in cli(*words).out
    shown = np.asarray(Image.open(io.BytesIO(lesions.search(pixels).picture)), int)
    drawn = np.argwhere(abs(shown - OUTLINE).sum(2) < 60)[:, ::-1] * len(pixels) / len(shown)
    assert [*drawn.min(0), *np.ptp(drawn, axis=0)] == pytest.approx(found, abs=2)


def test_an_upload_gets_the_box_over_http(lesions, tmp_path):
    pixels, _, _ = planted(100)
    path = save(tmp_path / "query.png", pixels)
    with serving(lesions) as client:
        upload = uploaded(client, path)["upload"]
        reply = client.post("/api/search", json={"upload": upload, "learned": True}).json()
    assert reply["query_box"] == lesions.search(pixels).query_box


def test_evaluate_scores_unmarked_queries_as_a_search_answers_them(lesions, tmp_path):
    rows = [(save(tmp_path / f"{n}.png", planted(n)[0]), planted(n)[2]) for n in range(100, 106)]
    queries = table(tmp_path / "queries.csv", [("path", "label"), *rows])
    figures = evaluate(lesions, queries=queries, learned=True)["deep"]
    answers = lesions.search_many(queries, learned=True)
    stated = [likely.probability for hits in answers for likely in hits.differential[:1]]
    assert figures["accuracy"] == figures["p@1"] == 1
    assert figures["ece"] == pytest.approx(1 - np.mean(stated), abs=0.01)
