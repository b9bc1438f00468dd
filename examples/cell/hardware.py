"""A simulated Panda arm and depth camera. They offer what real ones do: noisy readings, and no word of the parts."""

from collections.abc import Callable

import cv2
import numpy as np
import pybullet as p
from scipy.spatial.transform import Rotation, Slerp

STEP_S = 1 / 240
WIDTH, HEIGHT, FOCAL = 640, 480, 615.0

_JOINTS, _FINGERS, _TOOL = range(7), (9, 10), 11
_REST = (0, -0.3, 0, -2.2, 0, 1.9, 0.785)
_NEAR, _FAR = 0.08, 3.0


def pose(position, turn: Rotation) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), position
    return matrix


def facing_down(x_degrees: float = 0, y_degrees: float = 0, z_degrees: float = 0) -> Rotation:
    """Give a frame whose z points down, and that is then turned about the base's axes."""
    return Rotation.from_euler("xyz", (x_degrees, y_degrees, z_degrees), degrees=True) * Rotation.from_euler("x", np.pi)


class Arm:
    """Poses are 4x4, of the point between the fingertips in the base frame."""

    def __init__(self, random: np.random.Generator, each_step: Callable[[], None]) -> None:
        self._random, self._each_step = random, each_step
        self._body = p.loadURDF("franka_panda/panda.urdf", useFixedBase=True)
        for joint, angle in zip(_JOINTS, _REST, strict=True):
            p.resetJointState(self._body, joint, angle)
        for finger in _FINGERS:
            p.changeDynamics(self._body, finger, lateralFriction=1.5, spinningFriction=0.01)
        gear = p.createConstraint(self._body, 9, self._body, 10, p.JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0))
        p.changeConstraint(gear, gearRatio=-1, erp=0.1, maxForce=50)
        self._drive(np.array(_REST))
        self._sucked: int | None = None

    def move(self, goal: np.ndarray, speed: float = 0.6) -> None:
        """Move in a straight line, at so many metres a second."""
        start = self.true_pose()
        turns = Slerp((0, 1), ends := Rotation.from_matrix([start[:3, :3], goal[:3, :3]]))
        seconds = max(
            np.linalg.norm(goal[:3, 3] - start[:3, 3]) / speed, (ends[0].inv() * ends[1]).magnitude() / 2, 0.1
        )
        steps = np.linspace(0, np.pi, round(seconds / STEP_S / 4))
        for share in [*(1 - np.cos(steps)) / 2, *[1] * 12]:
            position = start[:3, 3] + share * (goal[:3, 3] - start[:3, 3])
            self._drive(self._towards(pose(position, turns(share))))
            self._wait(4)

    def grip(self, opening: float) -> None:
        """Move the fingers, until they meet something."""
        p.setJointMotorControlArray(self._body, _FINGERS, p.POSITION_CONTROL, [opening / 2] * 2, forces=[15] * 2)
        self._wait(50)

    def suck(self, on: bool) -> None:
        """The closed fingertips stand in for a cup, which holds the loose thing that it presses on."""
        if self._sucked is not None:
            p.removeConstraint(self._sucked)
        touched = [one[2] for one in p.getContactPoints(self._body) if one[3] in _FINGERS and one[7][2] > 0.9]
        loose = [body for body in touched if on and p.getDynamicsInfo(body, -1)[0]]
        self._sucked = None
        if loose:
            tool = p.invertTransform(*p.getLinkState(self._body, _TOOL)[:2])
            at, turn = p.multiplyTransforms(*tool, *p.getBasePositionAndOrientation(loose[0]))
            self._sucked = p.createConstraint(
                self._body, _TOOL, loose[0], -1, p.JOINT_FIXED, (0, 0, 0), at, (0, 0, 0), turn
            )
        self._wait(50)

    def pose(self) -> list[float]:
        """Give x, y, z, qx, qy, qz, qw as the controller believes them: off by 0.5 mm and 0.1 degrees on each axis."""
        true, error = self.true_pose(), Rotation.from_rotvec(self._random.normal(0, 0.1, 3), degrees=True)
        turn = Rotation.from_matrix(true[:3, :3]) * error
        return [*(true[:3, 3] + self._random.normal(0, 0.0005, 3)).tolist(), *turn.as_quat().tolist()]

    def true_pose(self) -> np.ndarray:
        """For the simulator alone."""
        position, quaternion = p.getLinkState(self._body, _TOOL, computeForwardKinematics=True)[4:6]
        return pose(position, Rotation.from_quat(quaternion))

    def _towards(self, goal: np.ndarray) -> np.ndarray:
        """Take one damped Newton step from the angles that were last commanded, leaning towards the rest pose."""
        now, angles = self.true_pose(), [state[0] for state in p.getJointStates(self._body, [*_JOINTS, *_FINGERS])]
        jacobian = np.vstack(p.calculateJacobian(self._body, _TOOL, (0, 0, 0), angles, [0] * 9, [0] * 9))[:, :7]
        error = np.r_[goal[:3, 3] - now[:3, 3], Rotation.from_matrix(goal[:3, :3] @ now[:3, :3].T).as_rotvec()]
        inverse = jacobian.T @ np.linalg.inv(jacobian @ jacobian.T + 1e-4 * np.eye(6))
        return angles[:7] + inverse @ error + 0.03 * (np.eye(7) - inverse @ jacobian) @ np.subtract(_REST, angles[:7])

    def _drive(self, angles: np.ndarray) -> None:
        p.setJointMotorControlArray(
            self._body, _JOINTS, p.POSITION_CONTROL, angles, forces=[400] * 7, positionGains=[0.3] * 7
        )

    def _wait(self, steps: int) -> None:
        for _ in range(steps):
            p.stepSimulation()
            self._each_step()


class Camera:
    """Colour with aligned depth, and the lens that its maker measured."""

    lens = {"size": [WIDTH, HEIGHT], "fx": FOCAL, "fy": FOCAL, "cx": (WIDTH - 1) / 2, "cy": (HEIGHT - 1) / 2}

    def __init__(self, random: np.random.Generator, where: Callable[[], np.ndarray]) -> None:
        self._random, self._where = random, where

    def shoot(self, fine: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Give RGB and millimetres. Depth is off by 1.5 mm at 0.6 m, and has holes at edges and here and there."""
        rgb, metres = render(self._where(), fine)
        rgb = cv2.GaussianBlur(rgb, (0, 0), 0.6) + self._random.normal(0, 2, rgb.shape)
        edges = cv2.morphologyEx(metres, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0.01
        blotches = cv2.resize(self._random.normal(0, 1, (HEIGHT // 8, WIDTH // 8)), (WIDTH, HEIGHT))
        noise = self._random.normal(0, 0.0013, metres.shape) + 0.001 * blotches
        holes = self._random.random(metres.shape) < np.where(edges, 0.5, 0.01)
        millimetres = np.where(holes | (metres > 0.9 * _FAR), 0, 1000 * (metres + noise * (metres / 0.6) ** 2))
        return np.clip(rgb, 0, 255).astype(np.uint8), np.rint(millimetres).astype(np.uint16)


def render(camera: np.ndarray, fine: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Give RGB and metres from an optical frame's pose. With `fine` above 1, so many samples a side make a pixel."""
    width, height = round(fine * WIDTH), round(fine * HEIGHT)
    # The renderer samples a pixel at its lower left corner, so the picture is moved by half of one.
    projection = np.array(
        [
            [2 * FOCAL / WIDTH, 0, 1 / width, 0],
            [0, 2 * FOCAL / HEIGHT, 1 / height, 0],
            [0, 0, (_FAR + _NEAR) / (_NEAR - _FAR), 2 * _FAR * _NEAR / (_NEAR - _FAR)],
            [0, 0, -1, 0],
        ]
    )
    view = np.diag([1, -1, -1, 1]) @ np.linalg.inv(camera)
    _, _, rgba, buffer, _ = p.getCameraImage(
        width,
        height,
        view.T.ravel(),
        projection.T.ravel(),
        lightDirection=(0.4, -0.5, 1.2),
        renderer=p.ER_TINY_RENDERER,
        flags=p.ER_NO_SEGMENTATION_MASK,
    )
    rgb = np.array(rgba, np.uint8).reshape(height, width, 4)[..., :3].copy()
    metres = _FAR * _NEAR / (_FAR - (_FAR - _NEAR) * np.array(buffer, np.float32).reshape(height, width))
    if fine <= 1:
        return rgb, metres
    return tuple(cv2.resize(plane, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for plane in (rgb, metres))
