"""A collection holds each method as a name, a preset and settings."""

from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from samples import picture, save
from stand_ins import EVERY, scores, tiny_dinov2

from likecase import Collection, Method, UsageError
from likecase.features.protocol import Features
from likecase.indexing import run
from likecase.ranking.neighbours import cosine
from likecase.settings import setting
from likecase.store.methods import Methods

QUERY = picture("rows", 40)


def histogram(picture):
    return np.sqrt(picture.image.histogram())


def test_two_networks_rank_as_each_would_in_a_collection_of_its_own(
    empty, manifest, tiny, tmp_path
):
    weights = {"embedding": tiny["weights"], "rad": tiny_dinov2(tmp_path / "rad", seed=1)}
    settings = {"weights": weights["embedding"], "rad.weights": weights["rad"]}
    empty.add(manifest, methods=["embedding", "rad=embedding"], settings=settings)
    found = {}
    for name, folder in weights.items():
        with Collection(tmp_path / f"only {name}") as alone, Collection(empty.folder) as reopened:
            alone.add(manifest, methods=["embedding"], settings={"weights": folder})
            found[name] = scores(reopened.search(QUERY, method=name, **EVERY))
            assert found[name] == pytest.approx(scores(alone.search(QUERY, **EVERY)), abs=1e-5)
    assert found["rad"] != pytest.approx(found["embedding"], abs=1e-3)


def test_a_second_name_works_in_every_command(cli, manifest, images, tmp_path):
    folder = ("-c", tmp_path / "archive")
    methods = ("--method", "bovw", "--method", "Few-Words=bovw")
    assert cli("index", manifest, *folder, *methods, "--set", "few-words.words=8").status == 0
    assert cli("refit", *folder, "--method", "few-words", "--set", "seed=3").status == 0
    assert cli("index", manifest, *folder, *methods).status == 0

    info = cli("info", *folder, "--json").json
    assert info["presets"] == {"bovw": "bovw", "few-words": "bovw"}
    words_and_seeds = [(one["words"], one["seed"]) for one in info["settings"].values()]
    assert words_and_seeds == [(1000, 0), (8, 3)]
    assert "few-words=bovw" in cli("info", *folder).out

    assert (
        "by few-words" in cli("search", images / "rows0.png", *folder, "--method", "few-words").out
    )
    tried = (
        "--method",
        "few-words",
        "--method",
        "same=bovw",
        "--set",
        "words=8",
        "--set",
        "seed=3",
    )
    figures = cli("evaluate", *folder, *tried, "--json").json
    assert figures["few-words"]["map"] == figures["same"]["map"]
    assert cli("info", *folder, "--json").json["methods"] == ["bovw", "few-words"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("small=vlad", "There is a method small already"),
        ("deep=bovw", "There is a method deep already"),
        ("all=bovw", "There is a method all already"),
        ("other=small", "small is not a preset. It is made from bovw"),
        ("other=nothing", "There is no method 'nothing'"),
        ("a.b=bovw", "Write NAME=PRESET"),
        ("=bovw", "Write NAME=PRESET"),
        ("other=", "Write NAME=PRESET"),
    ],
)
def test_a_name_that_is_taken_or_unclear_is_refused(empty, method, message):
    empty.add(picture(), methods=["small=bovw"])
    with pytest.raises(UsageError, match=message):
        empty.add(methods=[method])
    assert empty.info()["methods"] == ["small"]


def test_a_setting_for_a_method_that_is_not_named_is_refused(empty):
    with pytest.raises(UsageError, match=r"'vlad\.seed' is not a setting of bovw"):
        empty.add(picture(), methods=["bovw"], settings={"vlad.seed": 1})


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("change", [{"words": 7}, {"features": "hog"}])
def test_a_running_index_keeps_what_a_refit_set_meanwhile(
    empty, manifest, monkeypatch, change, is_first_run
):
    if not is_first_run:
        empty.add(manifest.parent / "images" / "rows0.png", methods=["bovw"])
    read = run.readings

    def refit_and_then_read(*arguments):
        monkeypatch.setattr(run, "readings", read)
        with Collection(empty.folder) as other:
            other.refit(settings=change)
        return read(*arguments)

    monkeypatch.setattr(run, "readings", refit_and_then_read)
    empty.add(manifest, methods=["bovw"], settings={"seed": 5})
    assert empty.info()["settings"]["bovw"].items() >= {**change, "seed": 5}.items()
    assert len(empty.search(QUERY, **EVERY)) == len(empty)


def test_a_rerun_adds_no_default_to_the_users_own_vectors_or_method(empty, manifest, tmp_path):
    empty.add(manifest, vectors={"clip": np.eye(24)})
    empty.add(manifest)
    empty.add(manifest, methods=["clip"])
    assert empty.info()["methods"] == ["clip"]

    Collection(tmp_path / "own").add(manifest, methods=[Method("mine", histogram)])
    with Collection(tmp_path / "own") as without_it:
        without_it.add(manifest, save(tmp_path / "new.png", QUERY))
        assert without_it.info()["methods"] == ["mine"]


def test_a_search_loads_the_model_of_its_own_method_alone(empty, manifest, monkeypatch):
    empty.add(manifest, methods=["gfm", "bovw", "vlad"])
    loaded, load = [], Methods.model
    monkeypatch.setattr(
        Methods, "model", lambda self, name: loaded.append(name) or load(self, name)
    )
    with Collection(empty.folder) as reopened:
        reopened.search(QUERY, method="bovw")
    assert loaded == ["bovw"]


@dataclass(frozen=True)
class Profile:
    bands: int = setting(16, "rows of the profile", 2, 256)

    @property
    def key(self):
        return f"profile, {self.bands} bands"

    def __call__(self, picture):
        return np.asarray(picture.image.resize((1, self.bands))).ravel()


@dataclass(frozen=True)
class Centred:
    power: float = setting(1.0, "what the values are raised to", 0, 2)

    def fit(self, training):
        return {"mean": np.mean(np.power(training.descriptors, self.power), 0)}

    def encoder(self, model):
        return lambda cases: np.power(cases, self.power) - model["mean"]


def squared_cosine(vectors):
    score = cosine(vectors)
    return lambda queries: score(queries) ** 2


def test_stages_that_subclass_nothing_work_with_their_keys_and_settings(empty):
    pictures = [picture("rows", n) for n in range(6)]
    mine = Method("profile", Profile(), Centred(), squared_cosine)
    settings = {"bands": 4, "power": 0.5}
    empty.add(pictures, labels=list("ababab"), methods=[mine], settings=settings)
    assert mine.with_settings(settings).features_key == "profile, 4 bands"

    rows = np.array([Image.fromarray(one).resize((1, 4)) for one in [QUERY, *pictures]], float)
    query, *cases = rows[..., 0] ** 0.5 - (rows[1:, :, 0] ** 0.5).mean(0)
    expected = (cases @ query / np.linalg.norm(cases, axis=1) / np.linalg.norm(query)) ** 2
    with Collection(empty.folder, methods=[mine]) as reopened:
        found = [hit.score for hit in reopened.search(QUERY)]
        assert found == pytest.approx(sorted(expected, reverse=True), abs=1e-4)
        assert len(reopened.search(QUERY, like=list(reopened)[:1])) == 5


def test_features_get_pictures_in_batches_and_each_case_its_own_descriptors(empty, manifest):
    sizes = []

    class Batched(Features):
        key = "batched"

        def describe(self, items):
            sizes.append(len(items))
            return [histogram(item.key) for item in items]

    empty.add(manifest, methods=[Method("batched", Batched()), Method("single", histogram)])
    assert (sum(sizes), min(sizes) > 1) == (24, True)
    batched, single = (empty.search(QUERY, method=m, **EVERY) for m in ("batched", "single"))
    assert scores(batched) == scores(single)
