"""10- and 12-bit frames in 16-bit files, from training to a stored model."""

import hashlib

import cv2
import numpy as np
import pytest

from robosight.camera.decode import EncodedPicture
from robosight.camera.rendered import close_up
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example
from robosight.models.predictor import Predictor
from robosight.models.serialization import from_bytes, to_bytes
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.answering.answers import ClassifyOptions
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.trainings.training import TrainSettings

PARTS = {"light gear": ("gear", 1), "dark gear": ("gear", 0.2), "mug": ("mug", 1)}


def frame(label, take, bits):
    """The same exposure at any depth. With 8 bits it is an ordinary file."""
    shape, light = PARTS[label]
    grey = np.rint(cv2.cvtColor(close_up(shape, take, (96, 96)), cv2.COLOR_RGB2GRAY) * float(light))
    samples = np.rint(grey * ((1 << bits) - 1) / 255).astype(np.uint8 if bits == 8 else np.uint16)
    return cv2.imencode(".png", samples)[1].tobytes()


def trained(bits, labels=PARTS, context=None, **settings):
    files = [(label, frame(label, take, bits)) for label in labels for take in range(4)]
    examples = [
        Example(n, f"{n}.png", label, hashlib.sha256(file).hexdigest(), lambda file=file: EncodedPicture(file))
        for n, (label, file) in enumerate(files)
    ]
    settings = TrainSettings(**{"features": "luminance", **settings})
    model, report = train(Dataset(examples), settings, context or TrainingContext())
    return Predictor("parts", 1, from_bytes(to_bytes(model), NetworkConfig()), Thresholds()), report


def asked(predictor, file):
    return predictor.classify(EncodedPicture(file), ClassifyOptions())


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_stored_model_reads_dark_and_light_frames_at_the_one_depth_of_its_examples(bits):
    predictor, report = trained(bits)
    assert report.chosen["bit_depth"] == bits
    for label in PARTS:
        clean = asked(predictor, frame(label, 0, 8))
        assert clean.candidates[0].label == label
        assert asked(predictor, frame(label, 0, bits)).candidates == clean.candidates


def test_features_are_not_reused_once_a_lighter_example_has_raised_the_depth():
    context = TrainingContext()
    assert trained(12, ["dark gear"], context)[1].chosen["bit_depth"] == 10
    file = frame("dark gear", 5, 12)
    assert asked(trained(12, context=context)[0], file).candidates == asked(trained(12)[0], file).candidates


def test_a_model_that_knows_no_depth_names_nothing_and_says_why_until_it_is_told():
    untold, _ = trained(8, method="sdfn")
    answer = untold.classify(EncodedPicture(frame("mug", 0, 10)), ClassifyOptions(accept=0, reject=0))
    assert (answer.status, answer.label) == ("unknown", None)
    assert "bit_depth" in answer.warning
    with pytest.raises(BadInput, match="bit_depth"):
        untold.detect(EncodedPicture(frame("mug", 0, 10)), DetectOptions())
    told, _ = trained(8, bit_depth=10)
    assert asked(told, frame("mug", 0, 10)).candidates == asked(told, frame("mug", 0, 8)).candidates


def test_a_frame_that_is_deeper_than_the_model_is_not_read_as_white():
    predictor, _ = trained(10)
    assert "uses 12 bits" in asked(predictor, frame("mug", 0, 12)).warning
    assert asked(predictor, frame("mug", 0, 16)).candidates == asked(predictor, frame("mug", 0, 8)).candidates


def test_a_depth_too_low_for_the_examples_is_refused():
    with pytest.raises(BadInput, match=r"\.png uses 12 bits"):
        trained(12, bit_depth=10)
