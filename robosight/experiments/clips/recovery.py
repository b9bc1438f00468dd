"""From a picture of a clip to its vertices: segment, skeletonise, fit a polygon, and order it by A* search."""

import heapq
from functools import cache
from itertools import combinations, pairwise
from typing import cast

import cv2
import numpy as np

from robosight.camera.picture import Pixels
from robosight.experiments.clips.wire import VERTICES, Points, nearest_on_segments

_NEIGHBOUR_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
_MOST_STEPS = 20_000


def segment(grey: Pixels) -> Pixels:
    """Give 1 on the clip and 0 elsewhere. The clip is the largest blob of the rarer shade, light or dark."""
    mask = cv2.threshold(cv2.GaussianBlur(grey, (3, 3), 0), 0, 1, cv2.THRESH_OTSU)[1]
    count, blobs, stats, _ = cv2.connectedComponentsWithStats(1 - mask if mask.mean() > 0.5 else mask)
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else -1
    return cast("Pixels", (blobs == largest).astype(np.uint8))


def _removable(code: int, second_pass: bool) -> bool:
    """Guo and Hall's test of one pixel, whose neighbours are the bits of `code`, clockwise from the top."""
    ring = [bool(code >> bit & 1) for bit in range(8)] * 2
    pieces = sum(not ring[i] and (ring[i + 1] or ring[i + 2]) for i in range(0, 8, 2))
    thickness = min(sum(ring[i] or ring[i + 1] for i in range(start, 8, 2)) for start in (0, 1))
    first = 4 if second_pass else 0
    sheltered = (ring[first] or ring[first + 1] or not ring[first + 3]) and ring[first + 2]
    return pieces == 1 and 2 <= thickness <= 3 and not sheltered


@cache
def _survivors() -> list[Pixels]:
    return [np.array([not _removable(code, second) for code in range(256)], np.uint8) for second in (False, True)]


def skeleton(mask: Pixels) -> Pixels:
    """Thin the mask to lines one pixel wide, by peeling from two sides in turn."""
    while True:
        before = mask
        for stays in _survivors():
            codes = cv2.filter2D(mask, -1, _NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT)
            mask = mask & cast("Pixels", cv2.LUT(codes, stays))
        if np.array_equal(before, mask):
            return mask


def _corners(lines: Pixels, radius: float) -> Points:
    """Give the corners of polygons fitted around the skeleton: its ends, bends and crossings."""
    outlines = cv2.findContours(lines, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    corners: list[Points] = []
    for point in np.vstack([cv2.approxPolyDP(outline, 1.5, closed=True)[:, 0] for outline in outlines]):
        if all(np.linalg.norm(point - corner) > 1 + radius for corner in corners):
            corners.append(point.astype(np.float64))
    return np.array(corners)


def _links(corners: Points, mask: Pixels, bones: Points, radius: float) -> list[dict[int, int]]:
    """For each corner, those that a straight wire joins it to, and the skeleton's pixels on it as bits."""
    wire = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    links: list[dict[int, int]] = [{} for _ in corners]
    for a, b in combinations(range(len(corners)), 2):
        x, y = np.rint(np.linspace(corners[a], corners[b], 32)).astype(int).T
        if wire[y, x].all():
            covered = nearest_on_segments(bones, corners[[a]], corners[[b]])[0][0] <= 1 + radius / 2
            links[a][b] = links[b][a] = int.from_bytes(np.packbits(covered).tobytes())
    return links


def _search(links: list[dict[int, int]], pixels: int, toll: float, most: int) -> tuple[int, ...]:
    """Find by A* the path of at most `most` corners that costs least.

    Each skeleton pixel that it leaves out costs 1, and each segment `toll`. The estimate of what is still to pay
    never overshoots: it lets each further segment cover as much as the best one does.
    """
    longest = max((bits.bit_count() for link in links for bits in link.values()), default=0)
    # Estimated total, whether the path may still grow, the path, and what it covers.
    frontier: list[tuple[float, bool, tuple[int, ...], int]] = [(0, True, (i,), 0) for i in range(len(links))]
    for _ in range(_MOST_STEPS):
        _, growing, path, covered = heapq.heappop(frontier)
        if not growing:
            return path
        heapq.heappush(frontier, (toll * len(path) + pixels - covered.bit_count(), False, path, covered))
        for corner, bits in links[path[-1]].items() if len(path) < most else ():
            if corner not in path:
                left = pixels - (covered | bits).bit_count()
                rest = min(toll * n + max(left - n * longest, 0) for n in range(most - len(path)))
                heapq.heappush(frontier, (toll * (len(path) + 1) + rest, True, (*path, corner), covered | bits))
    return min(entry for entry in frontier if not entry[1])[2]


def _sharpened(path: Points, bones: Points, radius: float) -> Points:
    """Thinning rounds corners off. Put each back where the lines through its two segments cross."""
    distance, along = nearest_on_segments(bones, path[:-1], path[1:])
    lines = []
    for i, ends in enumerate(pairwise(path)):
        own = bones[(distance[i] <= 1 + radius) & (distance.argmin(axis=0) == i) & (abs(along[i] - 0.5) < 0.35)]
        points = own if len(own) > 4 else np.array(ends)
        dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_L2, 0, 0.01, 0.01).ravel()
        lines.append([dy, -dx, dx * y - dy * x])
    sharpened = path.copy()
    for i, (x, y, scale) in enumerate(np.cross(lines[:-1], lines[1:]), 1):
        if abs(scale) > 0.1 and np.hypot(x / scale - path[i, 0], y / scale - path[i, 1]) < 4 * (1 + radius):
            sharpened[i] = x / scale, y / scale
    return sharpened


def recover(grey: Pixels, most: int = VERTICES) -> Points:
    """(h, w) -> (k, 2): x and y of the vertices in order, from either end. Some may not show, so k <= `most`."""
    mask = segment(grey)
    lines = skeleton(mask)
    bones = np.argwhere(lines)[:, ::-1].astype(np.float64)
    if len(bones) < 2:
        return bones
    radius = float(np.median(cv2.distanceTransform(mask, cv2.DIST_L2, 3)[lines > 0]))
    corners = _corners(lines, radius)
    path = corners[list(_search(_links(corners, mask, bones, radius), len(bones), 1 + radius, most))]
    return _sharpened(path, bones, radius) if len(path) > 2 else path
