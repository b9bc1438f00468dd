"""Features from pretrained networks: those that a spec describes, and a user's own."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels, Size, scaled
from robosight.errors import BadInput, RobosightError, Unavailable
from robosight.models.features.networks.backbones import weights_of
from robosight.models.features.networks.runtime import Network, built
from robosight.models.features.specs import Block, FeatureSpec, SecondLookSpec, Stream
from robosight.models.features.weights import sha256
from robosight.models.maths.arrays import Features
from robosight.models.maths.kernels import central_weights
from robosight.schemas.networks import NetworkConfig

_COLOUR_GRID = 32
_FREE_SIDE = 224
"""What a user's network is given if it takes any size."""


class NetworkEmbedding:
    """The streams of one look, one after another."""

    def __init__(self, spec: FeatureSpec | SecondLookSpec, config: NetworkConfig) -> None:
        self.size: Size = (spec.side, spec.side)
        self.blocks: Sequence[Block] = [block for stream in spec.streams for block in stream.blocks]
        self.weights = {weights.repository: weights.sha256 for weights in weights_of(spec.streams)}
        self._streams = [(stream, _opened(stream, stream.side or spec.side, config)) for stream in spec.streams]

    def __call__(self, rgb: Pixels, lender: Features | None = None) -> Features:
        """Give the (d,) features. Streams that are not `augmented` take theirs from `lender`, if there is one."""
        parts: list[Features] = []
        for stream, run in self._streams:
            if lender is None or stream.augmented:
                parts.append(run(rgb))
            else:
                parts.append(lender[sum(map(len, parts)) :][: sum(block.length for block in stream.blocks)])
        return np.concatenate(parts)


def _opened(stream: Stream, side: int, config: NetworkConfig) -> Callable[[Pixels], Features]:
    if stream.backbone == "colours":
        # Pixels are sampled as densely as the middle counts, so that a plain histogram of them is a weighted one.
        reach = central_weights(side, stream.sigma).reshape(side, side).sum(axis=0).cumsum()
        line = np.searchsorted(reach, (np.arange(_COLOUR_GRID) + 0.5) / _COLOUR_GRID)
        samples = (line[:, None] * side + line).ravel()
        return lambda rgb: _colours(scaled(rgb, (side, side)).reshape(1, -1, 3).take(samples, axis=1))
    network = built("pooled_graph", stream.backbone, config, side, stream)
    return lambda rgb: network(scaled(rgb, (side, side))[None])[0][0]


def _colours(rgb: Pixels) -> Features:
    """Give the square root of a 16x4x4 histogram of hue, saturation and value."""
    counts = cv2.calcHist([cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3)
    return np.asarray(np.sqrt(counts.ravel()) / _COLOUR_GRID, np.float32)


class CustomEmbedding:
    """A user's ONNX file with one RGB input, channels first or last, of bytes or floats."""

    def __init__(self, config: NetworkConfig) -> None:
        if config.embedding is None:
            raise BadInput(
                'The features "custom" need an ONNX file: name it in the setting `embedding`.',
                code="no_custom_embedding",
            )
        self._mean = 255 * np.array(config.embedding_mean, np.float32)
        self._deviation = 255 * np.array(config.embedding_std, np.float32)
        try:
            self._open(config.embedding, config)
        except RobosightError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise Unavailable(
                f"The embedding {config.embedding} cannot be used: {error}", code="bad_custom_embedding"
            ) from error

    def _open(self, path: Path, config: NetworkConfig) -> None:
        self._network = Network(path, config)
        shape, kind = self._network.inputs[0].shape, self._network.inputs[0].type
        if len(self._network.inputs) != 1 or len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise ValueError(f"it must have one input, (n, 3, h, w) or (n, h, w, 3), and its first is {shape}")
        self._planar, self._bytes = shape[1] == 3, kind == "tensor(uint8)"
        height, width = (n if isinstance(n, int) else _FREE_SIDE for n in (shape[2:] if self._planar else shape[1:3]))
        self.size: Size = (width, height)
        card = (np.arange(height * width * 3) % 251).astype(np.uint8).reshape(height, width, 3)
        self.blocks: Sequence[Block] = (Block(layer="custom", statistic="value", channels=len(self(card))),)
        # Exporters put large weights beside the graph, as NAME.onnx.data or NAME.onnx_data.
        parts = [sha256(file) for file in (path, *sorted(path.parent.glob(f"{path.name}?data")))]
        identity = repr((parts, config.embedding_mean, config.embedding_std))
        self.weights = {"custom": hashlib.sha256(identity.encode()).hexdigest()}

    def __call__(self, rgb: Pixels) -> Features:
        values: NDArray[Any] = rgb if self._bytes else (rgb - self._mean) / self._deviation
        output = self._network(np.ascontiguousarray(values.transpose(2, 0, 1) if self._planar else values)[None])[0]
        # A map is averaged over its places: tokens are (1, tokens, d), and planes lie as the input's do.
        places = {3: (1,), 4: (2, 3) if self._planar else (1, 2)}.get(output.ndim, ())
        vector = output.mean(axis=places, dtype=np.float64).ravel()
        if not np.isfinite(vector).all():
            raise Unavailable("The custom embedding gave NaN or infinity.", code="bad_custom_embedding")
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-30), np.float32)


Embedding = NetworkEmbedding | CustomEmbedding
