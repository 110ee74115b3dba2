"""The networks against transformers, on random weights and on the real ones."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file
from samples import picture
from stand_ins import tiny_dinov2

from likecase import LikecaseError, Picture
from likecase.features.network import openvino_model, runtime, torch_model
from likecase.features.network.batching import Batcher
from likecase.features.network.checkpoint import find
from likecase.features.network.network import DINOV2, SIGLIP2
from likecase.features.network.openvino_model import OpenVinoModel
from likecase.features.network.output import Grid
from likecase.features.network.stages import Embedding, PooledTokens
from likecase.features.network.torch_model import TorchModel

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SIZES = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
SIGLIP = {**SIZES, "intermediate_size": 48, "patch_size": 14, "image_size": 56}
PIXELS = np.random.default_rng(0).normal(size=(3, 84, 84)).astype(np.float32)
COLOUR = Image.fromarray(np.stack([picture(kind) for kind in ("blot", "rows", "columns")], -1))
BFLOAT16 = 0.03
"""The relative error that is allowed for processors that work in it."""


def randomised(kind, noise=0.15, **config):
    """A transformers model whose every tensor, norms and scales included, is random."""
    torch.manual_seed(0)
    made = getattr(transformers, kind)
    model = made(made.config_class(**config)).eval().requires_grad_(False)
    for tensor in model.parameters():
        tensor += torch.randn_like(tensor) * (0.02 if tensor.ndim == 4 else noise)
    return model


@pytest.fixture
def saved(tmp_path):
    def save(kind, **config):
        model = randomised(kind, **config)
        model.save_pretrained(tmp_path / kind)
        return model.base_model, find(str(tmp_path / kind))

    return save


def error(ours, theirs):
    theirs = np.asarray(theirs).ravel()
    return np.linalg.norm(np.ravel(ours) - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("Dinov2Model", {}),
        ("Dinov2Model", {"use_swiglu_ffn": True}),
        ("Dinov2Model", {"qkv_bias": False, "image_size": 56}),
        ("Dinov2WithRegistersModel", {"patch_size": 14}),
        ("Dinov2ForImageClassification", {}),
        ("Dinov2WithRegistersForImageClassification", {"patch_size": 14}),
    ],
)
def test_dinov2_gives_the_tokens_of_transformers_on_a_wide_grid(saved, kind, config):
    model, checkpoint = saved(kind, **SIZES, **config)
    pixels = PIXELS[:, :42].copy()
    theirs = model(torch.from_numpy(pixels[None]), output_hidden_states=True)
    early, middle, whole = OpenVinoModel(checkpoint, Grid(3, 6))(pixels)
    assert early.shape == (3, 6, 32)
    assert error(early, model.layernorm(theirs.hidden_states[2])[0, -18:]) < BFLOAT16
    assert error(middle, model.layernorm(theirs.hidden_states[3])[0, -18:]) < BFLOAT16
    assert error(whole, theirs.pooler_output) < BFLOAT16


@pytest.mark.parametrize("int8", [False, True])
def test_siglip_gives_the_embedding_of_transformers_at_another_size(saved, int8):
    text = {**SIZES, "intermediate_size": 8, "vocab_size": 50}
    model, checkpoint = saved("SiglipModel", vision_config=SIGLIP, text_config=text)
    options = {"interpolate_pos_encoding": True, "output_hidden_states": True}
    theirs = model.vision_model(torch.from_numpy(PIXELS[None]), **options)
    early, _, whole = OpenVinoModel(checkpoint, Grid(6, 6), int8=int8)(PIXELS)
    margin = 0.06 if int8 else BFLOAT16
    assert error(early, model.vision_model.post_layernorm(theirs.hidden_states[2])) < margin
    assert error(whole, theirs.pooler_output) < margin


@pytest.mark.parametrize(
    ("weights", "kind", "mean", "deviation"),
    [
        (DINOV2, "Dinov2Model", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        (SIGLIP2, "SiglipVisionModel", 0.5, 0.5),
    ],
)
def test_real_weights_give_the_embedding_of_transformers(weights, kind, mean, deviation):
    try:
        folder = find(weights).folder
    except LikecaseError:
        pytest.skip(f"{weights} is not cached and cannot be downloaded")
    image = COLOUR.resize((224, 224))
    pixels = torch.from_numpy((np.asarray(image) / 255 - mean) / deviation).permute(2, 0, 1)
    model = getattr(transformers, kind).from_pretrained(folder).requires_grad_(False)
    theirs = model(pixels[None].float()).pooler_output
    assert error(Embedding(weights)(Picture(image)), theirs) < 0.06
    assert error(Embedding(weights, precision="int8")(Picture(image)), theirs) < 0.2


# The published widths, patches, input sizes and preprocessing. One layer stands for 12 to 27.
MEDICAL = {
    "RAD-DINO": (
        "Dinov2Model",
        {"hidden_size": 768, "num_attention_heads": 12, "patch_size": 14, "image_size": 518},
        "BitImageProcessor",
        {"size": {"shortest_edge": 518}, "crop_size": {"height": 518, "width": 518}, "resample": 3}
        | {"image_mean": [0.5307] * 3, "image_std": [0.2583] * 3},
    ),
    "Phikon-v2": (
        "Dinov2Model",
        {"hidden_size": 1024, "num_attention_heads": 16, "patch_size": 16, "image_size": 224},
        "BitImageProcessor",
        {"size": {"shortest_edge": 224}, "crop_size": {"height": 224, "width": 224}, "resample": 3}
        | {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]},
    ),
    "MedSigLIP": (
        "SiglipVisionModel",
        {"hidden_size": 1152, "num_attention_heads": 16, "patch_size": 14, "image_size": 448}
        | {"intermediate_size": 4304},
        "SiglipImageProcessor",
        {"size": {"height": 448, "width": 448}, "resample": 2}
        | {"image_mean": [0.5] * 3, "image_std": [0.5] * 3},
    ),
}


@pytest.mark.parametrize("name", MEDICAL)
def test_a_medical_checkpoint_sees_what_its_own_preprocessor_gives(name, tmp_path):
    kind, config, processor_kind, stated = MEDICAL[name]
    model = randomised(kind, noise=0.01, num_hidden_layers=1, **config)
    processor = getattr(transformers, f"{processor_kind}Pil")(**stated)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    image = COLOUR.resize((300, 300))
    pixels = processor(image, return_tensors="pt")["pixel_values"]
    checkpoint, stage = find(str(tmp_path)), PooledTokens(str(tmp_path), precision="float")
    side = stage.side(checkpoint)
    np.testing.assert_allclose(checkpoint.preprocessing(image, (side, side)), pixels[0], atol=1e-5)
    assert error(stage(Picture(image))[-1], model(pixels).pooler_output) < BFLOAT16


def as_timm(own, layers):
    """The tensors of a DINOv2 whose layer scales are 1, under the names of timm's plain ViT."""
    found = {
        "cls_token": own["embeddings.cls_token"],
        "pos_embed": own["embeddings.position_embeddings"],
    }
    for part in ("weight", "bias"):
        found[f"patch_embed.proj.{part}"] = own[f"embeddings.patch_embeddings.projection.{part}"]
        found[f"norm.{part}"] = own[f"layernorm.{part}"]
        for n in range(layers):
            old, new = f"encoder.layer.{n}", f"blocks.{n}"
            inputs = [
                own[f"{old}.attention.attention.{x}.{part}"] for x in ("query", "key", "value")
            ]
            found[f"{new}.attn.qkv.{part}"] = np.concatenate(inputs)
            found[f"{new}.attn.proj.{part}"] = own[f"{old}.attention.output.dense.{part}"]
            for layer in ("norm1", "norm2", "mlp.fc1", "mlp.fc2"):
                found[f"{new}.{layer}.{part}"] = own[f"{old}.{layer}.{part}"]
    return {f"visual.trunk.{name}": tensor for name, tensor in found.items()}


@pytest.mark.parametrize("file", ["open_clip_model.safetensors", "open_clip_pytorch_model.bin"])
def test_biomedclip_gives_its_projected_class_token(tmp_path, file):
    vit = randomised("Dinov2Model", noise=0.01, num_hidden_layers=2, patch_size=16, image_size=224)
    for layer in vit.encoder.layer:
        layer.layer_scale1.lambda1.fill_(1)
        layer.layer_scale2.lambda1.fill_(1)
    projection = np.random.default_rng(0).normal(size=(512, 768)).astype(np.float32)
    vit.save_pretrained(tmp_path / "oracle")
    tensors = as_timm(load_file(tmp_path / "oracle" / "model.safetensors"), layers=2)
    tensors |= {"visual.head.proj.weight": projection, "logit_scale": np.ones(1)}
    if file.endswith(".bin"):
        torch.save({name: torch.from_numpy(one) for name, one in tensors.items()}, tmp_path / file)
    else:
        save_file(tensors, tmp_path / file)
    mean, deviation = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]
    vision = {"timm_model_name": "vit_base_patch16_224", "timm_pool": "", "timm_proj": "linear"}
    config = {
        "model_cfg": {"embed_dim": 512, "vision_cfg": vision | {"image_size": 224}},
        "preprocess_cfg": {"mean": mean, "std": deviation},
    }
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    seen = np.asarray(COLOUR.resize((224, 224), Image.Resampling.BICUBIC)) / 255
    pixels = torch.from_numpy((seen - mean) / deviation).permute(2, 0, 1)[None].float()
    theirs = projection @ vit(pixels).pooler_output[0].numpy()
    assert error(Embedding(str(tmp_path))(Picture(COLOUR)), theirs) < BFLOAT16


def test_torch_runtime_gives_a_vits_own_tokens(saved):
    model, checkpoint = saved("ViTForImageClassification", **SIZES, image_size=84, patch_size=14)
    theirs = model(torch.from_numpy(PIXELS[None])).last_hidden_state[0]
    _, patches, whole = TorchModel(checkpoint, (0.5, 1))(PIXELS)
    assert (PooledTokens().side(checkpoint), patches.shape) == (84, (6, 6, 32))
    assert error(np.vstack([whole, *patches]), theirs) < 1e-4


def test_torch_runtime_gives_a_resnets_own_map_and_searches_with_it(saved, empty, manifest):
    model, checkpoint = saved("ResNetModel", embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    theirs = model(torch.from_numpy(PIXELS[None]))
    _, last, whole = TorchModel(checkpoint, (0.5, 1))(PIXELS)
    assert error(last, theirs.last_hidden_state[0].permute(1, 2, 0)) < 1e-4
    assert error(whole, theirs.pooler_output) < 1e-4
    empty.add(manifest, settings={"weights": str(checkpoint.folder)})
    assert empty.search(picture("blot", 30))[0].label == "blot"


@pytest.mark.parametrize("size", [(96, 96), (240, 80)])
def test_both_runtimes_describe_a_picture_alike(saved, size):
    first, second = saved("Dinov2Model", **SIZES)[1], saved("SiglipVisionModel", **SIGLIP)[1]
    weights, seen = f"{first.folder}+{second.folder}", Picture(COLOUR.resize(size))
    light, heavy = (
        PooledTokens(weights, name, "float", reframes=True)(seen).astype(float)
        for name in ("auto", "torch")
    )
    assert len(light) == 9
    assert max(map(error, light, heavy)) < BFLOAT16


def test_the_gpus_path_batches_in_half_precision_and_keeps_each_images_result(saved, monkeypatch):
    """The processor stands in for the GPU."""
    _, checkpoint = saved("Dinov2Model", **SIZES)
    stage = PooledTokens(str(checkpoint.folder), "torch", grid=6)
    pictures = [Picture(Image.fromarray(picture(seed=n))) for n in range(8)]
    exact = PooledTokens(str(checkpoint.folder), precision="float", grid=6).describe(pictures)
    monkeypatch.setattr(torch_model, "find_gpu", lambda: torch.device("cpu"))
    products = []

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            products.append((len(output), output.dtype))

    with torch.nn.modules.module.register_module_forward_hook(note):
        batched = stage.describe(pictures)
    assert {dtype for _, dtype in products} == {torch.bfloat16}
    assert max(size for size, _ in products) > 1
    for ours, theirs in zip(batched, exact, strict=True):
        assert error(ours.astype(float), theirs.astype(float)) < BFLOAT16


def test_a_batch_that_fails_fails_its_callers_and_no_others():
    sizes, lock = [], threading.Lock()

    def inverses(numbers):
        with lock:
            sizes.append(len(numbers))
        return [1 / number for number in numbers]

    batcher = Batcher(inverses, most=3)
    with pytest.raises(ZeroDivisionError):
        batcher(0)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(batcher, range(1, 200))) == [1 / n for n in range(1, 200)]
    assert (sum(sizes), max(sizes) <= 3) == (200, True)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_compiled_network_is_reused_and_a_damaged_one_rebuilt(tmp_path, monkeypatch, kept):
    monkeypatch.setattr(runtime, "cache_folder", lambda: tmp_path)
    checkpoint = find(tiny_dinov2(tmp_path / "net"))

    def embedding():
        return OpenVinoModel(checkpoint, Grid(6, 6), int8=True)(PIXELS).embedding

    first = embedding()
    with monkeypatch.context() as patch:
        patch.setattr(openvino_model, "BUILDERS", {})
        assert np.array_equal(embedding(), first)
    [file] = (tmp_path / "compiled").iterdir()
    whole = file.read_bytes()
    file.unlink()
    file.write_bytes(whole[: int(kept * len(whole))])
    assert np.array_equal(embedding(), first)
