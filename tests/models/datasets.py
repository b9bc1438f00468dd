"""Small data sets of rendered objects, with one feature cache for all tests."""

import hashlib
import os
from functools import cache

import numpy as np

from robosight.camera.picture import ArrayPicture
from robosight.camera.rendered import close_up
from robosight.models.dataset import Dataset, Example
from robosight.models.decision import decide, thresholds_in_force
from robosight.models.serialization import from_bytes, to_bytes
from robosight.models.train import train
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.trainings.training import TrainSettings

NETWORKS = NetworkConfig(weights=os.environ.get("ROBOSIGHT_WEIGHTS"))
CONTEXT = TrainingContext(NETWORKS)
TAUGHT = ("ball", "brick", "can", "gear", "mug")
UNTAUGHT = ("bolt", "nut", "key", "die", "cone")


@cache
def pixels(name, seed):
    return close_up(name, seed, (160, 120))


def picture(name, seed):
    return ArrayPicture(pixels(name, seed))


def example(values, label, name="example", number=0):
    """Make an example of RGB pixels or of a vector."""
    sample = ArrayPicture(values) if values.ndim == 3 else values.astype(np.float32)
    return Example(number, name, label, hashlib.sha256(values.tobytes()).hexdigest(), lambda: sample)


def shots(names, seeds, label=lambda name: name):
    pairs = [(name, seed) for name in names for seed in seeds]
    return [example(pixels(*pair), label(pair[0]), "{}{}.jpg".format(*pair), n) for n, pair in enumerate(pairs)]


def taught(examples, calibration=(), context=CONTEXT, **settings):
    """Give the classifier and the report."""
    model, report = train(Dataset(examples, calibration=calibration), TrainSettings(detect=False, **settings), context)
    return model.classifier, report


@cache
def usual():
    return taught(shots(TAUGHT, range(5)))


def named(classifier, sample):
    """Give the label that a robot would be told."""
    prediction = classifier.predict(sample)
    best = classifier.labels[prediction.ranking[0]]
    pair = thresholds_in_force(classifier.thresholds, Thresholds(), best)
    return best if decide(prediction, classifier.labels, pair, {}).status == "match" else None


def clusters(seed, labels, each, spread=0.35, length=12):
    """Give (labels, each, length) vectors around random means. The first labels are the same for any count."""
    means = np.random.default_rng(0).standard_normal((labels, 1, length))
    return means + spread * np.random.default_rng(seed).standard_normal((labels, each, length))


def vector_examples(x, label=lambda index: f"{index:03}"):
    return [example(row, label(k), f"{k}.{n}", k * 1000 + n) for k, own in enumerate(x) for n, row in enumerate(own)]


def saved(classifier):
    return to_bytes(TrainedModel(classifier))


def loaded(data, networks=NETWORKS):
    return from_bytes(data, networks).classifier
