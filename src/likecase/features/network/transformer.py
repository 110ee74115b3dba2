"""Build a transformer's graph from a checkpoint's tensors, in floating point or in int8."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from likecase.arrays import FloatArray
from likecase.features.network.runtime import Node, op

GELU_FLOOR = 0.17
"""No output of GELU lies further below zero than this."""


class Dense(NamedTuple):
    """A linear layer: outputs × inputs, and a bias for each output."""

    weight: FloatArray
    bias: FloatArray


class BlockNames(NamedTuple):
    """What an architecture calls the layers of one block."""

    attention_norm: str
    query_key_value: tuple[str, ...]
    """Three layers, or one that holds all three."""
    attention_output: str
    mlp_norm: str
    mlp_input: str
    mlp_output: str
    layer_scales: tuple[str, str] | None = None


def constant(values: Any) -> Node:
    # An array given to an operator directly would be copied through a Python list.
    return op.constant(np.ascontiguousarray(values, np.float32))


@dataclass(frozen=True)
class Transformer:
    """Adds layers to a graph of 1 × tokens × channels."""

    tensors: Mapping[str, FloatArray]
    heads: int
    epsilon: float
    activation: str = "gelu"
    """`gelu`, `gelu_pytorch_tanh` or `swiglu`."""
    int8: bool = False

    def __post_init__(self) -> None:
        if self.activation not in ("gelu", "gelu_pytorch_tanh", "swiglu"):
            raise ValueError(f"its activation is {self.activation}")

    def dense(self, name: str, scale: str | None = None) -> Dense:
        """The layer of this name, with its outputs multiplied by the tensor `scale`."""
        weight = self.tensors[f"{name}.weight"]
        weight = weight.reshape(len(weight), -1)
        bias = self.tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32))
        if scale is None:
            return Dense(weight, bias)
        return Dense(weight * self.tensors[scale][:, None], bias * self.tensors[scale])

    def linear(self, x: Node, layer: Dense) -> Node:
        """Always in floating point, which the first and last layers need."""
        product = op.matmul(x, constant(layer.weight), False, True)
        return op.add(product, constant(layer.bias[None, None]))

    def norm(self, x: Node, name: str) -> Node:
        weight, bias = (constant(self.tensors[f"{name}.{part}"]) for part in ("weight", "bias"))
        return op.add(op.multiply(op.mvn(x, [2], True, self.epsilon, "inside_sqrt"), weight), bias)

    def block(self, x: Node, prefix: str, names: BlockNames, *, first_only: bool = False) -> Node:
        """Attention and an MLP, each after its norm. `first_only` computes only the first token."""
        scales: list[str | None] = [None, None]
        if names.layer_scales:
            scales = [prefix + name for name in names.layer_scales]
        layers = [self.dense(prefix + name) for name in names.query_key_value]
        joined = Dense(*map(np.concatenate, zip(*layers, strict=True)))
        projected = self.product(self.norm(x, prefix + names.attention_norm), joined)
        query, key, value = op.split(projected, 2, 3).outputs()
        if first_only:
            x, query = first_token(x), first_token(query)
        output = self.dense(prefix + names.attention_output, scales[0])
        x = op.add(x, self.product(self.attention(query, key, value), output))
        widening = self.dense(prefix + names.mlp_input)
        narrowing = self.dense(prefix + names.mlp_output, scales[1])
        hidden = self.activated(self.product(self.norm(x, prefix + names.mlp_norm), widening))
        return op.add(x, self.product(hidden, narrowing, after_gelu=self.activation != "swiglu"))

    def attention(self, query: Node, key: Node, value: Node) -> Node:
        by_head = [
            op.transpose(op.reshape(part, [0, 0, self.heads, -1], True), [0, 2, 1, 3])
            for part in (query, key, value)
        ]
        mixed = op.transpose(op.scaled_dot_product_attention(*by_head), [0, 2, 1, 3])
        return op.reshape(mixed, [0, 0, -1], True)

    def activated(self, x: Node) -> Node:
        if self.activation == "swiglu":
            gate, value = op.split(x, 2, 2).outputs()
            return op.multiply(op.swish(gate), value)
        if self.activation == "gelu":
            return op.gelu(x, "erf")
        # GELU's tanh form, by ½(1 + tanh u) = sigmoid 2u, which is quicker than OpenVINO's own.
        slope = op.add(constant(1), op.multiply(op.multiply(x, x), constant(0.044715)))
        twice_u = op.multiply(op.multiply(x, constant(2 * (2 / np.pi) ** 0.5)), slope)
        return op.multiply(x, op.sigmoid(twice_u))

    def product(self, x: Node, layer: Dense, *, after_gelu: bool = False) -> Node:
        """A linear layer. In int8 each token and output has its own scale: none is calibrated."""
        if not self.int8:
            return self.linear(x, layer)
        # Zero must be one of the levels: most of GELU's outputs are near it, and would err alike.
        if after_gelu:  # Few of the 256 levels are needed below zero.
            low = -1 / 4
            reach = op.maximum(op.reduce_max(x, [2], True), constant(GELU_FLOOR / -low))
        else:
            low = -128 / 127
            reach = op.maximum(op.reduce_max(op.abs(x), [2], True), constant(1e-9))
        bounds = [constant(low), constant(1)]
        scaled = op.multiply(x, op.divide(constant(1), reach))
        product = op.matmul(
            op.fake_quantize(scaled, *bounds, *bounds, 256), _rounded(layer.weight), False, True
        )
        return op.add(op.multiply(product, reach), constant(layer.bias[None, None]))


def first_token(x: Node) -> Node:
    return op.slice(x, [0], [1], [1], [1])


def _rounded(weight: FloatArray) -> Node:
    steps = np.maximum(abs(weight).max(1, keepdims=True), 1e-20) / 127
    integers = op.constant(np.rint(weight / steps).astype(np.int8))
    return op.multiply(op.convert(integers, "f32"), constant(steps))
