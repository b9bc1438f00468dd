"""The robot's program. It knows the cell's drawing, its arm, its camera and robosight's client, and nothing else."""

import base64
from collections.abc import Iterator

import cv2
import numpy as np
from hardware import Arm, Camera, facing_down, pose
from scipy.spatial.transform import Rotation

from robosight import Client
from robosight.schemas.answering.picking import Pick

AREA = (0.34, -0.19, 0.64, 0.19)
BINS = {"carton": (0.25, -0.42), "domino": (0.43, -0.42), "can": (0.25, 0.42), "nut": (0.43, 0.42)}
FIXED_CAMERA = pose((0.6, 0, 0.62), facing_down(0, 0, 90) * Rotation.from_euler("x", 10, degrees=True))
CAMERA_ON_TOOL = pose((0.08, 0, -0.06), Rotation.from_euler("z", -np.pi / 2))
BOARD_ON_TOOL = pose((0.2, 0, 0), Rotation.from_euler("z", -np.pi / 2))
GRIPPER = {
    "stroke": 0.08,
    "finger_thickness": 0.012,
    "margin": 0.003,
    "body": 0.21,
    "body_width": 0.065,
    "stickout": 0.05,
}

_NAME = "cell"
_MIDDLE = np.r_[np.reshape(AREA, (2, 2)).mean(axis=0), 0]
_TILTS = [(0, 0), (22, 0), (-22, 0), (0, 18), (0, -18), (16, 14), (-16, 14), (16, -14), (-16, -14)]
_TRAVEL, _CLOSER = 0.17, 0.2
_MOST_PICKS = 12
_TALLEST = 0.06
"""Nothing taller gets onto this table."""
_FINGERTIPS = 0.008
"""So far the Panda's reach past its tool point."""


class Program:
    """Calibrates, learns and sorts."""

    def __init__(self, arm: Arm, camera: Camera, client: Client, mounting: str, gripper: str) -> None:
        self._arm, self._camera, self._client, self._mounting = arm, camera, client, mounting
        self._gripper = gripper
        self._calibration = client.cameras.calibration(_NAME)
        self._lookout = pose((0.41, 0, 0.48) if mounting == "wrist" else (0.22, 0, 0.3), facing_down())
        self.picture: bytes | None = None
        """The first one of the last sorting, with its picks drawn."""
        self.left_out: dict[str, int] = {}
        """Why parts had no pick at the last look."""

    def calibrate(self) -> str:
        """Show the camera the board from many sides. The drawing is good enough to keep it in view."""
        self._calibration.save_lens(self._camera.lens)
        self._calibration.open("hand_eye", mounting=self._mounting)
        for number, (x, y) in enumerate(_TILTS * 2):
            turn, far = facing_down(x, y, 90 + (-25, 0, 25, 12)[number % 4]), number >= len(_TILTS)
            if self._mounting == "wrist":
                goal = (
                    pose(_MIDDLE, turn)
                    @ pose((0, 0, -0.4 - 0.07 * far), Rotation.identity())
                    @ np.linalg.inv(CAMERA_ON_TOOL)
                )
            else:
                goal = pose(_MIDDLE + np.array([0.03, -y / 400, 0.13 + 0.08 * far]), turn) @ np.linalg.inv(
                    BOARD_ON_TOOL
                )
            self._arm.move(goal)
            self._calibration.add_view(self._camera.shoot(fine=2)[0], order="rgb", arm=self._arm.pose())
        self._arm.move(self._lookout)
        return self._calibration.finish().summary

    def find_table(self) -> None:
        """Look at the board as it lies on the table. A wrist camera has done so already."""
        if self._mounting == "fixed":
            self._calibration.table_from_board(self._camera.shoot(fine=2)[0], order="rgb")

    def remember_table(self) -> None:
        """Look at the empty table, so that a part that is shown later can be cut out."""
        self._empty = self._camera.shoot()[0]

    def learn(self, label: str) -> None:
        """Teach a close-up of the one thing on the table."""
        rgb, _ = self._camera.shoot()
        changed = cv2.medianBlur(cv2.absdiff(rgb, self._empty).max(axis=2), 5) > 25
        x, y, width, height = cv2.boundingRect(changed.astype(np.uint8))
        margin = max(width, height) // 3
        self._client.teach(
            label, rgb[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin], order="rgb"
        )

    def sort(self, with_depth: bool) -> Iterator[Pick]:
        """Empty the table of all that can be named and taken. Each pick is given just before it is carried out."""
        self.picture = None
        for _ in range(_MOST_PICKS):
            if (pick := self._look(self._lookout, with_depth, AREA)) is None:
                return
            if self._mounting == "wrist":  # From nearer, an error in the arm's reported turn moves a part less.
                x, y, _ = pick.position
                above = pose((x - CAMERA_ON_TOOL[0, 3], y, _CLOSER), facing_down())
                pick = self._look(above, with_depth, (x - 0.01, y - 0.01, x + 0.01, y + 0.01)) or pick
            yield pick
            self._carry_out(pick)

    def _look(self, from_: np.ndarray, with_depth: bool, area: tuple[float, ...]) -> Pick | None:
        self._arm.move(from_)
        rgb, depth = self._camera.shoot()
        answer = self._client.pick(
            rgb,
            order="rgb",
            depth=depth if with_depth else None,
            as_camera=_NAME,
            arm=self._arm.pose() if self._mounting == "wrist" else None,
            area=area,
            annotate=self.picture is None,
            gripper=self._gripper,
            unknown_height=_TALLEST,
            **GRIPPER,
        )
        self.picture = self.picture or base64.b64decode(answer.picture)
        self.left_out = answer.left_out
        return answer.picks[0] if answer.picks else None

    def _carry_out(self, pick: Pick) -> None:
        (x, y, top), turn = pick.position, Rotation.from_quat(pick.orientation)
        self._arm.move(pose((x, y, _TRAVEL), turn))
        self._arm.grip(pick.opening or 0)
        if self._gripper == "suction":
            self._arm.move(pose((x, y, top + _FINGERTIPS - 0.003), turn), speed=0.3)
            self._arm.suck(on=True)
        else:
            self._arm.move(pose((x, y, top - min(0.012, pick.height - _FINGERTIPS - 0.002)), turn), speed=0.3)
            self._arm.grip(0)
        self._arm.move(pose((x, y, _TRAVEL), turn), speed=0.4)
        self._arm.move(pose((*BINS[pick.label], _TRAVEL), facing_down()))
        self._arm.move(pose((*BINS[pick.label], _TRAVEL - 0.05), facing_down()))
        if self._gripper == "suction":
            self._arm.suck(on=False)
        else:
            self._arm.grip(0.08)
        self._arm.move(pose((*BINS[pick.label], _TRAVEL + 0.05), facing_down()))
