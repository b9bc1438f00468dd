"""From a view to one vector for each patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import scipy
from pydantic import Field

from robosight.camera.picture import Pixels
from robosight.models.features.networks.runtime import built
from robosight.models.inspection.framing import CELL
from robosight.models.maths.arrays import Features
from robosight.schemas.base import Strict
from robosight.schemas.networks import NetworkConfig

_TRANSFORMER_CELL = 14
_COMPONENTS = 160


class PatchSpec(Strict):
    """The networks of an inspector. A version stores it."""

    transformer: str
    transformer_layers: tuple[str, ...] = Field(min_length=1, max_length=12)
    convolutional: str
    convolutional_layers: tuple[str, ...] = Field(min_length=1, max_length=4, description="All of stride 16.")
    worst: int = Field(ge=1, description="How many of its worst patches a picture is judged by.")


# The first half of DINOv2 sees specks and shapes as well as more of it does. MobileNet adds colour and contrast.
PATCH_SPEC = PatchSpec(
    transformer="dinov2",
    transformer_layers=("patches.2", "patches.4", "patches.5"),
    convolutional="mobilenet",
    convolutional_layers=("blocks.3",),
    worst=4,
)


def patch_blocks(spec: PatchSpec, networks: NetworkConfig, pixels: Pixels) -> list[Features]:
    """Give (patches, channels) for each layer, row by row."""
    upright = pixels.shape[0] > pixels.shape[1]  # Laid on its side, it shares a graph with the wide views.
    pixels = np.ascontiguousarray(pixels.swapaxes(0, 1) if upright else pixels)
    size = (pixels.shape[1] // CELL * _TRANSFORMER_CELL, pixels.shape[0] // CELL * _TRANSFORMER_CELL)
    transformer = built("patches_graph", spec.transformer, networks, size, spec.transformer_layers)
    convolutional = built("maps_graph", spec.convolutional, networks, spec.convolutional_layers)
    tokens = transformer(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)[None])
    maps = [*(one / np.linalg.norm(one, axis=1) for one in tokens), *convolutional(pixels[None])]
    return [one[0].transpose((2, 1, 0) if upright else (1, 2, 0)).reshape(-1, one.shape[1]) for one in maps]


@dataclass(frozen=True, eq=False)
class PatchProjection:
    """Weighs the layers alike, and keeps the main components of good patches."""

    gains: Features
    mean: Features
    axes: Features

    @classmethod
    def fit(cls, pictures: Sequence[list[Features]]) -> Self:
        """Take the `patch_blocks` of at least two good pictures."""
        layers = [np.array(layer) for layer in zip(*pictures, strict=True)]
        gains = np.concatenate(
            [np.full(layer.shape[2], _usual_distance(layer) ** -0.5, np.float32) for layer in layers]
        )
        rows = np.concatenate(layers, axis=2).reshape(-1, len(gains)) * gains
        mean = rows.mean(axis=0)
        rows -= mean
        axes = scipy.linalg.eigh(rows.T @ rows, subset_by_index=(len(gains) - _COMPONENTS, len(gains) - 1))[1]
        return cls(gains, mean, np.ascontiguousarray(axes, np.float32))

    def __call__(self, blocks: list[Features]) -> Features:
        """(patches, components + 1). The last is the length of what is left, where a new kind of defect may lie."""
        rows = np.hstack(blocks) * self.gains - self.mean
        kept = rows @ self.axes
        rest = np.einsum("pd,pd->p", rows, rows) - np.einsum("pd,pd->p", kept, kept)
        return np.column_stack([kept, np.sqrt(np.maximum(rest, 0))])


def _usual_distance(layer: Features) -> float:
    """Give the mean squared distance from a patch to the nearest in another picture, from (pictures, patches, d)."""
    gaps = []
    for one in range(min(len(layer), 4)):
        others = np.delete(layer, one, axis=0)[:4].reshape(-1, layer.shape[2])
        nearest = (layer[one] @ others.T - (others**2).sum(axis=1) / 2).argmax(axis=1)
        gaps.append(((layer[one] - others[nearest]) ** 2).sum(axis=1).mean())
    return max(float(np.mean(gaps)), 1e-3 * float(layer.var(axis=(0, 1)).sum()), 1e-9)
