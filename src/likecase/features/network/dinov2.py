"""DINOv2 on OpenVINO, built straight from a checkpoint's tensors.

Each core runs one image at a time, so a result cannot depend on other images. Arithmetic is
bfloat16 where the processor has it, and float32 elsewhere.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image
from safetensors import SafetensorError, safe_open

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError
from likecase.features.network.checkpoint import WEIGHTS, Checkpoint
from likecase.parallel import WORKERS

# OpenVINO imports its model converter, which starts its telemetry, but can do without it.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino  # noqa: E402
import openvino.opset13 as op  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]


class Dinov2:
    def __init__(self, checkpoint: Checkpoint, side: int, depths: Sequence[float]) -> None:
        config = checkpoint.config
        self._patch = config["patch_size"]
        self._grid = side // self._patch
        self._layers = [max(1, round(depth * config["num_hidden_layers"])) for depth in depths]
        try:
            with safe_open(checkpoint.folder / WEIGHTS, "np") as file:
                # A checkpoint with a classifier keeps the backbone under the model's type.
                prefix, stored = f"{config['model_type']}.", file.keys()
                names = {name.removeprefix(prefix): name for name in stored}
                model = _graph(
                    config,
                    lambda name: file.get_tensor(names[name]).astype(np.float32, copy=False),
                    self._grid,
                    self._layers,
                )
        except (SafetensorError, KeyError, TypeError) as error:
            raise LikecaseError(
                f"{checkpoint.folder / WEIGHTS} is damaged or in an unusual form ({error}). "
                "Fetch it again, or try --set runtime=torch."
            ) from None
        core = openvino.Core()
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "NUM_STREAMS": WORKERS,
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32",  # Not Arm's usual float16.
            "ENABLE_CPU_PINNING": False,
        }
        self._model = core.compile_model(model, "CPU", options)
        self._local = threading.local()

    def __call__(self, pixels: FloatArray) -> tuple[list[FloatArray], FloatArray]:
        grid, patch = self._grid, self._patch
        patches = pixels.reshape(3, grid, patch, grid, patch).transpose(1, 3, 0, 2, 4)
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        outputs = self._local.request.infer(patches.reshape(1, grid * grid, -1)).to_tuple()
        tokens = dict(zip(sorted(set(self._layers)), outputs, strict=True))
        maps = [tokens[layer][0, -grid * grid :].reshape(grid, grid, -1) for layer in self._layers]
        return maps, outputs[-1][0, 0]


def _graph(
    config: dict[str, Any], tensor: Callable[[str], FloatArray], grid: int, layers: Sequence[int]
) -> Any:
    """Flattened patches → the normalised tokens after each of `layers`, counted from 1."""
    width, heads = config["hidden_size"], config["num_attention_heads"]

    def linear(x: Any, name: str, scale: str = "") -> Any:
        weight = tensor(f"{name}.weight")
        weight = weight.reshape(len(weight), -1)
        unbiased = ".attention.attention." in name and not config.get("qkv_bias", True)
        bias = np.zeros(len(weight), np.float32) if unbiased else tensor(f"{name}.bias")
        if scale:
            weight, bias = weight * tensor(scale)[:, None], bias * tensor(scale)
        # An array given to an operator directly would be copied through a Python list.
        return op.add(op.matmul(x, op.constant(weight), False, True), op.constant(bias[None, None]))

    def norm(x: Any, name: str) -> Any:
        x = op.mvn(x, [2], True, config["layer_norm_eps"], "inside_sqrt")
        return op.add(
            op.multiply(x, op.constant(tensor(f"{name}.weight"))),
            op.constant(tensor(f"{name}.bias")),
        )

    def attention(x: Any, at: str) -> Any:
        parts = (
            linear(x, f"{at}.attention.attention.{part}") for part in ("query", "key", "value")
        )
        by_head = (
            op.transpose(op.reshape(part, [0, 0, heads, -1], True), [0, 2, 1, 3]) for part in parts
        )
        mixed = op.transpose(op.scaled_dot_product_attention(*by_head), [0, 2, 1, 3])
        return linear(
            op.reshape(mixed, [0, 0, width], True),
            f"{at}.attention.output.dense",
            f"{at}.layer_scale1.lambda1",
        )

    def feed_forward(x: Any, at: str) -> Any:
        scale = f"{at}.layer_scale2.lambda1"
        if not config.get("use_swiglu_ffn"):
            return linear(op.gelu(linear(x, f"{at}.mlp.fc1"), "erf"), f"{at}.mlp.fc2", scale)
        gate, value = op.split(linear(x, f"{at}.mlp.weights_in"), 2, 2).outputs()
        return linear(op.multiply(op.swish(gate), value), f"{at}.mlp.weights_out", scale)

    has_registers = config["model_type"] != "dinov2"
    table = tensor("embeddings.position_embeddings")
    leading: list[FloatArray] = [tensor("embeddings.cls_token") + table[:, :1]]
    leading += [tensor("embeddings.register_tokens")] if has_registers else []
    patches = op.parameter([1, grid * grid, 3 * config["patch_size"] ** 2], np.float32)
    positions = op.constant(_positions(table[0, 1:], grid, antialias=has_registers))
    x = op.add(linear(patches, "embeddings.patch_embeddings.projection"), positions)
    x = op.concat([op.constant(np.concatenate(leading, 1)), x], 1)
    outputs = []
    for layer in range(max(layers)):
        at = f"encoder.layer.{layer}"
        x = op.add(x, attention(norm(x, f"{at}.norm1"), at))
        x = op.add(x, feed_forward(norm(x, f"{at}.norm2"), at))
        if layer + 1 in layers:
            outputs.append(norm(x, "layernorm"))
    return openvino.Model(outputs, [patches])


def _positions(table: FloatArray, grid: int, *, antialias: bool) -> FloatArray:
    """Resize the position embeddings as PyTorch does, whose antialiased cubic is Pillow's."""
    old = round(len(table) ** 0.5)
    if antialias:
        identity = Image.fromarray(np.eye(old, dtype=np.float32))
        resize = np.asarray(identity.resize((old, grid), Image.Resampling.BICUBIC))
    else:
        centres = (np.arange(grid) + 0.5) * old / grid - 0.5
        taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
        d = np.abs(centres[:, None] - taps)
        weights = np.where(
            d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4)
        )
        resize = np.zeros((grid, old), np.float32)
        np.add.at(resize, (np.arange(grid)[:, None], taps.clip(0, old - 1)), weights)
    resized = resize @ np.tensordot(resize, table.reshape(old, old, -1), 1)
    return np.asarray(resized.reshape(1, grid * grid, -1))
