"""What either way of calibrating to an arm gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robosight.errors import BadInput
from robosight.models.geometry.poses import Matrix
from robosight.models.geometry.view import TablePlane
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.calibration_sessions import Board, ViewError

WORST_ERROR_MM = 8
"""On what was held out. The least accurate desktop arms stay under this."""
PRINT_TOLERANCE = 0.01

_UNITS = {"millimetres": 1000, "centimetres": 100, "inches": 1 / 0.0254}


class HandEyeFit(NamedTuple):
    pose: Matrix
    """base_from_camera, or for a wrist tool_from_camera."""
    lens: Lens
    table: TablePlane | None
    """In the base frame."""
    errors: list[ViewError]
    notes: list[str]


def rms(values: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def wrong_scale(scale: float, board: Board) -> BadInput:
    """Name the mistake by which the arm makes the board `scale` times as large as it is said to be."""
    for name, factor in _UNITS.items():
        if 0.8 < scale / factor < 1.25:
            return BadInput(f"The arm's positions are in {name}. Give them in metres.", code="wrong_units")
    if not 0.25 < scale < 4:
        return BadInput(
            f"The arm's positions change {scale:.3g} times as much as the camera sees. Give them in metres.",
            code="wrong_units",
        )
    measured = board.square_mm * scale
    return BadInput(
        f"By the arm's motion, the board's squares are {measured:.1f} mm and not {board.square_mm:g}: it was printed "
        f"at {scale:.0%} of that size. Measure a row of {board.columns} squares, and finish again with `square_mm`.",
        code="wrong_print_size",
        square_mm=round(measured, 2),
    )


def under_board(base_from_board: Matrix, board: Board) -> TablePlane:
    """Give the top of the table on which a board lies."""
    return TablePlane(np.array([0.0, 0, 1]), board.thickness_mm / 1000).carried(base_from_board)
