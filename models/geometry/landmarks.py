"""Noticing that a fixed camera has moved, from corners of the scene that were kept when it was calibrated.

Parts, arms and light change most of a picture, so a landmark that is missing says nothing. The camera has moved only if
landmarks all over the picture are found again under one motion, and next to none where they were.
"""

import base64
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Size, fitted
from robosight.errors import Conflict
from robosight.models.geometry.poses import Points
from robosight.schemas.live.calibration import PARTS, Calibration, Landmarks, Placed

Descriptors = NDArray[np.uint8]

_RECORD = np.dtype([("place", "<u2", 2), ("descriptor", "u1", 32)])
_SIDE = 400
"""Pictures are compared at this longer side, and the pixels below are of that size. Stored landmarks depend on it."""
_BORDER = 24
"""Room for a descriptor at the picture's edge, which is where things stay put."""
_KEPT, _SOUGHT = 300, 1000
_NOISE = 0.008
"""The contrast, as a share of the brightness, that a sensor's noise alone stays under."""
_ALIKE, _CLEARLY = 64, 16
"""In bits of 256: the most between two descriptors of one corner, and the least by which one place beats another."""
_NEIGHBOURS = np.array([(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)])
_PINNED_SHARE = 0.3
_LEAST_SHIFT = 1.75
_MOST_BEND, _MANY = 0.3, 60
"""Of a motion, the share that is no shift, turn or zoom. With few matches, more may be parts that moved apart."""
_FEWEST, _LEAST_SPREAD = 12, 0.6
"""Of those that moved: their number, and the share that they enclose of what is still in view. Less may be a tray."""
_STRAY_SHARE, _OVERLAY_SHARE = 0.03, 0.15
"""Against those that moved, so many may stay by chance. A clock that the camera draws holds more, in one place."""


class _Scene:
    """A picture without its shading, so that the light does not matter."""

    def __init__(self, picture: Picture) -> None:
        self.size = fitted(picture.size, _SIDE)
        grey = np.log(picture.grey(self.size) + np.float32(8))
        detail = grey - cv2.blur(grey, (15, 15))
        levels = cv2.convertScaleAbs(detail / (cv2.blur(np.abs(detail), (21, 21)) + 0.004) * 32 + 128)
        self._smooth = cv2.GaussianBlur(detail, (0, 0), 1)
        self._padded = np.pad(levels, _BORDER, constant_values=128)

    def corners(self, most: int, apart: int, mask: NDArray[np.uint8] | None = None) -> Points:
        found = cv2.goodFeaturesToTrack(self._smooth, most, 1e-4, apart, mask=mask, blockSize=5)
        return np.empty((0, 2)) if found is None else found.reshape(-1, 2).astype(float)

    def above_noise(self, places: Points) -> Points:
        columns, rows = places.astype(int).T
        return np.compress(cv2.blur(np.abs(self._smooth), (9, 9))[rows, columns] > _NOISE, places, axis=0)

    def describe(self, places: Points) -> Descriptors:
        """Give ORB's descriptors (n, 32), upright. A place outside the picture gets that of its edge."""
        within = (places.round().clip(0, np.subtract(self.size, 1)) + _BORDER).tolist()
        orb = cv2.ORB.create(nlevels=1, edgeThreshold=_BORDER - 1)
        return np.asarray(orb.compute(self._padded, [cv2.KeyPoint(x, y, 31, 0) for x, y in within])[1], np.uint8)

    def distances(self, places: Points, descriptors: Descriptors) -> NDArray[np.int_]:
        """Give the bits (..., n) in which places (..., n, 2) differ from the descriptors (n, 32)."""
        found = self.describe(places.reshape(-1, 2)).reshape(*places.shape[:-1], -1)
        return np.asarray(np.unpackbits(found ^ descriptors, axis=-1).sum(axis=-1, dtype=int))


def landmarks_of(picture: Picture, board: Points | None = None) -> Landmarks:
    """Give a picture's landmarks, but none within the outline `board` (n, 2), which will not stay.

    A picture that is too plain gives none. Otherwise the faint ones are kept too, since they can show that it stayed.
    """
    scene = _Scene(picture)
    mask = np.full(scene.size[::-1], 255, np.uint8)
    if board is not None:
        cv2.fillConvexPoly(mask, (board * scene.size[0] / picture.size[0]).clip(-1e4, 1e4).astype(np.int32), 0)
    places = scene.corners(_KEPT, 12, mask)
    if not _spread_out(scene.above_noise(places), scene.size):
        return Landmarks(size=picture.size, corners="")
    records = np.empty(len(places), _RECORD)
    records["place"], records["descriptor"] = places, scene.describe(places)
    return _packed(records, picture.size)


def still_there(landmarks: Landmarks, picture: Picture) -> Landmarks:
    """Give those that a later picture shows at the same place."""
    records = _unpacked(landmarks)
    if len(records):
        records = records[_Scene(picture).distances(records["place"].astype(float), records["descriptor"]) < _ALIKE]
    return _packed(records, landmarks.size)


def suffice(landmarks: Landmarks) -> bool:
    """Tell whether a move could be seen in them at all."""
    return _spread_out(_unpacked(landmarks)["place"].astype(float), fitted(landmarks.size, _SIDE))


def shift_of(landmarks: Landmarks, picture: Picture) -> float | None:
    """Give by how many of the picture's pixels the scene has shifted, if it clearly has."""
    if landmarks.size != picture.size or not suffice(landmarks):
        return None
    scene, records = _Scene(picture), _unpacked(landmarks)
    places, descriptors = records["place"].astype(float), records["descriptor"]
    here, *beside = scene.distances(places + _NEIGHBOURS[:, None], descriptors)
    if np.mean((here < _ALIKE) & (here < np.min(beside, axis=0))) >= _PINNED_SHARE:
        return None
    if (carried := _carried(scene, places, descriptors)) is None:
        return None
    there = scene.distances(carried, descriptors)
    moved, stayed = (there < _ALIKE) & (there + _CLEARLY < here), (here < _ALIKE) & (here + _CLEARLY < there)
    in_view = ((carried >= 0) & (carried < scene.size)).all(axis=1).mean()
    if not _spread_out(places[moved], scene.size, in_view) or _hold_it(places[stayed], moved.sum(), scene.size):
        return None
    shift = float(np.median(np.linalg.norm(carried - places, axis=1)[moved]))
    return shift * picture.size[0] / scene.size[0] if shift >= _LEAST_SHIFT else None


def check_unmoved(calibration: Calibration, picture: Picture, part: Placed) -> None:
    """Refuse a picture that shows that the camera is no longer where this part was made."""
    if part in calibration.landmarks and (shift := shift_of(calibration.landmarks[part], picture)):
        name = calibration.camera
        raise Conflict(
            f'Camera "{name}" has moved: all that it sees lies about {shift:.0f} pixels from where it did. Put it '
            f"back, or make its {PARTS[part]} again. If it is the whole scene that has moved, take new landmarks "
            f"with `robosight calibration --camera {name} --landmarks`.",
            code="camera_moved",
        )


def _carried(scene: _Scene, places: Points, descriptors: Descriptors) -> Points | None:
    """Give where the landmarks are under the motion that most of their matches agree on."""
    corners = scene.corners(_SOUGHT, 3)
    if len(corners) < _FEWEST:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, scene.describe(corners))
    pairs = np.array([(match.queryIdx, match.trainIdx) for match in matches if match.distance < _ALIKE])
    if len(pairs) < _FEWEST:
        return None
    motion, agree = cv2.findHomography(places[pairs[:, 0]], corners[pairs[:, 1]], cv2.RANSAC, 2, maxIters=500)
    if motion is None:
        return None
    carried = np.asarray(cv2.perspectiveTransform(places[None], motion)[0])
    before, after = places @ (1, 1j), carried @ (1, 1j)
    similar = np.polyval(np.polyfit(before, after, 1), before)
    bent = np.linalg.norm(after - similar) > _MOST_BEND * np.linalg.norm(after - before)
    return None if bent and agree.sum() < _MANY else carried


def _spread_out(places: Points, size: Size, in_view: float = 1) -> bool:
    if len(places) < _FEWEST:
        return False
    return cv2.contourArea(cv2.convexHull(places.astype(np.float32))) >= _LEAST_SPREAD * in_view * size[0] * size[1]


def _hold_it(stayed: Points, moved: int, size: Size) -> bool:
    """Tell whether these show that the camera is in place, and that what moved is a tray or a belt."""
    if len(stayed) <= _STRAY_SHARE * moved:
        return False
    at_the_edge = (np.abs(stayed / size - 0.5) > 0.4).any(axis=1).all()
    overlay = at_the_edge and (np.ptp(stayed, axis=0) < np.divide(size, 2)).all()
    return not overlay or len(stayed) > _OVERLAY_SHARE * moved


def _packed(records: NDArray[Any], size: Size) -> Landmarks:
    return Landmarks(size=size, corners=base64.b64encode(records.tobytes()).decode())


def _unpacked(landmarks: Landmarks) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(landmarks.corners), _RECORD)
