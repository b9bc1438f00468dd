"""Objects that the project draws itself, for the demo and the tests. The same seed gives the same picture."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw

from robosight.camera.picture import Pixels, Size, scaled
from robosight.schemas.base import LabelledBox, Rectangle

_SIDE = 400
_CLEAR = (0, 0, 0, 0)
Pen = ImageDraw.ImageDraw


def _mug(pen: Pen) -> None:
    pen.ellipse((220, 140, 360, 290), outline="#b5302a", width=26)
    pen.rounded_rectangle((70, 90, 280, 335), 30, "#cf3a32")
    pen.rectangle((70, 205, 280, 240), "#f6efe2")
    pen.ellipse((70, 68, 280, 128), "#4a2a18", "#f6efe2", 9)


def _can(pen: Pen) -> None:
    pen.rounded_rectangle((115, 50, 285, 360), 24, "#1f8f4e")
    pen.polygon([(115, 230), (285, 150), (285, 215), (115, 295)], "#f4f4ee")
    pen.ellipse((170, 105, 230, 165), "#f5d327")
    pen.ellipse((115, 36, 285, 80), "#c5c9cd", "#7d8388", 6)


def _ball(pen: Pen) -> None:
    pen.ellipse((60, 60, 340, 340), "#cfe33a")
    pen.arc((-90, 70, 165, 330), -58, 58, "#fbfbf3", 12)
    pen.arc((235, 70, 490, 330), 122, 238, "#fbfbf3", 12)


def _brick(pen: Pen) -> None:
    for x in range(58, 330, 76):
        pen.rounded_rectangle((x, 112, x + 54, 160), 8, "#3d7fe8")
    pen.rectangle((38, 146, 362, 290), "#1f5fc9", "#17479a", 5)


def _gear(pen: Pen) -> None:
    angles = np.arange(48) * np.pi / 24
    radii = np.tile([160, 160, 122, 122], 12)
    pen.polygon(list(zip(200 + radii * np.cos(angles), 200 + radii * np.sin(angles), strict=True)), "#c9962f")
    pen.ellipse((115, 115, 285, 285), outline="#8c6516", width=8)
    pen.ellipse((165, 165, 235, 235), _CLEAR)


def _bolt(pen: Pen) -> None:
    pen.rectangle((90, 165, 375, 235), "#8b939b")
    for x in range(170, 370, 16):
        pen.line((x, 165, x + 9, 235), "#3f454b", 5)
    pen.rounded_rectangle((25, 130, 100, 270), 10, "#5d656d")
    pen.rectangle((25, 175, 100, 225), "#9aa3ab")


def _nut(pen: Pen) -> None:
    pen.regular_polygon((200, 200, 145), 6, fill="#4b5158", outline="#24282c", width=7)
    pen.ellipse((112, 112, 288, 288), "#9aa3ab")
    pen.ellipse((135, 135, 265, 265), _CLEAR)


def _key(pen: Pen) -> None:
    pen.rectangle((150, 182, 378, 218), "#e07a1f")
    for x, depth in ((270, 255), (310, 242), (350, 262)):
        pen.rectangle((x, 210, x + 24, depth), "#e07a1f")
    pen.ellipse((22, 125, 172, 275), "#e07a1f", "#9c4f0d", 6)
    pen.ellipse((55, 175, 105, 225), _CLEAR)


def _die(pen: Pen) -> None:
    pen.rounded_rectangle((85, 85, 315, 315), 36, "#7a3fb0", "#4f2477", 6)
    for x, y in ((140, 140), (260, 140), (200, 200), (140, 260), (260, 260)):
        pen.circle((x, y), 22, "white")


def _cone(pen: Pen) -> None:
    pen.polygon([(185, 45), (215, 45), (295, 320), (105, 320)], "#f0569b")
    pen.polygon([(155, 150), (245, 150), (261, 205), (139, 205)], "white")
    pen.rectangle((65, 315, 335, 350), "#30343a")


_DRAWERS: dict[str, Callable[[Pen], None]] = {
    draw.__name__[1:]: draw for draw in (_mug, _can, _ball, _brick, _gear, _bolt, _nut, _key, _die, _cone)
}
OBJECTS = tuple(_DRAWERS)


def close_up(name: str, seed: int, size: Size = (320, 240)) -> Pixels:
    """Draw one object near the middle of a table top, (height, width, 3) RGB."""
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    table = _table(random, size)
    middle = np.array(size) * (0.5 + random.uniform(-0.03, 0.03, 2))
    _place(table, name, middle, min(size) * random.uniform(0.85, 1), random.uniform(-15, 15))
    return _photograph(table, random)


def scratched(picture: Pixels) -> Pixels:
    """Give a copy of a close-up with a scratch near its middle."""
    points = np.array([(0.46, 0.66), (0.5, 0.7), (0.55, 0.71)]) * picture.shape[1::-1]
    return cast("Pixels", cv2.polylines(picture.copy(), [points.astype(np.int32)], False, (215,) * 3, 3, cv2.LINE_AA))


def scene(names: Sequence[str], seed: int, size: Size = (640, 480)) -> tuple[Pixels, list[LabelledBox]]:
    """Draw up to twelve objects apart on a table top, and give their boxes. With none, the table is empty."""
    random = np.random.default_rng(seed)
    table = _table(random, size)
    grid = np.array((3, 2) if len(names) <= 6 else (4, 3))
    cell = np.array(size) / grid
    boxes = []
    for name, place in zip(names, random.permutation(int(grid.prod()))[: len(names)], strict=True):
        middle = cell * (np.array(divmod(place, grid[1])) + 0.5 + random.uniform(-0.08, 0.08, 2))
        box = _place(table, name, middle, cell.min() * random.uniform(0.65, 0.85), random.uniform(-15, 15))
        boxes.append(LabelledBox(label=name, box=box))
    return _photograph(table, random), boxes


@cache
def _sprite(name: str) -> Pixels:
    """Give the object lit from the upper left, as RGBA with the colours already multiplied by alpha."""
    image = Image.new("RGBA", (_SIDE, _SIDE), _CLEAR)
    _DRAWERS[name](ImageDraw.Draw(image))
    sprite = np.array(image)
    y, x = np.mgrid[:_SIDE, :_SIDE] / _SIDE
    light = 1.1 - 0.75 * np.hypot(x - 0.38, y - 0.33)
    sprite[..., :3] = np.clip(sprite[..., :3] * light[..., None], 0, 255)
    return sprite


def _table(random: np.random.Generator, size: Size) -> np.ndarray:
    light = random.uniform(185, 215) + random.normal(0, 5, (3, 4, 1)) + random.normal(0, 4, 3)
    return cv2.resize(light.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)


def _place(table: np.ndarray, name: str, middle: np.ndarray, side: float, degrees: float) -> Rectangle:
    sprite = scaled(_sprite(name), (round(side), round(side)))
    move = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, 1)
    move[:, 2] += middle - side / 2
    layer = cv2.warpAffine(sprite, move, (table.shape[1], table.shape[0]))
    cover = layer[..., 3].astype(np.float32) / 255
    reach = int(side / 20) + 1
    shadow = np.roll(cv2.blur(cover, (reach, reach)), reach // 2, (0, 1))
    table *= ((1 - 0.3 * shadow) * (1 - cover))[..., None]
    table += layer[..., :3]
    return Rectangle(*cv2.boundingRect((cover > 0.5).astype(np.uint8)))


def _photograph(table: np.ndarray, random: np.random.Generator) -> Pixels:
    grain = 2 * random.standard_normal((*table.shape[:2], 1), np.float32)
    return cast("Pixels", np.clip(table * random.uniform(0.9, 1.1) + grain, 0, 255).astype(np.uint8))
