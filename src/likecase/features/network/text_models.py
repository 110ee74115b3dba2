"""The text transformers that run on OpenVINO: a BERT sentence encoder, and SigLIP's text tower."""

from typing import Any

import numpy as np

from likecase.features.network.architectures import SIGLIP_BLOCK, siglip_tower
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.runtime import Node, op, openvino
from likecase.features.network.transformer import Dense, Transformer, constant


def bert(checkpoint: Checkpoint, int8: bool) -> Any:
    """A graph from 1 × tokens ids, and as many positions, to the mean of the last tokens."""
    config = checkpoint.config
    ids, positions = op.parameter([1, -1], np.int32), op.parameter([1, -1], np.int32)
    with checkpoint.tensors() as tensors:
        net = Transformer(
            tensors, config["num_attention_heads"], config["layer_norm_eps"], int8=int8
        )
        words = tensors["embeddings.word_embeddings.weight"]
        places = tensors["embeddings.position_embeddings.weight"]
        places = places + tensors["embeddings.token_type_embeddings.weight"][0]
        x = op.add(op.gather(constant(words), ids, 0), op.gather(constant(places), positions, 0))
        x = net.norm(x, "embeddings.LayerNorm")
        for layer in range(config["num_hidden_layers"]):
            x = _bert_block(net, x, f"encoder.layer.{layer}.")
    return openvino.Model([op.reduce_mean(x, [0, 1])], [ids, positions])


def siglip_text(checkpoint: Checkpoint) -> Any:
    """A graph from 1 × tokens × channels to the embedding, which is read from the last token.

    The table of token embeddings is most of the weights, so its rows are looked up outside.
    """
    with checkpoint.tensors() as tensors:
        net, prefixes = siglip_tower(checkpoint, tensors, int8=False)
        positions = tensors["embeddings.position_embedding.weight"]
        tokens = op.parameter([1, *positions.shape], np.float32)
        x = op.add(tokens, constant(positions))
        for prefix in prefixes:
            x = net.block(x, prefix, SIGLIP_BLOCK)
        last = op.slice(x, [len(positions) - 1], [len(positions)], [1], [1])
        embedding = net.linear(net.norm(last, "final_layer_norm"), net.dense("head"))
    return openvino.Model([embedding], [tokens])


def _bert_block(net: Transformer, x: Node, prefix: str) -> Node:
    """Unlike a vision transformer's block, it has each norm after the sum."""
    layers = [net.dense(f"{prefix}attention.self.{part}") for part in ("query", "key", "value")]
    projected = net.product(x, Dense(*map(np.concatenate, zip(*layers, strict=True))))
    mixed = net.attention(*op.split(projected, 2, 3).outputs())
    x = op.add(x, net.product(mixed, net.dense(f"{prefix}attention.output.dense")))
    x = net.norm(x, f"{prefix}attention.output.LayerNorm")
    hidden = net.activated(net.product(x, net.dense(f"{prefix}intermediate.dense")))
    x = op.add(x, net.product(hidden, net.dense(f"{prefix}output.dense"), after_gelu=True))
    return net.norm(x, f"{prefix}output.LayerNorm")
