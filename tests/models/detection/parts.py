"""Drawn parts whose place, size and heading are known exactly."""

import cv2
import numpy as np

from robosight.camera.picture import ArrayPicture

FINE = 4
SHAPES = {
    "bolt": [(-60, -8), (40, -8), (40, -15), (60, -15), (60, 15), (40, 15), (40, 8), (-60, 8)],
    "bar": [(-50, -15), (50, -15), (50, 15), (-50, 15)],
    "bracket": [(-40, -40), (40, -40), (40, -22), (-22, -22), (-22, 40), (-40, 40)],
    "tag": [(-35, -35), (35, -35), (35, 5), (5, 35), (-35, 35)],
}
COLOURS = {"bolt": (215, 215, 225), "bar": (40, 90, 200), "bracket": (230, 140, 30), "tag": (200, 40, 60)}


def corners(name, x, y, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array(SHAPES[name]) @ [[cos, -sin], [sin, cos]] + (x, y)


def belt(parts, size=(480, 360), seed=0):
    """Draw each part, given as its name, x, y and degrees anticlockwise."""
    fine = np.full((FINE * size[1], FINE * size[0], 3), (75, 80, 78), np.uint8)
    for part in parts:
        cv2.fillPoly(fine, [np.rint(FINE * corners(*part) - 0.5).astype(np.int32)], COLOURS[part[0]])
    pixels = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(seed).normal(0, 2, pixels.shape)
    return ArrayPicture(np.clip(pixels + noise, 0, 255).astype(np.uint8))


def between(a, b):
    return abs((a - b + 180) % 360 - 180)
