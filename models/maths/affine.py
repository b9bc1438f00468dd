"""Affine maps, (2, 3), and the views of a picture that they give."""

import math
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import rounded


def bounds(hulls: Sequence[Floats], move: Floats) -> Floats:
    """Give the (n, 4) boxes of hulls under a (2, 3) affine map."""
    moved = [points @ move[:, :2].T + move[:, 2] for points in hulls]
    return np.array([[*points.min(axis=0), *np.ptp(points, axis=0)] for points in moved]).reshape(-1, 4)


def turning(degrees: float, mirrored: bool = False) -> Floats:
    """Give a (2, 3) turn about the origin."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.asarray(np.array([[cos, sin, 0], [-sin, cos, 0]]) * (-1 if mirrored else 1, 1, 1))


def undone(move: Floats) -> Floats:
    """Give the inverse of a (2, 3) map."""
    return cast("Floats", cv2.invertAffineTransform(move))


def onto(move: Floats, window: Floats, size: Size) -> Floats:
    """Follow `move` with the map that takes the box `window` to a picture of `size`."""
    return np.asarray((move - np.c_[np.zeros((2, 2)), window[:2]]) * (size / window[2:])[:, None])


def seen(picture: Picture, move: Floats, size: Size) -> Pixels:
    """Give the RGB view of `size` to which `move` takes the picture. Beyond its edges, they are repeated."""
    corners = np.array([(0, 0), (size[0], 0), (0, size[1]), size], np.float64)
    part = rounded(bounds([corners], undone(move))[0], picture.size)
    # Warping samples, so the picture is first averaged down to about the size at which it will be seen.
    scale = np.minimum(np.linalg.norm(move[:, :2], axis=0) * 1.2, 1)
    width, height = np.ceil(scale * part[2:]).astype(int).tolist()
    linear = move[:, :2] * np.divide(part[2:], (width, height))
    # OpenCV puts a pixel's middle at whole numbers, and a box its corner.
    offset = move @ (part.x, part.y, 1) + linear.sum(axis=1) / 2 - 0.5
    pixels = picture.rgb((width, height), part)
    return cast("Pixels", cv2.warpAffine(pixels, np.c_[linear, offset], size, borderMode=cv2.BORDER_REPLICATE))
