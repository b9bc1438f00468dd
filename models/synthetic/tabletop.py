"""Made-up things on made-up surfaces: what objects have in common, with no photograph needed."""

from typing import Any, cast

import cv2
import numpy as np

from robosight.camera.picture import Pixels, scaled
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import as_array, intersections
from robosight.schemas.base import Rectangle

Random = np.random.Generator
_SIDE = 192
_OCTAVES = 0.6
"""Things vary this much in size: as far as one scale of a proposer reaches."""


def surface(random: Random, side: int) -> Pixels:
    """Draw a square of coloured noise, from nearly plain to coarse, perhaps with a grain. (side, side, 3)."""
    colour = random.uniform(20, 235) + random.normal(0, random.choice([6, 20, 45]), 3)
    pixels: Any = np.full((3, 3, 3), colour, np.float32)
    strength, decay = 2 ** random.uniform(0, 5.2), random.uniform(0.6, 1.15)
    grain, tint = 2 ** random.normal(0, 0.8), random.uniform(0, 0.5)
    for wavelength in (64, 24, 9, 3):
        width, height = (max(2, int(side / wavelength * min(ratio, 1))) for ratio in (grain, 1 / grain))
        noise = random.standard_normal((height, width, 4), np.float32)
        pixels = cv2.resize(pixels, (width, height)) + strength * (noise[..., :1] + tint * noise[..., 1:])
        strength, tint = strength * decay, tint * 0.7
    return cast("Pixels", cv2.resize(np.clip(pixels, 0, 255).astype(np.uint8), (side, side)))


def clutter(random: Random, side: int) -> Pixels:
    """Draw a surface with patches of others and stray lines on it."""
    pixels, other = surface(random, side), surface(random, side)
    for _ in range(random.integers(2, 10)):
        patch = np.zeros((side, side), np.uint8)
        _shape(random, patch, random.uniform(0, side, 2), side * 2 ** random.uniform(-3, -0.5, 2), [1])
        shift = np.array([*random.normal(0, 45) + random.normal(0, 18, 3), 0])
        cv2.copyTo(cv2.add(other, shift), patch, pixels)
    for _ in range(random.integers(20)):
        start = random.uniform(0, side, 2)
        end = start + random.normal(0, side * 2 ** random.uniform(-3, 0), 2)
        grey = random.uniform(0, 255) + random.normal(0, 20, 3)
        cv2.line(pixels, _whole(start), _whole(end), grey.tolist(), int(random.integers(1, 5)))
    return cast("Pixels", cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.4, 1.5)))


def thing(random: Random) -> Pixels:
    """Draw a shaded body of a few parts, with marks and print on it, as tightly cropped RGBA."""
    palette = [_colour(random), _colour(random), _colour(random), [235] * 3, [30] * 3]
    radii = random.permutation([60, max(6, 60 * 2 ** -abs(random.normal(0, 1.2)))])
    middle = np.full(2, _SIDE / 2)
    paint = np.full((_SIDE, _SIDE, 3), palette[0], np.uint8)
    cover, relief = np.zeros((_SIDE, _SIDE), np.uint8), np.zeros((_SIDE, _SIDE), np.float32)
    for number in range(random.integers(1, 5)):
        part = np.zeros_like(cover)
        offset, share = (random.uniform(-0.9, 0.9, 2), random.uniform(0.2, 0.8, 2)) if number else (0, 1)
        _shape(random, part, middle + radii * offset, radii * share, [255])
        cover |= part
        if random.random() < 0.5:
            paint[part > 0] = palette[random.integers(5)]
        height = np.sqrt(cv2.distanceTransform(part, cv2.DIST_L2, 3))
        relief = np.where(part, height / (height.max() + 1e-6), relief)
    for _ in range(random.choice([0, 1, 3, 8, 20])):
        _mark(random, paint, middle + radii * random.uniform(-1, 1, 2), radii, palette[random.integers(5)])
    if random.random() < 0.15:
        hole = np.zeros_like(cover)
        _shape(random, hole, middle, radii * random.uniform(0.3, 0.8), [255])
        cover = cover & ~hole if np.count_nonzero(cover & ~hole) > 200 else cover
    turn = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), random.choice([0, random.uniform(0, 180)]), 1)
    sprite = cv2.warpAffine(np.dstack([_lit(random, paint, relief), cover]), turn, (_SIDE, _SIDE))
    x, y, width, tall = cv2.boundingRect(np.ascontiguousarray(sprite[..., 3]))
    return cast("Pixels", sprite[y : y + tall, x : x + width]) if min(width, tall) > 3 else thing(random)


def table_top(random: Random, side: int, nominal: float) -> tuple[Pixels, Floats]:
    """Lay out things about `nominal` pixels long, with some far larger and smaller. Gives their (n, 4) boxes too."""
    pixels = (clutter if random.random() < 0.5 else surface)(random, side)
    octaves = [*random.uniform(-_OCTAVES, _OCTAVES, random.integers(1, 10)), random.uniform(-2, -1.2)]
    if random.random() < 0.4:
        octaves = [random.uniform(1.2, 2), *octaves[:2]]
    boxes: list[Rectangle] = []
    for octave in octaves:
        sprite = thing(random)
        size = np.array(sprite.shape[1::-1]) * min(nominal * 2**octave, side - 1) / max(sprite.shape)
        width, height = np.maximum(size.astype(int), 3).tolist()
        places = np.c_[random.integers((side - width, side - height), size=(20, 2)), [(width, height)] * 20]
        smaller = np.minimum(width * height, as_array(boxes)[:, 2:].prod(axis=1))
        for place in places[(intersections(places, as_array(boxes)) <= 0.15 * smaller).all(axis=1)][:1]:
            boxes.append(Rectangle(*place.tolist()))
            paste(pixels, scaled(sprite, (width, height)), boxes[-1], shadow=random.uniform(-0.4, 0.5))
    return cast("Pixels", cv2.GaussianBlur(pixels, (0, 0), 2 ** random.uniform(-2, 0.3))), as_array(boxes)


def paste(pixels: Pixels, sprite: Pixels, box: Rectangle, shadow: float = 0) -> None:
    """Lay an RGBA sprite of the box's size on a picture, in place. `shadow` is the light that it takes."""
    if shadow > 0:
        shade = np.zeros(pixels.shape[:2], np.uint8)
        shade[box.y : box.y + box.height, box.x : box.x + box.width] = sprite[..., 3]
        reach = 1 + max(box[2:]) // 8
        blurred = cv2.blur(shade, (reach, reach), anchor=(box.x % reach, box.y % reach))
        pixels[:] = pixels * (1 - shadow / 255 * blurred.astype(np.float32))[..., None]
    under = pixels[box.y : box.y + box.height, box.x : box.x + box.width]
    alpha = sprite[..., 3].astype(np.float32) / 255
    under[:] = cv2.blendLinear(np.ascontiguousarray(sprite[..., :3]), under.copy(), alpha, 1 - alpha)


def _whole(point: Floats) -> list[int]:
    return [int(point[0]), int(point[1])]


def _colour(random: Random) -> list[int]:
    hsv = [random.integers(180), random.integers(256) * (random.random() < 0.75), random.integers(50, 256)]
    return [int(value) for value in cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2RGB)[0, 0]]


def _shape(random: Random, pixels: Pixels, middle: Floats, radii: Floats, colour: list[int]) -> None:
    kind = random.random()
    frame = (middle.tolist(), (2 * radii).tolist(), random.choice([0, random.normal(0, 30)]))
    if kind < 0.4:
        cv2.ellipse(pixels, frame, colour, cv2.FILLED)
    else:
        corners = cv2.boxPoints(frame) + random.normal(0, radii.min() / 10, (4, 2))
        points = corners if kind < 0.75 else middle + radii * random.uniform(-1.1, 1.1, (9, 2))
        cv2.fillPoly(pixels, [cv2.convexHull(points.astype(np.int32))], colour)


def _mark(random: Random, paint: Pixels, at: Floats, radii: Floats, colour: list[int]) -> None:
    if random.random() < 0.35:
        text = "".join(map(chr, random.integers(65, 122, random.integers(2, 8))))
        cv2.putText(paint, text, _whole(at - (25, 0)), 0, random.uniform(0.25, 1), colour, 1 + len(text) % 2)
    else:
        _shape(random, paint, at, radii * 2 ** random.uniform(-4, -0.5, 2), colour)


def _lit(random: Random, paint: Pixels, relief: Floats) -> Pixels:
    smooth = cv2.GaussianBlur(relief, (0, 0), 2)
    down, across = np.gradient(smooth)
    light = 1 + random.uniform(0, 0.7) * (smooth - 0.8) + across * random.normal(0, 2.5)
    light += down * random.normal(1, 2.5)
    grain = surface(random, _SIDE).astype(np.float32)
    pixels = paint * light[..., None] + (grain - grain[0, 0]) * random.uniform(0, 0.8)
    return cast("Pixels", cv2.GaussianBlur(np.clip(pixels, 0, 255).astype(np.uint8), (0, 0), random.uniform(0.5, 2)))
