"""Poses as each maker's controller writes them.

| Maker | Position | Rotation |
|---|---|---|
| Universal Robots | metres | a rotation vector, in radians |
| ABB | millimetres | a quaternion q1 to q4: w, x, y, z |
| KUKA | millimetres | A, B, C in degrees, for Rz(A) Ry(B) Rx(C) |
| Fanuc | millimetres | W, P, R in degrees, for Rz(R) Ry(P) Rx(W) |
| Yaskawa | millimetres | Rx, Ry, Rz, as Fanuc's |
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from robosight.schemas.controllers import Maker
from robosight.schemas.live.calibration import Pose

Quaternion = Sequence[float]
"""x, y, z, w."""


@dataclass(frozen=True)
class PoseFormat:
    """A pose is three lengths, then `turns` numbers for its rotation."""

    per_metre: int
    turns: int
    to_turns: Callable[[Quaternion], ArrayLike]
    to_quaternion: Callable[[Sequence[float]], ArrayLike]

    def write(self, position: Sequence[float], orientation: Quaternion) -> list[float]:
        """Give the maker's numbers for a position in metres and a quaternion."""
        return [*(metres * self.per_metre for metres in position), *np.asarray(self.to_turns(orientation)).tolist()]

    def read(self, numbers: Sequence[float]) -> Pose:
        """Undo `write`. Raise ValueError for numbers that are no pose."""
        if len(numbers) != 3 + self.turns:
            raise ValueError(f"a pose has {3 + self.turns} numbers, and this has {len(numbers)}")
        position = [length / self.per_metre for length in numbers[:3]]
        return Pose.model_validate([*position, *np.asarray(self.to_quaternion(numbers[3:])).tolist()])


def _angles(axes: Literal["ZYX", "xyz"]) -> PoseFormat:
    """`axes` is as SciPy names them. At a pitch of 90 degrees two angles turn about one axis, and the last is 0."""
    return PoseFormat(
        1000,
        3,
        lambda quaternion: _rotation(quaternion).as_euler(axes, degrees=True, suppress_warnings=True),
        lambda angles: scipy.spatial.transform.Rotation.from_euler(axes, angles, degrees=True).as_quat(),
    )


def _rotation(quaternion: Quaternion) -> "scipy.spatial.transform.Rotation":
    return scipy.spatial.transform.Rotation.from_quat(quaternion)


POSE_FORMATS: dict[Maker, PoseFormat] = {
    "ur": PoseFormat(
        1,
        3,
        lambda quaternion: _rotation(quaternion).as_rotvec(),
        lambda vector: scipy.spatial.transform.Rotation.from_rotvec(vector).as_quat(),
    ),
    "abb": PoseFormat(
        1000,
        4,
        lambda quaternion: _rotation(quaternion).as_quat(canonical=True, scalar_first=True),
        lambda numbers: [*numbers[1:], numbers[0]],
    ),
    "kuka": _angles("ZYX"),
    "fanuc": _angles("xyz"),
    "yaskawa": _angles("xyz"),
}
