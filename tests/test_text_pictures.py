"""Words find pictures that have no text, through an image-text network."""

import numpy as np
import pytest
from PIL import Image
from samples import KINDS, names, picture, table

from likecase import Picture
from likecase.features.network.stages import Embedding
from likecase.features.text.text_tower import TextTower
from likecase.ranking.smoothing import smoothed
from likecase.searching.text import pictures

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WORDS = ["<pad>", "<unk>", "ct", "scan", "of", "rows"]


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    """A small model with both towers and random weights, and its folder."""
    import tokenizers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config={**sizes, "intermediate_size": 48, "vocab_size": 6, "pad_token_id": 0},
        vision_config={**sizes, "intermediate_size": 48, "patch_size": 14, "image_size": 56},
    )
    model, folder = transformers.SiglipModel(config).eval(), tmp_path_factory.mktemp("siglip")
    model.save_pretrained(folder)
    vocabulary = tokenizers.models.WordLevel(dict(zip(WORDS, range(6), strict=True)), "<unk>")
    tokenizer = tokenizers.Tokenizer(vocabulary)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return model, str(folder)


@pytest.fixture
def asked(siglip, monkeypatch):
    """A text tower that knows the three kinds of picture. Lists the texts that it is given."""
    embed, texts = Embedding(weights=siglip[1]), []
    known = {
        kind: np.mean([embed(Picture(Image.fromarray(picture(kind, 90 + n)))) for n in range(8)], 0)
        for kind in KINDS
    }

    def tower(text):
        texts.append(text)
        vector = np.float32(known.get(text, np.mean(list(known.values()), 0)))
        return vector / np.linalg.norm(vector)

    monkeypatch.setattr(pictures, "text_tower", lambda _: tower)
    return texts


def add(collection, source, siglip):
    collection.add(source, methods=["embedding"], settings={"weights": siglip[1]})


def test_the_text_tower_agrees_with_transformers(siglip):
    model, folder = siglip
    ids = torch.tensor([[2, 3, 4, 5, 1] + [0] * 59])
    theirs = model.text_model(ids).pooler_output[0].detach().numpy()
    assert TextTower(folder)("CT scan of rows ?") @ theirs / np.linalg.norm(theirs) > 0.999


def test_words_find_pictures_without_text(empty, images, siglip, asked):
    add(empty, images, siglip)
    assert not asked
    hits = empty.search(text="blot", k=6)
    assert {name.rstrip("01234567") for name in names(hits)} == {"blot"}
    assert {(hit.matched, hit.passage) for hit in hits} == {("pixels", None)}


def test_each_hit_says_whether_its_words_or_its_pixels_matched(empty, images, siglip, asked):
    add(empty, images, siglip)
    notes = [("rows0.png", "A blot is seen here"), ("blot0.png", "Nothing of any note")]
    empty.add(labels=table(images / "notes.csv", [("path", "note"), *notes]))
    hits = empty.search(text="blot", k=99)
    assert [(hit.path.stem, hit.matched) for hit in hits if hit.matched != "pixels"] == [
        ("rows0", "words")
    ]
    assert len(hits) == 23
    assert "blot0" not in names(hits)
    assert names(empty.search(text='"blot"')) == ["rows0"]


def test_the_tower_is_left_alone_while_words_match(empty, manifest, siglip, asked):
    add(empty, manifest, siglip)
    assert {hit.matched for hit in empty.search(text="blot")} == {"words"}
    assert not asked
    assert {hit.matched for hit in empty.search(text="stripes")} == {"pixels"}


def test_smoothing_lifts_a_case_among_good_neighbours_over_a_stray():
    groups = np.repeat([0, 1], 50)
    vectors = np.eye(8)[groups] + np.random.default_rng(0).normal(0, 0.1, (100, 8))
    scores = np.where(groups == 0, 1.0, 0.0)
    scores[[0, 99]] = 0, 1
    found = smoothed(scores, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    assert found[:50].min() > found[50:].max()
