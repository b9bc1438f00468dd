"""Other pictures that a camera might have taken of an example, from which the metric learns what to ignore."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from robosight.camera.picture import Pixels, Size

AUGMENTATIONS = 5
TURNS = 23
"""With the example itself, one every 15 degrees."""

_DEGREES = 15
_ZOOM = (0.8, 1.4)
_SHIFT = 0.08
_GAIN = 0.3
_TINT = 0.06


def turn_degrees(number: int) -> float:
    """Give turned augmentation `number`'s angle. Any first few of them spread around the whole circle."""
    return (number + 1) * 7 % (TURNS + 1) * 360 / (TURNS + 1)


def warped(source: Pixels, size: Size, degrees: float, aspect: float = 1, zoom: float = 1, shift: object = 0) -> Pixels:
    """Give `source` at `size`, turned as if its width were `aspect` times its height, then zoomed and shifted."""
    stretch = np.array([aspect, 1])
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1 / zoom)[:, :2] * stretch / stretch[:, None]
    extent = np.array(source.shape[1::-1])
    back = turn * extent[:, None] / size
    offset = (extent - 1) / 2 + extent * np.asarray(shift) - back @ (np.array(size) - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    move = np.column_stack([back, offset])
    return cast("Pixels", cv2.warpAffine(source, move, size, flags=flags, borderMode=cv2.BORDER_REFLECT))


def varied(source: Pixels, size: Size, random: Generator, degrees: float = 0, aspect: float = 1) -> Pixels:
    """Give an RGB picture from a little to one side, in other light, and sometimes out of focus."""
    # A whole frame keeps its shape as the object turns, and a tight crop turns with it. Either may be meant.
    shape = aspect ** random.uniform() if degrees else 1
    zoom = np.exp(random.uniform(*np.log(_ZOOM)))
    shift = random.uniform(-_SHIFT, _SHIFT, 2)
    rgb = warped(source, size, degrees + random.uniform(-_DEGREES, _DEGREES), shape, zoom, shift)
    return relit(rgb, random, blur_chance=0.4, most_blur=1.6, gains=(-_GAIN, _GAIN), tint=_TINT)


def relit(
    rgb: Pixels,
    random: Generator,
    blur_chance: float = 0.25,
    most_blur: float = 1.3,
    gains: tuple[float, float] = (-0.3, 0.2),
    tint: float = 0.04,
) -> Pixels:
    """Give a picture in other light, and sometimes out of focus. Gains are logarithms."""
    if random.random() < blur_chance:
        rgb = cast("Pixels", cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.5, most_blur)))
    return cast("Pixels", cv2.transform(rgb, np.diag(np.exp(random.uniform(*gains) + random.normal(0, tint, 3)))))
