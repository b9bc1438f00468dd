"""Depth and intrinsics stay with the pixels that they belong to."""

import itertools
import time

import cv2
import numpy as np
import pytest

from robosight.camera.correction import Correction
from robosight.camera.decode import encode
from robosight.camera.frame import Frame, Shot
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.cameras import FrameInfo
from robosight.service.live.remote import pack, unpack
from tests.camera.clips import fault_of, next_frame, reading, until

TURNS = list(itertools.product((0, 90, 180, 270), (None, "horizontal", "vertical")))
GREY = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8)
DEPTH = GREY.astype(np.uint16) * 200


def through_the_owner(shot):
    frame = Frame(shot, time.monotonic())
    return unpack(*pack(frame, FrameInfo(camera="top", captured_at=frame.captured_at, age_ms=0)))


@pytest.mark.parametrize(("rotation", "flip"), TURNS)
@pytest.mark.parametrize("content", [GREY, encode(GREY, "PNG")], ids=["pixels", "file"])
def test_depth_follows_its_pixels_to_a_worker(content, rotation, flip):
    shot = Shot(content, Correction(rotation=rotation, flip=flip), depth=DEPTH)
    for picture in (shot.picture(), through_the_owner(shot)):
        assert np.array_equal(picture.depth, picture.grey().astype(np.uint16) * 200)


def test_an_ordinary_camera_has_no_depth():
    shot = Shot(GREY, Correction())
    for picture in (shot.picture(), through_the_owner(shot)):
        assert (picture.depth, picture.lens) == (None, None)


def test_depth_is_resized_with_no_new_values():
    shot = Shot(GREY, Correction(pixel_aspect=1.4), depth=DEPTH)
    assert shot.depth.shape[::-1] == shot.size == (11, 6)
    assert set(shot.depth.flat) <= set(DEPTH.flat)


def projected(lens, points):
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    return cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))[0][:, 0]


@pytest.mark.parametrize(("rotation", "flip"), TURNS)
def test_a_turned_lens_projects_a_point_where_the_turned_frame_shows_it(rotation, flip):
    terms = (0.1, -0.05, 0.02, -0.03, 0.01, 0.02, 0.01, 0.003, 0.04, -0.02, 0.03, 0.01, 0.02, -0.01)
    lens = Lens(size=(640, 480), fx=600, fy=620, cx=330, cy=225, distortion=terms)
    points = np.random.default_rng(1).uniform((-0.4, -0.3, 0.9), (0.4, 0.3, 1.1), (20, 3))
    marks, before = np.zeros((480, 640), np.uint8), projected(lens, points)
    marks[tuple(before.round().astype(int).T[::-1])] = range(1, 21)
    picture = through_the_owner(Shot(marks, Correction(rotation=rotation, flip=flip), lens=lens))
    for _ in range(rotation // 90):  # What lay to the right now lies below.
        points = points[:, [1, 0, 2]] * (-1, 1, 1)
    points *= {None: (1, 1, 1), "horizontal": (-1, 1, 1), "vertical": (1, -1, 1)}[flip]
    shown = [np.argwhere(picture.grey() == number)[0][::-1] for number in range(1, 21)]
    assert picture.lens.size == picture.size
    assert np.abs(projected(picture.lens, points) - shown).max() < 0.56


def test_a_folder_pairs_colour_with_depth_only_when_told_to(tmp_path):
    for name, pixels in {
        "a-color.png": GREY,
        "a-depth.png": DEPTH,
        "b_rgb.jpg": GREY.repeat(2, 0).repeat(2, 1),
        "b_depth.png": DEPTH + 1,
        "lonely-color.png": GREY,
        "shallow-color.png": GREY,
        "shallow-depth.png": GREY,
        "turned-color.png": GREY,
        "turned-depth.png": DEPTH.T,
        "unnamed.png": GREY,
    }.items():
        cv2.imwrite(tmp_path / name, pixels)
    seen = {}
    with reading(tmp_path, depth=True, fps=50, rotation=180) as reader:
        until(lambda: seen.update({(shot := next_frame(reader).shot).size: shot.picture().depth}) or len(seen) == 2)
        warnings = until(lambda: reader.state().warnings)
    assert np.array_equal(seen[8, 6], DEPTH[::-1, ::-1])
    assert np.array_equal(seen[16, 12], (DEPTH + 1).repeat(2, 0).repeat(2, 1)[::-1, ::-1])
    for warning, words in zip(warnings, ["no 'lonely-depth.png'", "uint8", "is 6x8", "NAME-color.jpg"], strict=True):
        assert words in warning
    with reading(tmp_path / "a-color.png") as reader:
        assert next_frame(reader).shot.depth is None
    with reading(tmp_path / "lonely-color.png", depth=True) as reader:
        assert "no 'lonely-depth.png'" in fault_of(reader).detail
