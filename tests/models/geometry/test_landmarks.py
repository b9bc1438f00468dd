"""Telling a camera that has moved from a scene that has changed."""

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.geometry.landmarks import landmarks_of, shift_of, suffice
from tests.models.geometry.cell import LENS, textured, turned

TABLE = textured(0)


def shift(before, after):
    return shift_of(landmarks_of(ArrayPicture(before)), ArrayPicture(after))


def over(ground, other, rows, columns):
    pixels = ground.copy()
    pixels[slice(*rows), slice(*columns)] = other[slice(*rows), slice(*columns)]
    return pixels


@pytest.mark.parametrize("degrees", [(0.5, 0, 0), (0, -1, 0), (2, 2, 1), (0, 8, 0)])
def test_a_turn_is_measured_in_other_light_and_behind_parts(degrees):
    later = over(turned(TABLE, degrees), textured(1), (100, 400), (150, 450)) // 2
    assert shift(TABLE, later) == pytest.approx(LENS.fx * np.radians(np.linalg.norm(degrees[:2])), rel=0.2)


def test_a_roll_is_noticed_and_so_is_a_knock_under_a_clock_that_the_camera_draws():
    assert shift(TABLE, turned(TABLE, (0, 0, 2)))
    assert shift(*(over(view, textured(1), (0, 40), (0, 240)) for view in (TABLE, turned(TABLE, (1, 1, 0)))))


@pytest.mark.parametrize(
    "later",
    [
        TABLE // 4,
        turned(TABLE, (0.1, 0, 0)),
        np.zeros_like(TABLE),
        textured(1),
        over(TABLE, np.roll(TABLE, 12, axis=1), (40, 440), (0, 640)),
        over(TABLE, np.roll(TABLE, 6, axis=0), (0, 480), (0, 590)),
        TABLE[:240],
    ],
    ids=["dim", "a tremor", "dark", "covered", "a belt", "a tray", "another size"],
)
def test_a_scene_that_changes_before_a_still_camera_is_no_move(later):
    assert shift(TABLE, np.ascontiguousarray(later)) is None


def test_a_plain_table_says_nothing_and_nor_does_one_thing_on_it():
    plain = np.full_like(TABLE, 120)
    noisy = (plain + np.random.default_rng(0).normal(0, 3, plain.shape)).astype(np.uint8)
    assert [suffice(landmarks_of(ArrayPicture(view))) for view in (plain, noisy, TABLE)] == [False, False, True]
    thing = over(plain, TABLE, (140, 340), (170, 470))
    assert shift(thing, np.roll(thing, 10, axis=1)) is None
