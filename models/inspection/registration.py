"""Lining a whole view up with a reference picture, for a camera that moves or a part that fills the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels
from robosight.models.maths.arrays import Features, Floats

_KEYPOINTS = 400
_RATIO = 0.8
_LEAST_MATCHES = 10
_REFERENCES = 3
_MOST = 0.85
_LEAST_MOVEMENT = 6
"""In pixels of a view. The memory's own reach takes care of less."""
_LEAST_GAIN = 0.75

_Keypoints = tuple[Features, NDArray[np.uint8]]


@dataclass(frozen=True, eq=False)
class Registration:
    """SIFT keypoints of the reference, and how far good pictures turn and zoom from it."""

    points: Features
    descriptors: NDArray[np.uint8]
    limits: Floats
    """The largest turn in radians, and the largest log of the scale."""

    def placed(self, pixels: Pixels) -> Floats:
        """(2, 3): from the reference's pixels to these. No movement, unless it is sure and like the good ones'."""
        move = _move((self.points, self.descriptors), _keypoints(pixels))
        return move if move is not None and (_turn_and_zoom(move) <= self.limits).all() else np.eye(2, 3)

    @classmethod
    def fit(cls, views: Sequence[Pixels]) -> Self | None:
        """Give None unless nearly all the views can be lined up, have moved, and are then much more alike."""
        keypoints = [*map(_keypoints, views)]
        trials = [[_move(reference, one) for one in keypoints] for reference in keypoints[:_REFERENCES]]
        best = int(np.argmax([sum(move is not None for move in moves) for moves in trials]))
        pairs = [(view, move) for view, move in zip(views, trials[best], strict=True) if move is not None]
        if len(pairs) < _MOST * len(views):
            return None
        points = keypoints[best][0]
        movements = [np.linalg.norm(points @ move[:, :2].T + move[:, 2] - points, axis=1).mean() for _, move in pairs]
        before, after = (
            np.mean([_difference(views[best], view, move if lined_up else np.eye(2, 3)) for view, move in pairs])
            for lined_up in (False, True)
        )
        if np.quantile(movements, 0.75) < _LEAST_MOVEMENT or after > _LEAST_GAIN * before:
            return None
        limits = 1.5 * np.max([_turn_and_zoom(move) for _, move in pairs], axis=0) + [np.radians(8), 0.05]
        return cls(*keypoints[best], np.where(limits > [np.pi / 2, np.inf], np.pi, limits))


def _keypoints(pixels: Pixels) -> _Keypoints:
    sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.02)
    found, descriptors = sift.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    points = np.array([one.pt for one in found], np.float32).reshape(-1, 2)
    return points, np.asarray(descriptors if found else np.zeros((0, 128)), np.uint8)


def _move(reference: _Keypoints, other: _Keypoints) -> Floats | None:
    """Give the turn, zoom and shift on which enough distinct matches agree."""
    if min(len(reference[0]), len(other[0])) < _LEAST_MATCHES:
        return None
    matches = cv2.BFMatcher().knnMatch(reference[1].astype(np.float32), other[1].astype(np.float32), k=2)
    # Many keypoints may match one, and would agree on a zoom to nothing.
    pairs = {one.trainIdx: one.queryIdx for one, second in matches if one.distance < _RATIO * second.distance}
    if len(pairs) < _LEAST_MATCHES:
        return None
    move, agreeing = cv2.estimateAffinePartial2D(reference[0][[*pairs.values()]], other[0][[*pairs]])
    return np.asarray(move, np.float64) if np.count_nonzero(agreeing) >= _LEAST_MATCHES else None


def _turn_and_zoom(move: Floats) -> Floats:
    return np.abs([np.arctan2(move[1, 0], move[0, 0]), np.log(np.hypot(move[0, 0], move[1, 0]))])


def _difference(reference: Pixels, view: Pixels, move: Floats) -> float:
    """Give the mean difference where they overlap, apart from any in brightness."""
    size, flags = reference.shape[1::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(view.astype(np.float32), move, size, flags=flags, borderValue=(np.nan,) * 3)
    gaps = (moved - reference)[np.isfinite(moved)]
    return float(np.abs(gaps - np.median(gaps)).mean()) if len(gaps) else np.inf
