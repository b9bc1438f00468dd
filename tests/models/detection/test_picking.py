"""What a robot needs of a default model: each part once, its pose and size, and word of what it was never taught."""

from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.errors import TooLarge
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection import detector
from robosight.models.detection.base import Detection, evidence_for
from robosight.models.detection.patches import head
from robosight.models.detection.patches.reader import Reader
from robosight.models.train import train
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.base import LabelledBox, Rectangle
from robosight.schemas.trainings.training import TrainSettings
from tests.models.datasets import CONTEXT
from tests.models.detection.parts import COLOURS, belt, between, corners

CLOSE_UPS = [
    Example(n, f"{n}.png", name, f"part{n}", partial(belt, [(name, 80, 80, degrees)], (160, 160), n))
    for n, (name, degrees) in enumerate((name, degrees) for name in ("bolt", "bar") for degrees in (0, 50, 110))
]
PARTS = [("bolt", 100, 90, 200), ("bar", 360, 100, 75), ("bolt", 340, 270, 20)]


def scene(number, parts):
    boxes = [Rectangle(*cv2.boundingRect(corners(*part).astype(np.float32))) for part in parts]
    objects = [LabelledBox(label=part[0], box=box) for part, box in zip(parts, boxes, strict=True)]
    return Scene(number, f"{number}.png", f"belt{number}", partial(belt, parts), objects)


@cache
def trained(with_scene, features):
    scenes = [scene(9, [("bolt", 150, 200, 60), ("bar", 350, 150, 10)])] * with_scene
    return train(
        Dataset(CLOSE_UPS, scenes),
        TrainSettings(features=features, any_rotation=False if features == "auto" else None),
        CONTEXT,
    )


def nearest(found, part):
    return min(found, key=lambda one: np.hypot(one.center[0] - part[1], one.center[1] - part[2]))


@pytest.mark.parametrize("with_scene", [False, True], ids=["close-ups", "and a scene"])
def test_each_part_has_its_heading_its_size_and_its_outline(with_scene):
    model, report = trained(with_scene, "auto")
    found = model.detect(belt(PARTS), DetectOptions())
    assert len(found) == len(PARTS)
    assert report.detection.references["bolt"].name == "0.png"
    for part in PARTS:
        one, is_bolt = nearest(found, part), part[0] == "bolt"
        assert one.label == part[0]
        assert (one.length, one.width) == pytest.approx((120 if is_bolt else 100, 30), rel=0.03)
        assert between(one.heading, part[3]) < 3 if is_bolt else one.heading is None
        truth = corners(*part).astype(np.float32)
        assert max(abs(cv2.pointPolygonTest(truth, corner, measureDist=True)) for corner in one.outline) < 2


def test_a_scene_that_was_already_read_rightly_leaves_the_reader_as_it_was():
    before, after = (trained(with_scene, "auto")[0].detector.heads["patches"].reader for with_scene in (False, True))
    assert np.array_equal(before.layer.weights, after.layer.weights)
    assert np.array_equal(before.gallery.descriptors, after.gallery.descriptors)


@pytest.mark.parametrize("degrees", [0, 45])
def test_two_parts_five_pixels_apart_are_two(degrees):
    x, y = 35 * np.sin(np.radians(degrees)), 35 * np.cos(np.radians(degrees))
    parts = [("bar", 220, 160, degrees), ("bar", 220 + x, 160 + y, degrees)]
    found = trained(False, "auto")[0].detect(belt(parts), DetectOptions())
    assert [one.clearance for one in found] == pytest.approx([5, 5], abs=1)
    for part in parts:
        assert nearest(found, part).center == pytest.approx(part[1:3], abs=1)


def test_two_bolts_that_cross_are_two():
    parts = [("bolt", 240, 180, 30), ("bolt", 240, 180, 115)]
    found = trained(False, "auto")[0].detect(belt(parts), DetectOptions())
    assert sorted(one.angle for one in found) == pytest.approx([30, 115], abs=3)
    assert [one.clearance for one in found] == [0, 0]


@pytest.mark.parametrize("features", ["auto", "embedding"])
def test_an_untaught_part_is_reported_only_on_request_and_an_empty_belt_never(features):
    model, picture = trained(False, features)[0], belt([PARTS[1], ("tag", 130, 240, 15)])
    assert [one.label for one in model.detect(picture, DetectOptions())] == ["bar"]
    bar, thing = model.detect(picture, DetectOptions(unknown=True))
    assert (bar.label, thing.label, thing.heading) == ("bar", None, None)
    assert thing.center == pytest.approx((130, 240), abs=6)
    assert model.detect(belt([]), DetectOptions(unknown=True)) == []


def test_on_the_taught_belt_another_shape_in_a_taught_colour_is_unknown(monkeypatch):
    monkeypatch.setitem(COLOURS, "tag", COLOURS["bar"])
    monkeypatch.setitem(COLOURS, "bracket", COLOURS["bolt"])
    picture = belt([PARTS[1], ("tag", 130, 240, 15), ("bracket", 120, 90, 40)])
    found = trained(False, "auto")[0].detect(picture, DetectOptions(unknown=True))
    assert [one.label for one in found] == ["bar", None, None]


@pytest.mark.parametrize(("evidence", "named", "passes"), [(0.5, True, True), (0.19, True, False), (0, False, False)])
def test_what_only_just_reads_as_a_label_needs_the_word_of_classify(evidence, named, passes, monkeypatch):
    monkeypatch.setattr(Reader, "levels", lambda *_: np.array([1.2, 0]))
    monkeypatch.setattr(head, "evidence_for", lambda *_: evidence)
    model, picture = trained(False, "auto")[0], belt(PARTS[1:2])
    assert [one.label for one in model.detect(picture, DetectOptions())] == ["bar"] * named
    assert [one.label for one in model.detect(picture, DetectOptions(unknown=True))] == ["bar" if passes else None]


def test_classify_has_evidence_for_a_taught_part_and_little_for_another():
    classifier, picture = trained(False, "auto")[0].classifier, belt([PARTS[1], ("bracket", 120, 90, 40)])
    bar, other = (Detection(0, 1, np.array(box, float)) for box in ((332, 48, 56, 104), (63, 33, 114, 86)))
    assert evidence_for(classifier, picture, bar) > 0.4 > 0.2 > evidence_for(classifier, picture, other)


def test_a_hard_shadow_is_no_part_of_a_size():
    def mask(shift):
        points = np.rint(corners("bar", 240 + shift, 180 + shift, 20)).astype(np.int32)
        return cv2.fillPoly(np.zeros((360, 480), np.uint8), [points], [1]) > 0

    pixels = belt([("bar", 240, 180, 20)]).rgb()
    pixels[np.any([mask(shift) for shift in range(9)], axis=0) & ~mask(0)] //= 4
    (found,) = trained(False, "auto")[0].detect(ArrayPicture(pixels), DetectOptions())
    assert (found.length, found.width) == pytest.approx((100, 30), abs=2)


def test_more_objects_than_the_limit_are_refused_and_not_cut_short(monkeypatch):
    monkeypatch.setattr(detector, "MOST_OBJECTS", 2)
    with pytest.raises(TooLarge, match="more than 2 objects"):
        trained(False, "auto")[0].detect(belt(PARTS), DetectOptions())


def test_the_detector_reads_no_close_up_again_when_an_object_is_added():
    def unreadable():
        raise AssertionError("it was read again")

    known = [replace(example, load=unreadable) if example.id else example for example in CLOSE_UPS]
    tag = Example(7, "tag.png", "tag", "tag", partial(belt, [("tag", 80, 80, 0)], (160, 160)))
    trained(False, "auto")
    model, _ = train(Dataset([*known, tag]), TrainSettings(any_rotation=False), CONTEXT)
    assert sorted(one.label for one in model.detect(belt([*PARTS, ("tag", 120, 260, 40)]), DetectOptions())) == [
        *("bar", "bolt", "bolt", "tag")
    ]
