"""The networks that the rest of the project asks for. The builders, and `onnx`, load only on a first use."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels
from robosight.models.features.networks.runtime import built
from robosight.models.features.weights import MOBILENET
from robosight.schemas.networks import NetworkConfig

CHANNELS = (16, 24, 40, 80, 112, 160, 960)
STRIDES = (2, 4, 8, 16, 16, 32, 32)
"""Of MobileNetV3-Large's stages 0 to 6, which are timm's `blocks[0]` to `blocks[6]`."""


class StageMaps:
    """MobileNetV3-Large as far as the last wanted stage, for pictures of any size."""

    def __init__(self, config: NetworkConfig, stages: Sequence[int] = (2, 3, 4, 5)) -> None:
        self._network = built(MOBILENET, config, _maps, tuple(stages))

    def __call__(self, rgb: Pixels) -> list[NDArray[np.float32]]:
        """(h, w, 3) RGB -> one (channels, ceil(h / stride), ceil(w / stride)) map for each stage."""
        return [maps[0] for maps in self._network(np.ascontiguousarray(rgb)[None])]


def _maps(weights: Path, stages: Sequence[int]) -> bytes:
    from robosight.models.features.networks.mobilenet import maps_graph

    return maps_graph(weights, stages)
