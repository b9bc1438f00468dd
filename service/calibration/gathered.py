"""What a session has gathered, as it is stored, and the fits that it gives."""

from typing import Self

import numpy as np

from robosight.errors import Conflict
from robosight.models.geometry.board import Sighting, marks, outline
from robosight.models.geometry.hand_eye.from_poses import fit_poses
from robosight.models.geometry.hand_eye.from_touches import (
    FEWEST_MARKS,
    FEWEST_PIXELS,
    Contact,
    fit_touches,
    missing_touches,
)
from robosight.models.geometry.hand_eye.motion import missing_motion
from robosight.models.geometry.hand_eye.result import HandEyeFit
from robosight.models.geometry.lens import locate
from robosight.models.geometry.lens_fit import missing_for_lens
from robosight.models.geometry.poses import Matrix, moved, to_matrix
from robosight.schemas.base import Reply
from robosight.schemas.live.calibration import FrameGeometry, Landmarks, Lens, Pose
from robosight.schemas.live.calibration_sessions import Board, SessionSettings, SessionState, TouchInfo, ViewInfo


class StoredView(Reply):
    """The corners that a picture showed. The picture itself is not kept."""

    number: int
    arm: Pose | None
    corners: list[tuple[int, int, float, float]]
    """Each one's place on the board, in squares, and its pixel."""

    @classmethod
    def of(cls, number: int, arm: Pose | None, seen: Sighting, board: Board) -> Self:
        squares = (seen.points[:, :2] * 1000 / board.square_mm).round()
        return cls(number=number, arm=arm, corners=np.hstack([squares, seen.pixels.round(3)]).tolist())

    def sighting(self, board: Board) -> Sighting:
        corners = np.array(self.corners)
        points = np.column_stack([corners[:, :2] * board.square_mm / 1000, np.zeros(len(corners))])
        return Sighting(points, corners[:, 2:].copy())

    @property
    def tool(self) -> Matrix:
        return to_matrix(self.arm) if self.arm else np.eye(4)


class Gathered(Reply):
    """An open session. A hand-eye calibration keeps its own, to be solved again if the lens is measured again."""

    settings: SessionSettings
    geometry: FrameGeometry
    used_at: float
    size: tuple[int, int] | None = None
    lens: Lens | None = None
    """While it is open, one that came with the pictures. Afterwards, the one that it was solved with."""
    views: list[StoredView] = []
    touches: list[TouchInfo] = []
    last_number: int = 0
    measured: bool = False
    """It was finished with the size of the squares."""
    landmarks: Landmarks | None = None
    """Those of the latest view."""
    steady: Landmarks | None = None
    """Those of the view before that are in the latest too. The arm has moved between them, so none is on it."""

    def sightings(self) -> dict[int, Sighting]:
        return {view.number: view.sighting(self.settings.board) for view in self.views}

    def next_mark(self) -> int | None:
        """Give the first corner of the latest view that has not been touched."""
        done = {touch.mark for touch in self.touches if touch.view == self.views[-1].number}
        return next((mark for mark in (1, 2, 3, 4) if mark not in done), None)

    def state(self, camera: str) -> SessionState:
        board, missing = self.settings.board, self._missing()
        views = [
            ViewInfo(
                number=view.number,
                corners=len(view.corners),
                outline=outline(board, view.sighting(board)).round(1).tolist(),
                arm=view.arm,
            )
            for view in self.views
        ]
        return SessionState(
            camera=camera,
            settings=self.settings,
            size=self.size,
            views=views,
            touches=self.touches,
            ready=missing is None,
            advice=missing or "That is enough to finish. More, and more varied, make the result better.",
        )

    def _missing(self) -> str | None:
        if self.settings.kind == "lens":
            return missing_for_lens(list(self.sightings().values()), self.size or (1, 1))
        if self.settings.kind == "hand_eye":
            return missing_motion(np.array([view.tool for view in self.views]))
        if not (self.views or self.touches):
            return "Lay the board on the table within the arm's reach, move the arm out of the way, and add a view."
        of_pixels = any(touch.pixel for touch in self.touches)
        positions = np.array([touch.position for touch in self.touches])
        missing = missing_touches(positions, FEWEST_PIXELS if of_pixels else FEWEST_MARKS)
        if missing and not of_pixels and (mark := self.next_mark()):
            return f"Without moving the board, touch its corner {mark} with the tool's tip."
        return missing

    def hand_eye(self, camera: str, lens: Lens | None) -> HandEyeFit:
        """Solve a session with an arm."""
        sightings, board = self.sightings(), self.settings.board
        if self.settings.kind == "hand_eye":
            taken = {view.number: (view.tool, sightings[view.number]) for view in self.views}
            return fit_poses(taken, self.settings, self.size or (1, 1), lens, self.measured)
        if lens is None:
            raise no_lens(camera)
        tools = {view.number: view.tool for view in self.views if self.settings.mounting == "wrist"}
        corners = {number: moved(locate(lens, *seen), marks(board)) for number, seen in sightings.items()}
        contacts = {
            touch.number: Contact(
                np.array(touch.position),
                corners[touch.view][touch.mark - 1] if touch.view and touch.mark else np.array(touch.pixel),
                tools.get(touch.view or 0, np.eye(4)),
            )
            for touch in self.touches
        }
        return fit_touches(contacts, self.settings, lens)


def no_lens(camera: str) -> Conflict:
    return Conflict(
        f'Camera "{camera}" has no lens for these frames. Run `robosight calibrate-camera` first, '
        f"or PUT /v1/cameras/{camera}/lens.",
        code="no_lens",
    )
