"""Hand-eye calibration with noisy poses, and each of the mistakes that users make."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robosight.errors import BadInput
from robosight.models.geometry.hand_eye.from_poses import fit_poses
from robosight.models.geometry.hand_eye.from_touches import Contact, fit_touches
from robosight.models.geometry.lens import rays
from robosight.schemas.live.calibration_sessions import SessionSettings
from tests.models.geometry.cell import LENS, Cell, carried, motion, pixels_of
from tests.models.geometry.cell import OUTER_CORNERS as CORNERS

MOUNTINGS = ["fixed", "wrist"]
ORBIT = {"near": 0.6, "far": 0.6, "aside": (0, 0)}


def fitted(cell, taken, lens=LENS, **more):
    fit = fit_poses(taken, SessionSettings(kind="hand_eye", mounting=cell.mounting), LENS.size, lens, **more)
    return fit, cell.error_mm(fit.pose, partial(rays, fit.lens))


def with_arms(taken, change):
    return {number: (change(arm.copy()), seen) for number, (arm, seen) in taken.items()}


def scaled(factor, arm):
    arm[:3, 3] *= factor
    return arm


def scalar_first(arm):
    arm[:3, :3] = Rotation.from_quat(Rotation.from_matrix(arm[:3, :3]).as_quat(scalar_first=True)).as_matrix()
    return arm


@pytest.mark.parametrize(("mounting", "lens"), [("fixed", None), ("wrist", LENS)], ids=MOUNTINGS)
def test_the_camera_is_found_to_better_than_3_mm_and_the_error_is_of_the_arms_size(mounting, lens):
    cell = Cell(mounting, 7)
    fit, error = fitted(cell, cell.taken(16, tilt=30), lens)
    assert error < 2.5
    assert np.degrees(Rotation.from_matrix((np.linalg.inv(cell.camera) @ fit.pose)[:3, :3]).magnitude()) < 0.5
    assert 0.7 < np.sqrt(np.mean([row.error_mm**2 for row in fit.errors])) < 2.5
    assert all(row.used for row in fit.errors)
    if mounting == "wrist":
        assert fit.table.normal @ (0.45, 0, 0.02) + fit.table.offset == pytest.approx(0, abs=0.002)


def test_poses_taken_while_moving_are_named_and_left_out():
    cell = Cell("wrist", 1)
    taken = cell.taken()
    for number, slip in {3: motion(shift=(0.012, 0, 0)), 8: motion((20, 0, 0), (0.1, 0, 0))}.items():
        taken[number] = (taken[number][0] @ slip, taken[number][1])
    fit, error = fitted(cell, taken)
    assert [row.number for row in fit.errors if not row.used] == [3, 8]
    assert any("View 3 was left out" in note for note in fit.notes)
    assert error < 3


@pytest.mark.parametrize(
    ("mounting", "before", "words"), [("fixed", 6, "between views 6 and 7"), ("wrist", 10, "11 and 12")]
)
def test_a_board_that_moved_is_named_with_the_moment(mounting, before, words):
    cell = Cell(mounting, 2)
    taken = cell.taken(before)
    cell.board = cell.board @ motion(shift=(0.012, 0, 0))
    taken |= {before + number: pair for number, pair in cell.taken(12 - before).items()}
    with pytest.raises(BadInput, match=words) as refusal:
        fitted(cell, taken)
    assert refusal.value.code == "board_moved"


def test_near_views_and_then_far_ones_are_not_taken_for_a_move():
    cell = Cell("wrist", 3)
    near, far = (cell.taken(9, noise=0.02, near=metres, far=metres, aside=(0, 0)) for metres in (0.4, 0.47))
    assert fitted(cell, near | {9 + number: pair for number, pair in far.items()})[1] < 3


@pytest.mark.parametrize("mounting", MOUNTINGS)
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.linalg.inv, "^The poses are inverted"),
        (scalar_first, "order w, x, y, z"),
        (partial(scaled, 100), "in centimetres"),
        (partial(scaled, 1 / 0.0254), "in inches"),
        (lambda arm: arm @ motion(np.sin(arm[:3, 3] * 1000) * 40), "No place of the camera fits"),
    ],
)
def test_poses_that_mean_something_else_are_named(mounting, change, words):
    cell = Cell(mounting, 4)
    with pytest.raises(BadInput, match=words):
        fitted(cell, with_arms(cell.taken(), change))


@pytest.mark.parametrize("mounting", MOUNTINGS)
def test_the_wrong_mounting_is_named(mounting):
    taken = Cell(mounting, 5).taken()
    with pytest.raises(BadInput, match=f"those of a {mounting} camera"):
        fitted(Cell(*{*MOUNTINGS} - {mounting}), taken)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"count": 0}, "Add 8 or more poses"),
        ({"count": 6}, "Add 2 or more poses"),
        ({"tilt": 0, "turn": 0}, "hardly turns"),
        ({"tilt": 0}, "only about the base's z axis.* about x and y.*four axes"),
        (ORBIT, "10 cm nearer"),
        ({"printed": 0.97}, r"squares are 3(3\.9|4\.0) mm and not 35"),
    ],
)
def test_poses_that_cannot_give_the_answer_are_refused_with_what_is_missing(how, words):
    cell = Cell("wrist", 6)
    with pytest.raises(BadInput, match=words):
        fitted(cell, cell.taken(**how))


def test_a_board_that_was_measured_need_not_travel():
    cell = Cell("wrist", 6)
    assert fitted(cell, cell.taken(**ORBIT), measured=True)[1] < 3


def test_a_stored_lens_that_is_not_the_cameras_is_named():
    cell = Cell("fixed", 8)
    with pytest.raises(BadInput, match="stored lens does not fit"):
        fitted(cell, cell.taken(), LENS.model_copy(update={"distortion": ()}))


SPREAD = np.array([(x, y, 0.02) for x in (0.3, 0.6) for y in (-0.2, 0.03, 0.3)])


def touched(cell, points, positions, by_pixel=False):
    seen = carried(np.linalg.inv(cell.camera), points)
    seen = pixels_of(seen) + cell.random.normal(0, 0.5, (len(seen), 2)) if by_pixel else seen
    positions = positions + cell.random.normal(0, 0.0003, positions.shape)
    contacts = {number: Contact(*pair, np.eye(4)) for number, pair in enumerate(zip(positions, seen, strict=True), 1)}
    return fit_touches(contacts, SessionSettings(kind="touch", mounting="fixed"), LENS)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("by_pixel", [False, True])
def test_touches_give_the_camera_and_the_table(seed, by_pixel):
    cell, points = Cell("fixed", seed), SPREAD if by_pixel else CORNERS
    fit = touched(cell, points, points, by_pixel)
    along = rays(LENS, pixels_of(carried(np.linalg.inv(cell.camera), SPREAD))) @ fit.pose[:3, :3].T
    found = fit.pose[:3, 3] + along * (0.02 - fit.pose[2, 3]) / along[:, 2:]
    assert np.abs(found - SPREAD).max() < 0.002
    assert "two heights" in fit.notes[0] if by_pixel else cell.error_mm(fit.pose, partial(rays, LENS)) < 3
    assert fit.table.normal @ (0.45, 0.05, 0.12) + fit.table.offset == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("points", "positions", "words"),
    [
        (CORNERS[:3], CORNERS[:3], "Touch 1 more"),
        (np.linspace(*CORNERS[:2], 5), np.linspace(*CORNERS[:2], 5), "one line"),
        (CORNERS, CORNERS * 0.96, r"squares are 33\.\d"),
        (CORNERS, CORNERS * 100, "centimetres"),
        (CORNERS, CORNERS[[1, 0, 3, 2]], "under the table"),
        (CORNERS, CORNERS[[1, 2, 3, 0]], "belongs to its mark"),
        (SPREAD, SPREAD + np.outer(np.arange(6) == 4, (0.02, 0, 0)), "Touch 5 is"),
        (SPREAD, SPREAD * 100, "in metres"),
    ],
)
def test_touches_that_would_send_an_arm_astray_are_refused(points, positions, words):
    with pytest.raises(BadInput, match=words):
        touched(Cell("fixed"), points, positions, by_pixel=points is SPREAD)
