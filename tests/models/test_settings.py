"""Training settings change the answer, and none makes a guess look sure."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput
from tests.models.datasets import TAUGHT, UNTAUGHT, clusters, example, named, picture, shots, taught, vector_examples

VECTOR = {"features": "vector", "ridge": 0.01}
MODULES = VECTOR | {"width_rule": "nearest-neighbour"}
HYPERBF = VECTOR | {"method": "hyperbf"}
LUMINANCE = {"features": "luminance"}
SDFN = {"method": "sdfn", "tradeoff": 0.5, "align": True, "ridge": 0.01}
HYBRID = SDFN | {"method": "hybrid", "sdfn_weight": 0.5, "spectrum_weight": 0.5}
CHANGES = [
    (VECTOR, {"method": "hyperbf", "width": 5, "ridge": 1, "false_accept_rate": 0.01, "per_label_thresholds": True}),
    (VECTOR, {"groups": {"pair": ["000", "001"]}}),
    (MODULES, {"basis": "multiquadric", "scheme": "pcpi", "width_rule": "per-centre", "width_factor": 2, "centres": 1}),
    (MODULES, {"missing": "exhaustive", "missing_metric": "masked", "point_size": 2, "both_orders": True}),
    (MODULES | {"basis": "multiquadric"}, {"exponent": -1}),
    (HYPERBF, {"metric": "full", "rank": 2, "linear_terms": True, "centres": 1, "ridge": 1}),
    (LUMINANCE, {"features": "spectrum", "crop": 100, "any_rotation": True}),
    (SDFN, {"tradeoff": 0.1, "noise_correlation": 0.5, "max_shift": 0, "align": False, "ridge": 1}),
    ({"method": "sdfn", "align": True, "filter": "mach"}, {"filter": "umace"}),
    (HYBRID, {"sdfn_weight": 0.1, "spectrum_weight": 0.1, "width": 3, "ridge": 1, "tradeoff": 0.1}),
]


@cache
def answers(given):
    settings = json.loads(given)
    if settings.get("features") == "vector":
        dataset, tried = vector_examples(clusters(1, 3, 4)), clusters(2, 3, 1)[:, 0].astype(np.float32)
        tried[0, 2:4] = np.nan
    else:
        dataset, tried = shots(TAUGHT[:2], range(2)), [picture(name, 9) for name in TAUGHT[:2]]
    classifier, _ = taught(dataset, **settings)
    accepts = [classifier.thresholds.for_label(label, 1, 0)[0] for label in classifier.labels]
    return np.array([accepts, *(classifier.predict(sample).scores for sample in tried)])


@pytest.mark.parametrize(
    ("base", "name", "value"), [(base, *change) for base, changes in CHANGES for change in changes.items()], ids=str
)
def test_a_setting_changes_the_scores_or_the_thresholds(base, name, value):
    assert np.abs(answers(json.dumps(base | {name: value})) - answers(json.dumps(base))).max() > 1e-6


def test_an_option_for_nulls_is_refused_once_the_examples_turn_out_to_be_pictures():
    with pytest.raises(BadInput, match="nulls and hidden pixels"):
        taught(shots(["mug"], [0]), missing_metric="masked")


@pytest.mark.parametrize(
    "settings",
    [{"method": "nearest"}, {"method": "hyperbf", "ridge": 1e-3}, {"scheme": "pcpi"}, {"basis": "multiquadric"}],
    ids=str,
)
def test_the_papers_methods_work_on_the_default_features(settings):
    classifier, _ = taught(shots(TAUGHT, range(5)), **settings)
    assert [classifier.labels[classifier.predict(picture(name, 20)).ranking[0]] for name in TAUGHT] == list(TAUGHT)
    assert [named(classifier, picture(name, 0)) for name in TAUGHT] == list(TAUGHT)
    assert {named(classifier, picture(name, 20)) for name in UNTAUGHT} == {None}


def test_positives_alone_get_one_width_on_an_embedding_and_it_is_not_widened():
    by_default, by_rule = (
        taught(shots(TAUGHT, range(5)), scheme=scheme, width_factor=factor)[0].recognizer.state()["widths"]
        for scheme, factor in (("pcpi", None), ("pcpni", 1))
    )
    assert by_default == pytest.approx(by_rule)


@pytest.mark.parametrize("settings", [{"method": "nearest"}, {"scheme": "pcpi"}], ids=str)
def test_under_the_preset_the_same_pixels_under_two_labels_are_given_neither(settings):
    black = np.zeros((128, 128, 3), np.uint8)
    classifier, _ = taught([replace(example(black, label), digest=label) for label in "ab"], preset="paper", **settings)
    assert named(classifier, ArrayPicture(black)) is None
