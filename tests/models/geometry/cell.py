"""A camera, an arm and a printed board whose true places are known. It uses none of the geometry under test."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from robosight.camera.decode import encode
from robosight.models.geometry.board import Sighting, pattern
from robosight.schemas.live.calibration import Lens, Pose
from robosight.schemas.live.calibration_sessions import Board

LENS = Lens(size=(640, 480), fx=600, fy=602, cx=324, cy=236, distortion=(-0.18, 0.08, 0.001, -0.0005, 0))
CORNERS = np.array([(x, y, 0) for x in range(1, 7) for y in range(1, 5)]) * 0.035
MIDDLE = np.array([0.1225, 0.0875, 0])
_TEXELS = 64
_FINE = 2


def motion(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift
    return matrix


DOWN = motion((180, 0, 0))
ON_TABLE = motion((0, 0, 100), (0.55, -0.05, 0.02))
"""base_from_board."""


def pose_of(matrix):
    return Pose(position=tuple(matrix[:3, 3]), orientation=tuple(Rotation.from_matrix(matrix[:3, :3]).as_quat()))


def matrix_of(pose):
    return motion(Rotation.from_quat(pose.orientation).as_rotvec(degrees=True), pose.position)


def carried(matrix, points):
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


OUTER_CORNERS = carried(ON_TABLE, [(0, 0, 0), (0.245, 0, 0), (0.245, 0.175, 0), (0, 0.175, 0)])


def _optics(lens):
    return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]), np.array(lens.distortion or [0.0] * 4)


def pixels_of(points, lens=LENS):
    """Give the pixels of points in the optical frame, with (0, 0) at the picture's corner."""
    return cv2.projectPoints(np.array(points, float), np.zeros(3), np.zeros(3), *_optics(lens))[0].reshape(-1, 2) + 0.5


@cache
def _rays(lens):
    """Give each sample's ray. They are smooth, so every fourth pixel's is enough, with a border that is cut off."""
    rows, columns = lens.size[1] // 4 + 2, lens.size[0] // 4 + 2
    grid = np.mgrid[:rows, :columns][::-1].reshape(2, -1).T * 4 - 2.5
    ideal = cv2.undistortPoints(grid[:, None].copy(), *_optics(lens), criteria=(cv2.TERM_CRITERIA_COUNT, 12, 0))
    step = 4 * _FINE
    return cv2.resize(ideal.reshape(rows, columns, 2).astype("f4"), None, fx=step, fy=step)[
        step:-step, step:-step
    ].copy()


@cache
def _texture():
    paper = np.pad(pattern(Board(), _TEXELS), _TEXELS // 2, constant_values=255)
    return cv2.GaussianBlur(paper * np.float32(0.75) + 25, (0, 0), 0.6)


def picture(camera_from_board, lens=LENS, square=0.035, blur=0.6, noise=2, seed=0):
    """Render the board on a grey ground."""
    to_texels = np.array(
        [[_TEXELS / square, 0, _TEXELS / 2 - 0.5], [0, -_TEXELS / square, _TEXELS * 5.5 - 0.5], [0, 0, 1]]
    )
    places = cv2.perspectiveTransform(_rays(lens), to_texels @ np.linalg.inv(camera_from_board[:3, [0, 1, 3]]))
    fine = cv2.remap(_texture(), places, None, cv2.INTER_LINEAR, borderValue=120)
    grey = cv2.GaussianBlur(cv2.resize(fine, lens.size, interpolation=cv2.INTER_AREA), (0, 0), blur)
    return (
        (grey + noise * np.random.default_rng(seed).standard_normal(grey.shape, np.float32)).clip(0, 255).astype("u1")
    )


def textured(seed):
    """Give a grey picture with blotches all over it, as a worn table has."""
    coarse = np.random.default_rng(seed).integers(60, 200, (60, 80), np.uint8)
    return cv2.resize(coarse, LENS.size, interpolation=cv2.INTER_CUBIC)


def turned(pixels, degrees):
    """Give what the camera sees after a turn by this rotation vector."""
    optics = _optics(LENS)[0]
    return cv2.warpPerspective(pixels, optics @ motion(degrees)[:3, :3] @ np.linalg.inv(optics), LENS.size)


def sighting(camera_from_board, random, lens=LENS, printed=1.0, noise=0.05):
    """Give what a picture would, at a hundredth of the cost."""
    pixels = pixels_of(carried(camera_from_board, CORNERS * printed), lens) + random.normal(0, noise, (len(CORNERS), 2))
    inside = ((pixels > 5) & (pixels < np.subtract(lens.size, 5))).all(axis=1)
    return Sighting(CORNERS[inside], pixels[inside])


def shown(random, tilt=25, turn=40, near=0.5, far=0.8, aside=(0.25, 0.18)):
    """Give a camera_from_board with the board in view."""
    distance = random.uniform(near, far)
    place = (*(random.uniform(-1, 1, 2) * aside * distance), distance)
    tilted = motion((*(random.uniform(-1, 1, 2) * tilt), 0), place)
    return tilted @ motion((0, 0, random.uniform(-turn, turn))) @ DOWN @ motion(shift=-MIDDLE)


class Cell:
    """The table is at z = 0.02 in the base frame."""

    def __init__(self, mounting, seed=0):
        self.mounting, self.random = mounting, np.random.default_rng(seed)
        askew = motion(self.random.uniform(-8, 8, 3))
        if mounting == "fixed":
            self.camera = motion((0, 0, 90), (0.45, 0.05, 0.85)) @ DOWN @ askew
            self.board = motion((0, 0, 30), (0.05, -0.08, 0.03)) @ DOWN
        else:
            self.camera = motion((0, 0, -90), (0.06, 0.01, -0.08)) @ askew
            self.board = motion((0, 0, 20), (0.35, -0.1, 0.02))

    def arm_for(self, camera_from_board):
        """Give the base_from_tool at which the camera sees the board so."""
        if self.mounting == "fixed":
            return self.camera @ camera_from_board @ np.linalg.inv(self.board)
        return self.board @ np.linalg.inv(camera_from_board) @ np.linalg.inv(self.camera)

    def seen_at(self, arm):
        return np.linalg.inv(self.camera) @ (arm if self.mounting == "fixed" else np.linalg.inv(arm)) @ self.board

    def reported(self, arm, mm=0.5, degrees=0.1):
        """Give the pose as a controller would, with this standard deviation on each axis."""
        return arm @ motion(self.random.normal(0, degrees, 3), self.random.normal(0, mm / 1000, 3))

    def taken(self, count=12, printed=1.0, noise=0.1, **how):
        """Give numbered pairs of a reported pose and what was seen there."""
        arms = [self.arm_for(shown(self.random, **how)) for _ in range(count)]
        return {
            number: (self.reported(arm), sighting(self.seen_at(arm), self.random, printed=printed, noise=noise))
            for number, arm in enumerate(arms, 1)
        }

    def error_mm(self, pose, rays):
        """Give the RMS error of points 0.75 m away, over most of the picture, by a camera's pose and its `rays`."""
        points = np.array([(x, y, 0.75) for x in (-0.28, 0, 0.28) for y in (-0.2, 0, 0.2)])
        gaps = carried(pose, rays(pixels_of(points)) * 0.75) - carried(self.camera, points)
        return 1000 * np.sqrt((gaps**2).sum(axis=1).mean())


@cache
def manual_files():
    """Give the files that the manual's page on calibration speaks of."""
    cell, files, lines = Cell("fixed"), {}, ["picture,x,y,z,qx,qy,qz,qw"]
    for number in range(1, 15):
        arm = cell.arm_for(shown(cell.random, tilt=30, near=0.4, far=0.6))
        files[f"views/{number:02}.jpg"] = encode(picture(cell.seen_at(arm)))
        lines.append(f"views/{number:02}.jpg,{pose_of(cell.reported(arm))}")
    files["board-on-table.jpg"] = encode(picture(np.linalg.inv(cell.camera) @ ON_TABLE))
    files["empty-table.jpg"] = encode(textured(0))
    return files | {"poses.csv": "\n".join(lines).encode()}
