import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from samples import names, picture, roster
from stand_ins import EVERY, deep, scores, tiny, tiny_dinov2

from likecase import Collection, LikecaseError, Picture
from likecase.encoding.whitening import whitening
from likecase.features.network.checkpoint import find
from likecase.features.network.stages import PooledTokens

__all__ = ["deep", "tiny"]


def test_the_greys_of_the_rings_show_a_discs_size_and_brightness(tiny):
    places = np.arange(64) - 31.5
    disc = np.uint8(204 * (np.hypot(places[:, None], places) < 16))
    greys = PooledTokens(**tiny)(Picture(Image.fromarray(disc)))[-2]
    np.testing.assert_allclose(greys[1:24:3], [0.8] * 4 + [0] * 4, atol=0.02)
    assert not greys[24:].any()


def test_a_narrow_block_weighs_less_than_a_full_one():
    blocks = np.random.default_rng(0).normal(size=(200, 2, 32))
    blocks[:, 1, 2:] = 0
    parts = np.split(whitening(blocks, (0.25, 0.25), 64), 2)
    full, narrow = (np.square(blocks[:, n] @ parts[n]).sum(1).mean() for n in range(2))
    assert (full, narrow) == pytest.approx((1, 0.25))


def test_a_cases_descriptors_do_not_depend_on_its_batch(deep, images, tiny, tmp_path):
    key = PooledTokens(**tiny, reframes=True).key
    with Collection(tmp_path / "alone") as alone:
        alone.add(images / "rows3.png", settings=tiny)
        [single] = alone._store.descriptors(key, roster(alone).numbers)
    together = deep._store.descriptors(key, roster(deep).numbers)
    assert sum(np.array_equal(single, other) for other in together) == 1


def test_weights_are_remembered_wherever_the_search_is_run(cli, manifest, tmp_path, monkeypatch):
    tiny_dinov2(tmp_path / "net")
    monkeypatch.chdir(tmp_path)
    assert cli("index", manifest, "-c", "archive", "--set", "weights=net").status == 0
    monkeypatch.chdir(manifest.parent)
    with Collection(tmp_path / "archive") as archive:
        assert names(archive.search(picture("rows", 3), k=1)) == ["rows3"]


def test_vectors_of_two_weights_are_never_mixed(empty, manifest, tmp_path):
    settings = {"weights": tiny_dinov2(tmp_path / "net")}
    empty.add(manifest, settings=settings)
    tiny_dinov2(tmp_path / "net", seed=1)
    for attempt in (empty.search, empty.add):
        with pytest.raises(LikecaseError, match="other weights"):
            attempt(picture(seed=30))
    empty.add(methods=["deep"])
    with Collection(tmp_path / "fresh") as fresh:
        fresh.add(manifest, settings=settings)
        ours, theirs = (
            {hit.path: hit.score for hit in one.search(picture(seed=30), **EVERY)}
            for one in (empty, fresh)
        )
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("damaged", ["model.safetensors", "config.json"])
def test_damaged_weights_are_named(cli, images, tmp_path, damaged):
    folder = tiny_dinov2(tmp_path / "net")
    (tmp_path / "net" / damaged).write_text("half a download")
    run = cli("index", images, "-c", tmp_path / "archive", "--set", f"weights={folder}")
    assert (run.status, run.err.count(f"{damaged} is damaged")) == (1, 1)


def program(*arguments, flags=(), **environment):
    command = [sys.executable, *flags, "-m", "likecase", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_without_network_or_cache_the_error_names_the_ways_out(images, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    run = program("index", images, "-c", tmp_path / "archive", **offline)
    assert run.returncode == 1
    assert "--set weights=FOLDER" in run.stderr
    assert "--method pd-lst" in run.stderr
    assert "Traceback" not in run.stderr
    assert not len(Collection(tmp_path / "archive"))


def test_cached_timm_weights_are_found_without_asking_the_hub(tmp_path, monkeypatch):
    cached = tmp_path / "models--someone--net"
    for folder in ("refs", "snapshots"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs" / "main").write_text("abc")
    tiny_dinov2(snapshot := cached / "snapshots" / "abc")
    (snapshot / "config.json").write_text('{"pretrained_cfg": {"input_size": [3, 96, 96]}}')
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("asked"))
    assert find("someone/net").preprocessing.side == 96


def test_default_search_imports_neither_torch_nor_telemetry(deep, images):
    Image.fromarray(picture(seed=30)).save(query := images / "query.png")
    run = program("search", query, "-c", deep.folder, flags=("-X", "importtime"))
    imported = {line.split("|")[-1].strip().split(".")[0] for line in run.stderr.splitlines()}
    assert (run.returncode, "openvino" in imported) == (0, True)
    assert not imported & {"torch", "transformers", "openvino_telemetry"}


def test_own_vectors_rank_by_cosine_from_python_and_the_command_line(cli, manifest, tmp_path):
    own = np.random.default_rng(0).normal(size=(25, 6))
    np.save(tmp_path / "own.npy", own[:24])
    np.save(tmp_path / "query.npy", own[24])
    folder = tmp_path / "archive"
    assert cli("index", manifest, "-c", folder, "--vectors", f"m={tmp_path}/own.npy").status == 0
    cosines = own[:24] @ own[24] / np.linalg.norm(own[:24], axis=1) / np.linalg.norm(own[24])
    with Collection(folder) as archive:
        paths = [manifest.parent / row.split(",")[0] for row in manifest.read_text().split()[1:]]
        expected = {archive[path].id: cosine for path, cosine in zip(paths, cosines, strict=True)}
        assert scores(archive.search(own[24], **EVERY)) == pytest.approx(expected, abs=2e-3)
        assert archive.info()["methods"] == ["m"]
    [hit] = cli("search", tmp_path / "query.npy", "-c", folder, "-k", 1, "--json").json["hits"]
    assert hit["id"] == max(expected, key=expected.get)


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"mine": np.ones((23, 4))}, "23"),
        ({"mine": np.full((24, 4), np.nan)}, "not finite"),
        ({"deep": np.ones((24, 4))}, "another name"),
    ],
)
def test_own_vectors_that_cannot_be_used_are_refused(empty, manifest, own, cause):
    with pytest.raises(LikecaseError, match=cause):
        empty.add(manifest, vectors=own)
    assert not len(empty)


def test_own_vectors_need_a_query_of_their_length(empty, manifest):
    empty.add(manifest, vectors={"mine": np.eye(24)})
    for query, cause in ((np.ones(5), "5 values, not 24"), (picture(seed=30), "mine")):
        with pytest.raises(LikecaseError, match=cause):
            empty.search(query)
