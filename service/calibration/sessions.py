"""A calibration session: opened, given views or touches one at a time, and finished. HTTP and the links share it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from robosight.camera.picture import Picture, Size
from robosight.errors import BadInput, Conflict, NotFound, TooLarge
from robosight.models.geometry.board import Sighting, find_board, outline
from robosight.models.geometry.landmarks import landmarks_of, still_there
from robosight.models.geometry.lens_fit import fit_lens
from robosight.models.geometry.view import TablePlane
from robosight.schemas.live.calibration import HandEye, Lens, Pose
from robosight.schemas.live.calibration_sessions import (
    Calibrated,
    Corrections,
    SessionSettings,
    SessionState,
    Touch,
    TouchInfo,
)
from robosight.service.calibration.changes import draft_of, plane_in_words
from robosight.service.calibration.draft import Draft
from robosight.service.calibration.gathered import Gathered, StoredView, no_lens
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.store.cameras.calibrations import check_geometry

_LAPSES_S = 3600
"""While one is open, a link with no key may change the calibration."""
_MOST_ENTRIES = 100
_SAME_VIEW = 0.02
"""For a lens: no corner of the board has moved by this share of the picture's diagonal."""
_STILL_PX, _STILL_M = 0.5, 0.002


class Session:
    """The session of one camera's name. It holds nothing itself: what was gathered is in the store."""

    def __init__(self, dispatcher: Dispatcher, camera: str) -> None:
        self._dispatcher, self._camera = dispatcher, camera

    async def open(self, settings: SessionSettings) -> SessionState:
        """Begin, in place of any that is open."""
        return await asyncio.to_thread(self._open, settings)

    async def state(self) -> SessionState:
        return await asyncio.to_thread(lambda: self._read().state(self._camera))

    async def add_pose(self, arm: Pose) -> SessionState:
        """Do what an arm that reports a pose means: a view, or once there is one to touch, the next mark."""
        session = await asyncio.to_thread(self._read)
        if session.settings.kind == "touch" and session.views and session.next_mark():
            return await self.add_touch(Touch(position=arm.position))
        return await self.add_view(None, arm)

    async def add_view(self, picture: Picture | None, arm: Pose | None = None) -> SessionState:
        """Add a picture of the board, by default a fresh frame of the camera."""
        session = await asyncio.to_thread(self._read)
        settings = session.settings
        if arm is None and (settings.kind == "hand_eye" or (settings.kind, settings.mounting) == ("touch", "wrist")):
            raise BadInput("Give the arm's pose with the picture: arm=x,y,z,qx,qy,qz,qw.", code="no_arm_pose")
        shown = picture or (await self._dispatcher.cameras.frame(self._camera, True))[0]
        seen = await self._dispatcher.run(lambda _: find_board(settings.board, shown), shown)
        scene = await self._dispatcher.run(lambda _: _landmarks(session, shown, seen), shown)
        with_view = partial(_with_view, settings, seen, arm, shown.size, shown.lens)
        return await self._change(lambda draft, now: with_view(draft, now) | scene)

    async def add_touch(self, touch: Touch) -> SessionState:
        return await self._change(partial(_with_touch, touch))

    async def remove(self, number: int) -> SessionState:
        """Remove a touch, or a view with the touches of its marks."""
        return await self._change(partial(_without, number))

    async def finish(self, corrections: Corrections | None = None) -> Calibrated:
        """Solve, store and close. A refusal leaves the session open."""
        return await asyncio.to_thread(self._finish, corrections or Corrections())

    async def cancel(self) -> None:
        await asyncio.to_thread(self._cancel)

    def _open(self, settings: SessionSettings) -> SessionState:
        with draft_of(self._dispatcher, self._camera) as draft:
            draft.session = Gathered(settings=settings, geometry=draft.geometry, used_at=time.time())
        return draft.session.state(self._camera)

    def _cancel(self) -> None:
        with draft_of(self._dispatcher, self._camera) as draft:
            if draft.session is None:
                raise self._none()
            draft.session = None

    def _read(self) -> Gathered:
        return self._of(Draft(self._dispatcher.store, self._dispatcher.config.cameras, self._camera))

    def _of(self, draft: Draft) -> Gathered:
        if draft.session is None or abs(time.time() - draft.session.used_at) > _LAPSES_S:
            raise self._none()
        check_geometry(self._dispatcher.config.cameras, self._camera, "session's views", draft.session.geometry)
        return draft.session

    def _none(self) -> NotFound:
        return NotFound(
            f'Camera "{self._camera}" has no open calibration session. One lapses after an hour unused. '
            f"Open one with POST /v1/cameras/{self._camera}/calibration/session.",
            code="no_session",
        )

    async def _change(self, change: Callable[[Draft, Gathered], dict[str, Any]]) -> SessionState:
        def work() -> SessionState:
            with draft_of(self._dispatcher, self._camera) as draft:
                session = self._of(draft)
                draft.session = session.model_copy(update=change(draft, session) | {"used_at": time.time()})
                return draft.session.state(self._camera)

        return await asyncio.to_thread(work)

    def _finish(self, corrections: Corrections) -> Calibrated:
        with draft_of(self._dispatcher, self._camera) as draft:
            session = self._of(draft)
            measured = corrections.square_mm is not None
            session = session.model_copy(update={"settings": corrections.over(session.settings), "measured": measured})
            draft.session = None
            return (_finish_lens if session.settings.kind == "lens" else _finish_hand_eye)(draft, session)


def _next_number(session: Gathered) -> int:
    if len(session.views) + len(session.touches) >= _MOST_ENTRIES:
        raise TooLarge(f"A session holds at most {_MOST_ENTRIES} views and touches. Finish it.")
    return session.last_number + 1


def _landmarks(session: Gathered, picture: Picture, seen: Sighting) -> dict[str, Any]:
    """They are kept whatever the mounting, which may yet be put right."""
    if session.settings.kind == "lens":
        return {}
    return {
        "landmarks": landmarks_of(picture, outline(session.settings.board, seen)),
        "steady": session.landmarks and still_there(session.landmarks, picture),
    }


def _with_view(
    settings: SessionSettings,
    seen: Sighting,
    arm: Pose | None,
    size: Size,
    own_lens: Lens | None,
    draft: Draft,
    session: Gathered,
) -> dict[str, Any]:
    if session.settings != settings:
        raise Conflict("Another session was opened meanwhile. Add the view again.", code="session_replaced")
    if session.views and size != session.size:
        assert session.size
        raise BadInput(
            f"This picture is {size[0]}x{size[1]}, and the others are {session.size[0]}x{session.size[1]}. "
            "Take all in the mode in which the camera will work, and the same way up.",
            code="frame_size_changed",
        )
    if settings.kind == "touch" and not (draft.lens_for(size) or own_lens):
        raise no_lens(draft.camera)
    view = StoredView.of(_next_number(session), arm, seen, settings.board)
    _check_new(view, session, size)
    return {"views": [*session.views, view], "last_number": view.number, "size": size, "lens": own_lens}


def _check_new(view: StoredView, session: Gathered, size: Size) -> None:
    """A view that repeats one adds no knowledge, and would make the result seem surer than it is."""
    board, kind = session.settings.board, session.settings.kind
    place, least = outline(board, view.sighting(board)), _SAME_VIEW * np.hypot(*size) if kind == "lens" else _STILL_PX
    for other in session.views if kind != "touch" else ():
        if np.abs(outline(board, other.sighting(board)) - place).max() < least:
            advice = "Move it."
            if kind == "hand_eye" and np.abs(view.tool - other.tool).max() > _STILL_M:
                advice = (
                    "Yet the arm's pose is another: the picture is an old one, or what should move with the tool "
                    "does not. A fixed camera's board is held by the tool."
                )
            raise BadInput(f"The board is where it was in view {other.number}. {advice}", code="same_view")


def _with_touch(touch: Touch, draft: Draft, session: Gathered) -> dict[str, Any]:
    if session.settings.kind != "touch":
        raise Conflict('This session takes no touches. Open one with the kind "touch".', code="wrong_session")
    if any(bool(other.pixel) != bool(touch.pixel) for other in session.touches):
        raise BadInput("Touch either the board's marks or points with known pixels, not both.")
    mark = view = None
    if touch.pixel:
        if session.settings.mounting == "wrist":
            raise BadInput("With a wrist camera, touch the board's marks.")
        if (lens := draft.lens_for(session.size) or session.lens) is None:
            raise no_lens(draft.camera)
        if not all(0 <= place <= side for place, side in zip(touch.pixel, lens.size, strict=True)):
            raise BadInput(f"pixel: it lies outside the {lens.size[0]}x{lens.size[1]} frame.")
    elif not session.views:
        raise Conflict("Add a view of the board first, or give the point's `pixel`.", code="no_view")
    elif (mark := touch.mark or session.next_mark()) is None:
        raise Conflict("All four marks have been touched. Finish, or move the board and add a view.", code="no_view")
    else:
        view = session.views[-1].number
    new = TouchInfo(number=_next_number(session), position=touch.position, mark=mark, view=view, pixel=touch.pixel)
    return {"touches": [*session.touches, new], "last_number": new.number}


def _without(number: int, _: Draft, session: Gathered) -> dict[str, Any]:
    views = [view for view in session.views if view.number != number]
    touches = [touch for touch in session.touches if number not in (touch.number, touch.view)]
    if (views, touches) == (session.views, session.touches):
        raise NotFound(f"The session has no view or touch {number}.", code="no_such_view")
    return {"views": views, "touches": touches}


def _finish_lens(draft: Draft, session: Gathered) -> Calibrated:
    fit = fit_lens(session.sightings(), session.size or (1, 1))
    draft.notes += [
        f"View {row.number} was left out: the board is blurred or bent, by {row.error_px:.1f} pixels."
        for row in fit.errors
        if not row.used
    ]
    draft.set_lens(fit.lens, round(fit.error_px, 3))
    summary = (
        f"The lens fits {sum(row.used for row in fit.errors)} views to {fit.error_px:.2f} pixels, which is "
        f"{fit.error_px / fit.lens.fx * 1000:.2f} mm at a distance of 1 m. Its focal length is {fit.lens.fx:.1f} "
        f"pixels, give or take {fit.focal_doubt:.2%}."
    )
    return Calibrated(summary=summary, notes=draft.notes, errors=fit.errors, calibration=draft.calibration)


def _finish_hand_eye(draft: Draft, session: Gathered) -> Calibrated:
    stored = draft.lens_for(session.size)
    fit = session.hand_eye(draft.camera, stored or session.lens)
    draft.notes += fit.notes
    if stored is None:
        draft.notes.append(f"The lens {'that the camera reports' if session.lens else 'from these views'} was stored.")
    draft.set_measured(fit, session)
    assert draft.hand_eye
    table = draft.calibration.table
    if not (fit.table or (draft.hand_eye.mounting == "fixed" and table and not table.outdated)):
        draft.notes.append("For the table's plane, lay the board on the table and run `robosight calibrate-table`.")
    summary = _in_words(draft.hand_eye, "poses" if session.settings.kind == "hand_eye" else "touches")
    return Calibrated(summary=summary, notes=draft.notes, errors=fit.errors, calibration=draft.calibration)


def _in_words(found: HandEye, entries: str) -> str:
    assert found.error_mm is not None
    verdict = "good" if found.error_mm <= 2 else "fair" if found.error_mm <= 4 else "poor"
    turn = "" if found.error_deg is None else f" and {found.error_deg:.1f} degrees"
    x, y, z = (f"{metres * 1000:.0f}" for metres in found.pose.position)
    return (
        f"Near where it has been, expect the arm to miss what the camera sees by about {found.error_mm:.1f} mm{turn}, "
        f"which is {verdict}. That is how far each of the {found.views} {entries} lies from where the others put it; "
        f"the worst is {found.worst_mm:.1f} mm. The camera is at x = {x}, y = {y}, z = {z} mm in the "
        f"{'base' if found.mounting == 'fixed' else 'tool'} frame."
    ) + (f" {plane_in_words(TablePlane.of(found.table))}" if found.table else "")
