"""Features from pretrained networks: the two built-in embeddings, and a user's own."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels, Size, scaled
from robosight.errors import BadInput, RobosightError, Unavailable
from robosight.models.features.networks.blocks import Block, central_weights
from robosight.models.features.networks.runtime import Network, built
from robosight.models.features.weights import DINOV2, MOBILENET, sha256
from robosight.models.methods.base import Features
from robosight.schemas.networks import NetworkConfig

SIDE = 128
LARGE_SIDE = 224

# Middle layers and colour tell an object from its twin. The last layers know kinds of thing.
_MOBILENET = (
    *(
        Block(f"blocks.{stage}", statistic, channels, stride, level=True)
        for stage, channels, stride in ((2, 40, 8), (3, 80, 16), (4, 112, 16), (5, 160, 32))
        for statistic in ("mean", "deviation")
    ),
    Block("blocks.2", "covariance", 40, 8, share=4, level=True),
    Block("blocks.3", "covariance", 48, 16, share=3, level=True),
    Block("pre_logits", "value", 1280, share=3),
)
_COLOURS = Block("colours", "value", 256)
_DINOV2 = (Block("class.11", "value", 384, share=3), Block("patches.8", "mean", 384, 14, share=1.5))
_COLOUR_GRID = 32


class MobileEmbedding:
    """Statistics of MobileNetV3-Large's layers and a colour histogram, all weighted towards the middle."""

    def __init__(self, config: NetworkConfig, side: int = SIDE) -> None:
        self.size: Size = (side, side)
        self.blocks: Sequence[Block] = (*_MOBILENET, _COLOURS)
        self.weights = {MOBILENET.repository: MOBILENET.sha256}
        self._network = built(MOBILENET, config, _mobilenet, side, _MOBILENET)
        # Pixels are sampled as densely as the middle counts, so that a plain histogram of them is a weighted one.
        reach = central_weights(side).reshape(side, side).sum(axis=0).cumsum()
        line = np.searchsorted(reach, (np.arange(_COLOUR_GRID) + 0.5) / _COLOUR_GRID)
        self._samples = (line[:, None] * side + line).ravel()

    def __call__(self, rgb: Pixels) -> Features:
        colours = self._colours(rgb)  # First, for the network empties the processor's caches.
        return np.concatenate([self._network(rgb[None])[0][0], colours])

    def _colours(self, rgb: Pixels) -> Features:
        """Give the square root of a 16x4x4 histogram of hue, saturation and value."""
        hsv = cv2.cvtColor(rgb.reshape(1, -1, 3).take(self._samples, axis=1), cv2.COLOR_RGB2HSV_FULL)
        counts = cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3)
        return np.asarray(np.sqrt(counts.ravel()) / _COLOUR_GRID, np.float32)


class LargeEmbedding:
    """The same at a larger size, followed by DINOv2-Small."""

    def __init__(self, config: NetworkConfig, side: int = LARGE_SIDE) -> None:
        self.quick = MobileEmbedding(config, side)
        self.size = self.quick.size
        self.blocks: Sequence[Block] = (*self.quick.blocks, *_DINOV2)
        self.weights = {**self.quick.weights, DINOV2.repository: DINOV2.sha256}
        self._network = built(DINOV2, config, _dinov2, LARGE_SIDE, _DINOV2)

    def __call__(self, rgb: Pixels) -> Features:
        return np.concatenate([self.quick(rgb), self._network(scaled(rgb, (LARGE_SIDE, LARGE_SIDE))[None])[0][0]])

    def borrowing(self, rgb: Pixels, original: Features) -> Features:
        """Give a mild augmentation's features with the original's DINOv2 part, which teaches five times as fast."""
        quick = self.quick(rgb)
        return np.concatenate([quick, original[len(quick) :]])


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
        height, width = (n if isinstance(n, int) else LARGE_SIDE for n in (shape[2:] if self._planar else shape[1:3]))
        self.size: Size = (width, height)
        card = (np.arange(height * width * 3) % 251).astype(np.uint8).reshape(height, width, 3)
        self.blocks: Sequence[Block] = (Block("custom", "value", len(self(card))),)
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


Embedding = MobileEmbedding | LargeEmbedding | CustomEmbedding


def _mobilenet(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    from robosight.models.features.networks.pooling import mobilenet_graph

    return mobilenet_graph(weights, side, blocks)


def _dinov2(weights: Path, side: int, blocks: Sequence[Block]) -> bytes:
    from robosight.models.features.networks.pooling import dinov2_graph

    return dinov2_graph(weights, side, blocks)
