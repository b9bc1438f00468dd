"""Scenes whose truth is known exactly: drawn bars and clips."""

import cv2
import numpy as np

from robosight.camera import rendered
from robosight.camera.picture import Pixels, scaled
from robosight.models.synthetic.tabletop import paste
from robosight.schemas.base import LabelledBox, Rectangle

PARTS = ("bar", "clip")
Pose = tuple[float, float, float]
"""x, y, and degrees anticlockwise."""

_FINE = 4


def parts_scene(seed: int) -> tuple[Pixels, list[LabelledBox], list[Pose]]:
    """Draw six bars and wire clips at any angle, with shadows, on a 640x480 table."""
    random = np.random.default_rng(seed)
    pixels, objects, poses = rendered.scene([], seed)[0], [], []
    for cell in range(6):
        x, y = (np.array(divmod(cell, 2)) + 0.5) * (213, 240) + random.uniform(-35, 35, 2)
        poses.append((float(x), float(y), random.uniform(0, 360)))
        part = PARTS[random.integers(2)]
        objects.append(LabelledBox(label=part, box=_lay(pixels, part, poses[-1], random.uniform(70, 130))))
    return pixels, objects, poses


def parts_close_up(part: str, seed: int) -> Pixels:
    """Draw one of them near the middle of a 320x240 picture."""
    random = np.random.default_rng(seed)
    pixels = rendered.scene([], seed, (320, 240))[0]
    _lay(pixels, part, (random.uniform(150, 170), random.uniform(110, 130), 105 * seed), random.uniform(160, 200))
    return pixels


def _lay(pixels: Pixels, part: str, pose: Pose, length: float) -> Rectangle:
    """Draw a part whose outline is symmetric about its middle and its axis, so that the pose is beyond doubt."""

    def bend(x: float, radius: float, start: float) -> np.ndarray:
        turns = np.radians(np.linspace(start, start + 180, 12))
        return np.c_[x + radius * np.cos(turns), radius * np.sin(turns)]

    cover = np.zeros((_FINE * len(pixels), _FINE * pixels.shape[1]), np.uint8)
    cos, sin = np.cos(np.radians(pose[2])), np.sin(np.radians(pose[2]))
    loops = [[(0.2, 0.13)], bend(-0.37, 0.13, 90), bend(0.37, 0.13, -90), [(0.2, 0.13), (0.1, 0.07)]]
    wire = np.concatenate([*loops, bend(-0.25, 0.07, 90), [(0.25, -0.07)]])
    shape = np.array([(-0.5, -0.08), (0.5, -0.08), (0.5, 0.08), (-0.5, 0.08)]) if part == "bar" else wire
    points = np.rint(_FINE * (length * shape @ [[cos, -sin], [sin, cos]] + pose[:2]) - 0.5).astype(np.int32)
    if part == "bar":
        cv2.fillPoly(cover, [points], (255,))
    else:
        cv2.polylines(cover, [points], False, (255,), round(_FINE * length / 40))
    alpha = scaled(cover, (pixels.shape[1], len(pixels)))
    box = Rectangle(*cv2.boundingRect(alpha))
    colour = np.full((box.height, box.width, 3), (50, 80, 150) if part == "bar" else (80, 84, 90), np.uint8)
    paste(pixels, np.dstack([colour, alpha[box.y : box.y + box.height, box.x : box.x + box.width]]), box, 0.25)
    return box
