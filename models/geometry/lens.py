"""Between pixels and rays, through a lens.

Pixels here are those of every answer, with (0, 0) at the picture's corner. A `Lens` is in OpenCV's convention, where
that corner is (-0.5, -0.5), and `intrinsic_matrix` alone makes up the difference.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from robosight.errors import BadInput
from robosight.models.geometry.poses import Matrix, Points, from_vector
from robosight.schemas.live.calibration import Lens

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
"""OpenCV's default of five rounds leaves pixels of error in the corners of a wide lens."""


def intrinsic_matrix(lens: Lens) -> Matrix:
    """Give the 3x3 matrix from rays to pixels."""
    return np.array([[lens.fx, 0, lens.cx + 0.5], [0, lens.fy, lens.cy + 0.5], [0, 0, 1]])


def coefficients(lens: Lens) -> Points:
    """Give the distortion as OpenCV takes it."""
    return np.array(lens.distortion or (0.0,) * 5)


def rays(lens: Lens, pixels: ArrayLike) -> Points:
    """Give the point at z = 1 in the optical frame that each pixel (n, 2) shows, as (n, 3).

    A fitted distortion may turn back short of the frame's corners. Beyond that no ray is right, and x and y are NaN.
    """
    points, matrix = np.asarray(pixels, np.float64).reshape(-1, 2), intrinsic_matrix(lens)
    found = np.column_stack([(points - matrix[:2, 2]) / (lens.fx, lens.fy), np.ones(len(points))])
    if any(lens.distortion) and len(points):
        ideal = cv2.undistortPoints(points[:, None], matrix, coefficients(lens), criteria=_UNTIL_EXACT)
        found[:, :2] = ideal.reshape(-1, 2)
        found[np.abs(project(lens, found) - points).max(axis=1) > 0.25, :2] = np.nan
    return found


def project(lens: Lens, points: ArrayLike) -> Points:
    """Give the pixels (n, 2) that show points (n, 3) of the optical frame."""
    space = np.ascontiguousarray(points, np.float64).reshape(-1, 3)
    if not (any(lens.distortion) and len(space)):
        return np.asarray(space[:, :2] / space[:, 2:] * (lens.fx, lens.fy) + intrinsic_matrix(lens)[:2, 2])
    pixels, _ = cv2.projectPoints(space, np.zeros(3), np.zeros(3), intrinsic_matrix(lens), coefficients(lens))
    return np.asarray(pixels, np.float64).reshape(-1, 2)


def undistorted(lens: Lens | None, pixels: ArrayLike) -> Points:
    """Give where pixels (n, 2) would lie with no distortion."""
    if lens is None:
        return np.asarray(pixels, np.float64).reshape(-1, 2)
    return np.asarray(rays(lens, pixels) @ intrinsic_matrix(lens)[:2].T)


def locate(lens: Lens, points: Points, pixels: Points) -> Matrix:
    """Give camera_from_object, for an object whose points (n, 3) are seen at these pixels. n is at least 4."""
    middle = points.mean(axis=0)
    spread = float(np.abs(points - middle).max())
    # The solvers' tolerances are absolute, so they get an object of unit size about the origin.
    unit, optics = (points - middle) / spread, (intrinsic_matrix(lens), coefficients(lens))
    seen = np.ascontiguousarray(pixels, np.float64)
    try:
        _, turn, shift = cv2.solvePnP(unit, seen, *optics, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(unit, seen, *optics, turn, shift, _UNTIL_EXACT)
    except cv2.error:
        raise BadInput(
            "No pose fits these points through the lens. Check the lens, and spread them over the picture.",
            code="views_disagree",
        ) from None
    pose = from_vector(np.concatenate([turn.ravel(), shift.ravel() * spread]))
    pose[:3, 3] -= pose[:3, :3] @ middle
    return pose


def same_optics(one: Lens, other: Lens) -> bool:
    """Tell whether two lenses may be measurements of one camera, at one zoom and in one mode."""
    focal = np.log([one.fx / other.fx, one.fy / other.fy])
    centre = np.hypot(one.cx - other.cx, one.cy - other.cy) / max(one.size)
    return bool(one.size == other.size and np.abs(focal).max() < 0.03 and centre < 0.04)
