"""The default method with two networks: what they are shown, and how their shares are chosen."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import KINDS, names, picture, roster
from stand_ins import tiny, tiny_siglip

from likecase import Picture, UsageError
from likecase.arrays import unit
from likecase.encoding.fusion import Fusion, centredness
from likecase.encoding.training import Training
from likecase.features.network.framing import inside_borders
from likecase.features.network.stages import Embedding, PooledTokens
from likecase.features.network.token_maps import spread_over_picture

__all__ = ["tiny"]


@pytest.fixture(scope="module")
def pair(tiny, tmp_path_factory):
    return f"{tiny['weights']}+{tiny_siglip(tmp_path_factory.mktemp('towers') / 'siglip')}"


def lit(kind, seed, shape=(96, 96)):
    return Image.fromarray(64 + picture(kind, seed, shape) // 2)


def test_a_copy_on_a_black_canvas_is_described_as_its_original(pair):
    stage, original = PooledTokens(pair, reframes=True), lit("blot", 1)
    framed = ImageOps.expand(original, (70, 5, 20, 40))
    assert np.array_equal(stage(Picture(framed)), stage(Picture(original)))


def test_a_lesions_crop_keeps_its_dark_surround(pair):
    small, large = (ImageOps.expand(Image.new("L", (n, n), 200), 20 - n // 2) for n in (10, 30))
    stage = PooledTokens(pair, reframes=True)
    assert not np.array_equal(stage(Picture(small)), stage(Picture(large)))


@pytest.mark.parametrize(
    ("bright", "expected"),
    [
        (np.s_[:0], (0, 0, 200, 100)),
        (np.s_[10:90, 50:150], (50, 10, 150, 90)),
        (np.s_[:10, :10], (0, 0, 50, 25)),  # A quarter of each side is kept.
    ],
)
def test_borders_are_found_past_a_stray_pixel(bright, expected):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[bright] = pixels[97, 190] = 200
    assert inside_borders(Image.fromarray(pixels)) == expected


def test_tokens_of_a_crop_return_to_their_places_in_the_picture():
    across = np.broadcast_to(np.linspace(0.525, 0.975, 10)[None, :, None], (5, 10, 1))
    spread = spread_over_picture(across, (0.5, 0, 1, 1), 4)
    np.testing.assert_allclose(spread[..., 0], [[0.525, 0.525, 0.625, 0.875]] * 4, atol=1e-6)


def test_two_networks_index_pictures_of_any_shape_and_find_regions(empty, manifest, pair):
    empty.add(manifest, settings={"weights": pair})
    empty.add([lit("rows", 40, (70, 300)), lit("rows", 41, (300, 70))], labels=["wide", "tall"])
    assert names(empty.search(picture("blot", 3)))[0] == "blot3"
    assert empty.search(lit("rows", 40, (70, 300)).resize((280, 66)))[0].label == "wide"
    assert all(hit.region for hit in empty.search(picture("blot", 3), box=(10, 10, 30, 30), k=26))


def test_the_image_text_embedding_is_stored(empty, pair):
    image = lit("rows", 1)
    empty.add(image, settings={"weights": pair})
    stage = PooledTokens(pair, reframes=True)
    [stored] = empty._store.descriptors(stage.key, roster(empty).numbers)
    alone = Embedding(stage.image_text_weights, precision="int8")(Picture(image))
    np.testing.assert_allclose(stage.image_embeddings(stored), [alone], atol=0.1)


def test_one_network_has_no_text_tower_and_two_have_no_plain_embedding(tiny, pair):
    assert PooledTokens(**tiny).image_text_weights is None
    with pytest.raises(UsageError, match="one network"):
        Embedding(pair)


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_a_small_collection_of_two_networks_finds_each_near_copy(empty, pair, size):
    pictures = [picture(KINDS[n % 3], n) for n in range(size)]
    empty.add(pictures, labels=[str(n) for n in range(size)], settings={"weights": pair})
    found = [empty.search(pixels // 8 * 7 + 9)[0].label for pixels in pictures]
    assert found == [str(n) for n in range(size)]


def two_groupings(spread):
    """Cases that the first network groups one way, and the image-text embedding another way."""
    random = np.random.default_rng(0)
    first, last = random.integers(0, 4, (2, 400))
    blocks = random.normal(size=(400, 9, 16))
    blocks[:, :8] += random.normal(size=(4, 8, 16))[first]
    blocks[:, 8] = 1 + spread * (random.normal(size=(4, 16))[last] + blocks[:, 8] / 2)
    return list(blocks), first, last


@pytest.mark.parametrize(("spread", "leader"), [(0.1, "first"), (1, "last")])
def test_the_image_text_network_leads_only_where_its_embeddings_vary_widely(spread, leader):
    cases, first, last = two_groupings(spread)
    model = Fusion().fit(Training(cases, np.arange(400)))
    vectors = Fusion().encoder(model)(cases)
    nearest = np.argsort(-vectors @ vectors.T)[:, 1:60]
    shares = {
        name: (groups[nearest] == groups[:, None]).mean()
        for name, groups in {"first": first, "last": last}.items()
    }
    assert max(shares, key=shares.get) == leader
    assert shares[leader] > 0.9


def test_diffusion_counts_for_more_among_lesions_than_among_whole_pictures(empty, manifest, tiny):
    empty.add(manifest, settings=tiny)
    whole = empty._store.methods.model("deep")["diffusion_kept"]
    empty.add([picture("blot", n, (33, 33)) for n in range(24)])
    half = empty._store.methods.model("deep")["diffusion_kept"]
    assert (whole, half) == pytest.approx((0.6, 0.8))


def test_lesions_at_the_centre_are_told_from_tiles_of_texture(tiny):
    tiles = np.random.default_rng(0).integers(0, 128, (100, 32, 32), np.uint8)
    lesions = tiles.copy()
    lesions[:, 12:20, 12:20] += 100
    stage = PooledTokens(**tiny, grid=4)
    found = [
        centredness(np.array([stage(Picture(Image.fromarray(one))) for one in crops], np.float32))
        for crops in (tiles, lesions)
    ]
    assert (found[0] < 0.5, found[1]) == (True, 1)


def test_a_case_that_the_axes_of_a_small_collection_miss_is_unlike_its_cases():
    cases = np.random.default_rng(0).normal(size=(40, 6, 64))
    encode = Fusion().encoder(Fusion().fit(Training(list(cases[:4]), np.arange(4))))
    # On the three axes alone, any case would lie close to one of the four.
    assert (unit(encode(cases[4:])) @ encode(cases[:4]).T).max() < 0.3
