"""What the network sees in made-up tables and things, which stands for all that was not taught.

`python -m robosight.models.detection.patches.stock` writes its file anew.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from robosight.camera.picture import ArrayPicture
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.views import STEPS, view
from robosight.models.detection.segmentation import Outline
from robosight.models.features.specs import PATCHES
from robosight.models.maths.arrays import Features
from robosight.models.synthetic.tabletop import table_top, thing
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

_FILE = Path(__file__).with_suffix(".safetensors")


class Stock(NamedTuple):
    """Background for every fit."""

    x: NDArray[np.int8]
    """(n, channels): patches, in STEPS."""
    descriptor: Features
    """(d,): the mean of things' descriptors."""


@cache
def stock() -> Stock:
    """Give the stock that comes with the package."""
    return Stock(**load_file(_FILE))


def make_stock(networks: NetworkConfig, tables: int = 40, things: int = 120) -> Stock:
    """Draw tables and things, and look at them."""
    random, network = np.random.default_rng(0), PatchNetwork(PATCHES, networks)
    grids = (network(table_top(random, 280, random.choice([45, 80]))[0]).x for _ in range(tables))
    x = np.concatenate([random.permutation(grid.reshape(-1, grid.shape[2]))[:50] for grid in grids])
    descriptors = []
    for sprite in (thing(random) for _ in range(things)):
        picture = ArrayPicture(np.ascontiguousarray(sprite[..., :3]))
        shape = Outline((sprite[..., 3] > 127).astype(np.uint8), Rectangle(0, 0, *picture.size), 1)
        patches, cover = view(picture, shape, 1, network, random)
        descriptors.append(patches.descriptor(cover))
    return Stock(np.rint(x * STEPS).astype(np.int8), np.mean(descriptors, axis=0))


if __name__ == "__main__":
    _FILE.write_bytes(save(make_stock(NetworkConfig())._asdict()))
