"""Saving and forgetting the parts of a camera's calibration, where no session is needed. Most of it blocks."""

from contextlib import AbstractContextManager, suppress
from typing import TypeVar, cast

import numpy as np

from robosight.camera.picture import Picture, Size
from robosight.errors import BadInput, Conflict, NotFound, Unavailable
from robosight.models.detection.homography import fit_board, fit_table
from robosight.models.geometry.board import Sighting, outline
from robosight.models.geometry.hand_eye.result import PRINT_TOLERANCE, rms, under_board
from robosight.models.geometry.landmarks import landmarks_of, suffice
from robosight.models.geometry.lens import locate
from robosight.models.geometry.lens_fit import misfit, worst_misfit
from robosight.models.geometry.view import TablePlane, check_size, view_of
from robosight.schemas.live.calibration import (
    PARTS,
    Calibration,
    HandEye,
    HandEyeValues,
    Lens,
    PointPair,
    Pose,
    Recorded,
    SavedLens,
    TableFit,
    TablePoints,
)
from robosight.schemas.live.calibration_sessions import Board, Calibrated
from robosight.service.calibration.draft import Draft, drafting
from robosight.service.calibration.gathered import no_lens
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.store.cameras.calibrations import saved_calibration
from robosight.service.store.cameras.tables import no_table

Part = TypeVar("Part", bound=Recorded)

_FIELDS: dict[type[Recorded], str] = {SavedLens: "lens", TableFit: "table", HandEye: "hand_eye"}


def draft_of(dispatcher: Dispatcher, camera: str) -> AbstractContextManager[Draft]:
    return drafting(dispatcher.store, dispatcher.config.cameras, camera)


async def frame_if_any(dispatcher: Dispatcher, camera: str) -> Picture | None:
    """Give a frame for the landmarks of a part that is typed in, which can be saved with the camera away too."""
    if camera in dispatcher.config.cameras:
        with suppress(Unavailable):
            return (await dispatcher.cameras.frame(camera, True))[0]
    return None


def saved_part(dispatcher: Dispatcher, camera: str, kind: type[Part]) -> Part:
    """Give one part, outdated or not."""
    field = _FIELDS[kind]
    part = getattr(saved_calibration(dispatcher.store, dispatcher.config.cameras, camera), field)
    if part is None:
        missing = NotFound(f'Camera "{camera}" has no {PARTS[field]}.', code=f"no_{field}")
        raise no_table(camera) if kind is TableFit else missing
    return cast("Part", part)


def forget(dispatcher: Dispatcher, camera: str, kind: type[Recorded]) -> None:
    """Remove one part. A fixed camera's table goes with the plane that touches gave."""
    with draft_of(dispatcher, camera) as draft:
        if kind is TableFit and draft.hand_eye and draft.hand_eye.mounting == "fixed" and draft.hand_eye.table:
            draft.set_plane(None)
        else:
            saved_part(dispatcher, camera, kind)
        if kind is SavedLens:
            draft.set_lens(None)
        else:
            setattr(draft, _FIELDS[kind], None)


def save_lens(dispatcher: Dispatcher, camera: str, lens: Lens) -> None:
    with draft_of(dispatcher, camera) as draft:
        draft.set_lens(lens)


def save_table_points(
    dispatcher: Dispatcher, camera: str, given: TablePoints, size: Size, frame: Picture | None
) -> TableFit:
    with draft_of(dispatcher, camera) as draft:
        draft.set_table(fit_table(camera, given, size, draft.lens_for(size)), landmarks_of(frame) if frame else None)
    return cast("TableFit", draft.table)


def save_hand_eye(dispatcher: Dispatcher, camera: str, given: HandEyeValues, frame: Picture | None) -> HandEye:
    with draft_of(dispatcher, camera) as draft:
        draft.set_hand_eye(HandEye(**dict(given)), landmarks_of(frame) if frame else None)
    return cast("HandEye", draft.hand_eye)


def save_landmarks(dispatcher: Dispatcher, camera: str, picture: Picture) -> Calibration:
    """Take this picture for what the camera sees from where it was calibrated."""
    with draft_of(dispatcher, camera) as draft:
        if not draft.placed:
            raise Conflict(
                f'Camera "{camera}" has neither table points nor a fixed hand-eye calibration. Make one first.',
                code="no_table",
            )
        if draft.table:
            check_size(camera, "table points", draft.table.size, picture.size)
        elif draft.lens:
            check_size(camera, "lens", draft.lens.intrinsics.size, picture.size)
        if not suffice(landmarks := landmarks_of(picture)):
            raise BadInput("The picture is too plain. Mark the table near the picture's corners.", code="too_plain")
        draft.landmarks = dict.fromkeys(draft.placed, landmarks)
    return draft.calibration


def forget_landmarks(dispatcher: Dispatcher, camera: str) -> None:
    with draft_of(dispatcher, camera) as draft:
        draft.landmarks = {}


def save_table_from_board(
    dispatcher: Dispatcher, camera: str, board: Board, seen: Sighting, picture: Picture, arm: Pose | None
) -> Calibrated:
    """Take the table from one view of the board on it: as table points, or for a wrist as a plane in the base frame."""
    size, own_lens = picture.size, picture.lens
    with draft_of(dispatcher, camera) as draft:
        if (lens := draft.lens_for(size) or own_lens) is None:
            raise no_lens(camera)
        if (error := misfit(lens, seen)) > worst_misfit(size):
            raise BadInput(
                f"The board's corners are {error:.1f} pixels from those of a flat board. Flatten it, and check "
                "that the lens is this camera's.",
                code="views_disagree",
            )
        _check_board(draft, board)
        pose = locate(lens, *seen)
        if arm or (draft.hand_eye and draft.hand_eye.mounting == "wrist"):
            view = view_of(draft.calibration, arm, own_lens, size)
        if draft.hand_eye and draft.hand_eye.mounting == "wrist":
            draft.set_plane(plane := under_board(view.pose @ pose, board))
            summary = plane_in_words(plane)
        else:
            corners = zip(seen.pixels.round(3).tolist(), (seen.points[:, :2] * 1000).round(3).tolist(), strict=True)
            points = TablePoints(points=[PointPair(pixel=pixel, table=place) for pixel, place in corners])
            table = fit_board(camera, points, lens, board.thickness_mm)
            draft.set_table(table, landmarks_of(picture, outline(board, seen)))
            summary = (
                f"The table is {under_board(pose, board).offset * 1000:.0f} mm below the camera, and the board's "
                f"corners fit it to {rms(table.errors):.2f} mm. Its origin is the board's corner 1, with x towards "
                "corner 2, y towards corner 4, and z up."
            )
        return Calibrated(summary=summary, notes=draft.notes, errors=[], calibration=draft.calibration)


def _check_board(draft: Draft, board: Board) -> None:
    """One picture cannot tell a board's size, but the arm has measured it."""
    if draft.evidence and draft.evidence.views:
        known = draft.evidence.settings.board.square_mm
        if abs(np.log(known / board.square_mm)) > PRINT_TOLERANCE and "square_mm" not in board.model_fields_set:
            raise Conflict(
                f"The hand-eye calibration was made with squares of {known:g} mm. Give this board's `square_mm`.",
                code="wrong_print_size",
            )


def plane_in_words(plane: TablePlane) -> str:
    """Describe a plane of the base frame so that it can be checked with a ruler."""
    slope = np.degrees(np.arccos(min(abs(plane.normal[2]), 1)))
    return (
        f"The table's top passes {abs(plane.offset) * 1000:.1f} mm {'below' if plane.offset > 0 else 'above'} the "
        f"base's origin, and slopes by {slope:.1f} degrees against its x and y."
    )
