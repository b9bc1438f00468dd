"""Table coordinates, against a pinhole camera that looks down at a slant."""

import math

import cv2
import numpy as np
import pytest

from robosight.errors import BadInput, Conflict
from robosight.models.detection.homography import fit_table, on_table
from robosight.models.geometry.view import view_of
from robosight.schemas.live.calibration import Calibration, Lens, TablePoints

SIZE = (640, 480)
MARKS = np.array([(-200, -150), (200, -150), (200, 150), (-200, 150), (30, 10), (-90, 60)], float)


def seen(points, tilt, k1=0):
    lens = np.array([[600, 0, 320], [0, 600, 240], [0, 0, 1.0]])
    space = np.c_[points, np.zeros(len(points))]
    return cv2.projectPoints(space, np.array(tilt), np.array([0, 0, 900.0]), lens, np.array([k1, k1 * k1, 0, 0.0]))[
        0
    ].reshape(-1, 2)


def fitted(pixels, table, lens=None, units="mm"):
    pairs = [{"pixel": tuple(p), "table": tuple(t)} for p, t in zip(pixels, table, strict=True)]
    return fit_table("top", TablePoints(points=pairs, units=units), SIZE, lens)


@pytest.mark.parametrize("seed", range(10))
def test_places_and_angles_come_back_through_any_camera(seed):
    random = np.random.default_rng(seed)
    # Half of the tables have y towards the camera, and some have a distant origin or are in metres.
    tilt = random.uniform(-0.6, 0.6, 3) + np.array([math.pi * (seed % 2), 0, 0])
    origin, unit = random.choice([0, 1e7]), random.choice([1, 1e-3])
    marks = MARKS[: 4 + seed % 3]
    fit = fitted(seen(marks, tilt), (marks + origin) * unit)
    place, angle = random.uniform(-150, 150, 2), random.uniform(1, 179)
    tail, head = seen([place, place + 40 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])], tilt)
    pose = on_table(fit, tuple(tail), math.degrees(math.atan2(tail[1] - head[1], head[0] - tail[0])) % 180)
    assert np.array([pose.x, pose.y]) / unit - origin == pytest.approx(place, abs=0.01)
    assert pose.angle == pytest.approx(angle, abs=0.02)


def test_nothing_lies_beyond_the_horizon():
    fit = fitted([(300, 200), (340, 200), (640, 400), (0, 400)], MARKS[:4])
    assert on_table(fit, (320, 100), None) is None
    assert on_table(fit, (320, 300), None).angle is None


PIXELS = seen(MARKS, (0.3, 0.1, 0))


@pytest.mark.parametrize(
    ("pixels", "table", "cause"),
    [
        ([(10, 10), (200, 200), (400, 400), (50, 300)], MARKS[:4], "one line"),
        (PIXELS[:4], [(0, 0), (1, 0), (2, 0), (3, 0)], "one line"),
        (PIXELS[[0, 1, 2, 2]], MARKS[[0, 1, 2, 2]], "one line"),
        ([(5, 5)] * 4, MARKS[:4], "one line"),
        (PIXELS[:4], MARKS[[0, 1, 3, 2]], "order"),
        (PIXELS, [*MARKS[:4], (130, 10), MARKS[5]], "Pair 5"),
        (PIXELS * 3, MARKS, "outside"),
        (PIXELS, MARKS * 1e300, "too large"),
    ],
)
def test_points_that_would_send_an_arm_astray_are_refused(pixels, table, cause):
    with pytest.raises(BadInput, match=cause):
        fitted(pixels, table)


@pytest.mark.parametrize(("pair", "slip"), [*enumerate([(20, 0), (0, -20)] * 3), (1, (3600, 0)), (2, (-400, 0))])
def test_a_mistyped_pair_is_named_even_at_a_corner(pair, slip):
    typed = MARKS.copy()
    typed[pair] += slip
    with pytest.raises(BadInput, match=f"^Pair {pair + 1} is"):
        fitted(PIXELS, typed)
    with pytest.raises(BadInput) as refusal:  # With whole pixels, two opposite corners can look equally guilty.
        fitted(PIXELS.round(), typed)
    assert pair + 1 in refusal.value.more["pairs"][:2]


@pytest.mark.parametrize("seed", range(12))
def test_honest_noise_and_ordinary_distortion_are_accepted(seed):
    random = np.random.default_rng(seed)
    marks = 1.6 * np.vstack([MARKS, random.uniform(-150, 150, (30, 2))])[: (5, 6, 9, 36)[seed % 4]]
    pixels = seen(marks, random.uniform(-0.15, 0.15, 3), k1=(0, -0.1, -0.3)[seed % 3])
    assert max(fitted(pixels + random.normal(0, 1, pixels.shape), marks).errors) < 15


@pytest.mark.parametrize("tilt", [(0.3, 0.1, 0), (math.pi - 0.3, 0.1, 0)], ids=["z down", "z up"])
def test_with_a_lens_typed_marks_lose_its_distortion_and_give_the_tables_plane(tilt):
    lens = Lens(size=SIZE, fx=600, fy=600, cx=319.5, cy=239.5, distortion=(-0.3, 0.09, 0, 0))
    fit = fitted(seen(MARKS[:4], tilt, -0.3), MARKS[:4] / 25.4, lens, "inches")
    (pixel,) = seen([(100, 40)], tilt, -0.3)
    pose = on_table(fit, tuple(pixel), None)
    assert (pose.x * 25.4, pose.y * 25.4) == pytest.approx((100, 40), abs=0.01)
    view = view_of(Calibration(table=fit), lens=lens)
    (ray,) = view.rays([pixel])
    assert (view.frame_id, view.table.offset > 0) == ("table", True)
    point = ray * -view.table.offset / (view.table.normal @ ray)
    assert view.pose @ (*point, 1) == pytest.approx((0.1, 0.04, 0, 1), abs=1e-5)
    assert view_of(Calibration(table=fit.model_copy(update={"units": "studs"})), lens=lens).frame_id == "camera"
    with pytest.raises(Conflict, match="axes are square"):
        view_of(Calibration(table=fitted(seen(MARKS, tilt), MARKS * (1, 2))), lens=lens)
