"""From pixels to a flat table, by a homography: through the user's point pairs, or from a view of the board."""

import math

import cv2
import numpy as np

from robosight.camera.picture import Size
from robosight.errors import BadInput
from robosight.models.detection.outlines.polygon import extents
from robosight.models.geometry.lens import intrinsic_matrix, locate, undistorted
from robosight.models.geometry.marks import Fit, suspects
from robosight.models.geometry.poses import Points
from robosight.schemas.answering.detection import DetectedObject, Point, TablePose
from robosight.schemas.live.calibration import Lens, TableFit, TablePoints
from robosight.wording import listed

_WORST_ERROR = 0.05
"""As a share of the points' span. Lens distortion stays under this."""
_MOST_LEFT_OUT = 12
"""With more pairs than this, no one of them can bend the fit so far that it is not the farthest from it."""


def fit_table(camera: str, given: TablePoints, size: Size, lens: Lens | None = None) -> TableFit:
    """Find the H for which table ~ H pixel, with the least squared error on the table."""
    pixels, table = _arrays(given)
    if not ((pixels >= 0) & (pixels <= size)).all():
        raise _refusal(f"A pixel lies outside the {size[0]}x{size[1]} frame.")
    if np.abs(table).max() > 1e12:
        raise _refusal("A coordinate is too large.")
    pixels = undistorted(lens, pixels)
    if np.isnan(pixels).any():
        raise _refusal(f"Pair {np.isnan(pixels[:, 0]).argmax() + 1} is farther into a corner than the lens is known.")
    _check_spread(pixels)
    if len(pixels) > 4:
        _check_each(pixels, table, size, lens is not None, given.units)
    _check_spread(table)
    if (matrix := _homography(pixels, table)) is None:
        raise _refusal("The points go round in one order in the picture, and in another on the table.")
    errors = _errors(matrix, pixels, table)
    if errors.max() > _WORST_ERROR * np.linalg.norm(np.ptp(table, axis=0)):
        raise _refusal(f"Pair {errors.argmax() + 1} is {errors.max():.3g} {given.units} from the best plane.")
    return TableFit(camera=camera, matrix=matrix.tolist(), errors=errors.tolist(), lens=lens, **dict(given, size=size))


def fit_board(camera: str, corners: TablePoints, lens: Lens, thickness_mm: float) -> TableFit:
    """Give the H of a rigid board's pose. With six freedoms for eight, it holds far beyond the board's edges."""
    pixels, table = _arrays(corners)
    pose = locate(lens, np.column_stack([table, np.zeros(len(table))]), pixels)
    matrix = np.asarray(np.linalg.inv(intrinsic_matrix(lens) @ pose[:3, [0, 1, 3]]), np.float64)
    errors = _errors(matrix, undistorted(lens, pixels), table).tolist()
    fields = dict(corners, size=lens.size)
    return TableFit(
        camera=camera, matrix=matrix.tolist(), errors=errors, lens=lens, board_thickness_mm=thickness_mm, **fields
    )


def on_table(fit: TableFit, center: Point, angle: float | None) -> TablePose | None:
    """Carry a centre and a direction onto the table. None beyond the table's horizon."""
    turn = math.radians(angle or 0)
    step = np.array([math.cos(turn), -math.sin(turn)]) / 2  # Rows count downwards, hence the minus.
    if (places := _carried(fit, np.array([center, center - step, center + step]))) is None:
        return None
    (x, y), (dx, dy) = places[0], places[2] - places[1]
    angle = None if angle is None else round(math.degrees(math.atan2(dy, dx)), 2) % 180
    return TablePose(x=x, y=y, angle=angle, units=fit.units)


def placed(fit: TableFit, found: DetectedObject) -> DetectedObject:
    """Give an object with its place, and its size, on the table."""
    pose = on_table(fit, found.center, found.angle)
    if pose and found.outline and (corners := _carried(fit, np.array(found.outline))) is not None:
        length, width = extents(corners, pose.angle)
        pose = pose.model_copy(update={"length": length, "width": width})
    return found.model_copy(update={"table": pose})


def _carried(fit: TableFit, pixels: Points) -> Points | None:
    matrix, ideal = np.array(fit.matrix), undistorted(fit.lens, pixels)
    return _apply(matrix, ideal) if (_depths(matrix, ideal) > 0).all() else None


def _check_each(pixels: Points, table: Points, size: Size, corrected: bool, units: str) -> None:
    """Refuse a pair that the others contradict. What is wrong with several is left to the checks of the whole."""
    fits = []
    for matrix in _without_one(pixels, table):
        slopes = [_apply(matrix, pixels + step) - _apply(matrix, pixels - step) for step in np.eye(2) / 2]
        fits.append(Fit(table - _apply(matrix, pixels), np.stack(slopes, axis=2)))
    if not fits or (found := suspects(pixels, fits, size, corrected)) is None:
        return
    first, *others_too = (index + 1 for index in found.indices)
    x, y = (f"{value:.6g}" for value in _rounded(table[first - 1] - found.gap, float(np.linalg.norm(found.gap))))
    cause = (
        f"Pair {first} is {np.linalg.norm(found.gap):.3g} {units} from where the others put it, at about [{x}, {y}]."
    )
    if others_too:
        cause += f" Or it is pair {listed(sorted(others_too), 'or')} that is wrong: more pairs would tell."
    raise _refusal(cause, pairs=[first, *others_too])


def _without_one(pixels: Points, table: Points) -> list[Points]:
    """Give the few best fits that each leave one pair out, if they explain the rest."""
    whole, ranked = _homography(pixels, table), []
    oddness = np.abs(table - np.median(table, axis=0)).sum(axis=1) if whole is None else _errors(whole, pixels, table)
    for index in np.argsort(-oddness)[:_MOST_LEFT_OUT]:
        seen, typed = np.delete(pixels, index, axis=0), np.delete(table, index, axis=0)
        matrix = _homography(seen, typed) if _spread_out(typed) else None
        if matrix is not None and (_depths(matrix, pixels) > 0).all():
            errors = _errors(matrix, pixels, table) / np.linalg.norm(np.ptp(typed, axis=0))
            # Four others always fit, so the second term prefers the fit that needs the smallest mistake.
            ranked.append((np.delete(errors, index).max() + 1e-4 * errors[index], matrix))
    return [matrix for error, matrix in sorted(ranked, key=lambda fit: fit[0])[:3] if error < _WORST_ERROR]


def _rounded(place: Points, gap: float) -> Points:
    return np.asarray(place.round(1 - math.floor(math.log10(gap))) + 0.0)


def _arrays(given: TablePoints) -> tuple[Points, Points]:
    return np.array([pair.pixel for pair in given.points]), np.array([pair.table for pair in given.points])


def _homography(pixels: Points, table: Points) -> Points | None:
    """Give None unless all the points lie on one side of the horizon."""
    from_pixels, from_table = _normaliser(pixels), _normaliser(table)
    # OpenCV works in single precision, which a distant origin would use up.
    fitted, _ = cv2.findHomography(_apply(from_pixels, pixels), _apply(from_table, table))
    if fitted is None or not np.linalg.cond(fitted) < 1e6:
        return None
    matrix: Points = np.linalg.inv(from_table) @ fitted @ from_pixels
    return matrix if (_depths(matrix, pixels) > 0).all() else None


def _normaliser(points: Points) -> Points:
    """Give the map to zero mean and unit spread."""
    middle, spread = points.mean(axis=0), max(float(points.std(axis=0).max()), 1e-12)
    return np.asarray(np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, spread]]) / spread)


def _spread_out(points: Points) -> bool:
    """Points fix a homography exactly when the identity is the only one that leaves them all in place."""
    x, y = _apply(_normaliser(points), points).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    system = np.hstack([[x, y, one, zero, zero, zero, x * x, x * y], [zero, zero, zero, x, y, one, x * y, y * y]])
    return bool(np.linalg.cond(system) <= 300)


def _check_spread(points: Points) -> None:
    if not _spread_out(points):
        raise _refusal("The points lie on one line, or nearly: four are needed with no three in a line.")


def _errors(matrix: Points, pixels: Points, table: Points) -> Points:
    return np.asarray(np.linalg.norm(_apply(matrix, pixels) - table, axis=1))


def _depths(matrix: Points, points: Points) -> Points:
    return np.asarray(points @ matrix[2, :2] + matrix[2, 2])


def _apply(matrix: Points, points: Points) -> Points:
    moved: Points = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[:, :2] / moved[:, 2:]


def _refusal(cause: str, **more: object) -> BadInput:
    return BadInput(f"{cause} Check each pair, and spread them over the table.", code="bad_table_points", **more)
