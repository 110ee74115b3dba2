import math
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scipy import signal

from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.errors import LikecaseError
from likecase.features.gift import Gift
from likecase.features.gift_layout import BANDS, groups
from likecase.ranking.inverted_file import InvertedFile

Y, X = np.mgrid[:256, :256]
RIPPLES = (X * X + 3 * Y * Y + X * Y) // 16 % 256
inverted_file = InvertedFile(groups, BANDS)


def picture(pixels, region=None):
    return Picture(Image.fromarray(np.asarray(pixels, np.uint8)), region)


def features(vector):
    """Each group's features as GIFT numbers them, with their values."""
    colours, colour_shares, bands, band_shares = (g.tolist() for g in groups(vector))
    first = np.cumsum([340 * len(colour_shares), len(colour_shares), 10 * len(bands)]).tolist()
    return [
        {len(colour_shares) * block + colour: 1 for block, colour in enumerate(colours)},
        {first[0] + n: share / 255 for n, share in enumerate(colour_shares) if share},
        {first[1] + 10 * block + band: 1 for block, band in enumerate(bands) if band},
        {first[2] + n: share / 255 for n, share in enumerate(band_shares) if share},
    ]


def literal_scores(vectors, examples, relevance):
    cases, normalised = [features(vector) for vector in vectors], []
    liked, unliked = sum(r for r in relevance if r > 0), -sum(r for r in relevance if r < 0)
    for group in range(4):
        held, q = [case[group] for case in cases], Counter()
        for example, r in zip(examples, relevance, strict=True):
            for j, value in features(example)[group].items() if r else ():
                q[j] += r * value / liked if r > 0 else 0.5 * r * value / unliked
        if group in (0, 2):
            holders = Counter(j for case in held for j in case)
            w = {j: q[j] * math.log(holders[j] / len(held)) ** 2 for j in q if q[j] and holders[j]}
            kept = sorted(w, key=lambda j: (-abs(w[j]), j))[: math.ceil(7 * len(w) / 10)]
            gains = [sum(w[j] for j in kept if j in case) for case in held]
            divisor = abs(sum(w[j] for j in kept))
        else:
            gains = [
                sum(math.copysign(min(abs(q[j]), case.get(j, 0)), q[j]) for j in q) for case in held
            ]
            divisor = abs(sum(q.values()))
        if divisor:
            normalised.append(np.divide(gains, divisor))
    return np.mean(normalised, axis=0)


def collection(gift, count):
    random = np.random.default_rng(0)
    shapes = [(6 + 9 * n, 50, 3) if n % 3 == 0 else (40, 6 + 9 * n) for n in range(count)]
    return np.array([gift(picture(random.integers(0, 256, s))) for s in shapes], np.float32)


@pytest.mark.parametrize(
    ("pixels", "counts", "total"),
    [
        (RIPPLES, [340, 4, 1687, 103], 131_489_855),
        (np.dstack([RIPPLES] * 3), [340, 4, 1687, 103], 131_489_855),
        (np.dstack([RIPPLES, X, Y]), [340, 92, 929, 87], 84_903_198),
    ],
    ids=["grey", "grey as colour", "colour"],
)
def test_features_equal_those_of_gift_itself(pixels, counts, total):
    groups = features(Gift()(picture(pixels)))
    assert [len(group) for group in groups] == counts
    assert sum(sum(group) for group in groups) == total


def test_bands_at_eight_directions_equal_a_direct_convolution():
    expected = []
    for u, radius in (0.375, 4), (0.1875, 8), (0.09375, 17):
        sigma = 3 * np.sqrt(2 * np.log(2)) / (2 * np.pi * u)
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        bell = np.exp(-(x * x + y * y) / (2 * sigma**2)) / (2 * np.pi * sigma**2)
        for angle in np.arange(8) * np.pi / 8:
            kernel = bell * np.cos(2 * np.pi * u * (x * np.cos(angle) + y * np.sin(angle)))
            response = signal.fftconvolve(RIPPLES, kernel, "same").reshape(16, 16, 16, 16)
            rms = np.sqrt(np.mean(response**2, (1, 3))).ravel()
            expected += (rms[:, None] >= np.arange(2, 11)).sum(1).tolist()
    assert groups(Gift(directions=8)(picture(RIPPLES)))[2].tolist() == expected


def test_a_quarter_of_white_on_black_has_its_shares_and_blocks():
    vector = Gift(greys=16)(picture(255 * ((X >= 128) & (Y < 128))))
    blocks, shares, _, _ = groups(vector)
    assert blocks[-4:].tolist() == [162, 177, 162, 162]
    assert {n: share for n, share in enumerate(shares) if share} == {162: 191, 177: 64}


@pytest.mark.parametrize(("greys", "directions"), [(1, 1), (4, 4), (64, 16)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 700, 3)], ids=str)
def test_any_picture_gives_bytes_whose_length_tells_the_settings(shape, greys, directions):
    vector = Gift(greys, directions)(picture(np.full(shape, 255)))
    assert vector.dtype == np.uint8
    assert list(map(len, groups(vector))) == [340, 162 + greys, 768 * directions, 30 * directions]


def test_every_setting_is_in_the_key():
    assert len({Gift().key, Gift(greys=8).key, Gift(directions=8).key}) == 3


def test_a_marked_lesion_is_described_with_half_as_much_again_around_it():
    marked = picture(RIPPLES, Region(90, 30, 60, 60))
    assert (Gift()(marked) == Gift()(picture(RIPPLES[15:105, 75:165]))).all()


@pytest.mark.parametrize("gift", [Gift(), Gift(16, 3)], ids=str)
def test_scores_follow_the_formulae_for_held_and_unseen_queries(gift):
    vectors = collection(gift, 9)
    expected = [literal_scores(vectors[:7], [query], [1]) for query in vectors[5:]]
    assert inverted_file(vectors[:7])(vectors[5:]) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize(
    "relevance", [[1, 1, 0], [0.75, 0.25, -1], [1, -0.5, -0.5], [0, 0, -1]], ids=str
)
def test_feedback_follows_the_formulae(relevance):
    vectors = collection(Gift(), 9)
    scores = inverted_file(vectors).feedback(vectors[3:6], np.array(relevance))
    assert scores == pytest.approx(literal_scores(vectors, vectors[3:6], relevance), abs=1e-5)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_case_scores_1_against_itself_and_others_score_less(count):
    vectors = collection(Gift(), 9)
    scores = inverted_file(vectors[:count])(vectors)
    assert ((scores == 1) == np.eye(9, count)).all()
    assert 0 <= scores.min() <= scores.max() <= 1


@pytest.mark.parametrize("count", [255, 256, 257])
def test_the_last_case_is_found_where_case_numbers_outgrow_a_byte(count):
    vectors = collection(Gift(), 2)[[0] * (count - 1) + [1]]
    assert np.flatnonzero(inverted_file(vectors)(vectors[-1:]) == 1).tolist() == [count - 1]


def test_examples_without_relevance_score_nothing():
    vectors = collection(Gift(), 2)
    assert inverted_file(vectors).feedback(vectors, np.zeros(2)).tolist() == [0, 0]


def test_other_vectors_are_refused():
    with pytest.raises(LikecaseError, match="GIFT's features"):
        inverted_file(np.zeros((3, 110), np.float32))
