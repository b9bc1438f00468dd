"""The two looks of "auto", and what training chooses for them."""

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.features.augment import plan, warped
from robosight.models.predictor import Predictor, SecondLook
from robosight.models.trained_model import TrainedModel
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.models.thresholds import Thresholds
from tests.models.datasets import TAUGHT, UNTAUGHT, example, loaded, named, picture, pixels, saved, shots, taught, usual


def predictor_of(classifier):
    return Predictor("test", 1, TrainedModel(classifier), Thresholds())


def asked():
    return [picture("mug", 0), *(picture(name, 20) for name in UNTAUGHT), ArrayPicture(np.zeros((90, 90), np.uint8))]


def test_the_first_look_settles_what_is_plain_either_way_and_hands_on_the_rest():
    predictor, options = predictor_of(usual()[0]), ClassifyOptions()
    firsts = predictor.answers([predictor.preprocess(one, options, None, None) for one in asked()])
    taught_one, *others, blank = firsts
    assert (taught_one.label, taught_one.second_look, blank.status, blank.second_look) == (
        "mug",
        False,
        "unknown",
        False,
    )
    assert any(isinstance(one, SecondLook) for one in others)
    for first, sample in zip(firsts, asked(), strict=True):
        answer = first if isinstance(first, Answer) else predictor.look_again(first)
        assert answer.second_look == isinstance(first, SecondLook)
        assert answer.score == pytest.approx(predictor.classify(sample, options).score, abs=1e-5)


def test_a_saved_model_takes_the_same_second_looks():
    classifier = usual()[0]
    copy = loaded(saved(classifier))
    for sample in asked():
        ours, theirs = classifier.predict(sample), copy.predict(sample)
        assert (ours.second_look, ours.scores.tolist()) == (theirs.second_look, theirs.scores.tolist())


@pytest.mark.parametrize(("features", "again"), [("embedding", False), ("embedding-large", True)])
def test_the_other_embeddings_never_or_always_look_again(features, again):
    classifier, report = taught(shots(["mug", "can"], range(2)), features=features)
    assert {classifier.predict(sample).second_look for sample in asked()} == {again}
    assert ("second_look_weight" in report.chosen, len(classifier.features.weights)) == (again, 1 + again)
    assert named(classifier, picture("can", 20)) == "can"


def test_a_strict_rate_leaves_no_score_under_accept_to_the_first_look():
    classifier, _ = taught(shots(TAUGHT, range(5)), false_accept_rate=0.001)
    predictions = [classifier.predict(picture(name, seed)) for name in TAUGHT for seed in (20, 21)]
    assert classifier.thresholds.accept > 0.9
    assert all(one.second_look or one.scores.max() >= classifier.thresholds.accept for one in predictions)


def turned(name, seed, degrees):
    return warped(pixels(name, seed), (160, 120), degrees, 4 / 3)


def test_turned_objects_are_named_with_no_setting():
    classifier, report = usual()
    tried = [(name, turned(name, 20, degrees)) for name in ("can", "mug", "brick") for degrees in (70, 180, 250)]
    assert report.chosen["any_rotation"] == 1
    assert sum(named(classifier, ArrayPicture(rgb)) == name for name, rgb in tried) >= 8


@pytest.mark.parametrize("pictures", [1, 2, 4])
def test_labels_that_only_their_angle_tells_apart_are_learned_upright(pictures):
    fallen = [example(turned("cone", seed, 180), "upside down") for seed in range(4, 4 + pictures)]
    classifier, report = taught([*shots(["cone", "mug"], range(pictures)), *fallen], features="embedding")
    assert report.chosen["any_rotation"] == 0
    assert any("when it is turned" in line for line in report.advice)
    assert [named(classifier, ArrayPicture(turned("cone", 20, by))) for by in (0, 180)] == ["cone", "upside down"]


@pytest.mark.parametrize("seed", range(7))
def test_turned_copies_cover_the_circle(seed):
    assert {one.degrees for one in plan(None, seed)} == set(range(0, 360, 45))
    assert {one.degrees for one in plan(True, seed)} == set(range(15, 360, 15))
    assert {one.degrees for one in plan(False, seed)} == {0}


@pytest.mark.parametrize(
    "relit",
    [
        lambda rgb: rgb / 2,
        lambda rgb: rgb * 2.0,
        lambda rgb: rgb * [1.2, 1, 0.75],
        lambda rgb: rgb * np.repeat([0.5, 1], 80)[:, None],
        lambda rgb: np.random.default_rng(0).normal(rgb, 10),
    ],
    ids=["half", "double", "warm", "shadow", "noise"],
)
def test_objects_keep_their_names_in_other_light(relit):
    shown = [ArrayPicture(relit(pixels(name, 20)).clip(0, 255).astype(np.uint8)) for name in TAUGHT]
    assert [named(usual()[0], one) for one in shown] == list(TAUGHT)
