import subprocess
import sys

import numpy as np
import pyefd
import pytest
from PIL import Image
from scipy import ndimage
from skimage import color, measure
from sklearn.mixture import GaussianMixture

from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.evaluation.paper.blob_figure import draw_blobs
from likecase.features.blobs import Blobs, appearance, mixture, segment
from likecase.features.blobs.ellipse import contour, first_harmonic
from likecase.features.blobs.regions import connected, majority, regions
from likecase.results.sheets import GAP
from likecase.settings import with_settings


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def picture(pixels, **others):
    return Picture(Image.fromarray(np.asarray(pixels, np.uint8)), **others)


def disc(inside=(200, 30, 30), outside=(20, 20, 90)):
    """Of radius 30 around x = 120, y = 60, at the working size."""
    y, x = np.mgrid[:144, :192]
    return np.where((np.hypot(x - 120, y - 60) <= 30)[..., None], inside, outside).squeeze()


def smoothed(plane, sigma):
    return ndimage.gaussian_filter(plane, sigma, mode="nearest", radius=int(np.ceil(3 * sigma)))


def literal_texture(lightness, sigma):
    """The paper's equations 1 to 4, window by window."""
    radius = int(np.ceil(3 * sigma))
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    weights = np.outer(bell, bell).ravel() / bell.sum() ** 2
    gradients = np.stack(np.gradient(np.pad(lightness, 1, mode="edge")), -1)[1:-1, 1:-1]
    gradients = np.pad(gradients, [(radius, radius), (radius, radius), (0, 0)], mode="edge")
    planes = np.empty((3, *lightness.shape))
    for y, x in np.ndindex(lightness.shape):
        window = gradients[y : y + len(bell), x : x + len(bell)].reshape(-1, 2)
        (small, large), axes = np.linalg.eigh(window.T * weights @ window)
        plus, minus = (weights @ np.maximum(sign * window @ axes[:, 1], 0) for sign in (1, -1))
        polarity = abs(plus - minus) / (plus + minus)
        planes[:, y, x] = polarity, 1 - small / large, 2 * np.sqrt(large + small)
    return planes


@pytest.mark.parametrize("pixels", [noise(20, 30, 3), noise(20, 30)], ids=["colour", "grey"])
def test_lab_equals_scikit_images(pixels):
    image = Image.fromarray(pixels)
    expected = color.rgb2lab(np.asarray(image.convert("RGB")))
    assert np.moveaxis(100 * appearance.lab(image), 0, 2) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("shape", [(70, 45), (1, 40), (3, 2)])
def test_blur_equals_scipys(shape):
    plane = noise(*shape).astype(np.float32)
    assert appearance.blur(plane, 3.5) == pytest.approx(smoothed(plane, 3.5), abs=1e-3)


@pytest.mark.parametrize("sigma", [0.5, 1.5, 3.5])
def test_texture_follows_the_papers_equations(sigma):
    lightness = smoothed(noise(24, 36) / 255, 1)
    found = appearance.texture(appearance.gradient_terms(lightness.astype(np.float32)), sigma)
    expected = literal_texture(lightness, sigma)
    assert found[0] == pytest.approx(expected[0], abs=0.015)
    assert found[1:] == pytest.approx(expected[1:], abs=1e-4)


def test_an_edge_has_polarity_and_stripes_have_none():
    x = np.tile(np.arange(64, dtype=np.float32), (8, 1))
    edge, stripes = (
        appearance.texture(appearance.gradient_terms(lightness), 3.5)[:2, 4, 32]
        for lightness in (np.clip(x - 31, 0, 1), x // 2 % 2)
    )
    assert edge == pytest.approx([1, 1], abs=0.01)
    assert stripes == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("polarities", "contrast", "scale"),
    [
        ([1, 0.8, 0.5, 0.49, 0.3, 0.3, 0.3, 0.3], 0.06, 2),
        ([1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3], 0.06, 7),
        ([1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3], 0.04, 0),
    ],
)
def test_the_scale_is_where_polarity_first_settles_unless_uniform(polarities, contrast, scale):
    planes = np.reshape(polarities, (8, 1, 1))
    assert appearance.selected_scale(planes, np.full((8, 1, 1), contrast)).item() == scale


def test_colour_and_texture_come_from_each_pixels_own_scale():
    colour = appearance.lab(Image.fromarray(noise(20, 24, 3)))
    terms = appearance.gradient_terms(colour[0])
    by_scale = np.array(
        [
            [*(smoothed(plane, sigma) for plane in colour), *appearance.texture(terms, sigma)]
            for sigma in appearance.SCALES
        ]
    )
    scale = appearance.selected_scale(by_scale[:, 3], by_scale[:, 5])
    assert len(np.unique(scale)) > 2
    raw = appearance.appearance(colour, modulated=False)
    assert raw == pytest.approx(np.choose(scale, by_scale), abs=1e-5)
    assert appearance.appearance(colour, modulated=True)[3:5] == pytest.approx(raw[3:5] * raw[5])


@pytest.mark.parametrize("components", [2, 3, 5])
def test_em_and_mdl_agree_with_scikit_learn(components):
    random = np.random.default_rng(components)
    rows = np.concatenate(
        [
            random.normal(size=(300 + 50 * k, 4)) @ random.normal(size=(4, 4)) + 6 * k
            for k in range(components)
        ]
    )
    rows = (rows - rows.mean(0)) / rows.std(0)
    peer = GaussianMixture(components, reg_covar=1e-4, n_init=3, random_state=0).fit(rows)
    found = mixture.cluster(rows.T.astype(np.float32))
    assert found.components == components
    assert found.log_likelihood == pytest.approx(peer.score(rows), abs=1e-3)
    assert (
        np.mean(found.labels == np.argsort(np.argsort(peer.means_[:, 0]))[peer.predict(rows)])
        > 0.999
    )


def test_the_majority_filter_removes_a_speck_and_keeps_a_straight_boundary():
    halves = np.repeat([[0, 0, 0, 1, 1, 1]], 5, axis=0)
    specked = halves.copy()
    specked[2, 1] = 2
    assert (majority(specked) == halves).all()


def test_regions_are_4_connected_and_ordered_by_area_then_by_place():
    classes = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert connected(classes).tolist() == [[3, 1, 1], [2, 0, 0], [2, 0, 0]]


def test_regions_under_half_a_percent_are_dropped():
    classes = np.zeros((20, 20), int)
    classes[3, 3] = classes[9, 9:11] = 1
    assert connected(classes)[[3, 9], [3, 9]].tolist() == [-1, 1]


def test_boundaries_move_onto_the_edge_in_colour():
    x = np.tile(np.arange(40), (20, 1))
    colour = appearance.lab(picture(255 * (x >= 23)).image)
    assert (regions((x >= 20).astype(int), colour) == (x >= 23)).all()


def test_a_quadrilateral_has_its_known_ellipse():
    polygon = np.array([(0, 0), (6, 1), (6, 1), (4, 5), (1, 2)], float)
    expected = 3.07237, 1.96923, 2.72431, 1.83735, 0.53777
    assert first_harmonic(polygon) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("blur", [0, 1, 3])
def test_ellipses_equal_pyefds_on_the_contour_without_holes(blur):
    pieces = ndimage.label(smoothed(noise(40, 50) / 255, blur) > 0.48)[0]
    mask = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    filled = ndimage.binary_fill_holes(mask, np.ones((3, 3)))
    [border] = (points[:, ::-1] - 1 for points in measure.find_contours(np.pad(filled, 1), 0.5))
    harmonics = pyefd.elliptic_fourier_descriptors(border, order=1)
    axes, sizes, _ = np.linalg.svd(harmonics.reshape(2, 2))
    angle = np.arctan(axes[1, 0] / axes[0, 0]) % np.pi
    expected = *pyefd.calculate_dc_coefficients(border), *sizes, angle
    assert first_harmonic(contour(mask)) == pytest.approx(expected, abs=1e-6)


def test_a_disc_is_a_region_with_its_colour_centre_and_radius():
    rows = Blobs()(picture(disc())).reshape(10, 11)
    red = rows[rows[:, 1].argmax()]
    assert 100 * red[:3] == pytest.approx(color.rgb2lab(np.uint8([200, 30, 30])), abs=3)
    assert 192 * red[6:10] == pytest.approx([120, 60, 30, 30], abs=1.5)


@pytest.mark.parametrize("shade", [0, 128, (255, 255, 255), (10, 200, 90)])
def test_a_flat_picture_is_one_region_without_texture(shade):
    rows = Blobs()(picture(disc(shade, shade))).reshape(10, 11)
    assert not rows[1:].any()
    assert not rows[0, 3:6].any()
    assert rows[0, [6, 7, 10]] == pytest.approx([95.5 / 192, 71.5 / 192, 0])


@pytest.mark.parametrize("modulated", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 3), (1, 700), (700, 1, 3), (192, 40)], ids=str)
def test_any_picture_gives_the_same_110_finite_values_each_time(shape, modulated):
    first, second = (Blobs(modulated)(picture(noise(*shape))) for _ in range(2))
    assert (first.shape, first.dtype) == ((110,), np.float32)
    assert np.isfinite(first).all()
    assert first.any()
    assert (first == second).all()


def test_one_coloured_pixel_on_black_does_not_break_the_mixture():
    pixels = np.zeros((192, 192, 3))
    pixels[50, 50] = 255, 0, 255
    assert np.isfinite(Blobs()(picture(pixels))).all()


def test_grey_is_the_same_whether_stored_as_grey_or_as_colour():
    grey = picture(disc(200, 40))
    values = Blobs()(grey)
    assert not values.reshape(10, 11)[:, 1:3].any()
    assert Blobs()(Picture(grey.image.convert("RGB"))) == pytest.approx(values, abs=1e-5)


def test_an_invisible_tint_is_left_out_of_the_mixture():
    def cluster(points):
        assert len(points) == 6
        return mixture.Clustering(np.zeros(points.shape[1], int), 1, 0)

    segment(picture(disc((200, 200, 201), (40, 41, 40))), cluster=cluster)


def test_a_marked_lesion_is_described_with_half_as_much_again_around_it():
    marked = picture(disc(), region=Region(90, 30, 60, 60))
    assert (Blobs()(marked) == Blobs()(picture(disc()[15:105, 75:165]))).all()


def test_raw_texture_has_its_own_key():
    assert with_settings(Blobs(), {"modulated": "0"}).key != Blobs().key


def test_importing_the_stage_does_not_load_scipy():
    code = "import sys, likecase.features.blobs; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_figure_shows_the_disc_in_the_picture_and_as_an_ellipse():
    figure = draw_blobs(picture(disc()))
    assert figure.size == (3 * 384 + 4 * GAP, 288 + 2 * GAP)
    for panel in 0, 2:
        centre = GAP + panel * (384 + GAP) + 240, GAP + 120
        assert figure.getpixel(centre) == pytest.approx((200, 30, 30), abs=8)


def test_the_figure_withholds_a_picture_with_burned_in_text():
    figure = draw_blobs(picture(disc(), header={"burned_in": "YES"}))
    assert figure.crop((GAP, GAP, GAP + 384, GAP + 288)).getbbox() is None
