import numpy as np
import pytest
from PIL import Image
from samples import KINDS, central, picture
from vlsift.sift.sift import sift as vlfeat

from likecase import Picture, Region
from likecase.features.local import Local
from likecase.features.sift import sift_grid


def reference(image, points):
    frames = np.array([(y, x, 4, 0) for y, x in points], np.float32)
    _, descriptors = vlfeat(image.astype(np.float32), frames=frames, compute_descriptor=True)
    return descriptors.astype(int)


def nearest_hundred():
    pixels = [(y, x) for y in range(33) for x in range(33)]
    return sorted(sorted(pixels, key=lambda p: (p[0] - 16) ** 2 + (p[1] - 16) ** 2)[:100])


@pytest.mark.parametrize("kind", KINDS)
def test_crop_gets_vlfeats_descriptors_at_its_hundred_central_pixels(kind):
    crop = picture(kind, shape=(33, 33))
    found = Local()(Picture(Image.fromarray(crop)))
    assert np.abs(found - reference(crop, nearest_hundred())).max() <= 2


def test_real_nodules_get_vlfeats_descriptors(data):
    for path in sorted((data / "lung-nodules" / "images").iterdir())[::10]:
        crop = np.asarray(Image.open(path))
        assert np.abs(central(crop) - reference(crop, nearest_hundred())).max() <= 2


@pytest.mark.parametrize("shape", [(192, 131), (47, 90)])
def test_grid_equals_vlfeat_up_to_the_edges(shape):
    image = picture(shape=shape)
    ys, xs = range(1, shape[0] - 2, 11), range(2, shape[1] - 2, 7)
    expected = reference(image, [(y, x) for y in ys for x in xs])
    assert np.abs(sift_grid(image, xs, ys) - expected).max() <= 2


def test_ramp_has_the_known_descriptor():
    ramp = np.tile(np.arange(33), (33, 1))
    cells = sift_grid(ramp, range(16, 17), range(16, 17)).reshape(4, 4, 8).astype(int)
    known = [[28, 138, 133, 19], [108, 210, 210, 72], [103, 210, 210, 69], [17, 85, 82, 11]]
    assert np.abs(cells[..., 0] - known).max() <= 1
    assert not cells[..., 1:].any()


@pytest.mark.parametrize("shape", [(33, 33), (300, 200), (1, 1), (2, 900)])
def test_flat_picture_of_any_shape_gives_zeros(shape):
    found = Local()(Picture(Image.fromarray(np.full(shape, 255, np.uint8))))
    assert found.shape[1:] == (128,)
    assert len(found)
    assert not found.any()


@pytest.mark.parametrize("region", [Region(40, 30), Region(36, 26, 9, 9)])
def test_small_lesion_is_described_by_the_papers_crop_around_it(region):
    image = picture()
    found = Local()(Picture(Image.fromarray(image), region))
    assert np.array_equal(found, central(image[14:47, 24:57]))


def test_wider_crop_gives_the_uncropped_descriptors():
    image = picture(shape=(129, 129))
    found = Local(crop=129)(Picture(Image.fromarray(image), Region(64, 64)))
    assert np.abs(found - reference(image, np.add(nearest_hundred(), 48))).max() <= 2


def test_zoom_takes_the_same_points_on_an_enlarged_crop():
    crop = Image.fromarray(picture(shape=(33, 33)))
    enlarged = np.asarray(crop.resize((99, 99), Image.Resampling.BICUBIC))
    expected = reference(enlarged, 3 * np.array(nearest_hundred()) + 1)
    assert np.abs(Local(zoom=3)(Picture(crop)) - expected).max() <= 2


def test_large_picture_gets_a_dense_grid():
    assert Local()(Picture(Image.fromarray(picture(shape=(400, 400))))).shape == (256, 128)
