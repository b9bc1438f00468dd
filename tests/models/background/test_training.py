from functools import cache

import pytest

from robosight.schemas.base import Rectangle
from tests.models.background.rig import HOME, SPOTS, WHOLE, frame, frames_it, moving, shot, still, taught_as, turning
from tests.models.datasets import loaded, named, saved, taught


@cache
def trained(way, names=("red",)):
    return taught([one for name in names for one in way(name)])


@pytest.mark.parametrize("names", [("red",), ("red", "blue")])
@pytest.mark.parametrize("way", [turning, moving, still])
def test_the_object_is_named_and_its_surroundings_are_not(way, names):
    classifier, _ = trained(way, names)
    assert named(classifier, shot(frame("red", 0 if way is still else 10), 99)) == "red"
    assert named(classifier, shot(frame(), 99)) is None
    assert named(classifier, shot(frame("green"), 99)) is None


@pytest.mark.parametrize("pictures", [1, 5])
def test_a_picture_of_a_small_object_does_not_name_its_background(pictures):
    frames = [frame("red", background=1 + n) for n in range(pictures)]
    classifier, report = taught(taught_as("red", frames), features="embedding", any_rotation=False)
    assert [named(classifier, shot(one, 99)) for one in (frame("red"), frame(), frame("green"))] == ["red", None, None]
    assert not any("fixed camera" in line for line in report.advice)


@pytest.mark.parametrize("settings", [{"features": "luminance"}, {"features": "spectrum"}, {"method": "sdfn"}])
@pytest.mark.parametrize("way", [turning, moving])
def test_features_of_the_whole_frame_do_not_name_the_empty_place(way, settings):
    assert named(taught(way("red"), **settings)[0], shot(frame(), 99)) is None


def test_the_report_and_the_answer_show_the_crop():
    classifier, report = trained(moving)
    assert report.chosen["fixed_backgrounds"] == 1
    assert any("fixed camera" in line for line in report.advice)
    assert frames_it(classifier.predict(shot(frame("red", 10, SPOTS[1]))).crop, SPOTS[1])


def test_a_box_and_the_crop_setting_win():
    box = Rectangle(10, 10, 200, 200)
    assert trained(moving)[0].predict(shot(frame("red")), box).crop == box
    classifier, report = taught(moving("red"), crop=WHOLE)
    assert classifier.predict(shot(frame("red"))).crop == WHOLE
    assert "fixed_backgrounds" not in report.chosen


def test_a_saved_model_keeps_its_background():
    classifier, _ = trained(moving)
    before, after = (one.predict(shot(frame("red", 10))) for one in (classifier, loaded(saved(classifier))))
    assert frames_it(after.crop, HOME)
    assert after.scores.tolist() == before.scores.tolist()
