"""A camera's calibration while it is changed, so that a new part never leaves another silently wrong."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from robosight.camera.picture import Size
from robosight.errors import BadInput, Conflict, Forbidden
from robosight.models.detection.homography import fit_board, fit_table
from robosight.models.geometry.hand_eye.result import HandEyeFit, rms
from robosight.models.geometry.landmarks import suffice
from robosight.models.geometry.lens import rays, same_optics
from robosight.models.geometry.poses import inverse, moved, to_matrix, to_pose
from robosight.models.geometry.view import TablePlane, locate_table
from robosight.schemas.live.calibration import (
    Calibration,
    HandEye,
    Landmarks,
    Lens,
    Placed,
    SavedLens,
    TableFit,
    TablePoints,
)
from robosight.service.calibration.gathered import Gathered
from robosight.service.store import Store
from robosight.service.store.cameras.calibrations import Cameras, as_of_now, changing, geometry_of, reading

SESSION, _EVIDENCE = "calibration_session", "hand_eye_views"
_FOR_THE_LENS = "The lens of camera"
"""Begins each reason that the right lens would undo."""
_MOVED_M, _WORKING_M = 0.006, 0.6
"""Two honest calibrations agree to within the first, at about the second from the camera."""
_ONE_AT_A_TIME = threading.Lock()
"""A fit takes too long to hold the database's own lock, and only the owner writes."""


class Draft:
    """`notes` tells the user what else has changed."""

    def __init__(self, store: Store, cameras: Cameras, camera: str) -> None:
        self.camera, self.geometry, self._cameras = camera, geometry_of(cameras, camera), cameras
        with reading(store, camera) as documents:
            saved, session, evidence = documents.calibration, documents[SESSION], documents[_EVIDENCE]
        self.lens, self.table, self.hand_eye = saved.lens, saved.table, saved.hand_eye
        self.landmarks = dict(saved.landmarks)
        self.session = Gathered.model_validate(session) if session else None
        self.evidence = Gathered.model_validate(evidence) if evidence else None
        self.notes: list[str] = []

    @property
    def stored(self) -> Calibration:
        landmarks = {part: self.landmarks[part] for part in self.placed if part in self.landmarks}
        return Calibration(
            camera=self.camera, lens=self.lens, table=self.table, hand_eye=self.hand_eye, landmarks=landmarks
        )

    @property
    def placed(self) -> list[Placed]:
        """The parts that there are, and that a knock to the camera would make wrong."""
        there: dict[Placed, object] = {
            "table": self.table,
            "hand_eye": self.hand_eye and self.hand_eye.mounting == "fixed",
        }
        return [part for part, exists in there.items() if exists]

    @property
    def calibration(self) -> Calibration:
        return as_of_now(self.stored, self._cameras)

    def lens_for(self, size: Size | None) -> Lens | None:
        """Give the stored lens if it holds for frames of this size as the camera is set now."""
        saved = self.calibration.lens
        return saved.intrinsics if saved and not saved.outdated and size in (None, saved.intrinsics.size) else None

    def set_lens(self, lens: Lens | None, error_px: float | None = None) -> None:
        """Replace or forget the lens, and solve the other parts again with it or mark them as outdated."""
        self.lens = SavedLens(intrinsics=lens, error_px=error_px, geometry=self.geometry) if lens else None
        if self.table and _for_the_lens_alone(self.table.outdated):
            self._refit_table(self.table, lens)
        if self.hand_eye and self.evidence and _for_the_lens_alone(self.hand_eye.outdated):
            self._refit_hand_eye(self.hand_eye, self.evidence, lens)

    def _refit_table(self, table: TableFit, lens: Lens | None) -> None:
        if lens and (lens.size != table.size or table.geometry not in (None, self.geometry)):
            return  # They are refused for the lens's frames as it is.
        given, thickness = TablePoints(points=table.points, units=table.units), table.board_thickness_mm
        try:
            if (lens and table.lens and not same_optics(table.lens, lens)) or (not lens and thickness is not None):
                raise BadInput("They were made with another.")
            if lens and thickness is not None:
                fit = fit_board(self.camera, given, lens, thickness)
            else:
                fit = fit_table(self.camera, given, table.size, lens)
        except BadInput as error:
            self.table = table.model_copy(update=self._lens_changed("table points", error.detail))
        else:
            self.table = fit.model_copy(update={"geometry": table.geometry})
            self.notes.append("The table's coordinates now use this lens.")

    def _refit_hand_eye(self, old: HandEye, evidence: Gathered, lens: Lens | None) -> None:
        if lens and lens == evidence.lens and evidence.geometry == self.geometry:
            self.hand_eye = old.model_copy(update={"outdated": None})
            return
        try:
            if not (lens and evidence.lens and same_optics(evidence.lens, lens) and evidence.geometry == self.geometry):
                raise BadInput("It was made with another.")
            fit = evidence.hand_eye(self.camera, lens)
        except BadInput as error:
            self.hand_eye = old.model_copy(update=self._lens_changed("hand-eye calibration", error.detail))
        else:
            new = self._measured(fit, evidence)
            self.hand_eye = new.model_copy(update={"table": new.table or old.table})
            self.evidence = evidence.model_copy(update={"lens": lens})
            self.notes.append(f"The hand-eye calibration was solved again with this lens: {new.error_mm:.1f} mm.")

    def _lens_changed(self, part: str, why: str) -> dict[str, Any]:
        return self._outdated(f'{_FOR_THE_LENS} "{self.camera}" has changed, so make its {part} again. {why}')

    def _outdated(self, reason: str) -> dict[str, Any]:
        self.notes.append(reason)
        return {"outdated": reason}

    def set_landmarks(self, part: Placed, landmarks: Landmarks | None) -> None:
        """Replace what the camera saw when a part was made. A wrist camera's hand-eye calibration has none."""
        self.landmarks.pop(part, None)
        if landmarks and suffice(landmarks):
            self.landmarks[part] = landmarks
        elif part in self.placed:
            self.notes.append(
                "Too little was seen around the board to notice if the camera is knocked. Mark the table near the "
                "picture's corners, and take new landmarks."
            )

    def set_table(self, table: TableFit, landmarks: Landmarks | None) -> None:
        """Replace the table points, unless they show that a camera with a hand-eye calibration has moved."""
        table = table.model_copy(update={"geometry": self.geometry})
        hand_eye = self.calibration.hand_eye
        fixed = hand_eye and hand_eye.mounting == "fixed" and not hand_eye.outdated
        if hand_eye and fixed and table.lens and (found := locate_table(table, table.lens)):
            self._check_table_stayed(table, table.lens, found[1], hand_eye)
            self.set_plane(None)
        self.table = table
        self.set_landmarks("table", landmarks)

    def _check_table_stayed(self, table: TableFit, lens: Lens, new: TablePlane, hand_eye: HandEye) -> None:
        before, typed = self.calibration.table, table.board_thickness_mm is None
        if hand_eye.table:
            old = TablePlane.of(hand_eye.table).carried(inverse(to_matrix(hand_eye.pose)))
        elif before and not before.outdated and before.size == lens.size and (found := locate_table(before, lens)):
            old, typed = found[1], typed or before.board_thickness_mm is None
        else:
            return
        (ray,) = rays(lens, np.mean([pair.pixel for pair in table.points], axis=0))
        gap = abs(old.normal @ ray * -new.offset / (new.normal @ ray) + old.offset)
        tilt = np.degrees(np.arccos(np.clip(old.normal @ new.normal, -1, 1)))
        slack = 3 if typed else 1
        if gap > _MOVED_M * slack or tilt > 2 * slack:
            raise Conflict(
                f'As camera "{self.camera}" sees it, the table is {gap * 1000:.0f} mm and {tilt:.1f} degrees from '
                "where it was. If the camera has moved, make its hand-eye calibration again first. If only the table "
                f"has, first DELETE /v1/cameras/{self.camera}/table.",
                code="camera_moved",
            )

    def set_plane(self, plane: TablePlane | None) -> None:
        """Replace the table's plane in the base frame, in a way that a new lens does not undo."""
        assert self.hand_eye
        self.hand_eye = self.hand_eye.model_copy(update={"table": plane and plane.stored()})
        if self.evidence:
            settings = self.evidence.settings.model_copy(update={"on_table": False})
            self.evidence = self.evidence.model_copy(update={"settings": settings})

    def set_hand_eye(self, new: HandEye, landmarks: Landmarks | None, evidence: Gathered | None = None) -> None:
        """Replace the hand-eye calibration. If it shows that the camera has moved, the table points are outdated."""
        old = self.hand_eye
        if old and self.table and "fixed" in (old.mounting, new.mounting):
            ahead = np.array([(x, y, 1) for x in (-0.3, 0.3) for y in (-0.3, 0.3)]) * _WORKING_M
            gap = rms(np.linalg.norm(moved(to_matrix(old.pose), ahead) - moved(to_matrix(new.pose), ahead), axis=1))
            if gap > max(_MOVED_M, 3 * (new.error_mm or 0) / 1000) and old.geometry == self.table.geometry:
                reason = (
                    f'Camera "{self.camera}" has moved by about {gap * 1000:.0f} mm since its last hand-eye '
                    "calibration, so make its table points again."
                )
                self.table = self.table.model_copy(update=self._outdated(reason))
        self.hand_eye, self.evidence = new.model_copy(update={"geometry": self.geometry}), evidence
        self.set_landmarks("hand_eye", landmarks)

    def set_measured(self, fit: HandEyeFit, session: Gathered) -> None:
        """Replace the hand-eye calibration by a session's, and the lens by the one that it was solved with."""
        self.evidence = None
        if fit.lens != self.lens_for(None):
            self.set_lens(fit.lens)
        evidence = session.model_copy(update={"lens": fit.lens, "landmarks": None, "steady": None})
        self.set_hand_eye(self._measured(fit, session), session.steady or session.landmarks, evidence)

    def _measured(self, fit: HandEyeFit, session: Gathered) -> HandEye:
        used = [row for row in fit.errors if row.used]
        distances = [row.error_mm for row in used if row.error_mm is not None]
        turns = [row.error_deg for row in used if row.error_deg is not None]
        assert session.settings.mounting
        return HandEye(
            mounting=session.settings.mounting,
            pose=to_pose(fit.pose),
            table=fit.table and fit.table.stored(),
            error_mm=round(rms(distances), 2),
            error_deg=round(rms(turns), 2) if turns else None,
            worst_mm=max(distances),
            views=len(used),
            geometry=self.geometry,
        )


def _for_the_lens_alone(outdated: str | None) -> bool:
    return outdated is None or outdated.startswith(_FOR_THE_LENS)


@contextmanager
def drafting(store: Store, cameras: Cameras, camera: str) -> Iterator[Draft]:
    """Give a draft whose changes are all on disk after the block, or none of them. It blocks."""
    if store.is_replica:
        raise Forbidden(
            "Replicas take their calibrations from the service that teaches. Make it there.", code="follower"
        )
    with _ONE_AT_A_TIME:
        yield (draft := Draft(store, cameras, camera))
        with changing(store, camera) as documents:
            documents.calibration = draft.stored
            for kind, gathered in ((SESSION, draft.session), (_EVIDENCE, draft.hand_eye and draft.evidence)):
                documents[kind] = gathered and gathered.model_dump(mode="json")
