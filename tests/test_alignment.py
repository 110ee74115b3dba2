"""The steps that confirm a copy, on pictures whose true transform is known."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from samples import photograph

from likecase.arrays import unit
from likecase.audit.alignment import FINE, aligned
from likecase.audit.comparison import compared
from likecase.audit.keypoints import keypoints
from likecase.audit.matching import matched
from likecase.audit.previews import Preview
from likecase.ranking import neighbour_graph as graph


def captioned(image):
    image = image.copy()
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 135, 160, 155), 0)
    draw.text((5, 138), "Figure 3. An example", 255)
    return image


CHANGES = {
    "shifted": lambda image: image.crop((-9, 6, 151, 166)),
    "cropped": lambda image: image.crop((30, 12, 150, 140)),
    "close-up": lambda image: image.crop((45, 45, 115, 115)).resize((160, 160)),
    "padded": lambda image: ImageOps.expand(image, (30, 5, 2, 20), 255),
    "stretched": lambda image: image.resize((100, 130)),
    "turned": lambda image: image.rotate(25, Image.Resampling.BICUBIC),
    "transposed": lambda image: image.transpose(Image.Transpose.TRANSPOSE),
    "inverted": ImageOps.invert,
    "darkened": lambda image: image.point(lambda grey: 255 * (grey / 255) ** 1.8),
    "captioned": captioned,
}


def difference(*images):
    def preview(image):
        image.save(file := io.BytesIO(), "JPEG", quality=85)
        return Preview(file.getvalue())

    previews = np.array([preview(image) for image in images])
    points = np.array([keypoints(each.content) for each in previews])
    evidence = compared(np.array([[0, 1]]), points, previews.__getitem__, np.array([False]))
    return evidence["difference"][0]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_confirmed_and_another_picture_is_not(change):
    original, other = (Image.fromarray(photograph(seed)) for seed in (0, 1))
    assert difference(original, CHANGES[change](original)) <= 1
    assert difference(original, CHANGES[change](other)) > 1


def test_a_neighbouring_slice_aligns_but_is_no_copy():
    slice, beyond = photograph(0).astype(float), photograph(1)
    neighbour = (0.85 * slice + 0.15 * beyond).astype(np.uint8)
    assert 1 < difference(Image.fromarray(photograph(0)), Image.fromarray(neighbour)) < np.inf


def test_a_known_transform_is_recovered_to_a_third_of_a_pixel():
    source, true = Image.fromarray(photograph()), np.array([[-0.8, 0.3, 120], [0.3, 0.8, -5]])
    copy = source.transform((130, 130), Image.Transform.AFFINE, true.ravel().tolist(), 3)
    [matches], [guess] = matched(keypoints(copy)[None], keypoints(source)[None])
    found = aligned(copy, source, np.vstack([guess, [0, 0, 1]]), FINE, 3).transform[:2]
    corners = [[0, 0, 130, 130], [0, 130, 0, 130], [1, 1, 1, 1]]
    assert matches >= 10
    assert abs((found - true) @ corners).max() < 0.33


@pytest.mark.parametrize("shape", [(1, 1), (1, 190), (190, 2), (3, 3), (9, 9), (64, 64)])
def test_tiny_thin_and_flat_pictures_are_no_copies_and_break_nothing(shape):
    noise = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    assert difference(*map(Image.fromarray, noise)) > 1
    assert difference(*(Image.new("L", shape, grey) for grey in (0, 90))) > 1


@pytest.mark.parametrize("exact", [np.inf, 0])
def test_the_neighbour_graph_finds_planted_twins(exact, monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(1000, 16))
    points = np.vstack([points, points + random.normal(0, 0.02, points.shape)])
    monkeypatch.setattr(graph, "EXACT", exact)
    places, cosines = graph.neighbour_graph(points, 2)
    assert places[:, 0].tolist() == np.roll(np.arange(2000), 1000).tolist()
    assert cosines[:, 1] == pytest.approx(
        np.vecdot(*unit(points[[range(2000), places[:, 1]]])), 0.01
    )
