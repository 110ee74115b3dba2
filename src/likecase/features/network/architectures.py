"""The vision transformers that run on OpenVINO: DINOv2, SigLIP, and OpenCLIP's timm ViT.

Each function turns flattened patches into the nodes of an `Output`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import FloatArray
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.output import Depths, Grid, tapped_layers
from likecase.features.network.positions import resized_positions
from likecase.features.network.runtime import Node, op
from likecase.features.network.tensors import Tensors
from likecase.features.network.transformer import (
    BlockNames,
    Dense,
    Transformer,
    constant,
    first_token,
)

DINOV2_BLOCK = BlockNames(
    "norm1",
    tuple(f"attention.attention.{part}" for part in ("query", "key", "value")),
    "attention.output.dense",
    "norm2",
    "mlp.fc1",
    "mlp.fc2",
    ("layer_scale1.lambda1", "layer_scale2.lambda1"),
)
SIGLIP_BLOCK = BlockNames(
    "layer_norm1",
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attn.out_proj",
    "layer_norm2",
    "mlp.fc1",
    "mlp.fc2",
)
TIMM_BLOCK = BlockNames("norm1", ("attn.qkv",), "attn.proj", "norm2", "mlp.fc1", "mlp.fc2")


class Plan(NamedTuple):
    """What is to be built of a checkpoint."""

    grid: Grid
    depths: Depths
    int8: bool


def dinov2(checkpoint: Checkpoint, tensors: Tensors, patches: Node, plan: Plan) -> list[Node]:
    config, names, activation = checkpoint.config, DINOV2_BLOCK, "gelu"
    if config.get("use_swiglu_ffn"):
        names = names._replace(mlp_input="mlp.weights_in", mlp_output="mlp.weights_out")
        activation = "swiglu"
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    net = Transformer(tensors, heads, epsilon, activation, plan.int8)
    has_registers = config["model_type"] == "dinov2_with_registers"
    table = tensors["embeddings.position_embeddings"][0]
    leading: list[FloatArray] = [tensors["embeddings.cls_token"] + table[0]]
    if has_registers:
        leading.append(tensors["embeddings.register_tokens"])
    x = net.linear(patches, net.dense("embeddings.patch_embeddings.projection"))
    x = op.add(x, constant(resized_positions(table[1:], plan.grid, antialias=has_registers)))
    x = op.concat([*map(constant, leading), x], 1)
    prefixes = [f"encoder.layer.{n}." for n in range(config["num_hidden_layers"])]
    states = _encoder(net, x, prefixes, names, plan, class_token=True)
    return [net.norm(state, "layernorm") for state in states]


def siglip(checkpoint: Checkpoint, tensors: Tensors, patches: Node, plan: Plan) -> list[Node]:
    net, prefixes = siglip_tower(checkpoint, tensors, plan.int8)
    positions = resized_positions(tensors["embeddings.position_embedding.weight"], plan.grid)
    x = op.add(net.linear(patches, net.dense("embeddings.patch_embedding")), constant(positions))
    early, middle, last = (
        net.norm(x, "post_layernorm")
        for x in _encoder(net, x, prefixes, SIGLIP_BLOCK, plan, class_token=False)
    )
    return [early, middle, _attention_pooling(net, last)]


def siglip_tower(
    checkpoint: Checkpoint, tensors: Tensors, int8: bool
) -> tuple[Transformer, list[str]]:
    """The builder for either tower of SigLIP, and the prefix of each of its blocks."""
    config = checkpoint.tower_config
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    prefixes = [f"encoder.layers.{n}." for n in range(config["num_hidden_layers"])]
    return Transformer(tensors, heads, epsilon, config["hidden_act"], int8), prefixes


def open_clip(checkpoint: Checkpoint, tensors: Tensors, patches: Node, plan: Plan) -> list[Node]:
    net = Transformer(tensors, checkpoint.timm_shape.heads, epsilon=1e-6, int8=plan.int8)
    table = tensors["trunk.pos_embed"][0]
    x = net.linear(patches, net.dense("trunk.patch_embed.proj"))
    x = op.add(x, constant(resized_positions(table[1:], plan.grid, antialias=True)))
    x = op.concat([constant(tensors["trunk.cls_token"] + table[0]), x], 1)
    count = sum(name.endswith(".attn.qkv.weight") for name in tensors)
    prefixes = [f"trunk.blocks.{n}." for n in range(count)]
    early, middle, last = (
        net.norm(x, "trunk.norm")
        for x in _encoder(net, x, prefixes, TIMM_BLOCK, plan, class_token=True)
    )
    return [early, middle, net.linear(last, net.dense("head.proj"))]


BUILDERS: dict[str | None, Callable[[Checkpoint, Tensors, Node, Plan], list[Node]]] = {
    "dinov2": dinov2,
    "siglip": siglip,
    "open_clip": open_clip,
}


def _encoder(
    net: Transformer,
    x: Node,
    prefixes: Sequence[str],
    names: BlockNames,
    plan: Plan,
    *,
    class_token: bool,
) -> list[Node]:
    """The tokens at the tapped layers, and at the last. There a class token stands alone."""
    tapped, states = tapped_layers(len(prefixes), plan.depths), [x]
    for layer, prefix in enumerate(prefixes, 1):
        needs_no_patches = class_token and layer == len(prefixes) and layer not in tapped
        states.append(net.block(states[-1], prefix, names, first_only=needs_no_patches))
    last = first_token(states[-1]) if class_token else states[-1]
    return [*(states[layer] for layer in tapped), last]


def _attention_pooling(net: Transformer, tokens: Node) -> Node:
    """SigLIP's head: one learnt query attends to the patches."""
    weights = np.split(net.tensors["head.attention.in_proj_weight"], 3)
    biases = np.split(net.tensors["head.attention.in_proj_bias"], 3)
    query, key, value = map(Dense, weights, biases)
    probe = constant(net.tensors["head.probe"] @ query.weight.T + query.bias)
    pooled = net.attention(probe, net.product(tokens, key), net.product(tokens, value))
    x = net.linear(pooled, net.dense("head.attention.out_proj"))
    hidden = net.activated(net.linear(net.norm(x, "head.layernorm"), net.dense("head.mlp.fc1")))
    return op.add(x, net.linear(hidden, net.dense("head.mlp.fc2")))
