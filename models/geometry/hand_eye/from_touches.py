"""Hand-eye calibration from points that the camera sees and the tool's tip touches. It needs no tilt of the tool."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy

from robosight.errors import BadInput
from robosight.models.geometry.hand_eye.result import PRINT_TOLERANCE, WORST_ERROR_MM, HandEyeFit, rms, wrong_scale
from robosight.models.geometry.lens import locate, rays
from robosight.models.geometry.poses import Matrix, Points, inverse, moved, rigid
from robosight.models.geometry.view import TablePlane
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.calibration_sessions import SessionSettings, ViewError
from robosight.wording import listed

FEWEST_MARKS, FEWEST_PIXELS = 4, 6
_LEAST_WIDTH_M = 0.025
"""RMS, from the line that is nearest to all the points."""
_USUAL_MM = 1.0
"""How closely anyone jogs a tip onto a point."""
_FLAT_M = 0.002


class Contact(NamedTuple):
    """One touch."""

    position: Points
    """Of the tip, in the base frame."""
    seen: Points
    """A mark in the optical frame, (3,), or only its pixel, (2,)."""
    arm: Matrix
    """For a wrist camera, base_from_tool as the picture was taken. Otherwise the identity."""


def missing_touches(positions: Points, fewest: int) -> str | None:
    """Say what to add to these touched points (n, 3), or None if they will do."""
    if len(positions) < fewest:
        return f"Touch {fewest - len(positions)} more, far apart."
    if np.linalg.svd(positions - positions.mean(axis=0), compute_uv=False)[1] < _LEAST_WIDTH_M * len(positions) ** 0.5:
        return "The points lie on one line, or close together. Touch some that are 10 cm or more to the side of it."
    return None


def fit_touches(contacts: Mapping[int, Contact], settings: SessionSettings, lens: Lens) -> HandEyeFit:
    """Calibrate from numbered touches, which are all of marks or all of pixels."""
    numbers, of_marks = list(contacts), all(len(one.seen) == 3 for one in contacts.values())
    positions = np.array([one.position for one in contacts.values()]).reshape(-1, 3)
    if missing := missing_touches(positions, FEWEST_MARKS if of_marks else FEWEST_PIXELS):
        raise BadInput(f"These touches cannot determine the answer. {missing}", code="too_little_motion")
    seen = np.array([one.seen for one in contacts.values()])
    touched = np.array([moved(inverse(one.arm), one.position[None])[0] for one in contacts.values()])
    if of_marks:
        _check_scale(seen, touched, settings)
    _check_each(seen, touched, lens, numbers)
    errors = _held_out_mm(seen, touched, lens)
    if not rms(errors) <= WORST_ERROR_MM:
        raise BadInput(
            f"Each touch is {rms(errors):.0f} mm from where the others put it. Check that each belongs to its "
            "mark or pixel, and that the positions are the tip's, in metres.",
            code="views_disagree",
        )
    pose = _solved(seen, touched, lens)
    camera = (contacts[numbers[0]].arm @ pose)[:3, 3]
    plane, roughness = _plane(positions, camera)
    if roughness < _FLAT_M and settings.on_table and plane.normal[2] < -0.9:
        raise BadInput(
            "These touches put the camera under the table. Check their order, and that the base's x, y and z make a "
            "right-handed frame. If its z does point down, or the camera looks up, finish with on_table=false.",
            code="wrong_order",
        )
    if not of_marks and not 0.05 < (distance := plane.normal @ camera + plane.offset) < 10 and roughness < _FLAT_M:
        raise BadInput(f"The camera would be {distance:.3g} m away. Give positions in metres.", code="wrong_units")
    table, notes = None, []
    if settings.on_table and roughness < _FLAT_M:
        table = TablePlane(plane.normal, plane.offset + of_marks * settings.board.thickness_mm / 1000)
    elif settings.on_table:
        notes.append("The touched points are not in one plane, so they were not taken for the table.")
    if not of_marks and roughness < _FLAT_M:
        notes.append(
            "The error holds in the plane of these points, which leave the camera's tilt uncertain. For picks with "
            "depth, touch points at two heights, or the board's marks."
        )
    rows = [ViewError(number=number, error_mm=round(mm, 2)) for number, mm in zip(numbers, errors, strict=True)]
    return HandEyeFit(pose, lens, table, rows, notes)


def _solved(seen: Points, touched: Points, lens: Lens) -> Matrix:
    """Give the motion from the optical frame to that of the touches."""
    if seen.shape[1] == 2:
        return inverse(locate(lens, touched, seen))
    here, there = seen.mean(axis=0), touched.mean(axis=0)
    turn = scipy.linalg.orthogonal_procrustes(seen - here, touched - there)[0].T
    if np.linalg.det(turn) < 0:  # Points in a plane fit their mirror image as well.
        normal = np.linalg.svd(seen - here, full_matrices=False)[2][2]
        turn = turn - 2 * np.outer(turn @ normal, normal)
    return rigid(turn, there - turn @ here)


def _errors_mm(pose: Matrix, seen: Points, touched: Points, lens: Lens) -> Points:
    """Give each touch's distance from its mark, or from its pixel's ray."""
    points = moved(inverse(pose), touched)
    return np.asarray(
        1000 * np.linalg.norm(points - (seen if seen.shape[1] == 3 else rays(lens, seen) * points[:, 2:]), axis=1)
    )


def _without_each(seen: Points, touched: Points, lens: Lens) -> Points:
    """Give (n, n) errors: row i holds those of all the touches against the fit without touch i."""
    others = [np.arange(len(seen)) != index for index in range(len(seen))]
    return np.array([_errors_mm(_solved(seen[rest], touched[rest], lens), seen, touched, lens) for rest in others])


def _held_out_mm(seen: Points, touched: Points, lens: Lens) -> list[float]:
    return [float(error) for error in np.diag(_without_each(seen, touched, lens))]


def _check_each(seen: Points, touched: Points, lens: Lens, numbers: list[int]) -> None:
    errors = _without_each(seen, touched, lens)
    rest = np.array([rms(np.delete(row, index)) for index, row in enumerate(errors)])
    worst = int(rest.argmin())
    if errors[worst, worst] > 6 * max(rest[worst], _USUAL_MM):
        alike = [numbers[index] for index in np.argsort(rest) if rest[index] < max(1.5 * rest[worst], _USUAL_MM)]
        perhaps = f" Or it is touch {listed(alike[1:], 'or')} that is wrong." if alike[1:] else ""
        raise BadInput(
            f"Touch {numbers[worst]} is {errors[worst, worst]:.0f} mm from where the others put it.{perhaps} "
            "Remove it, and touch that point again.",
            code="moved_pose",
            views=alike or [numbers[worst]],
        )


def _check_scale(seen: Points, touched: Points, settings: SessionSettings) -> None:
    """Compare the distances between the touches with those between their marks, if these all tell the same."""
    marked, measured = scipy.spatial.distance.pdist(seen), scipy.spatial.distance.pdist(touched)
    scale = float(marked @ measured / (marked @ marked + 1e-12))
    scatter = rms(measured - scale * marked) / rms(measured)
    if scale > 0 and abs(np.log(scale)) > max(PRINT_TOLERANCE, 2.5 * scatter) and scatter < 0.03:
        raise wrong_scale(scale, settings.board)


def _plane(points: Points, camera: Points) -> tuple[TablePlane, float]:
    """Give the plane nearest to the points, facing the camera, and their RMS distance from it."""
    middle = points.mean(axis=0)
    normal = np.linalg.svd(points - middle, full_matrices=False)[2][2]
    normal = normal * np.sign(normal @ (camera - middle))
    return TablePlane(normal, float(-normal @ middle)), rms((points - middle) @ normal)
