"""A query's region, sought in cases without marks. A patch is planted, so its place is known."""

import io

import numpy as np
import pytest
from PIL import Image
from samples import dataset, item, picture, save, stored_bytes, table
from scan_samples import AXIAL, CORONAL, SAGITTAL, anatomy, slices, written
from stand_ins import EVERY, tiny  # noqa: F401

from likecase import Collection, Entry, evaluate
from likecase.cases.picture import OUTLINE
from likecase.ranking import sketches
from likecase.ranking.regions import Whitening, best_boxes, template
from likecase.sources.cache import SourceCache
from likecase.sources.expanding import Expander
from likecase.sources.reading import read

SIDE, SPOT = 168, 42
BARS = np.indices((SPOT, SPOT))[0] // 7 % 2
PLACES = {3: (14, 98), 7: (112, 28)}
QUERY_BOX = (56, 56, SPOT, SPOT)


def scene(seed, at=None):
    pixels = 64 + picture("blot", seed, (SIDE, SIDE)) // 2
    if at:
        pixels[at[1] : at[1] + SPOT, at[0] : at[0] + SPOT] = 255 * BARS
    return pixels


@pytest.fixture
def scenes(empty, tmp_path, tiny):  # noqa: F811
    paths = [save(tmp_path / "scenes" / f"{n}.png", scene(n, PLACES.get(n))) for n in range(12)]
    # A random network knows the bars again only where they meet its patches alike.
    empty.add(paths, settings=tiny | {"grid": SIDE // 14})
    return empty


def test_a_window_is_found_where_its_tokens_are():
    maps = np.zeros((2, 8, 8, 2), np.float32)
    maps[..., 0] = 1
    maps[0, 1:3, 4:8] = maps[1, 6:8, 0:4] = 0, 1
    wanted = template(maps[0], np.array([4, 1, 4, 2]) / 8)
    scores, boxes = best_boxes(maps @ wanted, np.array([4, 2]) / 8)
    assert (wanted.tolist(), scores.tolist()) == ([0, 1], pytest.approx([1, 1], abs=0.1))
    assert 8 * boxes == pytest.approx(np.array([[4, 1, 4, 2], [0, 6, 4, 2]]), abs=0.2)


def test_rough_cosines_are_near_the_true_ones():
    random = np.random.default_rng(0)
    maps = (3 + random.normal(size=(20, 8, 8, 64)) * np.linspace(1, 3, 64)).astype(np.float32)
    whitened = Whitening(maps)
    tokens = whitened(maps)
    wanted = tokens[0, 0, 0]
    assert whitened.rough_cosines(maps, wanted) == pytest.approx(tokens @ wanted, abs=0.2)
    assert abs(whitened.rough_cosines(maps, wanted) - tokens @ wanted).mean() < 0.02


@pytest.mark.parametrize("large", [10**6, 4])
def test_the_pictures_with_the_region_come_first_with_its_box(scenes, monkeypatch, large):
    monkeypatch.setattr(sketches, "LARGE", large)
    hits = Collection(scenes.folder).search(scene(50, QUERY_BOX), box=QUERY_BOX, **EVERY)
    found = {int(hit.path.stem): hit.to_json()["box"] for hit in hits[:2]}
    assert found == {n: pytest.approx([*at, SPOT, SPOT], abs=7) for n, at in PLACES.items()}
    assert (len(hits), all(hit.region for hit in hits)) == (12, True)


def test_the_box_is_drawn_and_can_be_indexed_as_a_lesion(scenes, tmp_path, tiny):  # noqa: F811
    hits = scenes.search(scene(50, QUERY_BOX), box=QUERY_BOX, k=1)
    drawn = np.asarray(Image.open(io.BytesIO(hits.tiles()[1].picture())), int)
    rows, columns = np.nonzero(abs(drawn - OUTLINE).sum(2) < 90)
    bounds = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) * SIDE / len(drawn)
    assert bounds == pytest.approx(hits[0].region.bounds, abs=2)
    hits.to_csv(tmp_path / "hits.csv")
    (lesions := Collection(tmp_path / "lesions")).add(tmp_path / "hits.csv", settings=tiny)
    assert [case.region for case in lesions] == [hits[0].region]


def test_a_whole_query_gets_no_boxes_and_patches_take_under_20_kb(scenes):
    assert not any(hit.region for hit in scenes.search(scene(50)))
    sql = "SELECT sum(length(data)) FROM contents WHERE name GLOB 'patches *' GROUP BY number"
    assert all(18_000 < size < 20_000 for (size,) in scenes._store.database.rows(sql))


def test_a_marked_case_among_them_keeps_its_own_box(scenes):
    scenes.add(Entry(scene(60, (70, 70)), box=(70, 70, SPOT, SPOT), label="marked"))
    hits = scenes.search(scene(50, QUERY_BOX), box=QUERY_BOX, k=3)
    [marked] = [hit for hit in hits if hit.label]
    assert (marked.region.numbers, marked.outline) == ((70, 70, SPOT, SPOT), None)


def test_crops_of_lesions_are_compared_whole(empty, tiny):  # noqa: F811
    crops = [scene(n, QUERY_BOX)[35:119, 35:119] for n in range(8)]
    empty.add(crops, settings=tiny)
    assert not any(hit.region for hit in empty.search(scene(50, QUERY_BOX), box=QUERY_BOX))


def test_removal_erases_the_patches(scenes):
    [(trace,)] = scenes._store.database.rows(
        "SELECT substr(data, 99, 64) FROM contents WHERE number = 1 AND field = '0'"
    )
    scenes.remove(next(iter(scenes)))
    assert trace not in stored_bytes(scenes)


def test_a_series_is_found_by_the_slice_that_has_the_region(empty, tmp_path, tiny):  # noqa: F811
    def series(seed, number=None, at=None):
        voxels = anatomy(seed, (4, SIDE, SIDE)) // 8
        if at:
            voxels[number, at[1] : at[1] + SPOT, at[0] : at[0] + SPOT] = 2000 * BARS - 1000
        tags = {"SeriesInstanceUID": f"1.{seed}", "PixelSpacing": [1, 1]}
        return written(tmp_path / str(seed), slices(voxels, **tags))[0].parent

    coarse = written(tmp_path / "coarse", slices(anatomy(9)))[0].parent
    empty.add(series(1), wanted := series(2, 2, (98, 14)), series(3), coarse, settings=tiny)
    hit, *others = empty.search(series(4, 1, QUERY_BOX), box=QUERY_BOX, slice=1)
    assert [bool(other.region) for other in others] == [True] * 3
    assert (hit.path, hit.slice, hit.to_row()["slice"]) == (wanted, 2, 2)
    assert hit.region.numbers == pytest.approx((98, 14, SPOT, SPOT), abs=7)


def corners(seen):
    left, top, width, height = seen.box
    shares = np.array([[left, top, 1], [left + width, top + height, 1]])
    return np.sort(np.reshape(seen.placed, (2, 3)) @ shares.T).T.ravel()


@pytest.mark.parametrize(
    ("orientation", "along"),
    [
        *((plane, None) for plane in (AXIAL, CORONAL, SAGITTAL)),
        *((turned, None) for turned in ((-1, 0, 0, 0, -1, 0), (0, 1, 0, -1, 0, 0))),
        (AXIAL, (0.5, -0.5, 1)),
    ],
)
def test_a_slices_frame_leads_back_to_the_pixels_that_were_marked(tmp_path, orientation, along):
    written(tmp_path, slices(anatomy(0), orientation, along=along))
    [entry] = Expander(SourceCache())(Entry(tmp_path, box=(30, 6, 12, 8), slice=4))
    assert corners(read(entry).key) == pytest.approx((30, 6, 42, 14), abs=0.7)


def test_so_does_that_of_a_cropped_ultrasound():
    names = [f"RegionLocation{end}" for end in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    region = item(RegionSpatialFormat=1, **dict(zip(names, (10, 20, 59, 49), strict=True)))
    scan = dataset(picture(), Modality="US", SequenceOfUltrasoundRegions=[region])
    assert corners(read(Entry(scan, box=(15, 25, 8, 9)))) == pytest.approx((15, 25, 23, 34))


def test_evaluation_seeks_a_querys_region_as_a_search_does(scenes, tmp_path):
    for case in scenes:
        scenes.label("bars" if int(case.path.stem) in PLACES else "plain", case)
    query = save(tmp_path / "query.png", scene(20, QUERY_BOX[:2]))
    rows = [("path", "label", "x", "y", "width", "height"), (query, "bars", *QUERY_BOX)]
    figures = evaluate(scenes, queries=table(tmp_path / "q.csv", rows), trec=tmp_path)
    ranking = [line.split()[2] for line in (tmp_path / "deep.run").read_text().splitlines()]
    hits = scenes.search(query, box=QUERY_BOX, **EVERY)
    assert all(hit.outline for hit in hits)
    assert (ranking, figures["deep"]["map"]) == ([hit.id for hit in hits], 1)
