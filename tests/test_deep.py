import numpy as np
import pytest
from samples import KINDS, names, picture, save, stored_bytes
from stand_ins import EVERY, deep, scores, tiny

from likecase import Entry, evaluate
from likecase.arrays import unit
from likecase.encoding.diffusion import diffusion_coordinates, placed
from likecase.encoding.whitening import whitening

__all__ = ["deep", "tiny"]
STATIC = np.random.default_rng(0).integers(0, 2, (168, 168, 3), np.uint8) * 255


@pytest.mark.parametrize("learned", [False, True])
def test_a_dimmed_compressed_copy_finds_its_original_first(deep, tmp_path, learned):
    for kind in KINDS:
        copy = save(tmp_path / f"{kind}.jpg", picture(kind, 5) // 2 + 20, quality=80)
        hits = deep.search(copy, learned=learned)
        assert (names(hits)[0], hits.unfamiliar) == (f"{kind}5", False)
        assert hits[0].score >= hits[1].score


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_a_small_collection_ranks_every_case_and_the_nearest_first(empty, tiny, size):
    pictures = [picture(KINDS[n % 3], n) for n in range(size)]
    empty.add(pictures, labels=[str(n) for n in range(size)], settings=tiny)
    for n, pixels in enumerate(pictures):
        hits = empty.search(np.roll(pixels, 1, (0, 1)))
        assert (len(hits), hits[0].label) == (size, str(n))
        assert all(-1 <= hit.score <= 1 for hit in hits)
    assert len(empty.search(next(iter(empty)))) == size - 1


@pytest.mark.parametrize("pixels", [picture(), np.zeros((40, 40), np.uint8)])
def test_identical_or_blank_images_tie_and_leave_room_for_others(empty, tiny, tmp_path, pixels):
    empty.add([save(tmp_path / f"{n}.png", pixels) for n in range(5)], settings=tiny)
    assert [hit.score for hit in empty.search(pixels)] == pytest.approx([1] * 5, abs=1e-3)
    empty.add(picture("rows"), labels=["rows"])
    first, second, *_ = empty.search(picture("rows", 1))
    assert (first.label, first.score > second.score) == ("rows", True)


def test_a_stranger_is_flagged_and_gets_no_differential(deep):
    assert deep.search(STATIC).unfamiliar is True
    assert deep.search(STATIC, learned=True).differential == []
    flagged = [deep.search(picture(kind, n)).unfamiliar for kind in KINDS for n in range(30, 36)]
    assert sum(flagged) <= 3


def test_plain_ranking_never_sees_a_label(deep):
    before = scores(deep.search(picture(seed=30), **EVERY))
    deep.label("other", list(deep)[::2])
    deep.refit()
    assert scores(deep.search(picture(seed=30), **EVERY)) == pytest.approx(before, abs=1e-4)


def test_removal_leaves_no_anchor_behind(deep):
    deep.add(Entry(STATIC, patient="odd"))
    deep.refit()
    anchors = [row.tobytes() for row in deep._store.methods.model("deep")["anchors"]]
    assert any(row in stored_bytes(deep) for row in anchors)
    deep.remove(patient="odd")
    assert not any(row in stored_bytes(deep) for row in anchors)
    assert deep.search(STATIC).unfamiliar


def test_even_a_random_network_tells_the_textures_apart(deep):
    assert evaluate(deep)["deep"]["p@1"] > 0.8


def test_full_whitening_makes_the_covariance_even():
    random = np.random.default_rng(0)
    cases = (random.normal(size=(300, 6)) * np.arange(1, 7)) @ random.normal(size=(6, 6))
    cases -= cases.mean(0)
    white = cases @ whitening(cases[:, None], (0.5,), 6)
    np.testing.assert_allclose(white.T @ white / 300, np.eye(6) / 6, atol=1e-6)


def test_diffusion_follows_a_chain_past_a_nearer_case_of_another():
    turn = np.linspace(0, 1.2, 60)
    chains = [np.c_[np.cos(turn), np.sin(turn), np.full(60, height)] for height in (0.2, -0.2)]
    anchors = unit(np.vstack(chains)).astype(np.float32)
    places = placed(anchors, anchors, diffusion_coordinates(anchors))
    assert anchors[0] @ anchors[60] > anchors[0] @ anchors[25]
    assert places[0] @ places[60] < places[0] @ places[25]
