from itertools import product

import numpy as np
import pytest
from samples import central, picture, roster, save_dicom, study, table
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from skimage.feature import fisher_vector, hog
from sklearn.mixture import GaussianMixture
from stand_ins import of_subjects, tiny

from likecase import Collection, evaluate
from likecase.encoding import dictionary, pruning
from likecase.encoding.aggregates import fisher, vlad
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.latent import LatentTopics, folded_in
from likecase.encoding.training import Training
from likecase.encoding.vocabulary import vocabulary, word_finder
from likecase.encoding.word_lists import WordLists
from likecase.features.gist import gist_grid
from likecase.features.hog import hog_grid
from likecase.features.local import Local
from likecase.methods import PRESETS
from likecase.ranking.itra import itra
from likecase.ranking.lmnn import Lmnn, lmnn_loss, target_neighbours
from likecase.ranking.word_index import WordIndex

__all__ = ["tiny"]
SMALL = {"words": 30, "latent_topics": 4, "keep": 0.5}


@pytest.fixture(scope="module")
def holding_all(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("all")
    settings = SMALL | {"clusters": 8}
    with (
        Collection(folder / "pictures") as pictures,
        of_subjects(folder, methods=list(PRESETS["subject"]), settings=settings) as subjects,
    ):
        manifest = study(folder / "study", each=6)
        pictures.add(manifest, methods=list(PRESETS["picture"]), settings=settings | tiny)
        yield {
            kind: (made, evaluate(made), evaluate(made, learned=True))
            for kind, made in (("picture", pictures), ("subject", subjects))
        }


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in PRESETS for name in PRESETS[k]])
def test_every_preset_searches_learns_and_beats_chance(holding_all, kind, name):
    made, *evaluations = holding_all[kind]
    for learned, evaluation in enumerate(evaluations):
        hits = made.search(next(iter(made)), method=name, learned=bool(learned), k=5)
        found = [hit.score for hit in hits]
        assert (hits.method, len(hits), found) == (name, 5, sorted(found, reverse=True))
        assert evaluation[name]["map"] > evaluation[name]["baselines"]["chance"]["map"]


def test_methods_in_one_collection_share_one_dictionary(empty, manifest, monkeypatch):
    made = []
    monkeypatch.setattr(dictionary, "vocabulary", lambda *a: made.append(a[1]) or vocabulary(*a))
    names = ["bovw", "pd-lst", "plsa-f", "vww", "occ", "itra", "small-kmeans"]
    empty.add(manifest, methods=names, settings=SMALL)
    assert made == [30, 15]
    assert empty._store.features_of(int(roster(empty).numbers[0])) == {Local().key}


# Four words on a line, and three cases' counts of them.
WORDS = np.float32([[0], [10], [25], [30]])
COUNTS = np.array([[9, 1, 1, 0], [0, 1, 1, 2], [0, 1, 0, 3]])
SHARES = COUNTS / COUNTS.sum(1, keepdims=True)
TOPICS = np.float32([[0.1, 0.05], [0.5, 0.6], [0.15, 0.05], [0.25, 0.3]])


def encoded(encoding, topics=TOPICS):
    cases = [np.repeat(WORDS, row, 0) for row in COUNTS]
    known = {Dictionary(): {"words": WORDS}}
    known[LatentTopics()] = {"words": WORDS, "word_given_topic": topics}
    return encoding.encoder(encoding.fit(Training(cases, np.arange(3), _models=known)))(cases)


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        (pruning.Infrequent(keep=0.5), SHARES[:, [1, 2]]),
        (pruning.Rare(keep=0.25), SHARES[:, [0]]),
        (pruning.Truncated(keep=0.5, links=0.5), SHARES[:, [1, 3]]),
        (pruning.PrunedDictionary(keep=0.5, links=0.5), SHARES.reshape(3, 2, 2).sum(2)),
        (pruning.WeightedWords(links=0.5), (COUNTS > 0) * [0, 1, 0, 1] / 2**0.5),
        (pruning.WeightedWords(links=0.5, weighting="frequency"), SHARES * [0, 1, 0, 1] / 2**0.5),
    ],
    ids=["occ", "idf", "td", "pd-lst", "vww", "vww by frequency"],
)
def test_word_choices_match_a_hand_calculation(encoding, expected):
    np.testing.assert_allclose(encoded(encoding), expected, atol=1e-6)


def test_plsa_p_keeps_words_by_their_place_in_a_topic_rather_than_their_probability():
    topics = np.float32([[0.55, 0.22], [0.4, 0.24], [0.03, 0.28], [0.02, 0.26]])
    assert rankdata(topics, axis=0).max(1).tolist() == [4, 3, 4, 3]
    np.testing.assert_allclose(encoded(pruning.Meaningful(keep=0.5), topics), SHARES[:, [0, 2]])


def test_plsa_f_recovers_the_mixture_that_made_a_case():
    topics = np.float32([[0.6, 0.05], [0.3, 0.05], [0.05, 0.2], [0.05, 0.7]])
    mixtures = np.float32([[0.2, 0.8], [0.65, 0.35]])
    np.testing.assert_allclose(folded_in(100 * mixtures @ topics.T, topics), mixtures, atol=1e-3)


@pytest.fixture
def bags():
    return Training(np.float32(np.random.default_rng(0).normal(size=(20, 50, 5))), np.arange(20))


def test_both_controls_have_pd_lsts_size_and_only_one_its_dictionarys_words(bags):
    kinds = Dictionary, pruning.PrunedDictionary, pruning.RandomWords, pruning.SmallDictionary
    full, pruned, blind, fresh = (set(map(bytes, bags.fitted(k(40))["words"])) for k in kinds)
    assert len(pruned) == len(blind) == len(fresh) == 8
    assert (blind < full, blind != pruned, fresh & full) == (True, True, set())


def test_fisher_vectors_are_scikit_images(bags):
    gmm = GaussianMixture(3, covariance_type="diag", random_state=0).fit(bags.descriptors[0])
    model = {"priors": gmm.weights_, "means": gmm.means_, "variances": gmm.covariances_}
    cases = [bags.descriptors[1], bags.descriptors[2, :20], bags.descriptors[3]]
    for ours, case in zip(fisher(cases, model), cases, strict=True):
        # It also has the priors' gradients, and gives the deviations' with the other sign.
        theirs = fisher_vector(case, gmm, improved=True)[3:] * np.repeat([1, -1], 15)
        np.testing.assert_allclose(ours, theirs / np.linalg.norm(theirs), atol=1e-3)


def test_vlad_matches_a_hand_calculation():
    [found] = vlad([np.float32([[1, 0], [3, -1], [19, 24]])], np.float32([[0, 0], [20, 20]]))
    assert found == pytest.approx(np.array([2, -1, -1, 2]) / 10**0.5)


def test_lmnn_loss_is_the_literal_sum_and_its_gradient_the_slope():
    random, labels = np.random.default_rng(0), np.array([0] * 6 + [1] * 5 + [2] * 2 + [3])
    points, mapping = random.normal(size=(14, 4)), random.normal(size=(4, 2))

    def literal(flat):
        mapped, total = points @ flat.reshape(4, 2), 0
        d = cdist(mapped, mapped, "sqeuclidean")
        for i, order in enumerate(cdist(points, points).argsort(1)):
            for j in [j for j in order[1:] if labels[j] == labels[i]][:3]:
                total += d[i, j] + sum(
                    max(0, 1 + d[i, j] - far) for far in d[i, labels != labels[i]]
                )
        return total / 2

    loss, slope = lmnn_loss(mapping, points, labels, target_neighbours(points, labels))
    assert loss == pytest.approx(literal(mapping))
    assert slope.ravel() == pytest.approx(approx_fprime(mapping.ravel(), literal), rel=1e-4)


def test_lmnn_finds_the_quiet_axis_that_separates_the_labels():
    labels = np.arange(80) % 2
    points = np.random.default_rng(0).normal(size=(80, 3)) * [5, 5, 0.1] + np.outer(
        labels, [0, 0, 1]
    )
    mapped = points @ Lmnn(2)(points.astype(np.float32), labels)
    assert (labels[cdist(mapped, mapped).argsort(1)[:, 1]] == labels).all()


def test_itra_demotes_a_first_hit_whose_neighbours_no_other_shares():
    # In the plain order: a stray, nine hits, two cases near none, the stray's ten, the nine's ten.
    places = np.repeat([-50.0, 0, 500, -51, 1], [1, 9, 2, 10, 10])[:, None]
    order = np.argsort(-itra(np.linspace(1, 0, 32), places)).tolist()
    assert order == [*range(1, 10), 0, *range(22, 32), *range(12, 22), 10, 11]


def test_hog_is_scikit_images():
    image = picture(shape=(48, 60))
    theirs = hog(image.astype(float), 9, (6, 6), (3, 3), feature_vector=False).reshape(-1, 81)
    np.testing.assert_allclose(
        hog_grid(image, range(9, 52, 6), range(9, 40, 6)), 255 * theirs, atol=1
    )


def test_gist_answers_a_grating_with_the_filter_of_its_scale_and_direction():
    y, x = np.mgrid[:96, :96]
    for scale, turn in product(range(4), range(8)):
        along = x * np.cos(turn * np.pi / 8) + y * np.sin(turn * np.pi / 8)
        grating = 100 * np.sin(2 * np.pi * 0.3 / 1.85**scale * along)
        energy = gist_grid(grating, range(48, 49), range(48, 49)).reshape(4, 32).sum(0)
        assert energy.argmax() == 8 * scale + turn
    assert not gist_grid(np.full((40, 40), 77), range(20, 21), range(20, 21)).any()


def test_vocabulary_tree_nearly_always_finds_the_nearest_word():
    points = np.random.default_rng(0).normal(size=(16_000, 8)).astype(np.float32)
    model, new = vocabulary(points[:15_000], 5000, 0), points[15_000:]
    assert (len(model["words"]), "branches" in model) == (5000, True)
    assert (word_finder(model)(new) == cdist(new, model["words"]).argmin(1)).mean() > 0.95


def test_word_index_scores_as_dense_euclidean_distance(bags):
    dense, lists = (
        kind.encoder(bags.fitted(kind))(bags.descriptors)
        for kind in (Dictionary(80), WordLists(Dictionary(80)))
    )
    expected = 1 / (1 + cdist(dense[:5], dense[5:]))
    np.testing.assert_allclose(WordIndex(lists[5:])(lists[:5]), expected, atol=1e-5)


def test_ct_slices_with_nodule_centres_give_the_papers_crops(empty, tmp_path):
    grey = picture(shape=(128, 128))
    shown = {"RescaleSlope": 1, "RescaleIntercept": -1024, "WindowCenter": 128, "WindowWidth": 256}
    save_dicom(tmp_path / "slice.dcm", grey.astype(np.uint16) + 1024, **shown)
    rows = [("path", "x", "y"), ("slice.dcm", 40, 70), ("slice.dcm", 90, 30)]
    empty.add(table(tmp_path / "nodules.csv", rows), methods=["pd-lst"])
    numbers = roster(empty).numbers
    stored = empty._store.descriptors(Local().key, numbers)
    centres = [empty[record.id].region.centre for record in empty._store.cases.numbered(numbers)]
    assert sorted(centres) == [(40, 70), (90, 30)]
    for (x, y), descriptors in zip(centres, stored, strict=True):
        crop = grey[y - 16 : y + 17, x - 16 : x + 17]
        assert descriptors.shape == (100, 128)
        np.testing.assert_allclose(descriptors, central(crop).astype(int), atol=2)
