"""Hand-eye calibration from the arm's poses and a view of the board at each."""

from collections.abc import Mapping

import numpy as np

from robosight.camera.picture import Size
from robosight.errors import BadInput
from robosight.models.geometry.board import Sighting
from robosight.models.geometry.hand_eye.closed_form import first_estimate
from robosight.models.geometry.hand_eye.motion import MORE_TILT, missing_motion, missing_travel
from robosight.models.geometry.hand_eye.refinement import ANY, LENS, SCALE, Model, Refined, Views, refine
from robosight.models.geometry.hand_eye.result import (
    PRINT_TOLERANCE,
    WORST_ERROR_MM,
    HandEyeFit,
    rms,
    under_board,
    wrong_scale,
)
from robosight.models.geometry.hand_eye.screening import find_break, screened
from robosight.models.geometry.lens import locate, rays
from robosight.models.geometry.lens_fit import LEAST_NOISE_PX, folds, misfit, rough_lens
from robosight.models.geometry.poses import Matrix, Points, inverse, moved, to_vector
from robosight.models.geometry.view import TablePlane
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.calibration_sessions import SessionSettings, ViewError
from robosight.wording import listed

_PRINT_DEVIATION = 0.002
_GOOD_DOUBT_MM, _WORST_DOUBT_MM = 2, 3
_WORST_LENS_SHIFT_MM = 2.5
_HOPELESS = 0.08
"""Radians of misfit in the closed form."""
_STEEPEST_TABLE_DEG = 5
_CHECKLIST = (
    "Take each picture with the arm at rest, and pair it with the pose of that moment. Check that the board and the "
    "camera are rigid, and that the orientations are converted by the maker's convention."
)


def fit_poses(
    taken: Mapping[int, tuple[Matrix, Sighting]],
    settings: SessionSettings,
    size: Size,
    lens: Lens | None,
    measured: bool = False,
) -> HandEyeFit:
    """Calibrate from numbered pairs of base_from_tool and a view. With no lens, the same views give one.

    `measured` says that the user has vouched for the board's size, so that the poses need not prove it.
    """
    numbers, sightings = list(taken), [seen for _, seen in taken.values()]
    assert settings.mounting
    arms = np.array([arm for arm, _ in taken.values()])
    _check_motion(arms, [])
    views = Views(arms, sightings, settings.mounting)
    guess = lens or rough_lens(sightings, size)
    seen = np.array([locate(guess, *one) for one in sightings])
    loose, start = ANY.copy(), _start(views, seen, guess, settings)
    if missing := missing_travel(seen):
        if not measured:
            raise BadInput(
                f"{missing} Or measure the squares, and finish again with `square_mm`.", code="too_little_motion"
            )
        loose[SCALE], start = 0, start._replace(scale=1.0)
    kept, free = screened(views, start, loose, _pixel_noise(views, guess))
    free = refine(free.views, free.model, loose, _pixel_noise(free.views, free.model.lens))
    left_out = [number for index, number in enumerate(numbers) if index not in kept]
    _check_nothing_moved(free, numbers, kept)
    _check_motion(free.views.arms, left_out)
    _check_scale(free, settings)

    prior = ANY.copy()
    prior[SCALE], prior[LENS] = min(loose[SCALE], _PRINT_DEVIATION), 0 if lens else ANY[LENS]
    start = free.model._replace(scale=1.0, lens=lens or free.model.lens)
    fit = refine(free.views, start, prior, _pixel_noise(free.views, start.lens))
    models = dict(zip(kept, fit.without_each(), strict=True))
    errors = [
        _error(views.only([index]), models.get(index, fit.model), number, index in kept)
        for index, number in enumerate(numbers)
    ]
    error_mm = rms([row.error_mm or 0 for row in errors if row.used])
    if lens:
        _check_lens(fit, free)
    elif folds(fit.model.lens):
        raise BadInput(
            "These views cannot determine the lens's distortion. Add poses that bring the board into each corner of "
            "the picture, or calibrate the camera first.",
            code="too_little_motion",
        )
    if error_mm > WORST_ERROR_MM:
        raise _disagreement(f"Each pose is {error_mm:.0f} mm from where the others put it.")
    notes = _judge_doubt(fit, error_mm)
    notes += [
        f"View {row.number} was left out: it is {row.error_mm:.1f} mm and {row.error_deg:.1f} degrees from where the "
        "others put it. The arm was moving, or the pose is not that of the picture."
        for row in errors
        if not row.used
    ]
    table = _table(fit.model, settings, notes)
    return HandEyeFit(fit.model.camera, fit.model.lens, table, errors, notes)


def _check_motion(arms: Matrix, left_out: list[int]) -> None:
    if missing := missing_motion(arms):
        without = f" without view {listed(left_out)}, which the others contradict" if left_out else ""
        raise BadInput(f"These poses cannot determine the answer{without}. {missing}", code="too_little_motion")


def _start(views: Views, seen: Matrix, lens: Lens, settings: SessionSettings) -> Model:
    first = first_estimate(views.arms, seen, views.mounting)
    if rms(first.misfits) > _HOPELESS:
        raise _disagreement("No place of the camera fits these poses.")
    if not 0.5 < first.scale < 2:
        raise wrong_scale(first.scale, settings.board)
    return Model(first.camera, first.board, first.scale, lens)


def _pixel_noise(views: Views, lens: Lens) -> float:
    return max(float(np.median([misfit(lens, one) for one in views.sightings])), LEAST_NOISE_PX) / 2**0.5


def _check_nothing_moved(fit: Refined, numbers: list[int], kept: list[int]) -> None:
    if kept[-1] != len(numbers) - 1:
        last = numbers[kept[-1] + 1 :]
        raise BadInput(
            f"The last view{'s' * (len(last) > 1)}, {listed(last)}, cannot agree with the others. Either the pose is "
            f"not that of the picture, or the board or the camera moved after view {numbers[kept[-1]]}. Add another "
            "pose: if that agrees with the earlier ones, nothing has moved. Otherwise begin again.",
            code="board_moved" if len(last) > 1 else "moved_pose",
            views=last,
        )
    if found := find_break(fit):
        before, after = numbers[kept[found.before - 1]], numbers[kept[found.before]]
        raise BadInput(
            f"The {found.part} moved between views {before} and {after}, or else the "
            f"{'camera' if found.part == 'board' else 'board'} did. Fasten both, then remove the views up to {before} "
            "and add more, or begin again.",
            code="board_moved",
            views=[before, after],
        )


def _check_scale(free: Refined, settings: SessionSettings) -> None:
    doubt = float(np.sqrt(free.covariance[SCALE, SCALE]))
    if abs(np.log(free.model.scale)) > max(PRINT_TOLERANCE, 4 * doubt):
        raise wrong_scale(free.model.scale, settings.board)
    turn, shift = free.noise
    if shift * 1000 > WORST_ERROR_MM or np.degrees(turn) > 1.5:
        raise _disagreement("No place of the camera fits these poses.")


def _check_lens(fit: Refined, free: Refined) -> None:
    """Refuse a stored lens if the views clearly call for another, and the two would send the arm to other places."""
    pixels, depth = _work_area(free)
    shift = 1000 * rms(np.linalg.norm(_placed(fit.model, pixels, depth) - _placed(free.model, pixels, depth), axis=1))
    if not shift <= max(_WORST_LENS_SHIFT_MM, 3 * _doubt_mm(free)):
        stored, found = fit.model.lens, free.model.lens
        raise BadInput(
            f"The stored lens does not fit these views, and would put parts {shift:.0f} mm wrong. It has a focal "
            f"length of {stored.fx:.0f} pixels and k1 = {(*stored.distortion, 0)[0]:.2f}, and they give {found.fx:.0f} "
            f"and {found.distortion[0]:.2f}. Check that the board is flat. If it is, calibrate the camera again, or "
            "delete its lens and finish again.",
            code="wrong_lens",
        )


def _judge_doubt(fit: Refined, error_mm: float) -> list[str]:
    """Held-out poses that are all alike agree well with a wrong answer, so its own uncertainty is judged too."""
    doubt = _doubt_mm(fit)
    words = f"These poses leave positions uncertain by {doubt:.1f} mm. {MORE_TILT}"
    if fit.prior[LENS].any():
        words += " They must also give the lens, so bring the board to each corner of the picture."
    if not doubt <= max(_WORST_DOUBT_MM, error_mm):
        raise BadInput(words, code="too_little_motion")
    return [words] if doubt > _GOOD_DOUBT_MM else []


def _work_area(fit: Refined) -> tuple[Points, float]:
    """Give pixels over the middle two thirds of the picture, and the board's usual depth."""
    grid = np.mgrid[1:6:2, 1:6:2].reshape(2, -1).T / 6 * fit.model.lens.size
    return grid, float(np.median(fit.views.expected(fit.model)[:, 2, 3]))


def _placed(model: Model, pixels: Points, depth: float) -> Points:
    return moved(model.camera, rays(model.lens, pixels) * depth)


def _doubt_mm(fit: Refined) -> float:
    """Give the RMS standard error of points in the work area."""
    pixels, depth = _work_area(fit)
    variances, axes = np.linalg.eigh(fit.covariance)
    now = _placed(fit.model, pixels, depth)
    steps = (axes * np.sqrt(variances.clip(0))).T * (fit.prior > 0) / 100
    shifts = np.array([_placed(fit.model.changed(step), pixels, depth) - now for step in steps]) * 100
    return 1000 * float(np.sqrt((shifts**2).sum(axis=(0, 2)).mean()))


def _error(view: Views, model: Model, number: int, used: bool) -> ViewError:
    """Compare the board where the camera sees it with where the arm's pose puts it."""
    points, pixels = view.sightings[0].points * model.scale, view.sightings[0].pixels
    seen, (expected,) = locate(model.lens, points, pixels), view.expected(model)
    gaps = np.linalg.norm(moved(seen, points) - moved(expected, points), axis=1)
    turn = np.degrees(np.linalg.norm(to_vector(inverse(seen) @ expected)[:3]))
    return ViewError(number=number, error_mm=round(1000 * rms(gaps), 2), error_deg=round(float(turn), 2), used=used)


def _table(model: Model, settings: SessionSettings, notes: list[str]) -> TablePlane | None:
    if settings.mounting == "fixed" or not settings.on_table:
        return None
    if (slope := np.degrees(np.arccos(min(abs(model.board[2, 2]), 1)))) > _STEEPEST_TABLE_DEG:
        notes.append(f"The board slopes by {slope:.0f} degrees in the base frame, so it was not taken for the table.")
        return None
    return under_board(model.board, settings.board)


def _disagreement(finding: str) -> BadInput:
    return BadInput(f"{finding} {_CHECKLIST}", code="views_disagree")
