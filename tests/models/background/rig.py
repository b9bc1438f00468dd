"""A drawn fixed camera: small things before a cluttered or plain background."""

import hashlib
from functools import cache

import cv2
import numpy as np

from robosight.camera.decode import EncodedPicture, encode
from robosight.models.dataset import Example
from robosight.models.maths.boxes import as_array, intersections
from robosight.models.synthetic.tabletop import clutter, paste
from robosight.schemas.base import Rectangle

SIZE = (320, 240)
WHOLE = Rectangle(0, 0, *SIZE)
HOME = Rectangle(130, 90, 56, 56)
SPOTS = [Rectangle(x, y, 56, 56) for y in (10, 170, 90) for x in (20, 240, 130)]
COLOURS = {"red": (230, 30, 30), "blue": (20, 40, 230), "green": (20, 220, 40), "yellow": (250, 240, 20)}


@cache
def ground(number):
    """Background 0 is plain."""
    if number == 0:
        return np.full((*SIZE[::-1], 3), (150, 148, 140), np.uint8)
    return clutter(np.random.default_rng(number), SIZE[0])[: SIZE[1]]


def sprite(name, turn, side):
    """A coloured block with a black and a white mark."""
    rgba = np.zeros((100, 100, 4), np.uint8)
    cv2.rectangle(rgba, (14, 16), (86, 84), (*COLOURS[name], 255), cv2.FILLED)
    cv2.circle(rgba, (32, 40), 12, (255, 255, 255, 255), cv2.FILLED)
    cv2.rectangle(rgba, (58, 30), (74, 76), (0, 0, 0, 255), cv2.FILLED)
    turned = cv2.warpAffine(rgba, cv2.getRotationMatrix2D((50, 50), turn, 1), (100, 100))
    return cv2.resize(turned, (side, side), interpolation=cv2.INTER_AREA)


def frame(name=None, turn=0, at=HOME, background=1):
    pixels = ground(background).copy()
    if name:
        paste(pixels, sprite(name, turn, at.width), at)
    return pixels


def shot(pixels, seed=0, noise=2):
    grain = np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return EncodedPicture(encode(np.clip(pixels + grain, 0, 255).astype(np.uint8)))


def taught_as(label, frames):
    files = [shot(pixels, seed).data for seed, pixels in enumerate(frames)]
    return [
        Example(n, f"{label}{n}.jpg", label, hashlib.sha256(data).hexdigest(), lambda data=data: EncodedPicture(data))
        for n, data in enumerate(files)
    ]


def turning(name, label=None, **where):
    return taught_as(label or name, [frame(name, turn, **where) for turn in range(0, 360, 40)])


def moving(name, **where):
    return taught_as(name, [frame(name, 40 * n, spot, **where) for n, spot in enumerate(SPOTS)])


def still(name, label=None, **where):
    return taught_as(label or name, [frame(name, **where)] * 5)


def frames_it(crop, box):
    """Whether a crop holds nearly all of a box, and not much else."""
    shared, area = intersections(as_array([crop]), as_array([box])).item(), box.width * box.height
    return shared > 0.6 * area and crop.width * crop.height < 2.5 * area
