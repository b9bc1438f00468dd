"""A picture as a grid of patches, each described by layers of the network and by its colours."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels
from robosight.models.features.networks.runtime import built
from robosight.models.features.specs import PatchSpec
from robosight.models.maths.arrays import Features, Floats
from robosight.schemas.networks import NetworkConfig

PATCH = 14
WIDTH = 384
"""The channels of one layer."""
COLOURS = 15
_HUES = 12
_SAMPLES = 4


def unit(x: Floats) -> Features:
    """Scale the last axis to length 1."""
    return np.asarray(x / (np.sqrt(np.einsum("...i,...i->...", x, x))[..., None] + 1e-9), np.float32)


@dataclass(frozen=True)
class Patches:
    """What the network makes of one picture."""

    x: Features
    """(rows, columns, layers * WIDTH + COLOURS): each layer at unit length, then the roots of the colours' shares."""
    whole: Features
    """(WIDTH,): the class token, at unit length."""
    attention: Features
    """(rows, columns)"""

    def on_and_around(self, cover: Floats, free: NDArray[np.bool_] | bool = True) -> tuple[Features, Features]:
        """Give the (channels,) mean of the patches that an object covers, and that of the `free` ones around it."""
        around = cv2.dilate((cover > 0.3).astype(np.uint8), np.ones((5, 5), np.uint8)) * ((cover < 0.05) & free) + 1e-4
        weights = np.array([np.square(cover) + 1e-6, around], np.float32).reshape(2, -1)
        on, off = weights / weights.sum(axis=1, keepdims=True) @ self.x.reshape(cover.size, -1)
        return on, off

    def descriptor(self, cover: Floats) -> Features:
        """(WIDTH + channels,): the class token, and the mean of the patches that an object covers, (rows, columns)."""
        weights = (np.square(cover).ravel() + 1e-6).astype(np.float32)
        weights /= weights.sum()
        x = self.x.reshape(len(weights), -1)
        layers = unit((weights @ x[:, :-COLOURS]).reshape(-1, WIDTH))
        return np.concatenate([self.whole, *layers, np.sqrt(weights @ np.square(x[:, -COLOURS:]))])


class PatchNetwork:
    """The backbone, for pictures whose sides are any multiples of PATCH."""

    def __init__(self, spec: PatchSpec, networks: NetworkConfig) -> None:
        self.spec = spec
        self.channels = len(spec.layers) * WIDTH + COLOURS
        outputs = (*spec.layers, spec.whole, "attention")
        self._network = built("maps_graph", spec.backbone, networks, outputs, True)

    def __call__(self, rgb: Pixels) -> Patches:
        *maps, whole, attention = self._network(np.ascontiguousarray(rgb)[None])
        rows, columns = maps[0].shape[2:]
        layers = [unit(layer[0].transpose(1, 2, 0)) for layer in maps]
        x = np.concatenate([*layers, np.sqrt(_colours(rgb, rows, columns))], axis=2, dtype=np.float32)
        return Patches(x, unit(whole[0]), attention.reshape(rows, columns))


def _colours(rgb: Pixels, rows: int, columns: int) -> Floats:
    """(rows, columns, COLOURS): each patch's shares of twelve hues and three greys. The network heeds colour little."""
    small = cv2.resize(rgb, (columns * _SAMPLES, rows * _SAMPLES), interpolation=cv2.INTER_AREA)
    hue, saturation, value = np.split(cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2HSV), 3, axis=2)
    vivid = np.clip((saturation * value / (value + 0.12) - 0.12) / 0.3, 0, 1)
    apart = np.abs(hue * (_HUES / 360) - np.arange(_HUES, dtype=np.float32))
    hues = np.maximum(1 - np.minimum(apart, _HUES - apart) / 1.5, 0) / 1.5
    greys = np.maximum(1 - np.abs(2 * value - np.arange(3, dtype=np.float32)), 0)
    shares = np.concatenate([vivid * hues, (1 - vivid) * greys], axis=2)
    return np.asarray(cv2.resize(shares, (columns, rows), interpolation=cv2.INTER_AREA))
