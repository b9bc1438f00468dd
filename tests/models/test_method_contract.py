"""What every method must do, whatever its options, on the road that the service takes."""

import hashlib
import json
from functools import cache
from typing import get_args

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.camera.rendered import close_up
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.registry import kind_for, method_of
from robosight.models.train import train
from robosight.models.training.context import MemoryCache, TrainingContext
from robosight.schemas.trainings.methods import Filter, Missing, Scheme
from robosight.schemas.trainings.training import MethodName, TrainSettings
from tests.models.datasets import loaded, saved

LUMINANCE = {"features": "luminance"}
VERTICES = {"features": "vector", "point_size": 2, "both_orders": True}
SETTINGS = [
    *(LUMINANCE | {"method": method} for method in get_args(MethodName)),
    {"features": "spectrum"},
    *({"method": "sdfn", "filter": kind, "align": n % 2 == 0} for n, kind in enumerate(get_args(Filter))),
    LUMINANCE | {"width_rule": "per-centre"},
    {"features": "vector"},
    {"features": "vector", "basis": "multiquadric", "centres": 2},
    {"features": "vector", "missing_metric": "masked"},
    *(VERTICES | {"scheme": scheme, "width_rule": "nearest-neighbour"} for scheme in get_args(Scheme)),
    *(VERTICES | {"missing": missing} for missing in get_args(Missing)),
    VERTICES | {"method": "nearest", "missing": "mixed"},
    VERTICES | {"method": "hyperbf", "metric": "full", "linear_terms": True, "ridge": 1e-3},
]
OBJECTS = ("bolt", "cone", "mug")
CONTEXT = TrainingContext(cache=MemoryCache())


@pytest.fixture(params=SETTINGS, ids=lambda given: "-".join(map(str, given.values())))
def given(request):
    return json.dumps(request.param)


def parsed(given):
    return TrainSettings.model_validate_json(given)


@cache
def array(vectors, name, take):
    """A read-only sample, so that a method which writes to its input fails."""
    if vectors:
        shape = np.random.default_rng(list(name.encode())).standard_normal(12)
        values = np.float32(shape + 0.1 * np.random.default_rng([*name.encode(), take]).standard_normal(12))
        values[2:4] = np.nan if take % 3 == 2 else values[2:4]
    else:
        pose = close_up(name, 0, (128, 128))
        values = np.uint8(np.clip(pose + 8 * np.random.default_rng(take).standard_normal(pose.shape), 0, 255))
    values.setflags(write=False)
    return values


def as_sample(values):
    return values if values.ndim == 1 else ArrayPicture(values)


def taught(given, takes=3):
    vectors = parsed(given).features == "vector"
    own = [(name, array(vectors, name, take)) for name in OBJECTS for take in range(takes)]
    return [*own, (None, array(vectors, "gear", 0))]


def trained(given, pairs):
    examples = [
        Example(number, f"example {number}", label, hashlib.sha256(values).hexdigest(), lambda v=values: as_sample(v))
        for number, (label, values) in enumerate(pairs)
    ]
    return train(Dataset(examples), parsed(given), CONTEXT)[0].classifier


@cache
def usual(given):
    return trained(given, taught(given))


def predictions(classifier):
    vectors = classifier.settings.features == "vector"
    return [classifier.predict(as_sample(array(vectors, name, take))) for name in OBJECTS for take in (10, 11)]


def scores(classifier):
    found = np.array([prediction.scores for prediction in predictions(classifier)])
    assert ((found >= 0) & (found <= 1)).all()
    return found


def best(classifier):
    return [classifier.labels[prediction.ranking[0]] for prediction in predictions(classifier)]


def blank(given, shade):
    vectors = parsed(given).features == "vector"
    return np.full(12, shade, np.float32) if vectors else np.full((128, 128, 3), shade, np.uint8)


def test_it_recognises_new_takes(given):
    assert best(usual(given)) == np.repeat(OBJECTS, 2).tolist()


def test_training_again_in_another_order_gives_the_same_scores(given):
    np.testing.assert_array_equal(scores(trained(given, taught(given)[::-1])), scores(usual(given)))


def test_it_answers_the_same_after_saving_and_loading(given):
    restored = loaded(saved(usual(given)), CONTEXT.networks)
    np.testing.assert_allclose(scores(restored), scores(usual(given)), atol=1e-9)
    assert [prediction.peak for prediction in predictions(restored)] == [
        prediction.peak for prediction in predictions(usual(given))
    ]


def test_samples_read_together_get_what_each_gets_alone(given):
    classifier = usual(given)
    vectors = classifier.settings.features == "vector"
    together = classifier.predict_all(
        [classifier.preprocess(as_sample(array(vectors, n, t))) for n in OBJECTS for t in (10, 11)]
    )
    for shared, alone in zip(together, predictions(classifier), strict=True):
        np.testing.assert_allclose(shared.scores, alone.scores, atol=1e-4)
        assert (shared.ranking[0], shared.peak) == (alone.ranking[0], alone.peak)


def test_a_blank_is_not_named(given):
    classifier = usual(given)
    for shade in (0, 128, 255):
        assert classifier.predict(as_sample(blank(given, shade))).scores.max() < classifier.thresholds.accept


def test_what_lies_far_from_every_example_is_not_named(given):
    classifier = usual(given)
    if classifier.settings.features == "vector":
        strangers = 1000 * np.random.default_rng(0).standard_normal((5, 12), np.float32)
    else:
        strangers = [np.uint8(255 * (np.indices((128, 128))[axis] // 16 % 2)) for axis in (0, 1)]
    assert (
        max(classifier.predict(as_sample(values)).scores.max() for values in strangers) < classifier.thresholds.accept
    )


def test_duplicates_a_blank_and_one_example_under_two_labels_do_no_harm(given):
    pairs = taught(given)
    classifier = trained(given, [*pairs, *pairs[3:5], (None, blank(given, 0)), (OBJECTS[1], pairs[0][1])])
    scores(classifier)
    assert best(classifier)[2:] == np.repeat(OBJECTS[1:], 2).tolist()


def test_a_single_example_gives_a_model_or_the_reason_why_not(given):
    settings, pairs = parsed(given), taught(given)[:1]
    if settings.method == "hyperbf" or settings.filter == "dccf":
        with pytest.raises(BadInput, match="second label"):
            trained(given, pairs)
    else:
        classifier = trained(given, pairs)
        own, other = (classifier.predict(as_sample(values)).scores[0] for values in (pairs[0][1], blank(given, 128)))
        assert own > other + 0.1


def test_fitting_and_reading_leave_their_input_untouched(given):
    classifier, settings = usual(given), parsed(given)
    x = np.array([classifier.features.extract(as_sample(values)) for _, values in taught(given, takes=1)])
    data = TrainingSet.of(x, np.array([0, 1, 2, -1]))
    for values in (data.x, data.y, data.group):
        values.setflags(write=False)
    outputs = method_of(kind_for(settings)).fit(data, settings).recognizer.outputs(data.x)
    assert outputs[:3].argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", get_args(MethodName))
def test_hidden_pixels_have_no_say(method):
    classifier = usual(json.dumps(LUMINANCE | {"method": method}))
    mask = np.zeros((128, 128), np.uint8)
    mask[85:, 40:90] = 255
    dark, bright = (
        classifier.predict(
            ArrayPicture(np.where(mask[..., None], shade, array(False, "mug", 10))), None, ArrayPicture(mask)
        )
        for shade in np.uint8([0, 255])
    )
    np.testing.assert_array_equal(dark.scores, bright.scores)
    assert classifier.labels[dark.ranking[0]] == "mug"
