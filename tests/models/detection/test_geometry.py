"""Boxes, tiles, views and outlines: the arithmetic that puts an answer in the right place."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.detection_scenes import parts_scene
from robosight.camera.picture import ArrayPicture
from robosight.models.detection.base import calibrated, raw_score
from robosight.models.detection.evaluation import Matches
from robosight.models.detection.proposals import feature_grid
from robosight.models.detection.segmentation import outline
from robosight.models.maths.affine import bounds, onto, seen, turning
from robosight.models.maths.boxes import hits, iou, rounded

boxes = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2)


def painted(box):
    plane = np.zeros((40, 40), bool)
    plane[box[1] : box[1] + box[3], box[0] : box[0] + box[2]] = True
    return plane


@given(boxes, boxes)
def test_overlap_is_a_count_of_pixels(a, b):
    expected = (painted(a) & painted(b)).sum() / (painted(a) | painted(b)).sum()
    assert iou(np.array([a]), np.array([b])).item() == pytest.approx(expected)


@given(st.lists(st.floats(-50, 150), min_size=4, max_size=4))
def test_a_rounded_box_is_never_empty_or_outside(numbers):
    x, y, width, height = rounded(np.array(numbers), (100, 60))
    assert 0 <= x < x + width <= 100
    assert 0 <= y < y + height <= 60


def test_an_object_is_hit_once_and_only_by_its_own_label():
    box = np.array([(0, 0, 10, 10)] * 3)
    assert hits(box, np.array([1, 0, 0]), box[:1], np.array([0])).tolist() == [False, True, False]


def test_the_cut_falls_between_the_false_boxes_and_the_true():
    trial = Matches(np.array([0.9, 0.5, 0.2, 0.1]), np.zeros(4), np.array([True, True, False, False]), np.zeros(3))
    assert 0.25 < trial.best_threshold(0.05, 0.95) < 0.45
    assert trial.tally(0.15).model_dump() == pytest.approx(
        {"objects": 3} | dict.fromkeys(("precision", "recall", "f1"), 2 / 3)
    )


@given(st.floats(0.01, 5), st.floats(0.1, 1))
def test_a_score_is_a_half_at_the_cut(raw, cut):
    assert calibrated(cut, cut) == 0.5
    assert raw_score(calibrated(raw, cut), cut) == pytest.approx(raw)


@given(st.floats(0.02, 1), st.floats(0.02, 1), st.floats(0, 1))
def test_every_size_in_the_range_is_within_reach_of_a_scale(a, b, between):
    size = a ** (1 - between) * b**between
    assert np.abs(np.log2(np.array(feature_grid.levels((min(a, b), max(a, b)))) / size)).min() <= feature_grid.REACH


@given(st.integers(1, 4000))
def test_each_cell_belongs_to_one_tile(length):
    starts = np.arange(length)
    owned = [starts[pixels][:: feature_grid.STRIDE][own] for pixels, own in feature_grid._tiles(length)]
    assert np.concatenate(owned).tolist() == list(range(0, length, feature_grid.STRIDE))


@pytest.mark.parametrize("seed", range(6))
def test_a_view_and_its_boxes_move_together(seed):
    random = np.random.default_rng(seed)
    pixels = np.zeros((300, 400), np.uint8)
    pixels[100:160, 120:260] = 255
    corners = [np.array([(120, 100), (260, 100), (120, 160), (260, 160)])]
    move = turning(random.uniform(0, 360), mirrored=bool(seed % 2))
    size = (int(random.integers(60, 400)), int(random.integers(60, 400)))
    move = onto(move, bounds(corners, move)[0] + (-20, -30, 50, 40), size)
    view = seen(ArrayPicture(pixels), move, size)[..., 0]
    moments, (x, y, width, height) = cv2.moments(view), bounds(corners, move)[0]
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert centroid == pytest.approx([x + width / 2, y + height / 2], abs=0.2)


def test_a_rough_box_gives_the_pose_of_a_bar_or_a_clip():
    random, errors = np.random.default_rng(0), []
    for seed in range(4):
        pixels, objects, poses = parts_scene(seed)
        for marked, (x, y, angle) in zip(objects, poses, strict=True):
            rough = np.array(marked.box) + max(marked.box[2:]) * random.uniform(-0.07, 0.07, 4)
            center, found = outline(ArrayPicture(pixels), rough).pose()
            assert 0 <= found < 180
            errors.append((abs((found - angle + 90) % 180 - 90), np.hypot(center[0] - x, center[1] - y)))
    assert (np.quantile(errors, 0.8, axis=0) < (3, 2)).all()


def test_angles_run_anticlockwise_as_seen_and_round_things_have_none():
    pixels = np.full((200, 400), 200, np.uint8)
    cv2.line(pixels, (50, 130), (154, 70), 40, 14)  # It rises to the right.
    cv2.circle(pixels, (300, 100), 40, 40, cv2.FILLED)
    picture = ArrayPicture(pixels)
    assert outline(picture, np.array([45.0, 60, 115, 80])).pose()[1] == pytest.approx(30, abs=1)
    assert outline(picture, np.array([255.0, 65, 95, 75])).pose() == (pytest.approx((300.5, 100.5), abs=1), None)


@pytest.mark.parametrize("noise", [0, 30])
def test_bare_background_has_no_outline(noise):
    pixels = np.random.default_rng(0).normal(128, noise, (200, 200)).astype(np.uint8)
    assert outline(ArrayPicture(pixels), np.array([60.0, 60, 80, 80])) is None
