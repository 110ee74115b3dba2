from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from likecase.cases import views
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.cases.scan import Scan
from likecase.cases.volume import Lesion, Volume
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.training import Training
from likecase.features.network.stages import PooledTokens
from likecase.features.network.volumes import lesion_planes
from likecase.features.outlines import outline
from likecase.features.sift3d import descriptors, sift3d


def scan(voxels, spacing=(1, 1, 1), lesion=None, *, hounsfield=True):
    return Volume(voxels, spacing, hounsfield, tuple(range(len(voxels))), lesion)


def texture(shape, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return (300 * noise / noise.std()).astype(np.float32)


def ball(diameter, spacing=(2, 0.7, 0.7), inside=40, outside=-850, **options):
    """A noisy ball with its mask, in the middle of a cube four times as wide."""
    halves = [round(2 * diameter / step) for step in spacing]
    z, y, x = np.ix_(*(np.arange(-n, n + 1) * s for n, s in zip(halves, spacing, strict=True)))
    mask = z * z + y * y + x * x <= diameter**2 / 4
    voxels = np.where(mask, inside, outside) + np.random.default_rng(0).normal(0, 10, mask.shape)
    lesion = Lesion(tuple(halves), (diameter,) * 3, mask)
    return scan(voxels.astype(np.int16), spacing, lesion, **options)


def marked(volume, extent):
    return replace(volume, lesion=Lesion(volume.lesion.centre, extent))


def test_a_tissue_has_one_grey_whatever_else_the_ct_slice_holds():
    # 40 HU lies halfway from −160 to 240, whose greys are 50 and 230.
    for values, greys in ([40, 240], [140, 230]), ([40, -3024, 3071, np.nan], [140, 0, 255, 0]):
        assert np.asarray(views.shown(scan(np.array([[values]]))).image).tolist() == [greys]


def test_an_mr_slice_looks_the_same_alone_and_under_another_gain():
    voxels = texture((3, 30, 30)) * np.float32([1, 2, 9])[:, None, None]
    among = views.shown(scan(voxels, hounsfield=False), 1)
    alone = views.shown(scan(voxels[1:2] * 4, hounsfield=False))
    assert alone.content() == among.content()


def test_a_shown_slice_has_square_pixels_and_the_lesion_s_largest_section():
    mask = np.zeros((5, 20, 30), bool)
    mask[1, 5, 11] = mask[3, 4:8, 10:13] = True
    volume = scan(texture(mask.shape), (5, 2, 1), Lesion((2, 5.5, 11), (15, 8, 3), mask))
    assert views.shown(volume).image.size == (30, 40)
    assert views.shown(volume).region == Region(10, 8, 3, 8)
    assert views.shown(volume, 2).region is None
    assert views.shown(marked(volume, (0, 8, 3))).region == Region(10, 8, 3, 8)
    assert views.shown(marked(volume, (0, 8, 3)), 3).region is None
    assert views.shown(marked(volume, None)).region == Region(11, 12)


def test_sampled_slices_span_the_scan_evenly_and_skip_blank_ones():
    voxels = texture((13, 4, 4))
    voxels[:2] = voxels[-2:] = -1000
    assert views.sampled(scan(voxels), 5).tolist() == [2, 4, 6, 8, 10]
    assert views.sampled(scan(voxels)).tolist() == list(range(2, 11))
    assert views.sampled(scan(voxels[:2])).tolist() == [1]


def test_resampling_agrees_with_scipy_inside_and_outside_the_volume():
    values, centre, spacing = texture((6, 9, 11)), (2.5, 4, 1), (2, 0.7, 0.9)
    offsets = [views.steps(20, count) for count in (5, 8, 13)]
    places = [c + o / s for c, o, s in zip(centre, offsets, spacing, strict=True)]
    grid = np.meshgrid(*places, indexing="ij")
    expected = ndimage.map_coordinates(values, grid, order=1, mode="nearest")
    assert views.resampled(values, centre, spacing, offsets) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mark", ["mask", "point", "box"])
@pytest.mark.parametrize(
    "options",
    [
        {"diameter": 8, "spacing": (1, 0.7, 0.7)},
        {"diameter": 30, "spacing": (2.5, 1, 1), "inside": 30, "outside": 110},
        {"diameter": 100, "spacing": (5, 4, 4), "inside": 900, "outside": 300, "hounsfield": False},
    ],
)
def test_a_ball_s_outline_has_its_diameter_however_it_is_marked(options, mark):
    volume, diameter = ball(**options), options["diameter"]
    if mark != "mask":
        volume = marked(volume, (0, diameter, diameter) if mark == "box" else None)
    found = outline(volume)
    assert found.extent == pytest.approx([diameter] * 3, rel=0.2)
    assert found.centre == pytest.approx(volume.lesion.centre, abs=1)


def test_an_estimated_outline_leaves_out_a_vessel():
    volume = marked(ball(16, (1, 1, 1)), None)
    volume.voxels[31:34, 31:34] = 40
    assert outline(volume).extent[2] < 21


def test_planes_show_physical_size_whatever_the_voxels_size():
    def area(volume):
        return [np.count_nonzero(np.asarray(view) > 70) for view, _ in lesion_planes(volume)]

    # A disc of 16 mm in a view of 48 mm and 168 pixels.
    for spacing in (0.5, 0.5, 0.5), (1.5, 0.7, 0.9):
        assert area(ball(16, spacing)) == pytest.approx([np.pi * 28**2] * 3, rel=0.12)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 40, 40), (9, 9, 9)])
@pytest.mark.parametrize("fill", [0, np.nan, np.inf])
@pytest.mark.parametrize("extent", [None, (0, 5, 5)])
def test_a_mark_in_the_corner_of_an_empty_volume_is_still_described(shape, fill, extent):
    voxels = np.full(shape, fill, np.float32)
    volume = scan(voxels, lesion=Lesion((0, 0, 0), extent), hounsfield=False)
    assert len(lesion_planes(volume)) == (3 if shape[0] > 1 else 1)
    assert not sift3d(volume).any()
    assert not sift3d(replace(volume, lesion=None)).any()
    assert views.shown(volume).thumbnail()


def test_slices_and_lesions_are_described_as_pictures_are():
    stage, volume = PooledTokens(), scan(texture((2, 40, 40)))
    series = stage.of_scan(Scan(volume))
    assert np.array_equal(series[1], stage(Picture(views.shown(volume, 1).image)))

    small, large = (stage.of_scan(Scan(ball(size))) for size in (6, 20))
    point = stage.of_scan(Scan(marked(ball(20), None)))
    assert (point.shape, point.dtype) == (series.shape[1:], series.dtype)
    assert np.abs(point - large).mean() < np.abs(point - small).mean()


@pytest.mark.parametrize(("axis", "sign", "direction"), [(2, 1, 0), (2, -1, 3), (0, 1, 14)])
def test_a_ramp_fills_its_own_direction_in_every_cell(axis, sign, direction):
    ramp = sign * np.indices((33, 33, 33), np.float32)[axis]
    cells = descriptors(ramp, [np.zeros(1)] * 3).reshape(8, 16)
    assert cells.argmax(1).tolist() == [direction] * 8
    assert np.ptp(cells.astype(int), axis=0).max() <= 1


def test_3d_descriptors_ignore_contrast_and_follow_a_shift():
    grey, here = texture((45, 45, 45)), [np.zeros(1), np.zeros(1), np.array([3.0])]
    moved = descriptors(2 * np.roll(grey, -3, 2) + 5, [np.zeros(1)] * 3)
    assert np.abs(descriptors(grey, here).astype(int) - moved).max() <= 1


def test_pd_lst_runs_on_lesions_and_whole_scans_together():
    cases = [sift3d(ball(8)), sift3d(scan(texture((20, 40, 40)), (4, 2, 2)))]
    assert [(case.shape, case.dtype) for case in cases] == [
        ((100, 128), np.uint8),
        ((512, 128), np.uint8),
    ]
    encoding = PrunedDictionary(words=20, latent_topics=2, links=0.5, keep=0.5)
    histograms = encoding.encoder(encoding.fit(Training(cases, np.arange(2))))(cases)
    assert histograms.sum(1) == pytest.approx([1, 1])
