"""DINOv2-Small (Oquab et al. 2023) as an ONNX graph, from the tensors of its publisher's checkpoint."""

from collections.abc import Callable

import cv2
import numpy as np

from robosight.models.features.networks.graph import CONTRIB, Graph, Layer

PATCH = 14
_WIDTH = 384
_HEADS = 6
_HEAD = _WIDTH // _HEADS
_LAYERS = 12
_TRAINED_GRID = 37
_END = 2**31 - 1
_PARTS = ("query", "key", "value")

_Attend = Callable[[Graph, str, str], tuple[str, str]]
"""Gives the attended tokens, (tokens, width), and the attention, (heads, 1 or tokens, tokens)."""


def build(graph: Graph, planes: str, side: int | tuple[int, int] | None) -> dict[str, Layer]:
    """Add the network on normalised planes, square or (width, height), and give each layer's class token and patches.

    They are `class.N` and `patches.N`, from 0 to 11. The last layer is normalised. `attention` is how much the
    last class token attends to each patch, (1, patches), which is most on the object. With no `side`, the planes
    may have any height and width that are multiples of PATCH.
    """
    tensors = graph.weights
    name = "embeddings.patch_embeddings.projection"
    maps = graph.op("Conv", planes, tensors[f"{name}.weight"], tensors[f"{name}.bias"], strides=[PATCH] * 2)
    places = tensors["embeddings.position_embeddings"][0]
    trained = places[1:].T.reshape(1, _WIDTH, _TRAINED_GRID, _TRAINED_GRID)
    shape: str | list[int]
    resized: str | np.ndarray
    if side:
        columns, rows = (length // PATCH for length in ((side, side) if isinstance(side, int) else side))
        shape = [1, _WIDTH, rows, columns]
        resized = np.array([cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in trained[0]])
    else:
        shape = graph.op("Shape", maps)
        resized = graph.op("Resize", trained, "", "", shape, mode="linear")
    patches = graph.op("Transpose", graph.op("Reshape", graph.op("Add", maps, resized), [_WIDTH, -1]))
    x = graph.op("Concat", tensors["embeddings.cls_token"][0] + places[:1], patches, axis=0)
    layers = {}
    for number in range(_LAYERS):
        x, attention = _layer(graph, x, f"encoder.layer.{number}", _attend if side else _attend_in_blocks)
        tokens = x if number < _LAYERS - 1 else _normalise(graph, x, "layernorm")
        patches = graph.op("Transpose", graph.op("Slice", tokens, [1], [_END]))
        layers[f"class.{number}"] = Layer(graph.op("Slice", tokens, [0], [1]))
        layers[f"patches.{number}"] = Layer(graph.op("Reshape", patches, shape), PATCH)
    to_patches = graph.op("Slice", attention, [0, 1], [1, _END], [1, 2])
    return layers | {"attention": Layer(graph.op("ReduceMean", to_patches, [0], keepdims=0), PATCH)}


def _layer(graph: Graph, x: str, name: str, attend: _Attend) -> tuple[str, str]:
    attended, attention = attend(graph, _normalise(graph, x, f"{name}.norm1"), f"{name}.attention.attention")
    gain = graph.weights[f"{name}.layer_scale1.lambda1"]
    x = graph.op("Add", x, _linear(graph, attended, f"{name}.attention.output.dense", gain))
    hidden = graph.op("Gelu", _linear(graph, _normalise(graph, x, f"{name}.norm2"), f"{name}.mlp.fc1"))
    gain = graph.weights[f"{name}.layer_scale2.lambda1"]
    return graph.op("Add", x, _linear(graph, hidden, f"{name}.mlp.fc2", gain)), attention


def _attend(graph: Graph, x: str, name: str) -> tuple[str, str]:
    def heads(part: str, order: list[int], gain: float = 1) -> str:
        split = graph.op("Reshape", _linear(graph, x, f"{name}.{part}", gain), [-1, _HEADS, _HEAD])
        return graph.op("Transpose", split, perm=order)

    likeness = graph.op("MatMul", heads("query", [1, 0, 2], _HEAD**-0.5), heads("key", [1, 2, 0]))
    attention = graph.op("Softmax", likeness, axis=-1)
    mixed = graph.op("MatMul", attention, heads("value", [1, 0, 2]))
    return graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), [-1, _WIDTH]), attention


def _attend_in_blocks(graph: Graph, x: str, name: str) -> tuple[str, str]:
    """Never hold the attention of all tokens to all, which for a frame is slower and takes tens of megabytes."""
    query, key, value = (graph.op("Unsqueeze", _linear(graph, x, f"{name}.{part}"), [0]) for part in _PARTS)
    mixed = graph.op("MultiHeadAttention", query, key, value, num_heads=_HEADS, domain=CONTRIB)
    first = graph.op("Mul", graph.op("Slice", query, [0], [1], [1]), _HEAD**-0.5)
    likeness = graph.op("ReduceSum", graph.op("Reshape", graph.op("Mul", key, first), [-1, _HEADS, _HEAD]), [2])
    return graph.op("Squeeze", mixed, [0]), graph.op("Softmax", graph.op("Transpose", likeness, perm=[1, 2, 0]))


def _linear(graph: Graph, x: str, name: str, gain: float | np.ndarray = 1) -> str:
    matrix, bias = graph.weights[f"{name}.weight"].T * gain, graph.weights[f"{name}.bias"] * gain
    if graph.quantised:
        return graph.op("Add", graph.quantised_product(x, matrix), bias)
    return graph.op("Gemm", x, matrix, bias)


def _normalise(graph: Graph, x: str, name: str) -> str:
    scale, bias = graph.weights[f"{name}.weight"], graph.weights[f"{name}.bias"]
    return graph.op("LayerNormalization", x, scale, bias, epsilon=1e-6)
