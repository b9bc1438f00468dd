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
EDITION = 2
"""Part of the cache key: raise it with any change to the drawing."""

_SIDE = 192
_LEAVES = 120
_LETTERS = list(string.ascii_letters)


def negative_picture(number: int) -> Pixels:
    """Draw picture `number` of COUNT, (192, 192, 3) RGB, the same each time."""
    random = np.random.default_rng(number)
    if number < BLANKS:
        return _blank(number, random)
    picture = _clutter(random) if number % 3 == 0 else _wall(random)
    if number % 9:
        _add_object(picture, random)
    picture = cv2.GaussianBlur(picture, (7, 7), random.uniform(0.4, 1.6))
    if number % 8 == 0:
        picture = cv2.transform(picture, np.full((3, 3), 1 / 3))
    return _bytes(picture + _planes(2 * random.standard_normal((_SIDE, _SIDE), np.float32)))


def _blank(number: int, random: Generator) -> Pixels:
    level, grain, planes = (
        *((level, 0, 1) for level in (0, 255, 64, 128, 192)),
        *((8, 4, 3), (245, 6, 3), (128, 10, 1), (128, 25, 3), (128, 50, 1), (128, 75, 3), (128, 25, 1)),
    )[number]
    return _bytes(np.broadcast_to(random.normal(level, grain, (_SIDE, _SIDE, planes)), (_SIDE, _SIDE, 3)))


def _bytes(picture: np.ndarray) -> Pixels:
    return cast("Pixels", np.ascontiguousarray(np.clip(picture, 0, 255), np.uint8))


def _planes(grey: np.ndarray) -> np.ndarray:
    """Repeat a plane three times, for NumPy is slow to broadcast over so short a last axis."""
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _colour(random: Generator) -> list[float]:
    vividness = random.choice([0.1, 0.6, 1.0])
    colour = vividness * 255 * random.beta(0.6, 0.6, 3) + (1 - vividness) * random.uniform(0, 255)
    return cast("list[float]", colour.tolist())


def _field(random: Generator, cells: int, spread: float) -> np.ndarray:
    """Give a smooth random gain about 1, (side, side, 3)."""
    coarse = random.normal(1, spread, (cells, cells)).astype(np.float32)
    return _planes(cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC))


def _wall(random: Generator) -> np.ndarray:
    shade = random.choice([25, 90, 150, 215]) * random.normal(1, 0.06, 3)
    return cast("np.ndarray", cv2.transform(_field(random, 3, 0.1), np.diag(shade)))


def _clutter(random: Generator) -> np.ndarray:
    """Heap shapes whose sizes follow a power law, which gives a photograph's statistics ("dead leaves")."""
    picture = _bytes(_wall(random))
    palette = np.array([_colour(random) for _ in range(6)])
    colours = palette[random.integers(6, size=_LEAVES)] * random.uniform(0.5, 1.2, (_LEAVES, 1))
    sizes = np.sort(6 / random.uniform(0.03, 1, _LEAVES))[::-1, None] * random.uniform(0.4, 1.2, (_LEAVES, 2))
    for leaf, (x, y, degrees) in enumerate(random.uniform(0, _SIDE, (_LEAVES, 3)).tolist()):
        box = ((x, y), sizes[leaf].tolist(), degrees)
        if leaf % 2:
            cv2.ellipse(picture, box, colours[leaf].tolist(), cv2.FILLED)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colours[leaf].tolist())
    return cast("np.ndarray", picture * _field(random, 24, 0.12))


def _outline(random: Generator, middle: np.ndarray, radii: np.ndarray, tilt: float) -> np.ndarray:
    """Give the corners of something between an ellipse, a box and a blob."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    lobes = 1 + random.choice([0, 0, 0.25]) * np.sin(random.integers(2, 6) * angles + random.uniform(0, 6))
    points = np.sign(circle) * np.abs(circle) ** random.choice([0.1, 0.4, 1]) * lobes[:, None] * radii
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-tilt, tilt), 1)[:, :2]
    return cast("np.ndarray", np.rint(points @ turn + middle).astype(np.int32))


def _add_object(picture: np.ndarray, random: Generator) -> None:
    """Put a shaded thing in the middle, plain or printed like a package."""
    skin = np.zeros(picture.shape, np.uint8)
    cv2.rectangle(skin, (0, 0), (_SIDE, _SIDE), _colour(random), cv2.FILLED)
    for _ in range(random.choice([0, 2, 5, 9])):
        patch = _outline(random, random.uniform(40, 150, 2), random.uniform(5, [80, 30]), 20)
        cv2.fillPoly(skin, [patch], _colour(random))
    for _ in range(random.choice([0, 0, 3, 8])):
        word, place = "".join(random.choice(_LETTERS, 7)), random.integers((20, 30), (90, 170)).tolist()
        cv2.putText(skin, word, place, cv2.FONT_HERSHEY_SIMPLEX, random.uniform(0.3, 1.2), _colour(random), 2)
    cover = np.zeros(picture.shape[:2], np.uint8)
    cv2.fillPoly(cover, [_outline(random, random.normal(_SIDE / 2, 5, 2), random.uniform(35, 90, 2), 25)], [1])
    roundness = _planes(0.3 + 0.75 * cv2.blur(cover.astype(np.float32), (41, 41)))
    cv2.copyTo(skin * (roundness * _field(random, 4, 0.12)), cover, picture)
