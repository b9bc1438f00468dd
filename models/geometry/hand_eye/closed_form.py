"""A first answer with no iteration, which also tells whether the poses mean what they are said to.

Both mountings are one equation, G Y = X C. C is camera_from_board as a view shows it. For a fixed camera G is the
arm's pose, X is base_from_camera and Y is tool_from_board. For a wrist, G is the inverse of the arm's pose, X is
tool_from_camera and Y is base_from_board.
"""

from typing import NamedTuple

import cv2
import numpy as np
import scipy

from robosight.errors import BadInput
from robosight.models.geometry.hand_eye.result import rms
from robosight.models.geometry.poses import Matrix, Points, inverse, rigid, to_vector
from robosight.schemas.live.calibration import Mounting

_CLEARLY_BETTER = 3
_PLAUSIBLE_MISFIT = 0.03
_SCALE_PULL_M = 0.02
"""The scale stays near 1 unless the board travels further than this."""


class Estimate(NamedTuple):
    camera: Matrix
    """X."""
    board: Matrix
    """Y."""
    scale: float
    """The board's size in the arm's units, over its stated size."""
    misfits: Points
    """For each view, in radians: of the turn, and of the position as the camera sees it."""


def links(arms: Matrix, mounting: Mounting) -> Matrix:
    """Give G for the arm's poses."""
    return arms if mounting == "fixed" else inverse(arms)


def first_estimate(arms: Matrix, seen: Matrix, mounting: Mounting) -> Estimate:
    """Solve for poses (n, 4, 4) and their views' C. Refuse them if they fit much better when read another way."""
    given = _trimmed(links(arms, mounting), seen)
    quaternions = scipy.spatial.transform.Rotation.from_matrix(arms[:, :3, :3]).as_quat()
    scalar_first = scipy.spatial.transform.Rotation.from_quat(quaternions, scalar_first=True).as_matrix()
    readings = {
        "inverse": inverse(arms),
        "transposed": rigid(inverse(arms)[:, :3, :3], arms[:, :3, 3]),
        "scalar first": rigid(scalar_first, arms[:, :3, 3]),
    }
    others = {name: _trimmed(links(read, mounting), seen) for name, read in readings.items()}
    best = min(others, key=lambda name: rms(others[name].misfits))
    if rms(others[best].misfits) < min(rms(given.misfits) / _CLEARLY_BETTER, _PLAUSIBLE_MISFIT):
        raise _misread(best, others[best], mounting)
    return given


def _misread(reading: str, fit: Estimate, mounting: Mounting) -> BadInput:
    if reading == "scalar first":
        return BadInput("The quaternions are in the order w, x, y, z. Give them as x, y, z, w.", code="wrong_order")
    if reading == "transposed":
        return BadInput(
            "The orientations are inverted, and the positions are not. Give the tool's orientation in the base frame.",
            code="inverted_poses",
        )
    # The two mistakes give the same equation. What rides on the tool is nearer to it than the rest is to the base.
    camera_rides = np.linalg.norm(fit.camera[:3, 3]) < np.linalg.norm(fit.board[:3, 3])
    other = "wrist" if mounting == "fixed" else "fixed"
    remount = f"finish again with mounting={other}"
    invert = "give the tool's pose in the base frame, not the base's in the tool's"
    if camera_rides == (other == "wrist"):
        return BadInput(
            f"These views are those of a {other} camera, not a {mounting} one: {remount}. "
            f"If it really is {mounting}, the poses are inverted: {invert}.",
            code="wrong_mounting",
        )
    return BadInput(
        f"The poses are inverted: {invert}. Or, if it is a {other} camera, {remount}.", code="inverted_poses"
    )


def _trimmed(given: Matrix, seen: Matrix) -> Estimate:
    """Solve without the worst quarter of the views."""
    kept = np.arange(len(given))
    for count in np.linspace(len(given), len(given) - len(given) // 4, 4).round().astype(int)[1:]:
        kept = kept[np.argsort(_solved(given[kept], seen[kept]).misfits)[:count]]
    return _solved(given[kept], seen[kept])


def _solved(given: Matrix, seen: Matrix) -> Estimate:
    """Take the rotations from Shah's method (2013). Then R_G t_Y + t_G = t_X + s R_X t_C is linear in the rest."""
    turns, shifts = given[:, :3, :3], given[:, :3, 3]
    try:
        # OpenCV's equation is A X' = Z B, where A = C, X' = Y^-1, Z = X^-1 and B = G.
        board_turn, _, camera_turn, _ = cv2.calibrateRobotWorldHandEye(
            list(seen[:, :3, :3]),
            list(seen[:, :3, 3:]),
            list(turns),
            list(given[:, :3, 3:]),
            method=cv2.CALIB_ROBOT_WORLD_HAND_EYE_SHAH,
        )
    except cv2.error:  # No rotations come near.
        board_turn = camera_turn = np.eye(3)
    towards = seen[:, :3, 3] @ camera_turn
    system = np.concatenate([-turns, np.broadcast_to(np.eye(3), turns.shape), towards[..., None]], axis=2)
    rows = np.vstack([system.reshape(-1, 7), np.eye(7)[6] * _SCALE_PULL_M])
    found = np.linalg.lstsq(rows, np.append(shifts, _SCALE_PULL_M))[0]
    camera, board, scale = rigid(camera_turn.T, found[3:6]), rigid(board_turn.T, found[:3]), float(found[6])
    turned = np.linalg.norm(to_vector(inverse(camera @ seen) @ given @ board)[:, :3], axis=1)
    reach = np.linalg.norm(towards, axis=1) * max(scale, 1e-9)
    return Estimate(camera, board, scale, np.hypot(turned, np.linalg.norm(system @ found - shifts, axis=1) / reach))
