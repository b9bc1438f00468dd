"""Each way of teaching, from the data set to the objects in a new scene."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from safetensors.numpy import load, save

from robosight.camera import rendered
from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput, Conflict
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection.base import Detection
from robosight.models.detection.detector import once_each
from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.proposals.generic import fit_generic
from robosight.models.features.specs import DETECTOR_SPECS
from robosight.models.maths.boxes import as_array, iou
from robosight.models.serialization import from_bytes, to_bytes
from robosight.models.train import train
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.training import TrainSettings
from tests.models.datasets import CONTEXT

TAUGHT = ("mug", "can", "key")
PIXELS, OBJECTS = rendered.scene([*TAUGHT, "mug", "cone", "ball"], 100)
PICTURE = ArrayPicture(PIXELS)
WANTED = [one for one in OBJECTS if one.label in TAUGHT]
NARROW = DetectOptions(min_size=0.12, max_size=0.3)


def close_ups(names):
    pairs = [(name, seed) for name in names for seed in range(4)]
    return [
        Example(n, name, name, f"{name}{seed}", partial(ArrayPicture, rendered.close_up(name, seed)))
        for n, (name, seed) in enumerate(pairs)
    ]


def scenes(names, count):
    drawn = [rendered.scene(names, seed, (320, 240)) for seed in range(count)]
    return [Scene(n, f"{n}.png", f"scene{n}", partial(ArrayPicture, p), boxes) for n, (p, boxes) in enumerate(drawn)]


def forgetful():
    first, *others = scenes(TAUGHT, 4)
    return Dataset([], [replace(first, objects=first.objects[1:]), *others])


def boxed_examples():
    singles = [(name, *rendered.scene([name], seed, (320, 240))) for name in TAUGHT for seed in range(2)]
    return Dataset(
        [
            Example(n, name, name, f"single{n}", partial(ArrayPicture, pixels), boxes[0].box)
            for n, (name, pixels, boxes) in enumerate(singles)
        ]
    )


DATASETS = {
    "close-ups": lambda: (Dataset(close_ups(TAUGHT)), {}),
    "scenes": lambda: (forgetful(), {}),
    "boxed examples": lambda: (boxed_examples(), {}),
    "one scene and close-ups": lambda: (Dataset(close_ups(TAUGHT[2:]), scenes(TAUGHT[:2] * 2, 1)), {}),
    "filters": lambda: (Dataset(close_ups(TAUGHT)), {"method": "sdfn"}),
}


@cache
def trained(way):
    dataset, settings = DATASETS[way]()
    return train(dataset, TrainSettings(**(settings or {"any_rotation": False})), CONTEXT)


def assert_found(found, wanted, scale=1):
    assert sorted(one.label for one in found) == sorted(one.label for one in wanted)
    fit = iou(scale * as_array(one.box for one in wanted), as_array(one.box for one in found))
    assert [found[index].label for index in fit.argmax(axis=1)] == [one.label for one in wanted]
    assert fit.max(axis=1).min() > 0.5


@pytest.mark.parametrize("way", DATASETS)
def test_taught_objects_are_found_and_untaught_ones_are_not(way):
    model, _ = trained(way)
    found = model.detect(PICTURE, DetectOptions())
    assert_found(found, WANTED)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    assert from_bytes(to_bytes(model), CONTEXT.networks).detect(PICTURE, DetectOptions()) == found
    assert model.classifier.labels[model.classifier.predict(PICTURE, WANTED[0].box).ranking[0]] == WANTED[0].label


@pytest.mark.parametrize("way", ["close-ups", "scenes", "filters"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (240, 320)])
def test_blank_and_odd_frames_hold_nothing(way, shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    for pixels in (np.zeros(shape, np.uint8), noise):
        assert trained(way)[0].detect(ArrayPicture(pixels), NARROW) == []


@pytest.mark.parametrize("way", ["close-ups", "scenes", "filters"])
def test_a_region_and_a_larger_frame_answer_in_source_pixels(way):
    x, y, width, height = WANTED[1].box
    large = ArrayPicture(PIXELS.repeat(3, axis=0).repeat(3, axis=1))
    region = NARROW.model_copy(update={"box": Rectangle(3 * x - 90, 3 * y - 90, 3 * width + 180, 3 * height + 180)})
    assert_found(trained(way)[0].detect(large, region), WANTED[1:2], scale=3)
    assert trained(way)[0].detect(PICTURE, DetectOptions(box=(5, 5, 1, 1))) == []


def test_sizes_beyond_the_teaching_are_searched_only_on_request():
    model, report = trained("scenes")
    far = ArrayPicture(np.pad(PIXELS, ((0, 480), (0, 1920), (0, 0)), mode="edge"))
    assert report.detection.sizes[0] > 0.1
    assert model.detect(far, DetectOptions()) == []
    assert_found(model.detect(far, DetectOptions(min_size=0.035, max_size=0.07)), WANTED)


def test_the_report_counts_held_out_scenes_and_names_the_object_with_no_box():
    report, forgotten = trained("scenes")[1].detection, scenes(TAUGHT, 1)[0].objects[0]
    assert {label: tally.objects for label, tally in report.labels.items()} == {"mug": 3, "can": 4, "key": 4}
    assert report.held_out.f1 > 0.9
    assert [place.name for place in report.unboxed] == ["0.png"]
    assert_found(report.unboxed, [forgotten])
    assert "0.png" in report.advice[-1]


def test_one_scene_cannot_be_held_out_and_the_report_says_so():
    report = trained("one scene and close-ups")[1].detection
    assert report.held_out is None
    assert "could not be tried" in report.advice[0]


def test_a_scene_with_no_boxes_is_checked_against_the_close_ups():
    (scene,) = scenes(["mug", "ball"], 1)
    dataset = Dataset(close_ups(TAUGHT), [replace(scene, objects=[])])
    _, report = train(dataset, TrainSettings(any_rotation=False), CONTEXT)
    assert_found(report.detection.unboxed, scene.objects[:1])


@pytest.mark.parametrize(
    ("label", "box", "objects"),
    [(0, (25, 25, 50, 200), 1), (1, (25, 25, 50, 200), 2), (0, (0, 0, 40, 100), 2), (1, (5, 5, 100, 250), 1)],
    ids=["a tighter box", "another label", "in a corner", "nearly the same box"],
)
def test_a_box_within_another_is_the_same_object_only_if_it_has_its_label_and_its_middle(label, box, objects):
    for scores in ((0.9, 0.8), (0.8, 0.9)):
        pair = Detection(0, scores[0], np.array([0.0, 0, 100, 250])), Detection(label, scores[1], np.array(box, float))
        assert [one.score for one in once_each(pair)] == [0.9, 0.8][:objects]


def test_an_object_that_may_be_either_of_two_labels_is_not_given_one_by_chance():
    twins = [replace(example, label="cup") for example in close_ups(["mug"])]
    settings = TrainSettings(groups={"drinks": ["mug", "cup"]}, any_rotation=False)
    model, _ = train(Dataset([*close_ups(TAUGHT), *twins]), settings, CONTEXT)
    assert_found(model.detect(PICTURE, NARROW), [one for one in WANTED if one.label != "mug"])


@pytest.mark.parametrize(
    ("settings", "remedy"), [({"features": "luminance"}, "sdfn"), ({"detect": False, "any_rotation": False}, "without")]
)
def test_a_model_that_cannot_detect_says_what_to_do(settings, remedy):
    model, report = train(Dataset(close_ups(TAUGHT)), TrainSettings(**settings), CONTEXT)
    assert report.detection is None
    with pytest.raises(Conflict, match=remedy):
        model.detect(PICTURE, DetectOptions())


@pytest.mark.parametrize("way", ["one scene and close-ups", "filters"])
def test_a_damaged_detector_is_refused_when_it_is_loaded(way):
    arrays = load(to_bytes(trained(way)[0]))
    for name in (name for name in arrays if name.startswith("detector/")):
        for damage in (np.full(arrays[name].shape, np.nan), np.ones(7)):
            with pytest.raises(BadInput, match="damaged"):
                from_bytes(save(arrays | {name: damage}), CONTEXT.networks)


def test_a_proposer_fitted_to_made_up_things_finds_others():
    proposer, frame = fit_generic(CONTEXT.networks, views=40, centres=300), Rectangle(0, 0, *PICTURE.size)
    proposals = proposer.propose(
        GridExtractor(DETECTOR_SPECS["detector/1"], CONTEXT.networks), PICTURE, frame, (0.12, 0.3), 12
    )
    assert np.sum(iou(as_array(one.box for one in OBJECTS), proposals.boxes).max(axis=1) > 0.5) >= 5
