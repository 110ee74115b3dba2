from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import KINDS, central, picture
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF

from likecase.encoding.dictionary import Dictionary
from likecase.encoding.kmeans import kmeans, nearest
from likecase.encoding.plsa import em_steps, plsa
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.significance import ranked_words, topic_links, word_places, word_significance
from likecase.encoding.training import Training


@pytest.fixture(scope="module")
def cases():
    return [central(picture(kind, n, (33, 33))) for kind in KINDS for n in range(40)]


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(0)
    mixtures = random.dirichlet(np.full(6, 0.3), 80) @ random.dirichlet(np.full(60, 0.1), 6)
    return np.array([random.multinomial(100, row) for row in mixtures], np.float32)


def training(cases):
    return Training(cases, np.arange(len(cases)))


def test_kmeans_is_as_tight_as_scikit_learns_from_a_random_start(cases):
    points = np.concatenate(cases)
    ours = cdist(points, kmeans(points, 100), "sqeuclidean").min(1).sum()
    theirs = KMeans(100, init="random", n_init=1, max_iter=25, random_state=0).fit(points).inertia_
    assert ours <= 1.01 * theirs


def test_nearest_word_is_exact(cases):
    points = np.concatenate(cases)
    words = points[::9].astype(np.float32)
    assert np.array_equal(nearest(points, words), cdist(points, words, "sqeuclidean").argmin(1))


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.just(3)), elements=st.integers(0, 3)))
def test_few_distinct_points_each_become_one_word(points):
    assert sorted(kmeans(points, 70).tolist()) == np.unique(points, axis=0).tolist()


def test_plsa_likelihood_never_decreases(counts):
    steps = [fit.log_likelihood for fit in islice(em_steps(counts, 6), 60)]
    assert np.diff(steps).min() > -1e-6 * abs(steps[-1])
    assert steps[-1] > steps[0]


def test_plsa_step_is_hofmanns(counts):
    before, after = islice(em_steps(counts, 4), 2)
    posterior = before.cases[:, None, :] * before.words[None]
    weighted = counts[..., None] * posterior / posterior.sum(2, keepdims=True)
    assert np.allclose(after.words, weighted.sum(0) / weighted.sum((0, 1)), atol=1e-6)
    assert np.allclose(after.cases, weighted.sum(1) / 100, atol=1e-6)


def test_plsa_is_as_likely_as_scikit_learns_kl_factorisation(counts):
    model = NMF(6, solver="mu", beta_loss="kullback-leibler", max_iter=500, random_state=0)
    theirs = model.fit_transform(counts) @ model.components_
    theirs = (counts * np.log(theirs / theirs.sum(1, keepdims=True) + 1e-30)).sum()
    fit = plsa(counts, 6)
    assert fit.log_likelihood == pytest.approx((counts * np.log(fit.cases @ fit.words.T)).sum())
    assert fit.log_likelihood >= 1.001 * theirs


def test_words_that_a_topic_lacks_are_not_linked_by_their_index():
    disjoint = np.kron(np.eye(20, dtype=np.float32), np.full(5, 20, np.float32))
    links = topic_links(word_places(plsa(disjoint, 20).words), 0.2)
    assert links.sum(1).max() < 15


def test_each_topic_links_its_most_probable_words_and_ties_go_by_index():
    words = np.array([[0.1, 0.4], [0.5, 0.2], [0.3, 0.2], [0.1, 0.2]])
    assert topic_links(word_places(words), 0.5).tolist() == [[0, 1], [1, 1], [1, 0], [0, 0]]


def test_first_round_of_the_ranking_matches_a_hand_calculation():
    significance, contribution = word_significance(np.array([[1, 1], [1, 0], [0, 0.0]]), 1)
    assert significance == pytest.approx(np.array([2, 1, 0]) / 5**0.5)
    assert contribution == pytest.approx(np.array([3, 2]) / 13**0.5)


def test_significance_approaches_the_principal_eigenvector():
    links = topic_links(word_places(np.random.default_rng(0).random((40, 9))), 0.3)
    principal = np.abs(np.linalg.eigh(links @ links.T)[1][:, -1])
    assert word_significance(links, 200)[0] == pytest.approx(principal, abs=1e-8)


def test_words_with_the_same_links_are_ordered_by_their_probability():
    words = np.array([[0.1, 0.1], [0.5, 0.6], [0.4, 0.3]])
    assert ranked_words(words, *word_significance(np.ones((3, 2)))).tolist() == [1, 2, 0]


def test_pruning_keeps_a_share_of_the_words_and_reassigns_every_descriptor(cases):
    sample, pruned = training(cases), PrunedDictionary(words=100, latent_topics=10, keep=0.3)
    kept, words = sample.fitted(pruned)["words"], sample.fitted(Dictionary(100))["words"]
    assert len(kept) == 30
    assert {tuple(word) for word in kept} < {tuple(word) for word in words}
    expected = np.bincount(cdist(cases[0], kept).argmin(1), minlength=30) / 100
    assert pruned.encoder({"words": kept})(cases)[0] == pytest.approx(expected)


def test_one_seed_gives_one_dictionary(cases):
    first, again, other = (
        PrunedDictionary(words=60, seed=seed).fit(training(cases))["words"] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
