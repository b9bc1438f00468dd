"""A close look at one place: which label is there, how surely, and on which pixels.

For each label, with the object scaled as in training:

    level = ((0.42 share + 0.58 likeness) / usual - 0.4 (belonging - 0.3)) / 0.58

`share` is the layer's mean output on the object. `likeness` is to the label's three nearest views, and `usual` is how
like them its own pictures are when held out. `belonging` is the cosine between the object and what surrounds it, which
is high for a part of something larger. An object is reported from a level of 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.detection.patches.backdrops import Backdrops
from robosight.models.detection.patches.layer import PatchLayer
from robosight.models.detection.patches.network import COLOURS, WIDTH, Patches, PatchNetwork, unit
from robosight.models.detection.patches.views import coverage, framed
from robosight.models.detection.segmentation import Outline
from robosight.models.maths.affine import seen
from robosight.models.maths.arrays import Features, Floats, Indices, State, section, sections
from robosight.models.maths.kernels import members
from robosight.schemas.base import Rectangle

_NEAREST = 3
_LIKENESS = 0.58
_BELONGING = 0.4
_THRESHOLD = 0.58
_RIVALS = 5
_FILLS, _OFF_CENTRE = (0.64, 0.88), 0.07
_SHORTFALL = 6
_UNLIKE = 0.7
"""The level to which one can fall for being too unlike the close-ups, on their own backdrop."""


@dataclass(frozen=True)
class Gallery:
    """The descriptors of the training views."""

    descriptors: Features
    """(n, d)"""
    y: Indices
    """(n,): each label has some."""
    ordinary: Features
    """(d,): that of any thing, which is taken off before two are compared."""

    @cached_property
    def _centred(self) -> Features:
        return self._centre(self.descriptors)

    def _centre(self, descriptors: Features) -> Features:
        blocks = (descriptors - self.ordinary)[:, :-COLOURS].reshape(len(descriptors), -1, WIDTH)
        return unit(unit(blocks).reshape(len(descriptors), -1))

    def cosines(self, descriptors: Features) -> Floats:
        """(m, d) -> (m, n): the network's cosine, times the root of the colours'."""
        colours = np.clip(descriptors[:, -COLOURS:] @ self.descriptors[:, -COLOURS:].T, 0, 1)
        return np.asarray(self._centre(descriptors) @ self._centred.T * np.sqrt(colours))

    @cached_property
    def _members(self) -> Indices:
        """(labels, most views): each label's rows, and then -1."""
        own = list(members(self.y))
        most = max(map(len, own))
        return np.array([np.pad(rows, (0, most - len(rows)), constant_values=-1) for rows in own])

    def likeness(self, cosines: Floats) -> Floats:
        """(m, n) -> (m, labels)."""
        nearest = np.sort(np.where(self._members < 0, -1, cosines[:, self._members]))[..., -_NEAREST:]
        return np.asarray(nearest.mean(axis=2))


@dataclass(frozen=True)
class Look:
    """One square view of a picture, as the network and the layer see it."""

    move: Floats
    """(2, 3): from the picture to the view."""
    side: int
    patches: Patches
    shares: Features
    """(rows, columns, labels)"""

    def frames(self, box: Floats) -> bool:
        """Tell whether a (4,) box lies in the view much as the objects of the training views did."""
        middle, fill = (
            self.move @ (*(box[:2] + box[2:] / 2), 1) / self.side,
            box[2:].max() * self.move[0, 0] / self.side,
        )
        return bool(_FILLS[0] < fill < _FILLS[1] and np.abs(middle - 0.5).max() < _OFF_CENTRE)

    def spread(self, grid: Floats, window: Rectangle, size: Size) -> Floats:
        """Give a (rows, columns) map of the view's patches at the pixels of a window that is seen at `size`."""
        to_grid, step = self.move * len(grid) / self.side, np.divide(window[2:], size)
        back = np.c_[to_grid[:, :2] * step, to_grid @ (*(window[:2] + step / 2), 1) - 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cast("Floats", cv2.warpAffine(grid.astype(np.float32), back, size, flags=flags))

    def cover(self, shape: Outline) -> Floats:
        """(rows, columns): the share of each patch that lies in an outline."""
        return coverage(shape.cover(self.move, (self.side, self.side)), self.patches)


@dataclass(frozen=True)
class Reader:
    """All that was learned of the labels' patches."""

    network: PatchNetwork
    layer: PatchLayer
    gallery: Gallery
    usual: Floats
    """(labels,)"""
    backdrops: Backdrops | None = None

    def look(self, picture: Picture, box: Floats, hidden: Outline | None = None) -> Look:
        """View a (4,) box. What lies in `hidden` is painted over in the colour of the view's rim."""
        size = (self.network.spec.side,) * 2
        move = framed(box, size[0])
        pixels = seen(picture, move, size)
        if hidden:
            cover = cv2.dilate(hidden.cover(move, size), np.ones((3, 3), np.uint8))
            rim = np.median(np.concatenate([*pixels[[0, -1]], pixels[:, 0], pixels[:, -1]]), axis=0)
            pixels = cast("Pixels", cv2.blendLinear(np.full_like(pixels, rim), pixels, cover, 1 - cover))
        patches = self.network(pixels)
        return Look(move, size[0], patches, self.layer.shares(patches.x))

    def levels(self, look: Look, shape: Outline) -> Floats:
        """(labels,): how surely an outline in a view holds each label."""
        cover = look.cover(shape)
        levels, likeness = self._levels(look.patches, look.shares, cover)
        if self.backdrops is None or shape.cut_off or not (cover < 0.02).any():
            return levels
        best = int(levels.argmax())
        demanded = self.backdrops.demanded(best, look.patches.x[cover < 0.02].mean(axis=0))
        most = max(1 + _SHORTFALL * (likeness[best] / self.usual[best] - demanded), _UNLIKE)
        return np.asarray(levels * most / max(levels[best], most))

    def resemblance(self, picture: Picture, shape: Outline) -> Floats:
        """(labels,): how like each label an outline's patches are, over how like it its own examples are."""
        look = self.look(picture, shape.box)
        return np.asarray(self._levels(look.patches, look.shares, look.cover(shape))[1] / self.usual)

    def glance(self, x: Features, shares: Features, cover: Floats) -> Floats:
        """Give rough and low `levels` from the (rows, columns, channels) patches of a frame's map, at little cost."""
        patches = Patches(x, self.gallery.ordinary[:WIDTH], np.zeros(cover.shape, np.float32))
        return self._levels(patches, shares, cover)[0]

    def _levels(self, patches: Patches, shares: Features, cover: Floats) -> tuple[Floats, Floats]:
        """Give the levels, and the likenesses in them."""
        share = _among_few(np.tensordot(cover / (cover.sum() + 1e-6), shares, 2))
        likeness = self.gallery.likeness(self.gallery.cosines(patches.descriptor(cover)[None]))[0]
        match = (1 - _LIKENESS) * share + _LIKENESS * likeness
        raw = match / self.usual - _BELONGING * (self._belonging(patches, cover) - 0.3)
        return np.maximum(raw / _THRESHOLD, 0), likeness

    def _belonging(self, patches: Patches, cover: Floats) -> float:
        """Give the cosine, in the last layer, between the patches that are covered and those around them."""
        last = slice(-COLOURS - WIDTH, -COLOURS)
        on, around = (unit((x - self.layer.mean)[last]) for x in patches.on_and_around(cover))
        return float(on @ around)

    def state(self) -> State:
        """Give the arrays to save."""
        gallery = self.gallery
        own: dict[str, np.ndarray] = {
            "views": gallery.descriptors.astype(np.float16),
            "y": gallery.y,
            "ordinary": gallery.ordinary,
        }
        parts = {"layer": self.layer.state()} | ({"backdrops": self.backdrops.state()} if self.backdrops else {})
        return sections(parts) | own | {"usual": self.usual}

    @classmethod
    def restore(cls, state: State, network: PatchNetwork, labels: int) -> Self:
        """Undo `state`. Raises KeyError or ValueError if it is malformed."""
        channels = network.channels
        y, usual = state["y"].astype(np.intp), state["usual"].astype(np.float64).reshape(labels)
        if np.unique(y).tolist() != list(range(labels)) or usual.min() < 0.01:
            raise ValueError("the detector has not learned every label")
        descriptors = state["views"].astype(np.float32).reshape(len(y), WIDTH + channels)
        gallery = Gallery(descriptors, y, state["ordinary"].astype(np.float32).reshape(WIDTH + channels))
        layer, backdrops = PatchLayer.restore(section(state, "layer"), channels, labels), section(state, "backdrops")
        return cls(network, layer, gallery, usual, Backdrops.restore(backdrops, channels) if backdrops else None)


def _among_few(share: Floats) -> Floats:
    """Give the (labels,) shares that there would be if the best label had only _RIVALS rivals.

    A share is a chance, and every label that is taught takes a little of it. By Bayes' rule, this changes the priors.
    """
    rivals = min(np.maximum(share, 0).sum(), 1) - share.max()
    return np.asarray(share / (1 - np.clip(rivals, 0, 0.8) * (1 - _RIVALS / max(len(share) - 1, _RIVALS))))
