"""Graphs from a picture to one vector: a backbone, and the statistics that are pooled from its layers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robosight.models.networks import dinov2, mobilenet
from robosight.models.networks.blocks import Block, central_weights
from robosight.models.networks.graph import Graph


def mobilenet_graph(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    """Build (1, side, side, 3) RGB bytes -> (d,): the blocks one after another, each of unit length."""
    graph = Graph(weights)
    stages = mobilenet.stages(graph, graph.normalised_input())
    graph.taps["pre_logits"] = mobilenet.pre_logits(graph, stages[-1])
    return _finish(graph, side, blocks)


def dinov2_graph(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    """Build the same for DINOv2, whose patches are laid out as maps."""
    graph = Graph(weights)
    for layer, tokens in enumerate(dinov2.layers(graph, graph.normalised_input(), side)):
        graph.taps[f"class.{layer}"] = graph.op("Slice", tokens, [0], [1])
        graph.taps[f"patches.{layer}"] = graph.op("Transpose", graph.op("Slice", tokens, [1], [side * side]))
    return _finish(graph, side, blocks)


def _finish(graph: Graph, side: int, blocks: Sequence[Block]) -> bytes:
    # ONNX Runtime merges the nodes that two blocks of one layer have in common, and drops unused ones.
    pooled = [graph.op("Reshape", _pool(graph, side, block), [-1]) for block in blocks]
    vector = graph.op("Concat", *(graph.op("LpNormalization", part) for part in pooled), axis=0)
    return graph.serialise([1, side, side, 3], [vector])


def _pool(graph: Graph, side: int, block: Block) -> str:
    if block.statistic == "value":
        return graph.taps[block.layer]
    weights = central_weights(-(-side // block.stride))
    cells = graph.op("Slice", graph.op("Reshape", graph.taps[block.layer], [-1, len(weights)]), [0], [block.channels])
    mean = graph.op("MatMul", cells, weights[:, None])
    if block.statistic == "mean":
        return mean
    spread = graph.op("Mul", graph.op("Sub", cells, mean), np.sqrt(weights))
    if block.statistic == "deviation":
        return graph.op("ReduceL2", spread, [1])
    square = graph.op("Reshape", graph.op("Gemm", spread, spread, transB=1), [-1])
    pairs = graph.op("Gather", square, np.flatnonzero(np.tri(block.channels)))
    # A signed square root, with a finite slope at zero so that rounding is not magnified.
    return graph.op("Div", pairs, graph.op("Sqrt", graph.op("Add", graph.op("Abs", pairs), 0.01)))
