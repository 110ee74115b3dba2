import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

from likecase.cases.subject import Subject
from likecase.encoding import dictionary
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.plain import AsIs
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.region_profile import RegionProfile
from likecase.encoding.regions import Bagger, RegionBags, RegionValues
from likecase.encoding.training import Training
from likecase.errors import LikecaseError

REGIONS = [f"{side}_r{number:02}" for side in ("lh", "rh") for number in range(12)]
MEASURES = ["area", "thickness"]
ENCODINGS = [RegionValues(), RegionProfile(), RegionBags(Dictionary(8))]


def subject(grid):
    rows = zip(REGIONS, grid.tolist(), strict=True)
    return Subject(
        {r: {m: v for m, v in zip(MEASURES, row, strict=True) if v == v} for r, row in rows}
    )


def packed(grids):
    return [subject(grid).pack() for grid in grids]


def training(grids):
    return Training(packed(grids), np.arange(len(grids)))


def vectors(encoding, grids, queries=None):
    model = encoding.fit(training(grids))
    assert all(array.dtype.kind in "fU" for array in model.values())
    return encoding.encoder(model)(packed(grids if queries is None else queries))


@pytest.fixture
def groups():
    return np.arange(120) % 2


@pytest.fixture
def grids(groups):
    """Head size sets all areas, and the second group is thinner in a third of its regions."""
    random = np.random.default_rng(0)
    size = random.normal(1, 0.1, (120, 1))
    area = 1000 * (size + random.normal(0, 0.05, (120, 24)))
    thickness = random.normal(2.5, 0.1, (120, 24)) - 0.2 * np.outer(groups, np.arange(24) % 3 == 0)
    return np.stack([area, thickness], -1)


def test_region_values_are_scikit_learns_z_scores_with_gaps_at_the_mean(grids):
    grids[::7, 3, 1] = np.nan
    grids[:, 5, 0] = 0.1
    expected = np.nan_to_num(StandardScaler().fit_transform(grids.reshape(120, -1)))
    np.testing.assert_allclose(vectors(RegionValues(), grids), expected, atol=1e-5)


def test_bags_standardise_each_measure_over_all_regions(grids):
    expected = StandardScaler().fit_transform(grids.reshape(-1, 2)).reshape(120, -1)
    np.testing.assert_allclose(vectors(RegionBags(AsIs()), grids), expected, atol=1e-5)


def test_bag_omits_a_missing_region_and_fills_a_gap_with_the_regions_mean(grids):
    bag = Bagger(RegionBags(AsIs()).fit(training(grids)))
    gappy = grids[0].copy()
    gappy[0] = gappy[1, 0] = np.nan
    assert bag(subject(gappy).pack()).shape == (23, 2)
    usual = np.mean([bag(case)[1, 0] for case in packed(grids)])
    assert bag(subject(gappy).pack())[0, 0] == pytest.approx(usual, abs=1e-5)


def test_full_and_pruned_bags_share_one_dictionary(grids, monkeypatch):
    calls, kmeans = [], dictionary.vocabulary
    monkeypatch.setattr(dictionary, "vocabulary", lambda *given: calls.append(1) or kmeans(*given))
    shared = training(grids)
    full = shared.fitted(RegionBags(Dictionary(20)))["words"]
    pruned = shared.fitted(RegionBags(PrunedDictionary(20, latent_topics=3)))["words"]
    assert (len(calls), len(full), len(pruned)) == (1, 20, 4)
    assert not cdist(pruned, full).min(1).any()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_vector_does_not_depend_on_its_batch(encoding, grids):
    grids[4, :5] = np.nan
    assert (vectors(encoding, grids)[4] == vectors(encoding, grids, grids[4:5])).all()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_handful_of_subjects_with_gaps_have_finite_vectors(encoding, count, grids):
    grids[0, 2] = np.nan
    assert np.isfinite(vectors(encoding, grids[:count], grids)).all()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_query_from_another_atlas_is_refused(encoding, grids):
    encode = encoding.encoder(encoding.fit(training(grids)))
    with pytest.raises(LikecaseError, match=r"the volume of pons; .* the area of lh_r00"):
        encode([Subject({"pons": {"volume": 1.0}}).pack()])


def test_profile_finds_a_faint_pattern_that_head_size_hides_from_z_scores(grids, groups):
    def precision(found):
        nearest = np.argsort(cdist(found, found))[:, 1:41]
        return (groups[nearest] == groups[:, None]).mean()

    baseline = precision(vectors(RegionValues(), grids))
    assert precision(vectors(RegionProfile(), grids)) > baseline + 0.05


def test_profile_does_not_depend_on_units(grids):
    one, other = (vectors(RegionProfile(), g) for g in (grids, grids * [0.01, 1000] + 5))
    np.testing.assert_allclose(cdist(one, one), cdist(other, other), atol=1e-4)


def test_profile_of_one_hemisphere_is_near_that_of_the_whole_brain(grids):
    halves = grids.copy()
    halves[:, 12:] = np.nan
    distances = cdist(vectors(RegionProfile(), grids, halves), vectors(RegionProfile(), grids))
    assert np.median(np.diag(distances)) < np.percentile(distances, 5)


def test_profile_tells_a_left_lesion_from_a_right_one(grids):
    grids[0::2, 1:3, 1] -= 1
    grids[1::2, 13:15, 1] -= 1
    usual = np.median(grids, 0)
    left, right = usual.copy(), usual.copy()
    left[1:3, 1], right[13:15, 1] = 1.5, 1.5
    distances = cdist(
        vectors(RegionProfile(), grids, [left, right]), vectors(RegionProfile(), grids)
    )
    assert (distances.argmin(1) % 2).tolist() == [0, 1]


def test_comparison_names_the_shared_and_the_opposite_regions(grids):
    mean, deviation = grids.mean(0), grids.std(0)
    one, other = np.zeros((2, 24, 2))
    one[2], other[2] = (-2, -3), (-2, -2.5)
    one[5, 0], other[5, 0] = 2, -2
    one[7, 0], other[7, 0] = 9, np.nan
    model = RegionValues().fit(training(grids))
    pair = packed(mean + z * deviation for z in (one, other))
    [agree], [differ] = RegionValues().explainer(model)(*pair).values()
    assert agree == {"region": "lh_r02", "measure": "thickness", "query": -3, "hit": -2.5}
    assert differ == {"region": "lh_r05", "measure": "area", "query": 2, "hit": -2}
