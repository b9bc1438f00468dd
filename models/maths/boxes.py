"""Arithmetic on arrays of boxes, (n, 4): x, y, width, height."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Size
from robosight.models.maths.arrays import Floats, Indices
from robosight.schemas.base import Rectangle

HIT = 0.5
"""The intersection over union from which a box counts as found."""


def as_array(boxes: Iterable[Rectangle | Floats]) -> Floats:
    """Stack boxes, of which there may be none."""
    return np.array(list(boxes), np.float64).reshape(-1, 4)


def intersections(a: Floats, b: Floats) -> Floats:
    """(m, 4), (n, 4) -> (m, n) areas."""
    width, height = (
        np.minimum.outer(a[:, i] + a[:, i + 2], b[:, i] + b[:, i + 2]) - np.maximum.outer(a[:, i], b[:, i])
        for i in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: Floats, b: Floats) -> Floats:
    """(m, 4), (n, 4) -> (m, n) intersections over unions."""
    shared = intersections(a, b)
    return np.asarray(shared / (np.add.outer(a[:, 2] * a[:, 3], b[:, 2] * b[:, 3]) - shared))


def covered(a: Floats, b: Floats) -> Floats:
    """(m, 4), (n, 4) -> (m, n): the share of each a that lies in each b."""
    return np.asarray(intersections(a, b) / (a[:, 2] * a[:, 3])[:, None])


def nms(boxes: Floats, scores: Floats, overlap: float) -> Indices:
    """Give the boxes that no better one overlaps by more than `overlap`, best first."""
    return np.array(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, overlap), np.intp)


def clipped(boxes: Floats, region: Rectangle) -> Floats:
    """Trim boxes to a region. Each keeps at least one pixel of it."""
    start, end = np.array(region[:2]), np.add(region[:2], region[2:])
    low = np.clip(boxes[:, :2], start, end - 1)
    return np.hstack([low, np.clip(boxes[:, :2] + boxes[:, 2:], low + 1, end) - low])


def rounded(box: Floats, size: Size) -> Rectangle:
    """Give the nearest whole pixels inside a picture."""
    x, y, width, height = map(float, box)
    left, top = min(max(round(x), 0), size[0] - 1), min(max(round(y), 0), size[1] - 1)
    right, bottom = min(max(round(x + width), left + 1), size[0]), min(max(round(y + height), top + 1), size[1])
    return Rectangle(left, top, right - left, bottom - top)


def widened(boxes: Floats, margin: float) -> Floats:
    """Add a margin on every side of (..., 4) boxes."""
    return np.asarray(boxes + margin * np.array([-1, -1, 2, 2]))


def merged(boxes: Floats, cell: float) -> Floats:
    """Round boxes outwards to whole cells, and join them until none touches another."""
    if not len(boxes):
        return boxes
    origin = boxes[:, :2].min(axis=0)
    low, high = np.floor((boxes[:, :2] - origin) / cell), np.ceil((boxes[:, :2] + boxes[:, 2:] - origin) / cell)
    cells, taken = np.c_[low, high - low].astype(int), np.zeros(high.max(axis=0).astype(int)[::-1], np.uint8)
    while True:
        for x, y, width, height in cells.tolist():
            taken[y : y + height, x : x + width] = 1
        before, cells = len(cells), cv2.connectedComponentsWithStats(taken)[2][1:, :4]
        if len(cells) == before:
            return np.asarray(cells * float(cell) + (*origin, 0, 0))


def hits(found: Floats, labels: Indices, truth: Floats, true_labels: Indices) -> NDArray[np.bool_]:
    """Tell which of the boxes, given best first, find a true one that no earlier box has taken."""
    fit = iou(found, truth) * np.equal.outer(labels, true_labels)
    hit = np.zeros(len(found), bool)
    for row in range(len(found) if len(truth) else 0):
        if fit[row].max() >= HIT:
            hit[row] = True
            fit[:, fit[row].argmax()] = 0
    return hit
