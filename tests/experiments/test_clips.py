import cv2
import numpy as np
import pytest

from robosight.experiments.brunelli_poggio import judge
from robosight.experiments.clips import recovery, wire


def test_clips_have_five_segments_of_one_length():
    clip = wire.random_clip(np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(np.diff(clip, axis=0), axis=1), np.ones(5))


def test_a_thick_wire_hides_the_vertex_behind_it_and_not_the_one_in_front():
    view = np.array([[-1, 0, 15], [1, 0, 15], [1, 1, 15], [0, 0.1, 16], [-1, 1, 15], [-0.5, 0.1, 14]], float)
    assert not wire.hidden_vertices(view, 0.05).any()
    assert np.flatnonzero(wire.hidden_vertices(view, 0.2)).tolist() == [3]


@pytest.mark.parametrize(("ground", "ink"), [(20, 220), (230, 40)], ids=["light wire", "dark wire"])
def test_a_wire_that_crosses_itself_is_read_in_order(ground, ink):
    corners = np.array([[20, 100], [170, 110], [150, 30], [70, 40], [110, 180], [180, 160]], np.int32)
    picture = cv2.polylines(np.full((200, 200), ground, np.uint8), [corners], False, ink, 5, cv2.LINE_AA)
    found = recovery.recover(picture)
    np.testing.assert_allclose(found if found[0, 0] < 100 else found[::-1], corners, atol=3)


def test_most_rendered_views_are_recovered_to_within_a_few_pixels():
    random, right = np.random.default_rng(0), 0
    for _ in range(20):
        view = wire.random_view(wire.random_clip(random), random)
        found = wire.from_pixels(recovery.recover(wire.render(view, wire.THIN, random)))
        right += len(found) == 6 and any(np.abs(found[::way] - view[:, :2]).max() < 0.1 for way in (1, -1))
    assert right >= 13


def test_a_blank_picture_has_no_vertices():
    assert recovery.recover(np.zeros((50, 50), np.uint8)).shape == (0, 2)


def test_a_skeleton_is_thin_and_keeps_the_shape_in_one_piece_with_its_hole():
    ring = cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), 25, 1, 11)
    lines = recovery.skeleton(ring)
    assert cv2.connectedComponents(lines)[0] == 2
    assert cv2.connectedComponents(1 - lines, connectivity=4)[0] == 3
    assert not cv2.erode(lines, np.ones((2, 2), np.uint8)).any()


def test_angles_are_those_between_neighbouring_segments():
    points = np.array([[0, 0], [1, 0], [1, 1], [1, 2], [2, 1], [3, 1]], float)
    np.testing.assert_allclose(np.degrees(wire.segment_angles(points)), [90, 180, 45, 135])


def test_recognition_and_min_max_on_a_worked_example():
    errors = np.array([[[0.1, 0.9], [0.2, 0.2]], [[0.8, 0.5], [0.6, 0.1]]])
    assert judge(errors) == pytest.approx(
        {"recognition": 3.5 / 4, "min_max_mean": (0.6 / 0.2 + 0.2 / 0.5) / 2, "min_max_worst": 0.2 / 0.5}
    )
