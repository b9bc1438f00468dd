"""A calibrated camera at one moment: where it is, where the table is, and what each pixel shows."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robosight.camera.picture import Picture, Size
from robosight.errors import BadInput, Conflict
from robosight.models.geometry.landmarks import check_unmoved
from robosight.models.geometry.lens import locate, project, rays, same_optics
from robosight.models.geometry.poses import Matrix, Points, inverse, moved, to_matrix
from robosight.schemas.live.calibration import Calibration, Lens, Plane, Pose, Recorded, TableFit

_METRES = {
    name: metres
    for metres, names in {
        0.001: "mm millimetre millimetres millimeter millimeters",
        0.01: "cm centimetre centimetres centimeter centimeters",
        1.0: "m metre metres meter meters",
        0.0254: "in inch inches",
    }.items()
    for name in names.split()
}
_WORST_MISFIT = 0.015
"""Between table points and a rigid table seen through the lens, as a share of their span in the picture."""


class TablePlane(NamedTuple):
    """The height of a point p above the table is normal @ p + offset."""

    normal: Points
    offset: float

    @classmethod
    def of(cls, stored: Plane) -> "TablePlane":
        return cls(np.array(stored.normal), stored.offset)

    def stored(self) -> Plane:
        return Plane(normal=self.normal.tolist(), offset=self.offset)

    def carried(self, motion: Matrix) -> "TablePlane":
        """Give the plane in frame a, where it is in frame b and `motion` is a_from_b."""
        normal = motion[:3, :3] @ self.normal
        return TablePlane(normal, float(self.offset - normal @ motion[:3, 3]))


@dataclass(frozen=True)
class CameraView:
    """Lengths are metres, and pixels have (0, 0) at the picture's corner."""

    lens: Lens
    frame_id: Literal["base", "table", "camera"]
    pose: Matrix
    """From the optical frame to that of `frame_id`."""
    table: TablePlane | None
    """In the optical frame."""

    def rays(self, pixels: ArrayLike) -> Points:
        """Give the point at z = 1 in the optical frame that each pixel (n, 2) shows, as (n, 3)."""
        return rays(self.lens, pixels)

    def project(self, points: ArrayLike) -> Points:
        """Give the pixels (n, 2) that show points (n, 3) of the optical frame."""
        return project(self.lens, points)


def view_of(
    calibration: Calibration, arm: Pose | None = None, lens: Lens | None = None, size: Size | None = None
) -> CameraView:
    """Give the view for a picture of `size`, taken with the tool at `arm`. `lens` is one that came with the picture."""
    name, hand_eye = calibration.camera, calibration.hand_eye
    optics = _lens_in_force(calibration, lens)
    check_size(name, "lens", optics.size, size or optics.size)
    if hand_eye is None:
        if arm is not None:
            raise Conflict(
                f'Camera "{name}" has no hand-eye calibration, so the arm\'s pose cannot be used. '
                "Run `robosight calibrate-arm`, or leave `arm` out.",
                code="no_hand_eye",
            )
        if on_table := _table_of(calibration, optics):
            return CameraView(optics, "table", inverse(on_table[0]), on_table[1])
        return CameraView(optics, "camera", np.eye(4), None)
    check_current(hand_eye)
    pose = to_matrix(hand_eye.pose)
    if hand_eye.mounting == "wrist":
        if arm is None:
            raise BadInput(
                f'Camera "{name}" is on the wrist, so give the arm\'s pose as the picture is taken: '
                "arm=x,y,z,qx,qy,qz,qw.",
                code="no_arm_pose",
            )
        pose = to_matrix(arm) @ pose
    if hand_eye.table:
        return CameraView(optics, "base", pose, TablePlane.of(hand_eye.table).carried(inverse(pose)))
    # Table points say nothing once a wrist has moved.
    on_table = _table_of(calibration, optics) if hand_eye.mounting == "fixed" else None
    return CameraView(optics, "base", pose, on_table[1] if on_table else None)


def view_for(calibration: Calibration, picture: Picture, arm: Pose | None, lens: Lens | None) -> CameraView:
    """Give the view for a request's picture, unless that shows that a fixed camera has moved."""
    if calibration.lens and calibration.hand_eye:
        check_size(calibration.camera, "lens", calibration.lens.intrinsics.size, picture.size)
    view, hand_eye = view_of(calibration, arm, lens, picture.size), calibration.hand_eye
    check_unmoved(calibration, picture, "hand_eye")
    if hand_eye is None or (hand_eye.mounting == "fixed" and not hand_eye.table):
        check_unmoved(calibration, picture, "table")
    return view


def table_points_for(calibration: Calibration, picture: Picture) -> TableFit | None:
    """Give the table points if there are any, unless they do not hold for a request's picture."""
    if table := calibration.table:
        check_size(table.camera, "table points", table.size, picture.size)
        check_current(table)
        check_unmoved(calibration, picture, "table")
    return table


def check_current(part: Recorded) -> None:
    """Refuse a part that a later change has outdated."""
    if part.outdated:
        raise Conflict(part.outdated, code="calibration_outdated")


def check_size(camera: str, part: str, made_for: Size, size: Size) -> None:
    """Refuse a frame of another size. Nothing is scaled: a camera's modes differ in their field of view too."""
    if made_for != size:
        raise Conflict(
            f'Camera "{camera}" has its {part} for frames of {made_for[0]}x{made_for[1]}, and this one is '
            f"{size[0]}x{size[1]}. Set the camera back, or save the {part} again.",
            code="frame_size_changed",
        )


def locate_table(table: TableFit, lens: Lens) -> tuple[Matrix, TablePlane] | None:
    """Give camera_from_table, and the table's top in the optical frame. None if its units are no known length."""
    if (unit := _METRES.get(table.units.strip().lower())) is None:
        return None
    check_size(table.camera, "table points", table.size, lens.size)
    pixels = np.array([pair.pixel for pair in table.points])
    points = np.array([(*pair.table, 0) for pair in table.points]) * unit
    points[:, 2] = (table.board_thickness_mm or 0) / 1000
    pose = locate(lens, points, pixels)
    misfit = np.linalg.norm(project(lens, moved(pose, points)) - pixels, axis=1).max()
    if not misfit <= _WORST_MISFIT * np.linalg.norm(np.ptp(pixels, axis=0)):
        raise Conflict(
            f'The table points of camera "{table.camera}" are up to {misfit:.0f} pixels from any flat table seen '
            "through its lens. Check the lens, and that the table's axes are square and in the same units.",
            code="table_misfits_lens",
        )
    # Typed axes may have z pointing into the table, and the camera is above it all the same.
    normal = pose[:3, 2] * -np.sign(pose[:3, 2] @ pose[:3, 3])
    return pose, TablePlane(normal, float(-normal @ pose[:3, 3]))


def _table_of(calibration: Calibration, lens: Lens) -> tuple[Matrix, TablePlane] | None:
    if calibration.table is None:
        return None
    check_current(calibration.table)
    if (made_with := calibration.table.lens) and made_with.size == lens.size and not same_optics(made_with, lens):
        raise _another_lens(calibration.camera, "table points")
    return locate_table(calibration.table, lens)


def _lens_in_force(calibration: Calibration, given: Lens | None) -> Lens:
    """A hand-eye calibration makes up for the errors of the lens that it was measured with, so it keeps that one."""
    name, saved, hand_eye = calibration.camera, calibration.lens, calibration.hand_eye
    if given and not (saved and hand_eye and hand_eye.views):
        return given
    if saved is None:
        raise Conflict(
            f'Camera "{name}" has no lens. Run `robosight calibrate-camera`, or PUT /v1/cameras/{name}/lens.',
            code="no_lens",
        )
    check_current(saved)
    if given and not same_optics(given, saved.intrinsics):
        raise _another_lens(name, "hand-eye calibration")
    return saved.intrinsics


def _another_lens(camera: str, part: str) -> Conflict:
    return Conflict(
        f'Camera "{camera}" has its {part} for another lens than this picture\'s. Set the camera back, or '
        "calibrate it again.",
        code="lens_changed",
    )
