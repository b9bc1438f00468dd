from dataclasses import replace

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.features.augment import varied, warped
from robosight.models.predictor import Predictor
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.schemas.answering.answers import ClassifyOptions
from robosight.schemas.models.thresholds import Thresholds
from tests.models.datasets import (
    TAUGHT,
    UNTAUGHT,
    clusters,
    example,
    named,
    picture,
    pixels,
    shots,
    taught,
    usual,
    vector_examples,
)
from tests.models.test_networks import own_network


def blanks():
    random, shape = np.random.default_rng(5), (120, 160, 3)
    frames = [np.zeros(shape), np.full(shape, 255), random.uniform(0, 255, shape), random.normal(128, 30, shape)]
    return [ArrayPicture(frame.clip(0, 255).astype(np.uint8)) for frame in frames]


def share_named(classifier, x):
    return np.mean([named(classifier, row.astype(np.float32)) is not None for row in x.reshape(-1, x.shape[-1])])


def test_new_pictures_of_taught_objects_are_named_and_nothing_else_is():
    classifier, _ = usual()
    assert [named(classifier, picture(name, 20)) for name in TAUGHT] == list(TAUGHT)
    assert {named(classifier, other) for other in (*(picture(name, 20) for name in UNTAUGHT), *blanks())} == {None}


@pytest.mark.parametrize(("objects", "pictures"), [(1, 1), (1, 5), (2, 5), (3, 1)])
@pytest.mark.parametrize("features", ["embedding", "luminance", "spectrum"])
def test_the_smallest_lessons_name_what_they_were_taught_and_no_blank(features, objects, pictures):
    classifier, report = taught(shots(TAUGHT[-objects:], range(pictures)), features=features)
    assert named(classifier, picture("mug", 0)) == "mug"
    assert {named(classifier, blank) for blank in blanks()} == {None}
    assert (report.accuracy is None) == (1 in (objects, pictures))
    if features == "embedding":
        assert named(classifier, picture("mug", 20)) == "mug"
        assert {named(classifier, picture(name, 20)) for name in UNTAUGHT} == {None}


@pytest.mark.parametrize("features", ["embedding", "luminance"])
def test_a_label_for_the_dark_does_not_silence_the_others(features):
    dark = [example(np.full((120, 160, 3), level, np.uint8), "dark") for level in (0, 3, 6)]
    classifier, _ = taught([*shots(["can", "gear", "mug"], range(5)), *dark], features=features)
    assert [named(classifier, picture(name, 0)) for name in ("can", "gear", "mug")] == ["can", "gear", "mug"]


@pytest.mark.parametrize("method", ["rbfn", "nearest"])
def test_false_accepts_stay_near_or_under_the_rate_that_is_asked_for(method):
    dataset, untaught = vector_examples(clusters(1, 40, 6, 0.5)), clusters(2, 440, 1, 0.5)[40:]
    models = {rate: taught(dataset, method=method, false_accept_rate=rate)[0] for rate in (0.005, 0.05, 0.3)}
    shares = {rate: share_named(model, untaught) for rate, model in models.items()}
    # The allowance is two standard errors of a rate that is estimated from 240 examples.
    assert all(share <= rate + 2 * (rate * (1 - rate) / 240) ** 0.5 for rate, share in shares.items()), shares
    assert shares[0.3] > shares[0.005]
    assert share_named(models[0.05], clusters(3, 40, 3, 0.5)) > 0.5
    # The rate moves the threshold, and leaves the meaning of a score alone.
    assert len({model.predict(untaught[0, 0].astype(np.float32)).scores.max() for model in models.values()}) == 1
    assert models[0.005].thresholds.accept > models[0.05].thresholds.accept == 0.5 > models[0.3].thresholds.accept


def repainted(seed):
    """Give the can with an orange spot for its yellow one."""
    rgb = pixels("can", seed).copy()
    rgb[(rgb[..., 0] > 150) & (rgb[..., 2] < 90), 1] = 140
    return rgb


@pytest.mark.parametrize("given_as", ["distractors", "calibration"])
def test_a_look_alike_is_no_longer_named_once_it_has_been_shown(given_as):
    cans, twins = shots(["can"], range(5)), [example(repainted(seed), None) for seed in range(5, 10)]
    before, _ = taught(cans)
    after, report = taught([*cans, *twins]) if given_as == "distractors" else taught(cans, twins)
    tried = [ArrayPicture(repainted(seed)) for seed in range(20, 26)]
    assert sum(named(before, twin) is not None for twin in tried) >= 4
    assert sum(named(after, twin) is not None for twin in tried) <= 1
    assert report.calibrated_on == {"distractors": "examples", "calibration": "calibration pictures"}[given_as]


def test_only_calibration_pictures_of_several_untaught_objects_can_lower_the_cut():
    x = clusters(1, 10, 6)
    x[1] += x[0].mean(axis=0) - x[1].mean(axis=0) + 0.3  # Taught twins make the examples' estimate a shy one.
    others = clusters(2, 40, 2)[10:]
    plain, varied_site, one_scene = (
        taught(vector_examples(x), site)[0].scale.middles.mean()
        for site in ((), vector_examples(others, "other {}".format), vector_examples(others, lambda _: None))
    )
    assert varied_site < plain <= one_scene


def test_one_odd_example_widens_only_the_first_looks_margin():
    examples = shots(TAUGHT, range(5))
    examples[0] = replace(examples[0], label="mug")
    before, (after, _) = usual()[0], taught(examples)
    assert after.scale.margin > before.scale.margin
    assert after.second.scale.margin == before.second.scale.margin


def test_a_users_network_keeps_the_rate_among_its_own_trials(tmp_path):
    twins = [example(repainted(seed), "twin") for seed in range(5)]
    context = TrainingContext(own_network(tmp_path / "own.onnx"))
    _, report = taught([*shots(TAUGHT[:3], range(5)), *twins], context=context, features="custom", any_rotation=False)
    assert np.mean(np.array(report.scores.untaught) >= report.thresholds.accept) <= 0.05


def test_grouped_twins_reach_accept_and_stay_rivals():
    x = clusters(1, 8, 8)
    x[1] += x[0].mean(axis=0) - x[1].mean(axis=0)
    middle = x[0].mean(axis=0).astype(np.float32)
    alone, grouped = (taught(vector_examples(x), groups=groups)[0] for groups in ({}, {"twins": ["000", "001"]}))
    assert grouped.predict(middle).scores.max() >= 0.5 > alone.predict(middle).scores.max()
    assert set(grouped.predict(middle).ranking[:2]) == {0, 1}


def test_a_mislabelled_batch_leaves_the_other_labels_levels_as_they_were():
    slipped = shots(TAUGHT, range(5))
    slipped[:2] = [replace(one, label="ball_z") for one in slipped[:2]]
    before, (after, _) = usual()[0], taught(slipped)
    assert after.labels[2:] == TAUGHT[1:]
    for ours, theirs in ((before.scale, after.scale), (before.second.scale, after.second.scale)):
        assert theirs.middles[2:] == pytest.approx(ours.middles[1:], abs=0.03)
    assert [named(after, picture(name, 20)) for name in TAUGHT[1:]] == list(TAUGHT[1:])


def test_twins_that_cannot_be_told_apart_answer_with_their_group():
    twins = [replace(one, label=f"can {n % 2}") for n, one in enumerate(shots(["can"], range(10)))]
    classifier, _ = taught([*twins, *shots(["gear", "mug"], range(5))], groups={"can": ["can 0", "can 1"]})
    predictor = Predictor("test", 1, TrainedModel(classifier), Thresholds())
    groups = [predictor.classify(picture(name, 20), ClassifyOptions()).group for name in ("can", *UNTAUGHT)]
    assert groups == ["can", *[None] * len(UNTAUGHT)]


def test_thresholds_for_each_label_name_more_of_the_labels_that_vary_much():
    x = np.concatenate([clusters(1, 6, 12, 0.1)[:3], clusters(1, 6, 12, 0.45)[3:]])
    plain, tuned = (taught(vector_examples(x), per_label_thresholds=wanted)[0] for wanted in (False, True))
    assert (set(plain.thresholds.labels), set(tuned.thresholds.labels)) == (set(), set(tuned.labels))
    loose = clusters(3, 6, 40, 0.45)[3:]
    assert share_named(tuned, loose) > share_named(plain, loose)
    assert share_named(tuned, clusters(2, 206, 1)[6:]) <= 0.05


def test_a_label_with_three_pictures_keeps_its_recall_beside_a_large_one():
    random = np.random.default_rng(0)
    many = [example(varied(pixels("ball", n % 5), (96, 72), random), "ball") for n in range(40)]
    classifier, _ = taught([*many, *shots(["gear"], range(3))], features="embedding", any_rotation=False)
    assert [named(classifier, picture(name, seed)) for name in ("gear", "ball") for seed in (20, 21, 22)] == [
        *["gear"] * 3,
        *["ball"] * 3,
    ]


@pytest.mark.parametrize("features", ["embedding", "luminance"])
def test_any_rotation_names_parts_however_they_lie(features):
    parts = ("bolt", "key", "cone")
    tried = [(name, warped(pixels(name, 1), (160, 120), turn, 4 / 3)) for name in parts for turn in (75, 135, 240)]

    def right(any_rotation):
        classifier, _ = taught(shots(parts, range(3)), features=features, any_rotation=any_rotation)
        return sum(named(classifier, ArrayPicture(rgb)) == name for name, rgb in tried)

    assert right(True) >= 8
    assert right(False) <= 5
