"""How the close-ups were framed, so that an object from a scene can be shown to the recogniser in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from robosight.camera.picture import ArrayPicture, Picture, Pixels
from robosight.models.dataset import Example
from robosight.models.detection.segmentation import MASK_SIDE, Outline, segment
from robosight.models.features.extractor import Extractor
from robosight.models.maths.affine import onto, seen, turning
from robosight.models.maths.arrays import Floats
from robosight.models.maths.kernels import squared_distances
from robosight.models.maths.sampling import medoids
from robosight.schemas.base import Rectangle

MOST_STAGES = 3
_SIDE = 160
_CLEAR = 0.75
_USUAL_FILL = 0.85
_ALIKE = 0.8
"""Close-ups this near to a stage need no other. A unit is 64 levels of colour, or half the object's size."""


@dataclass(frozen=True)
class Framing:
    """One example, and where its object lies."""

    pixels: Pixels
    """(MASK_SIDE, MASK_SIDE, 3): the crop that the recogniser saw."""
    mask: Pixels | None
    """The object in it. None if it could not be told from its surroundings, or was boxed."""
    crop: Rectangle
    boxed: bool
    frame: int
    """The longer side of the whole picture."""

    @property
    def aspect(self) -> float:
        """The crop's width over its height."""
        return self.crop.width / self.crop.height

    @property
    def fill(self) -> float:
        """The larger of the object's shares of the crop's width and height."""
        if self.mask is None:
            return 1.0 if self.boxed else _USUAL_FILL
        return max(cv2.boundingRect(self.mask)[2:]) / MASK_SIDE


def framing(example: Example, extractor: Extractor) -> Framing:
    """Take the object to be what the middle of the picture has and its rim has not."""
    picture = cast("Picture", example.load())
    crop = extractor.crop(picture, example.box)
    pixels = picture.rgb((MASK_SIDE, MASK_SIDE), crop)
    shape = None if example.box else segment(ArrayPicture(pixels), MASK_SIDE * np.array([0.08, 0.08, 0.84, 0.84]))
    mask = shape.mask if shape and shape.contrast > _CLEAR else None
    return Framing(pixels, mask, crop, bool(example.box), max(picture.size))


@dataclass(frozen=True)
class Stage:
    """A taught picture with its object taken out."""

    backdrop: Pixels
    """(_SIDE, _SIDE, 3). All black stands for cluttered pictures: an object then keeps its own surroundings."""
    fill: float
    aspect: float
    """The picture's width over its height. 0 stands for crops, which take the shape of their object."""

    @classmethod
    def restore(cls, backdrop: Pixels, fill: float, aspect: float) -> Self:
        """Rebuild a saved one. Raises ValueError if it is malformed."""
        if not (0.001 < fill <= 1 and (aspect == 0 or 1e-6 < aspect < 1e6)):
            raise ValueError("the detector's framing is out of range")
        return cls(backdrop.astype(np.uint8).reshape(_SIDE, _SIDE, 3), fill, aspect)

    def show(self, picture: Picture, shape: Outline) -> Pixels:
        """Cut an object out of a picture, and set it on the backdrop."""
        sides = shape.box[2:]
        frame = np.array([self.aspect, 1]) if self.aspect else sides
        span = frame * (sides / frame).max() / self.fill
        move = onto(turning(0), np.r_[shape.box[:2] + (sides - span) / 2, span], (_SIDE, _SIDE))
        pixels = seen(picture, move, (_SIDE, _SIDE))
        if not self.backdrop.any():
            return pixels
        cover = shape.cover(move, (_SIDE, _SIDE))
        return cast("Pixels", cv2.blendLinear(pixels, self.backdrop, cover, 1 - cover))


def stages_of(framings: Sequence[Framing]) -> list[Stage]:
    """Give the fewest stages that stand for nearly all of the examples."""
    shapes = [one.crop[2:] for one in framings]
    crops = len(set(shapes)) > max(2, len(shapes) / 2)
    whole = [] if crops else [one for one in framings if one.mask is not None]
    stages = []
    if len(whole) < 0.8 * len(framings):
        rest = [one for one in framings if crops or one.mask is None]
        fill, aspect = np.median([(one.fill, 0 if crops or one.boxed else one.aspect) for one in rest], axis=0)
        stages.append(Stage(np.zeros((_SIDE, _SIDE, 3), np.uint8), float(fill), float(aspect)))
    if len(whole) > 0.35 * len(framings):
        traits = np.array([_traits(one) for one in whole])
        squares = squared_distances(traits, traits)
        for count in range(1, min(MOST_STAGES - len(stages), len(whole)) + 1):
            chosen = medoids(squares, count)
            if np.mean(squares[:, chosen].min(axis=1) < _ALIKE**2) >= 0.85:
                break
        nearest = squares[:, chosen].argmin(axis=1)
        stages += [_stage([whole[i] for i in np.flatnonzero(nearest == n)]) for n in np.unique(nearest)]
    return stages


def _traits(one: Framing) -> Floats:
    colour = np.array(cv2.mean(one.pixels, 1 - cast("Pixels", one.mask))[:3])
    return np.asarray(np.r_[colour / 64 / 3**0.5, np.log2(one.fill), np.log2(one.aspect)])


def _stage(alike: Sequence[Framing]) -> Stage:
    """Take each pixel's median where no object hides it, and paint in what they all hide."""
    hidden = np.array([cv2.dilate(cast("Pixels", one.mask), np.ones((5, 5), np.uint8)) for one in alike])
    # Hidden pixels sort last.
    ordered = np.sort([one.pixels for one in alike] + hidden[..., None].astype(np.int16) * 256, axis=0)
    visible = (1 - hidden).sum(axis=0, dtype=np.intp)
    median = np.take_along_axis(ordered, (visible // 2)[None, ..., None], axis=0)[0].astype(np.uint8)
    backdrop = cv2.inpaint(median, (visible <= len(alike) // 2).astype(np.uint8), 2, cv2.INPAINT_TELEA)
    aspect = np.median([one.aspect for one in alike])
    fill = np.median([one.fill for one in alike])
    return Stage(cast("Pixels", cv2.resize(np.maximum(backdrop, 1), (_SIDE, _SIDE))), float(fill), float(aspect))
