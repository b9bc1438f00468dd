"""Pictures of nothing in particular, which tell a model of one object what "something else" looks like."""

import string
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from robosight.camera.picture import Pixels

BLANKS = 12
"""The first pictures are what a broken or covered camera gives: flat frames and noise."""
COUNT = 128
EDITION = 1
"""Part of the cache key: raise it with any change to the drawing."""

_SIDE = 192
_LETTERS = list(string.ascii_letters)


def stock_picture(number: int) -> Pixels:
    """Draw picture `number` of COUNT, (192, 192, 3) RGB, the same each time."""
    random = np.random.default_rng(number)
    if number < BLANKS:
        return _blank(number, random)
    picture = _clutter(random) if number % 3 == 0 else _wall(random)
    if number % 9:
        _add_object(picture, random)
    picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 1.6))
    if number % 8 == 0:
        picture[:] = picture.mean(axis=2, keepdims=True)
    return _bytes(picture + 2 * random.standard_normal((_SIDE, _SIDE, 1), np.float32))


def _blank(number: int, random: Generator) -> Pixels:
    level, grain, planes = (
        *((level, 0, 1) for level in (0, 255, 64, 128, 192)),
        *((8, 4, 3), (245, 6, 3), (128, 10, 1), (128, 25, 3), (128, 50, 1), (128, 75, 3), (128, 25, 1)),
    )[number]
    return _bytes(np.broadcast_to(random.normal(level, grain, (_SIDE, _SIDE, planes)), (_SIDE, _SIDE, 3)))


def _bytes(picture: np.ndarray) -> Pixels:
    return cast(Pixels, np.ascontiguousarray(np.clip(picture, 0, 255), np.uint8))


def _colour(random: Generator) -> list[float]:
    vividness = random.choice([0.1, 0.6, 1.0])
    colour = vividness * 255 * random.beta(0.6, 0.6, 3) + (1 - vividness) * random.uniform(0, 255)
    return cast(list[float], colour.tolist())


def _field(random: Generator, cells: int, spread: float) -> np.ndarray:
    """Give a smooth random gain about 1, (side, side, 1)."""
    coarse = random.normal(1, spread, (cells, cells)).astype(np.float32)
    return cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)[..., None]


def _wall(random: Generator) -> np.ndarray:
    shade = random.choice([25, 90, 150, 215]) * random.normal(1, 0.06, 3)
    return cast(np.ndarray, _field(random, 3, 0.1) * shade.astype(np.float32))


def _clutter(random: Generator) -> np.ndarray:
    """Heap shapes whose sizes follow a power law, which gives a photograph's statistics ("dead leaves")."""
    picture = _bytes(_wall(random))
    palette = [_colour(random) for _ in range(6)]
    for radius in np.sort(3 / random.uniform(0.03, 1, 120))[::-1]:
        outline = _outline(random, random.uniform(0, _SIDE, 2), radius * random.uniform(0.4, 1.2, 2), 90)
        cv2.fillPoly(picture, [outline], np.multiply(palette[random.integers(6)], random.uniform(0.5, 1.2)).tolist())
    return cast(np.ndarray, picture * _field(random, 24, 0.12))


def _outline(random: Generator, middle: np.ndarray, radii: np.ndarray, tilt: float) -> np.ndarray:
    """Give the corners of something between an ellipse, a box and a blob."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    lobes = 1 + random.choice([0, 0, 0.25]) * np.sin(random.integers(2, 6) * angles + random.uniform(0, 6))
    points = np.sign(circle) * np.abs(circle) ** random.choice([0.1, 0.4, 1]) * lobes[:, None] * radii
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-tilt, tilt), 1)[:, :2]
    return cast(np.ndarray, np.rint(points @ turn + middle).astype(np.int32))


def _add_object(picture: np.ndarray, random: Generator) -> None:
    """Put a shaded thing in the middle, plain or printed like a package."""
    skin = _bytes(np.full(picture.shape, _colour(random)))
    for _ in range(random.choice([0, 2, 5, 9])):
        patch = _outline(random, random.uniform(40, 150, 2), random.uniform(5, [80, 30]), 20)
        cv2.fillPoly(skin, [patch], _colour(random))
    for _ in range(random.choice([0, 0, 3, 8])):
        word, place = "".join(random.choice(_LETTERS, 7)), random.integers((20, 30), (90, 170)).tolist()
        cv2.putText(skin, word, place, cv2.FONT_HERSHEY_SIMPLEX, random.uniform(0.3, 1.2), _colour(random), 2)
    cover = np.zeros(picture.shape[:2], np.uint8)
    cv2.fillPoly(cover, [_outline(random, random.normal(_SIDE / 2, 5, 2), random.uniform(35, 90, 2), 25)], [1])
    roundness = 0.3 + 0.75 * cv2.blur(cover.astype(np.float32), (41, 41))[..., None]
    np.copyto(picture, skin * roundness * _field(random, 4, 0.12), where=cover[..., None] > 0)
