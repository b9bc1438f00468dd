"""Other pictures that a camera might have taken of an example, from which the metric learns what to ignore."""

import math
from typing import Literal, NamedTuple, cast

import cv2
import numpy as np
from numpy.random import Generator

from robosight.camera.picture import Pixels, Size

Light = Literal["usual", "bright", "dark", "shadow"]

_DEGREES = 15
_ZOOM = (0.8, 1.4)
_SHIFT = 0.08
_GAINS = {"usual": (0.75, 1.35), "shadow": (0.75, 1.35), "bright": (1.4, 2.4), "dark": (0.4, 0.7)}
_TINT = 0.04
_CAST = 0.2
_NOISE = (2, 9)
_SHADE = (0.35, 0.7)


class Augmentation(NamedTuple):
    """What is done to an example, besides small random moves."""

    degrees: float = 0
    light: Light = "usual"


_UPRIGHT_LIGHTS: tuple[Light, ...] = ("bright", "shadow", "usual", "dark", "usual", "shadow")
_TURNED_LIGHTS: tuple[Light, ...] = ("usual", "bright", "usual", "shadow", "usual", "usual", "dark")


def plan(any_rotation: bool | None, seed: int = 0) -> list[Augmentation]:
    """List an example's augmentations. Any first few of them are a fair sample, and differ with the seed in angle only.

    With `any_rotation` there is one every 15 degrees. While that is undecided, upright ones alternate with one
    every 45 degrees.
    """
    if any_rotation:
        return [Augmentation((n + 1) * 7 % 24 * 15, _TURNED_LIGHTS[n % 7]) for n in range(23)]
    upright = [Augmentation(0, light) for light in _UPRIGHT_LIGHTS]
    if any_rotation is not None:
        return upright
    turned = [Augmentation(((seed + 3 * n) % 7 + 1) * 45, light) for n, light in enumerate(_TURNED_LIGHTS)]
    return [upright[0], *(one for pair in zip(upright[1:], turned, strict=False) for one in pair), *turned[5:]]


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


def varied(
    source: Pixels, size: Size, random: Generator, degrees: float = 0, aspect: float = 1, light: Light = "usual"
) -> Pixels:
    """Give an RGB picture from a little to one side, in other light, and sometimes out of focus."""
    # A whole frame keeps its shape as the object turns, and a tight crop turns with it. Either may be meant.
    shape = aspect ** random.uniform() if degrees else 1
    zoom = np.exp(random.uniform(*np.log(_ZOOM)))
    shift = random.uniform(-_SHIFT, _SHIFT, 2)
    rgb = warped(source, size, degrees + random.uniform(-_DEGREES, _DEGREES), shape, zoom, shift)
    if light == "shadow":
        rgb = _shaded(rgb, random)
    least, most = np.log(_GAINS[light])
    rgb = relit(rgb, random, blur_chance=0.4, most_blur=size[0] / 80, gains=(least, most), cast_by=_CAST)
    if light == "dark" or (light == "shadow" and random.random() < 0.5):
        noise = random.standard_normal(rgb.shape, np.float32) * random.uniform(*_NOISE)
        rgb = np.clip(rgb + noise, 0, 255).astype(np.uint8)
    return rgb


def _shaded(rgb: Pixels, random: Generator) -> Pixels:
    """Darken one side of a straight edge, which is sharp or soft."""
    down, across = (np.linspace(-1, 1, count, dtype=np.float32) for count in rgb.shape[:2])
    angle = random.uniform(0, 2 * math.pi)
    beyond = across * math.cos(angle) + down[:, None] * math.sin(angle) - random.uniform(-0.3, 0.3)
    gain = 1 - np.clip(0.5 + beyond / random.uniform(0.02, 0.3), 0, 1) * random.uniform(*_SHADE)
    return cast("Pixels", cv2.multiply(rgb, cv2.merge([gain] * 3), dtype=cv2.CV_8U))


def relit(
    rgb: Pixels,
    random: Generator,
    blur_chance: float = 0.25,
    most_blur: float = 1.3,
    gains: tuple[float, float] = (-0.3, 0.2),
    cast_by: float = 0,
) -> Pixels:
    """Give a picture in other light, and sometimes out of focus. Gains, and a warm or cool cast, are logarithms."""
    if random.random() < blur_chance:
        rgb = cast("Pixels", cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.5, most_blur)))
    logs = random.uniform(*gains) + random.normal(0, _TINT, 3)
    if cast_by:
        logs += random.uniform(-cast_by, cast_by) * np.array([1, 0, -1])
    return cast("Pixels", cv2.transform(rgb, np.diag(np.exp(logs))))
