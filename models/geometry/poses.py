"""Rigid motions as 4x4 matrices. `a_from_b` takes a point's coordinates in frame b to those in frame a."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from robosight.schemas.live.calibration import Pose

Matrix = NDArray[np.float64]
"""(4, 4), or (n, 4, 4) for several."""
Points = NDArray[np.float64]
"""(n, 2) or (n, 3)."""


def rigid(rotation: ArrayLike, translation: ArrayLike) -> Matrix:
    """Join rotations (..., 3, 3) and translations (..., 3)."""
    matrix = np.zeros((*np.shape(rotation)[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, translation, 1
    return matrix


def to_matrix(pose: Pose) -> Matrix:
    """Give the matrix that takes points from the pose's own frame to its parent's."""
    return rigid(scipy.spatial.transform.Rotation.from_quat(pose.orientation).as_matrix(), pose.position)


def to_pose(matrix: Matrix) -> Pose:
    """Undo `to_matrix`. The quaternion's w is never negative."""
    quaternion = scipy.spatial.transform.Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True)
    return Pose.model_construct(position=tuple(matrix[:3, 3].tolist()), orientation=tuple(quaternion.tolist()))


def from_vector(vector: NDArray[np.float64]) -> Matrix:
    """Read (..., 6): a rotation vector, then a translation."""
    return rigid(scipy.spatial.transform.Rotation.from_rotvec(vector[..., :3]).as_matrix(), vector[..., 3:])


def to_vector(matrix: Matrix) -> NDArray[np.float64]:
    """Undo `from_vector`."""
    turn = scipy.spatial.transform.Rotation.from_matrix(matrix[..., :3, :3]).as_rotvec()
    return np.concatenate([turn, matrix[..., :3, 3]], axis=-1)


def inverse(matrix: Matrix) -> Matrix:
    back = np.swapaxes(matrix[..., :3, :3], -1, -2)
    return rigid(back, -(back @ matrix[..., :3, 3:])[..., 0])


def moved(matrix: Matrix, points: Points) -> Points:
    """Carry points (n, 3) by one motion, giving (n, 3), or by each of m, giving (m, n, 3)."""
    return np.asarray(points @ np.swapaxes(matrix[..., :3, :3], -1, -2) + matrix[..., None, :3, 3])
