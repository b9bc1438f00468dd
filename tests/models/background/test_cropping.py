from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.features.background.alignment import Aligner
from robosight.models.features.background.cropping import Backgrounds, framed
from robosight.models.features.background.subtraction import thumbnail, thumbnail_size
from robosight.models.synthetic.tabletop import paste
from robosight.models.training.background.distractors import empty_places
from robosight.models.training.background.fitting import background_advice, fit_backgrounds, object_box
from robosight.models.training.background.views import SAMPLE
from robosight.models.training.context import TrainingContext
from robosight.schemas.base import Rectangle
from tests.models.background.rig import (
    HOME,
    SIZE,
    SPOTS,
    WHOLE,
    frame,
    frames_it,
    ground,
    moving,
    shot,
    sprite,
    still,
    taught_as,
    turning,
)
from tests.models.datasets import example, shots

LEFT, RIGHT = SPOTS[6], SPOTS[7]
CHANGES = {
    "none": lambda pixels: pixels,
    "half gain": lambda pixels: pixels * 0.5,
    "high gain": lambda pixels: pixels * 1.5,
    "warm": lambda pixels: pixels * (1.2, 1, 0.75),
    "shadow": lambda pixels: pixels * np.where(np.arange(SIZE[0]) < 110, 0.5, 1)[:, None],
    "noise": lambda pixels: pixels + np.random.default_rng(0).normal(0, 8, pixels.shape),
    "bump": lambda pixels: np.pad(pixels, ((3, 0), (4, 0), (0, 0)), "edge")[:-3, :-4],
}


def fitted(examples):
    return fit_backgrounds(examples, TrainingContext())


@cache
def usual(way, background=1):
    return fitted(way("red", background=background))


@pytest.mark.parametrize("background", [0, 1, 2])
@pytest.mark.parametrize("way", [turning, moving])
@pytest.mark.parametrize("change", CHANGES)
def test_the_object_is_found_in_any_light(way, change, background):
    crop = usual(way, background).crop(shot(CHANGES[change](frame("red", 20, background=background))))
    assert frames_it(crop, HOME)


@pytest.mark.parametrize("change", CHANGES)
def test_light_alone_is_no_object(change):
    assert usual(moving).crop(shot(CHANGES[change](frame()))) == WHOLE


def test_an_object_that_left_its_spot_is_followed():
    assert frames_it(usual(turning).crop(shot(frame("red", 20, SPOTS[1]))), SPOTS[1])


@pytest.mark.parametrize("background", [0, 1])
def test_an_object_that_only_shifts_is_not_taken_for_a_bumped_camera(background):
    spots = [HOME._replace(x=HOME.x + x, y=HOME.y + y) for x in (-4, 0, 4) for y in (-4, 0, 4)]
    found = fitted(taught_as("red", [frame("red", at=spot, background=background) for spot in spots]))
    assert frames_it(found.crop(shot(frame("red", background=background), 99)), HOME)


@pytest.mark.parametrize("way", [turning, moving])
def test_a_bystander_is_left_out(way):
    pixels = frame("red", 20)
    paste(pixels, sprite("blue", 0, 70), Rectangle(240, 10, 70, 70))
    assert frames_it(usual(way).crop(shot(pixels)), HOME)


def test_the_object_is_sought_before_other_backgrounds():
    assert frames_it(usual(turning).crop(shot(frame("red", 20, background=3))), HOME)
    assert frames_it(usual(moving).crop(shot(frame("red", 20, LEFT, background=0))), LEFT)


def test_another_resolution_of_the_camera_is_cropped_alike():
    crop = usual(moving).crop(shot(cv2.resize(frame("red", 20), None, fx=3, fy=3)))
    assert frames_it(crop, Rectangle(*(3 * n for n in HOME)))


def test_a_picture_of_another_shape_stays_whole():
    assert usual(moving).crop(shot(frame("red")[:, :240])) == (0, 0, 240, 240)


@pytest.mark.parametrize("background", [0, 1, 2])
def test_still_objects_are_found_by_each_other(background):
    found = fitted(still("red", at=LEFT, background=background) + still("blue", at=RIGHT, background=background))
    for name, spot in (("red", LEFT), ("blue", RIGHT), ("blue", LEFT)):
        assert frames_it(found.crop(shot(frame(name, at=spot, background=background))), spot)
    assert found.crop(shot(ground(background))) == WHOLE


def test_a_still_object_is_found_on_a_plain_ground():
    assert frames_it(usual(still, 0).crop(shot(frame("red", background=0))), HOME)


def test_when_nothing_moves_any_change_is_looked_at():
    found = usual(still)
    assert found.crop(shot(frame("red"), 9)) == WHOLE
    assert found.crop(shot(frame("red", 8, HOME._replace(x=HOME.x + 4)))) == WHOLE
    assert frames_it(found.crop(shot(frame())), HOME)
    assert frames_it(found.crop(shot(frame("blue"))), HOME)
    assert "Nothing moves" in background_advice(found)[0]


@cache
def far_apart():
    return taught_as("red", [frame("red", background=n) for n in range(1, 9)])


@pytest.mark.parametrize("others", [0, SAMPLE])
def test_each_of_many_backgrounds_is_known_without_its_object(others):
    crops = [example(np.full((8, 8, 3), n, np.uint8), f"a{n}") for n in range(others)]
    found = Backgrounds.restore(fitted(far_apart() + crops).state())
    for number in range(1, 9):
        assert found.crop(shot(frame("red", background=number), 99)) == WHOLE
        assert frames_it(found.crop(shot(frame(background=number))), HOME)
    assert found.crop(shot(frame("red", background=9))) == WHOLE


@pytest.mark.parametrize("change", CHANGES)
def test_a_background_of_one_picture_is_known_in_any_light(change):
    assert frames_it(fitted(far_apart()).crop(shot(CHANGES[change](frame()))), HOME)


def test_a_scene_that_is_as_it_was_taught_is_not_compared_in_full_but_a_faint_small_change_is():
    scenes, pixels = fitted(far_apart()).scenes, frame("red")
    assert not scenes.may_have_changed(thumbnail(shot(pixels, 99)))
    pixels[20:30, 20:30] += np.where(pixels[20:30, 20:30] < 128, 15, -15).astype(pixels.dtype)
    assert scenes.may_have_changed(thumbnail(shot(pixels, 99)))


def test_two_pictures_of_one_background_are_both_left_whole():
    pair = [frame("red", at=spot, background=9) for spot in (LEFT, RIGHT)]
    found = fitted(far_apart() + taught_as("red", pair))
    assert [found.crop(shot(one, 99)) == WHOLE for one in (*pair, frame(background=9))] == [True, True, False]


@pytest.mark.parametrize("name", ["scenes.sizes", "scenes.files"])
def test_malformed_scenes_are_refused(name):
    state = fitted(far_apart()).state()
    with pytest.raises(ValueError, match="malformed"):
        Backgrounds.restore({**state, name: np.ones_like(state[name])})


def test_a_highlight_is_not_taken_for_a_still_object():
    pixels = cv2.circle(frame("red"), (40, 40), 25, (255, 255, 255), cv2.FILLED)
    found = fitted(taught_as("red", [pixels * gain for gain in (0.96, 1, 1.04, 1.08, 1.12)]))
    assert found.crop(shot(pixels, 9)) == WHOLE


def test_a_picture_of_the_empty_place_reveals_a_still_object():
    assert frames_it(fitted(still("red") + taught_as(None, [frame()])).crop(shot(frame("red"))), HOME)


def test_the_empty_place_may_be_a_label():
    examples = moving("red") + taught_as("empty", [frame()] * 5)
    found = fitted(examples)
    assert found.crop(shot(frame(), 9)) != WHOLE
    assert empty_places(examples, found, TrainingContext()) == []


def test_a_gap_in_a_rack_is_not_passed_over():
    def rack(*filled):
        pixels = frame(background=0)
        for slot in filled:
            paste(pixels, sprite("red", 0, 56), SPOTS[6 + slot])
        return pixels

    found = fitted(taught_as("full", [rack(0, 1, 2)] * 5) + taught_as("short", [rack(1, 2)] * 5))
    assert frames_it(found.crop(shot(rack(0, 1, 2))), SPOTS[6])
    assert frames_it(found.crop(shot(rack(0, 2))), SPOTS[7])


def test_an_example_that_shows_nothing_does_not_teach_the_empty_place():
    slip = taught_as("red", [frame()])[0]
    found = fitted([*moving("red"), slip])
    assert found.crop(slip.load()) == WHOLE
    assert object_box(slip, found, TrainingContext()) is not None


def test_labels_that_differ_in_size_keep_it():
    small, large = Rectangle(140, 100, 40, 40), Rectangle(128, 88, 64, 64)
    found = fitted(turning("red", "small", at=small) + turning("red", "large", at=large))
    widths = [found.crop(shot(frame("red", 20, at))).width for at in (small, large)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def test_labels_that_differ_in_position_keep_it():
    found = fitted(turning("red", "left", at=SPOTS[6]) + turning("red", "middle", at=SPOTS[8]))
    assert found.crop(shot(frame("red", 20, SPOTS[6]))) == found.crop(shot(frame("red", 20, SPOTS[8])))
    assert frames_it(found.crop(shot(frame("blue", 20, SPOTS[6]))), SPOTS[6])


def test_a_second_place_and_close_ups_cost_the_first_nothing():
    close_ups = taught_as("red", [sprite("red", turn, 200)[..., :3] for turn in range(0, 360, 30)])
    found = fitted(turning("red") + moving("red", background=2)[:3] + close_ups)
    for background in (1, 2):
        assert frames_it(found.crop(shot(frame("red", 20, background=background))), HOME)
    assert object_box(close_ups[0], found, TrainingContext()) is None


def test_close_ups_other_scenes_and_boxed_examples_have_no_background():
    assert not fitted(turning("red", at=Rectangle(45, 5, 230, 230), background=0)).places
    assert not fitted(taught_as("red", [frame("red", background=n) for n in range(1, 9)])).places
    assert not fitted([replace(one, box=HOME) for one in turning("red")]).places


@pytest.mark.parametrize("names", [("bolt", "key", "cone"), ("ball", "mug", "bolt"), ("can",), ("nut",)])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_close_up_is_not_taken_for_the_background(names, count):
    assert not fitted(shots(names, range(count))).places


def test_a_part_on_a_tray_is_found():
    def on_tray(turn):
        pixels = cv2.rectangle(frame(background=0), (60, 30), (260, 210), (40, 50, 60), cv2.FILLED)
        paste(pixels, sprite("red", turn, HOME.width), HOME)
        return pixels

    assert frames_it(fitted(taught_as("red", map(on_tray, range(0, 360, 40)))).crop(shot(on_tray(20))), HOME)


def test_the_order_of_teaching_changes_nothing():
    examples = turning("red") + moving("blue")
    one, other = fitted(examples).state(), fitted(examples[::-1]).state()
    assert one.keys() == other.keys()
    assert all(np.array_equal(one[name], other[name]) for name in one)


def test_another_object_moves_few_crops_and_reads_only_its_own_pictures():
    context, examples = TrainingContext(), moving("red") + moving("blue")
    before = fit_backgrounds(examples, context)
    unreadable = [replace(one, load=None) for one in examples]
    after = fit_backgrounds(unreadable + moving("green"), context)
    assert sum(object_box(one, before, context) == object_box(one, after, context) for one in unreadable) >= 15


def test_examples_are_cropped_as_requests_are():
    for one in moving("red"):
        assert object_box(one, usual(moving), TrainingContext()) == usual(moving).crop(one.load())


def test_distractors_show_none_of_the_object():
    empty = empty_places(moving("red", background=0), usual(moving, 0), TrainingContext())
    assert len(empty) > 10
    assert all(one.label is None and one.load().rgb(box=one.box).min() > 100 for one in empty)


def test_saved_backgrounds_crop_alike():
    picture = shot(frame("red", 20))
    assert Backgrounds.restore(usual(turning).state()).crop(picture) == usual(turning).crop(picture)
    assert Backgrounds.restore(Backgrounds().state()).crop(picture) == WHOLE


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("pixels", np.zeros((96, 4000, 3), np.uint8)),
        ("hidden", np.array([[5.0, 5, 5, 500]])),
        ("looks", np.zeros((9, 3), np.float32)),
        ("spans", np.full((9, 4), np.inf)),
    ],
)
def test_a_malformed_background_is_refused(name, value):
    with pytest.raises(ValueError, match="malformed"):
        Backgrounds.restore({**usual(turning).state(), f"0.{name}": value})


@pytest.mark.parametrize("seed", range(5))
def test_a_bump_is_measured(seed):
    shift = np.random.default_rng(seed).uniform(-5, 5, 2)
    bumped = cv2.warpAffine(frame("red"), np.c_[np.eye(2), shift], SIZE, borderMode=cv2.BORDER_REFLECT)
    motion = Aligner(thumbnail(shot(frame()))).motion(thumbnail(shot(bumped * 0.7)))
    assert motion @ (64, 48, 1) - (64, 48) == pytest.approx(shift * 128 / SIZE[0], abs=0.25)


def test_a_crop_lies_in_the_picture_and_holds_the_middle_of_its_box():
    random = np.random.default_rng(0)
    for _ in range(500):
        size = tuple(random.integers(1, 3000, 2).tolist())
        cells = np.array(thumbnail_size(size))
        corner = random.integers(cells)
        box = np.r_[corner, random.integers(corner, cells) + 1].astype(float)
        crop, middle = np.array(framed(box, size)), (box[:2] + box[2:]) / 2 * size / cells
        assert (crop >= (0, 0, 1, 1)).all()
        assert (crop[:2] + crop[2:] <= size).all()
        assert (np.abs(middle - crop[:2] - crop[2:] / 2) <= crop[2:] / 2 + 1).all()


@pytest.mark.parametrize("size", [(320, 240), (2000, 3), (3, 2000), (200, 200)])
@pytest.mark.parametrize("level", [0, 255])
def test_blank_and_thin_pictures_stay_whole(size, level):
    pixels = np.full((*size[::-1], 3), level, np.uint8)
    found = fitted(taught_as("blank", [pixels] * 3) + moving("red"))
    assert found.crop(ArrayPicture(pixels)) == (0, 0, *size)
