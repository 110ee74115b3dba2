"""A network small enough for any test, tables of subjects, and all that a search ranks."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from samples import roster, table

from likecase import Collection

EVERY = {"k": 999, "per_patient": 0, "include_same_patient": True}
REGIONS = [f"{side}_region{n}" for side in ("lh", "rh") for n in range(10)]


def tiny_dinov2(folder, seed=0, width=32, layers=4):
    """A checkpoint with random weights, written without PyTorch."""
    random = np.random.default_rng(seed)
    tensors = {
        "embeddings.cls_token": random.normal(0, 0.1, (1, 1, width)),
        "embeddings.position_embeddings": random.normal(0, 0.5, (1, 17, width)),
    }
    linear, norms = {"embeddings.patch_embeddings.projection": (width, 3, 14, 14)}, ["layernorm"]
    for at in (f"encoder.layer.{n}" for n in range(layers)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear[f"{at}.attention.{part}"] = (width, width)
        for n in (1, 2):
            linear[f"{at}.mlp.fc{n}"] = (width, width)
            tensors[f"{at}.layer_scale{n}.lambda1"] = np.ones(width)
            norms.append(f"{at}.norm{n}")
    for name, shape in linear.items():
        tensors[f"{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
    tensors |= {f"{name}.weight": np.ones(width) for name in norms}
    tensors |= {f"{name}.bias": np.zeros(width) for name in [*linear, *norms]}
    folder.mkdir(exist_ok=True)
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    sizes = {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": 2}
    config = {"model_type": "dinov2", "patch_size": 14, "layer_norm_eps": 1e-6, **sizes}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def tiny_siglip(folder, width=48, layers=3):
    """A vision tower with random weights, and one tensor of a text tower."""
    random = np.random.default_rng(0)
    shapes = {
        "embeddings.position_embedding.weight": (16, width),
        "head.probe": (1, 1, width),
        "head.attention.in_proj_weight": (3 * width, width),
        "head.attention.in_proj_bias": (3 * width,),
        "embeddings.patch_embedding.weight": (width, 3, 16, 16),
    }
    linear = ["head.attention.out_proj", "head.mlp.fc1", "head.mlp.fc2"]
    norms = ["post_layernorm", "head.layernorm"]
    for at in (f"encoder.layers.{n}" for n in range(layers)):
        linear += [f"{at}.self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
        linear += [f"{at}.mlp.fc1", f"{at}.mlp.fc2"]
        norms += [f"{at}.layer_norm1", f"{at}.layer_norm2"]
    shapes |= {f"{name}.weight": (width, width) for name in linear}
    tensors = {
        name: random.normal(0, np.prod(shape[1:]) ** -0.5, shape) for name, shape in shapes.items()
    }
    tensors |= {f"{name}.weight": np.ones(width) for name in norms}
    tensors |= {f"{name}.bias": np.zeros(width) for name in norms}
    tensors = {f"vision_model.{name}": one for name, one in tensors.items()}
    tensors["text_model.embeddings.token_embedding.weight"] = np.ones((5000, width))
    folder.mkdir(exist_ok=True)
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    vision = {"num_hidden_layers": layers, "num_attention_heads": 2, "image_size": 64}
    (folder / "config.json").write_text(
        json.dumps({"model_type": "siglip", "vision_config": vision})
    )
    (folder / "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": 0.5}')
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Settings that name the tiny network."""
    return {"weights": tiny_dinov2(tmp_path_factory.getbasetemp() / "tiny")}


@pytest.fixture
def deep(empty, manifest, tiny):
    empty.add(manifest, settings=tiny)
    return empty


def cohort(folder, each=12):
    """A table of thicknesses and one of labels. The ill have thin regions 0 to 3 on the left."""
    random, names = np.random.default_rng(0), [f"s{n}" for n in range(2 * each)]
    values = random.normal(2.5, 0.1, (2 * each, len(REGIONS)))
    values[each:, :4] -= 1
    folder.mkdir(exist_ok=True)
    rows = [(name, *row) for name, row in zip(names, values.round(3).tolist(), strict=True)]
    labels = zip(names, ["well"] * each + ["ill"] * each, strict=True)
    return (
        table(folder / "regions.csv", [("subject", *(f"{r}_thickness" for r in REGIONS)), *rows]),
        table(folder / "labels.csv", [("patient", "label"), *labels]),
    )


def of_subjects(folder, **options):
    regions, labels = cohort(folder)
    made = Collection(folder / "brains")
    made.add(regions, labels=labels, **options)
    return made


def scores(hits):
    return {hit.id: hit.score for hit in hits}


def vectors(collection, method):
    """In the order of the collection's roster."""
    return collection._store.methods.vectors(method, roster(collection).numbers)[0]
