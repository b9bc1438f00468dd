"""Graphs from a picture to one vector: a backbone, and the statistics that are pooled from its layers."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from robosight.models.features.networks import dinov2, mobilenet
from robosight.models.features.networks.blocks import Block, central_weights
from robosight.models.features.networks.graph import Graph


def mobilenet_graph(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    """Build (1, side, side, 3) RGB bytes -> (1, d): the blocks one after another, each of unit length."""
    graph = Graph(weights)
    stages = mobilenet.stages(graph, graph.normalised_input(), side=side)
    graph.taps["pre_logits"] = mobilenet.pre_logits(graph, stages[-1])
    return _finish(graph, side, blocks)


def dinov2_graph(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    """Build the same for DINOv2, whose patches are laid out as maps."""
    graph = Graph(weights)
    for layer, tokens in enumerate(dinov2.layers(graph, graph.normalised_input(), side)):
        graph.taps[f"class.{layer}"] = graph.op("Slice", tokens, [0], [1])
        patches = graph.op("Transpose", graph.op("Slice", tokens, [1], [side * side]))
        graph.taps[f"patches.{layer}"] = graph.op(
            "Reshape", patches, [1, -1, side // dinov2.PATCH, side // dinov2.PATCH]
        )
    return _finish(graph, side, blocks)


def _finish(graph: Graph, side: int, blocks: Sequence[Block]) -> bytes:
    @cache
    def moments(layer: str, stride: int) -> tuple[str, str]:
        """Give a map's weighted mean, (1, channels), and its weighted spread about that, (cells, channels)."""
        weights = central_weights(-(-side // stride))
        cells = graph.op("Reshape", graph.op("Transpose", graph.taps[layer], perm=[0, 2, 3, 1]), [len(weights), -1])
        mean = graph.op("MatMul", weights[None], cells)
        return mean, graph.op("Mul", graph.op("Sub", cells, mean), np.sqrt(weights)[:, None])

    def pooled(block: Block) -> str:
        if block.statistic == "value":
            return graph.taps[block.layer]
        mean, spread = moments(block.layer, block.stride)
        if block.statistic == "deviation":
            cells = (-(-side // block.stride)) ** 2
            return graph.op("Sqrt", graph.op("MatMul", np.ones((1, cells)), graph.op("Mul", spread, spread)))
        return mean if block.statistic == "mean" else _covariance(graph, spread, block.channels)

    vector = graph.op("Concat", *(graph.op("LpNormalization", pooled(block)) for block in blocks), axis=1)
    return graph.serialise([1, side, side, 3], [vector])


def _covariance(graph: Graph, spread: str, channels: int) -> str:
    """Give how each pair of the first channels varies together, which tells one print or texture from another."""
    some = graph.op("Slice", spread, [0], [channels], [1])
    square = graph.op("Reshape", graph.op("Gemm", some, some, transA=1), [1, -1])
    pairs = graph.op("Gather", square, np.flatnonzero(np.tri(channels)), axis=1)
    # A signed square root, with a finite slope at zero so that rounding is not magnified.
    return graph.op("Div", pairs, graph.op("Sqrt", graph.op("Add", graph.op("Abs", pairs), 0.01)))
