"""Blocks on a table, ray-traced through a pinhole, so that picture, depth and truth are known exactly."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from robosight.models.geometry.view import CameraView, TablePlane
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.live.calibration import Lens

LENS = Lens(size=(480, 360), fx=520, fy=520, cx=239.5, cy=179.5)
COLOURS = {"bar": (40, 90, 200), "tile": (230, 140, 30), None: (200, 40, 160)}


class Block(NamedTuple):
    """Metres, and degrees anticlockwise from above."""

    label: str | None
    x: float
    y: float
    degrees: float = 0
    size: tuple[float, float, float] = (0.09, 0.03, 0.02)
    base: float = 0

    @property
    def top(self):
        return np.array([self.x, self.y, self.base + self.size[2]])


def camera(tilt=0, distance=0.5):
    """Give a view of the table's origin, from `tilt` degrees off the vertical."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("x", 180 + tilt, degrees=True).as_matrix()
    pose[:3, 3] = -distance * pose[:3, 2]
    return CameraView(LENS, "table", pose, TablePlane(pose[2, :3], pose[2, 3]))


def traced(blocks, view, noise=0.0):
    """Give RGB, depth in millimetres, and the number of the block that each pixel shows, or -1."""
    columns, rows = np.meshgrid(*map(np.arange, LENS.size))
    rays = (
        np.dstack([(columns - LENS.cx) / LENS.fx, (rows - LENS.cy) / LENS.fy, np.ones(rows.shape)])
        @ view.pose[:3, :3].T
    )
    eye = view.pose[:3, 3]
    depth, shown = -eye[2] / rays[..., 2], np.full(rows.shape, -1)
    for number, block in enumerate(blocks):
        turn, half = Rotation.from_euler("z", block.degrees, degrees=True).as_matrix(), np.array(block.size) / 2
        start, along = (eye - block.top + (0, 0, half[2])) @ turn, rays @ turn + 1e-12
        a, b = (-half - start) / along, (half - start) / along
        enters, leaves = np.minimum(a, b).max(axis=2), np.maximum(a, b).min(axis=2)
        hit = (enters < leaves) & (enters < depth)
        depth[hit], shown[hit] = enters[hit], number
    random = np.random.default_rng(0)
    colours = np.array([*(COLOURS[block.label] for block in blocks), (75, 80, 78)])[shown]
    rgb = np.clip(
        cv2.GaussianBlur(colours.astype(np.float32), (0, 0), 0.6) + random.normal(0, 2, colours.shape), 0, 255
    )
    return rgb.astype(np.uint8), np.rint(1000 * (depth + random.normal(0, noise, depth.shape))).astype(np.uint16), shown


def detected(label, mask):
    """Give what a faultless detector would."""
    fine = cv2.resize(mask.astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    outline = (
        max(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[:, 0] + 0.5
    ) / 4
    box, centre = cv2.boundingRect(mask.astype(np.uint8)), np.argwhere(mask).mean(axis=0)[::-1] + 0.5
    return DetectedObject(
        label=label, score=0.9, box=box, center=tuple(centre), angle=None, clearance=0, outline=outline.tolist()
    )


def axes(pick):
    return Rotation.from_quat(pick.orientation).as_matrix().T


def turn_error(pick, degrees):
    """Give the degrees between the tool's x axis and a direction on the table, or its opposite."""
    x = axes(pick)[0]
    return abs((np.degrees(np.arctan2(x[1], x[0])) - degrees + 90) % 180 - 90)
