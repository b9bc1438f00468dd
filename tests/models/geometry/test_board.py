"""The printed board, and its corners in rendered pictures."""

import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image

from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput
from robosight.models.geometry.board import find_board, pattern
from robosight.models.geometry.printing import sheet
from robosight.schemas.live.calibration_sessions import Board
from tests.models.geometry.cell import carried, picture, pixels_of, shown


def worst_error(grey, pose, enlarged=1):
    seen = find_board(Board(), ArrayPicture(grey))
    return len(seen.points), np.abs(seen.pixels / enlarged - pixels_of(carried(pose, seen.points))).max()


@pytest.mark.parametrize("how", [{"turn": 180}, {"near": 1, "far": 1.2}, {"tilt": 45}, {"near": 0.25, "far": 0.3}])
def test_corners_are_found_to_a_tenth_of_a_pixel_through_a_distorting_lens(how):
    pose = shown(np.random.default_rng(1), **how)
    count, error = worst_error(picture(pose), pose)
    assert count >= 18
    assert error < 0.1


def test_shade_gamma_and_a_hand_cost_only_the_corners_that_are_hidden():
    pose = shown(np.random.default_rng(2), near=0.5, far=0.5, aside=(0, 0))
    grey = (255 * (picture(pose) / 255) ** 2.2 * np.linspace(0.3, 1, 640)).astype(np.uint8)
    cv2.circle(grey, (400, 290), 55, 90, -1)
    count, error = worst_error(grey, pose)
    assert 15 <= count < 24
    assert error < 0.25


def test_a_large_picture_gives_its_own_pixels():
    pose = shown(np.random.default_rng(3))
    assert worst_error(cv2.resize(picture(pose), None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC), pose, 5)[1] < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_mirrored_board_is_never_taken_for_a_turned_one(seed):
    with pytest.raises(BadInput, match="mirrored"):
        find_board(Board(), ArrayPicture(cv2.flip(picture(shown(np.random.default_rng(seed))), seed % 2)))


def test_another_board_is_found_by_its_own_description_alone():
    own = Board(columns=5, rows=8, dictionary="5x5", marker_ratio=0.6, square_mm=20)
    drawn = ArrayPicture(np.pad(pattern(own, 50), 30, constant_values=255))
    seen = find_board(own, drawn)
    assert seen.pixels == pytest.approx(seen.points[:, :2] * (2500, -2500) + (30, 430), abs=0.05)
    for wrong in (Board(), own.model_copy(update={"columns": 8, "rows": 5})):
        with pytest.raises(BadInput, match="No board"):
            find_board(wrong, drawn)


@pytest.mark.parametrize(("paper", "points"), [("a4", (841.89, 595.28)), ("letter", (792, 612))])
def test_the_sheet_prints_at_true_size(paper, points):
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", sheet(paper, "pdf"))
    assert [float(side) for side in box.groups()] == pytest.approx(points, abs=0.1)
    page = Image.open(io.BytesIO(sheet(paper, "png")))
    assert np.divide(page.size, page.info["dpi"]) * 72 == pytest.approx(points, abs=0.1)
    seen = find_board(Board(), ArrayPicture(np.asarray(page.convert("L").reduce(4))))
    assert np.ptp(seen.pixels, axis=0) * 4 / page.info["dpi"] * 25.4 == pytest.approx((5 * 35, 3 * 35), abs=0.02)
