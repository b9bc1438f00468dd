"""Rays through a lens, and a lens from views of the board."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robosight.errors import BadInput
from robosight.models.geometry.board import Sighting
from robosight.models.geometry.lens import project, rays
from robosight.models.geometry.lens_fit import fit_lens, missing_for_lens
from robosight.models.geometry.poses import inverse, to_matrix, to_pose
from robosight.schemas.live.calibration import Pose
from tests.models.geometry.cell import LENS, matrix_of, motion, pixels_of, shown, sighting


def views(seed, count=12, **how):
    random = np.random.default_rng(seed)
    how = {"tilt": 35, "near": 0.4, "far": 0.6, "aside": (0.3, 0.22)} | how
    return {number: sighting(shown(random, **how), random, noise=0.1) for number in range(1, count + 1)}


@settings(max_examples=30)
@given(st.floats(-0.3, 0.2), st.floats(-0.5, 0.5), st.floats(-0.4, 0.4), st.booleans())
def test_a_pixels_ray_leads_to_the_point_that_it_shows(k1, x, y, pinhole):
    lens = LENS.model_copy(update={"distortion": () if pinhole else (k1, k1 * k1, 0.002, -0.001)})
    pixels = pixels_of([(2 * x, 2 * y, 2)], lens)
    assert rays(lens, pixels)[0] == pytest.approx((x, y, 1), abs=1e-6)
    assert project(lens, [(x, y, 1)]) == pytest.approx(pixels)


def test_a_pixel_beyond_where_the_distortion_turns_back_has_no_ray():
    found = rays(LENS.model_copy(update={"distortion": (-0.5, 0, 0, 0)}), [(400, 300), (639, 479)])
    assert np.isnan(found[:, 0]).tolist() == [False, True]


@settings(max_examples=30)
@given(st.lists(st.floats(-180, 180), min_size=6, max_size=6))
def test_a_pose_survives_matrices_and_text(numbers):
    matrix = motion(numbers[:3], np.divide(numbers[3:], 100))
    pose = Pose.model_validate(str(to_pose(matrix)))
    assert matrix_of(pose) == pytest.approx(matrix)
    assert inverse(to_matrix(pose)) @ matrix == pytest.approx(np.eye(4))


@pytest.mark.parametrize("seed", range(2))
def test_a_lens_comes_back_without_the_view_of_a_bent_board(seed):
    taken = views(seed)
    points, pixels = taken[5]
    taken[5] = Sighting(points, pixels + 400 * (points[:, 1:2] - 0.09) ** 2)
    fit = fit_lens(taken, LENS.size)
    assert [row.number for row in fit.errors if not row.used] == [5]
    assert (fit.lens.fx, fit.lens.fy) == pytest.approx((600, 602), rel=0.004)
    assert (fit.lens.cx, fit.lens.cy) == pytest.approx((324, 236), abs=5)
    assert fit.lens.distortion[0] == pytest.approx(-0.18, abs=0.01)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"count": 0}, "Show the board in the middle"),
        ({"count": 3}, "cannot determine"),
        ({"tilt": 2}, "tilted by 30 degrees"),
        ({"aside": (0, 0), "near": 0.6, "far": 0.7}, "upper left, upper right, lower left and lower right corners"),
        ({"near": 1.3, "far": 1.5}, "Bring it nearer"),
    ],
)
def test_views_that_cannot_determine_the_lens_are_refused_with_what_to_add(how, words):
    with pytest.raises(BadInput, match=words):
        fit_lens(views(0, **how), LENS.size)


def test_guidance_names_the_corners_that_no_board_has_reached():
    every = [*views(0, 40, aside=(0.36, 0.28)).values()]
    assert missing_for_lens(every, LENS.size) is None
    assert "upper left and lower left" in missing_for_lens([v for v in every if v.pixels[:, 0].min() > 200], LENS.size)
