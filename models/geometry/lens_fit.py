"""A lens from views of the board (Zhang, 2000), and what is missing from views that cannot give one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from robosight.camera.picture import Size
from robosight.errors import BadInput
from robosight.models.geometry.board import Sighting
from robosight.models.geometry.lens import coefficients, intrinsic_matrix, locate, project, rays
from robosight.models.geometry.poses import Points, moved
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.calibration_sessions import ViewError
from robosight.wording import listed

FEWEST_VIEWS = 6
LEAST_NOISE_PX = 0.1
"""No real print is flatter, nor any lens truer to the model, whatever the fit says."""

_LEAST_TILT_DEG = 25
"""Between the two most differently tilted views, about each axis."""
_CORNER_REACH = 0.5
"""How far a board must come from the picture's middle, as a share of the way to each corner."""
_PICTURE_CORNERS = {"upper left": (-1, -1), "upper right": (1, -1), "lower left": (-1, 1), "lower right": (1, 1)}
_MODELS = (cv2.CALIB_FIX_K3, 0, cv2.CALIB_RATIONAL_MODEL)
"""From the fewest coefficients up. More of them bend wildly where no board was, so each step must earn its place."""
_USUAL_K3 = 0.1
_MOST_LEFT_OUT = 8
_WORST_FOCAL_DOUBT = 0.006


class LensFit(NamedTuple):
    lens: Lens
    error_px: float
    focal_doubt: float
    """The standard error of the focal length, as a share of it."""
    errors: list[ViewError]


def missing_for_lens(views: Sequence[Sighting], size: Size) -> str | None:
    """Say which view to take next, or None if there are enough."""
    if not views:
        return "Show the board in the middle of the picture, near enough to fill a third of its width or more."
    reached = np.vstack([view.pixels for view in views]) / size * 2 - 1
    bare = [name for name, way in _PICTURE_CORNERS.items() if (reached * way).min(axis=1).max() < _CORNER_REACH]
    sideways, upwards = _untilted(views, size)
    wanted = [f"in the picture's {listed(bare)} corner{'s' * (len(bare) > 1)}"] if bare else []
    if sideways:
        wanted.append("tilted by 30 degrees with its left edge nearer, then its right")
    if upwards:
        wanted.append("tilted by 30 degrees with its top edge nearer, then its bottom")
    if wanted:
        return f"Show the board {'; and '.join(wanted)}."
    if len(views) < FEWEST_VIEWS:
        return f"Add {FEWEST_VIEWS - len(views)} more, at other tilts and distances."
    return None


def _untilted(views: Sequence[Sighting], size: Size) -> Points:
    """Tell whether the board's tilt varies too little: from side to side, and from top to bottom."""
    normals = np.array([locate(_nominal(size), *view)[:2, 2] for view in views])
    return np.asarray(np.degrees(np.ptp(np.arcsin(normals.clip(-1, 1)), axis=0)) < _LEAST_TILT_DEG)


def fit_lens(views: Mapping[int, Sighting], size: Size) -> LensFit:
    """Fit the numbered views, but for a few that are blurred or bent."""
    used = dict(views)
    if len(used) < FEWEST_VIEWS or _untilted(list(used.values()), size).all():
        raise _undetermined("cannot determine the lens", list(used.values()), size)
    while True:
        sound = list(used.values())
        lens = _best_model(sound, size)
        errors = {number: misfit(lens, view) for number, view in views.items()}
        worst = max(used, key=errors.__getitem__)
        usual = max(float(np.median(list(errors.values()))), LEAST_NOISE_PX)
        if errors[worst] < 3 * usual or len(used) <= max(0.75 * len(views), len(views) - _MOST_LEFT_OUT):
            break
        del used[worst]
    error = float(np.sqrt(np.mean([errors[number] ** 2 for number in used])))
    if error > worst_misfit(size):
        raise BadInput(
            f"No lens fits these views: the corners are {error:.1f} pixels from the best. Glue the board to something "
            "flat, hold it still, and fix the zoom and focus. A fisheye lens cannot be used.",
            code="views_disagree",
        )
    if folds(lens):
        raise _undetermined("cannot determine the distortion in the picture's corners", sound, size)
    focal, bend = _doubts(lens, sound, max(error, LEAST_NOISE_PX) / 2**0.5)
    if not focal <= _WORST_FOCAL_DOUBT:
        raise _undetermined(f"leave the focal length uncertain by {focal:.1%}", sound, size)
    if not bend <= 2 * worst_misfit(size):
        raise _undetermined("cannot determine the distortion towards the picture's edges", sound, size)
    rows = [ViewError(number=number, error_px=round(px, 3), used=number in used) for number, px in errors.items()]
    return LensFit(lens, error, focal, rows)


def _undetermined(finding: str, views: Sequence[Sighting], size: Size) -> BadInput:
    advice = missing_for_lens(views, size) or "Show the board tilted further, and partly outside each corner."
    if views and np.median([np.ptp(view.pixels, axis=0).max() for view in views]) < max(size) / 4:
        advice += " Bring it nearer, so that it fills half of the picture."
    return BadInput(f"These views {finding}. {advice}", code="too_little_variety")


def folds(lens: Lens) -> bool:
    """Tell whether a distortion turns back within the frame, so that pixels near its corners have no ray."""
    pixels = np.array([(x, y) for x in (0.05, 0.95) for y in (0.05, 0.95)]) * lens.size
    return bool(np.isnan(rays(lens, pixels)).any())


def misfit(lens: Lens, view: Sighting) -> float:
    """Give the RMS pixels between the corners and the flat board that is nearest to them."""
    gaps = project(lens, moved(locate(lens, *view), view.points)) - view.pixels
    return float(np.sqrt((gaps**2).sum(axis=1).mean()))


def worst_misfit(size: Size) -> float:
    """Give the most pixels that a flat board may be from its fit: one at 640x480."""
    return float(np.hypot(*size)) / 800


def rough_lens(views: Sequence[Sighting], size: Size) -> Lens:
    """Fit only a focal length and k1, as a start for a fit that knows more."""
    fixed = cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST
    return _calibrated(views, _nominal(size), fixed | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3)[0]


def _nominal(size: Size) -> Lens:
    return Lens(size=size, fx=max(size), fy=max(size), cx=(size[0] - 1) / 2, cy=(size[1] - 1) / 2)


def _best_model(views: Sequence[Sighting], size: Size) -> Lens:
    lens, error = _calibrated(views, rough_lens(views, size), _MODELS[0])
    for flags in _MODELS[1:]:
        richer, less = _calibrated(views, lens, flags)
        if (less < 0.9 * error and error > LEAST_NOISE_PX / 2) or (folds(lens) and not folds(richer)):
            lens, error = richer, less
    return lens


def _calibrated(views: Sequence[Sighting], start: Lens, flags: int) -> tuple[Lens, float]:
    points = [view.points.astype(np.float32) for view in views]
    pixels = [view.pixels.astype(np.float32) for view in views]
    count = 8 if flags & cv2.CALIB_RATIONAL_MODEL else 5
    distortion = np.pad(coefficients(start), (0, 8))[:count]
    try:
        error, matrix, found, _, _ = cv2.calibrateCamera(
            points, pixels, start.size, intrinsic_matrix(start), distortion, flags=flags | cv2.CALIB_USE_INTRINSIC_GUESS
        )
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        kept = tuple(found.ravel()[:count].tolist())
        return Lens(size=start.size, fx=fx, fy=fy, cx=cx - 0.5, cy=cy - 0.5, distortion=kept), error
    except (cv2.error, ValueError):
        raise BadInput(
            "No lens fits these views. Take them all with one camera, at one zoom, with the board flat and tilted.",
            code="views_disagree",
        ) from None


def _doubts(lens: Lens, views: Sequence[Sighting], noise_px: float) -> tuple[float, float]:
    """Give the standard errors of fx, as a share, and of rays over the picture, in pixels.

    Each view's pose is unknown too. A turn of all the rays alike does not count, since any use of the lens takes it up.
    """
    rows = [_slopes(lens, moved(locate(lens, *view), view.points), 6) / noise_px for view in views]
    root = np.linalg.pinv(np.vstack([*rows, np.eye(9)[8] / _USUAL_K3]), rcond=1e-14)
    grid = np.mgrid[1:10:2, 1:10:2].reshape(2, -1).T / 10 * lens.size
    bend = np.linalg.norm(_slopes(lens, rays(lens, grid), 3) @ root) / np.sqrt(len(grid))
    return float(np.linalg.norm(root[0]) / lens.fx), float(bend)


def _slopes(lens: Lens, points: Points, freedoms: int) -> Points:
    """Give pixels' derivatives by fx, fy, cx, cy and five coefficients, less what a turn (3) or a pose (6) explains."""
    _, slopes = cv2.projectPoints(points, np.zeros(3), np.zeros(3), intrinsic_matrix(lens), coefficients(lens))
    by_pose, by_lens = np.asarray(slopes[:, :freedoms], np.float64), np.asarray(slopes[:, 6:15], np.float64)
    return np.asarray(by_lens - by_pose @ np.linalg.lstsq(by_pose, by_lens)[0])
