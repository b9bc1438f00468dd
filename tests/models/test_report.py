from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from robosight.schemas.reports.report import interval
from tests.models.datasets import (
    TAUGHT,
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


def again(rgb, seed):
    """Give the next frame of a still camera."""
    return np.clip(rgb + np.random.default_rng(seed).normal(0, 1, rgb.shape), 0, 255).astype(np.uint8)


def test_a_good_lesson_reports_every_label_right():
    _, report = usual()
    assert (report.examples, report.distractors, report.accuracy) == (25, 0, 1)
    assert [(cell.label, cell.taken_for, cell.count) for cell in report.confusion] == [(n, n, 5) for n in TAUGHT]
    assert (report.confused, report.suspects, report.scores.wrong) == ([], [], [])
    assert report.misses <= 0.05
    # Five objects, none of which passes for another, do not show that no other will.
    assert 0 < report.false_accepts < 0.1
    assert report.false_accepts_range == pytest.approx((0, 1.645**2 / (5 + 1.645**2)))
    assert max(report.scores.untaught) < np.median(report.scores.right)


def test_shuffled_labels_report_chance_even_when_each_picture_has_near_duplicates():
    stills = [pixels(name, seed) for name in TAUGHT for seed in range(5)]
    labels = np.random.default_rng(1).permutation(list("abcde") * 5).tolist()
    dataset = [example(again(rgb, n), label) for rgb, label in zip(stills, labels, strict=True) for n in range(2)]
    for features in ("embedding", "luminance"):
        _, report = taught(dataset, features=features)
        assert report.accuracy < 0.4
        assert all(label.views <= 5 for label in report.labels)
        assert any("will not be named" in line for line in report.advice)


def test_expected_accuracy_and_misses_are_what_new_samples_get():
    classifier, report = taught(vector_examples(clusters(1, 20, 15, 0.7)))
    new = [(label, row.astype(np.float32)) for label, own in enumerate(clusters(2, 20, 15, 0.7)) for row in own]
    accuracy = np.mean([classifier.predict(row).ranking[0] == label for label, row in new])
    misses = np.mean([named(classifier, row) != classifier.labels[label] for label, row in new])
    assert 0.1 < misses < 0.9
    assert abs(report.accuracy - accuracy) < 0.05
    assert abs(report.misses - misses) < 0.1


def test_a_mislabelled_picture_is_the_one_suspect_and_does_not_spoil_the_thresholds():
    dataset = shots(TAUGHT, range(5))
    dataset[22] = replace(dataset[22], label="can")
    classifier, report = taught(dataset)
    assert [named(classifier, picture(name, 20)) for name in ("ball", "gear")] == ["ball", "gear"]
    assert [(s.id, s.name, s.label, s.looks_like) for s in report.suspects] == [(22, "mug2.jpg", "can", "mug")]
    assert any("mug2.jpg is taught as can but looks like mug" in line for line in report.advice)


def test_nearly_identical_pictures_count_as_one_view():
    bolts = [example(again(pixels("bolt", 0), seed), "bolt") for seed in range(3)]
    _, report = taught([*shots(["mug"], range(5)), *bolts])
    assert (report.labels[0].examples, report.labels[0].views, report.labels[0].accuracy) == (3, 1, None)
    assert "bolt has 3 nearly identical pictures: add other views." in report.advice


def test_one_picture_under_two_labels_is_named_and_the_rest_still_works():
    dataset = shots(TAUGHT, range(5))
    classifier, report = taught([*dataset, replace(dataset[0], label="mug", name="copy.jpg")])
    assert "ball0.jpg (ball) and copy.jpg (mug) are the same picture" in report.advice[0]
    assert [named(classifier, picture(name, 20)) for name in ("can", "mug")] == ["can", "mug"]


def test_labels_that_cannot_be_told_apart_are_listed_as_confused():
    x = clusters(1, 4, 10)
    x[1] += x[0].mean(axis=0) - x[1].mean(axis=0)
    _, report = taught(vector_examples(x))
    assert {(cell.label, cell.taken_for) for cell in report.confused} == {("000", "001"), ("001", "000")}
    assert any("one group" in line for line in report.advice)


def test_the_labels_that_are_missed_most_are_listed_and_advised_on():
    x = clusters(1, 4, 12, 0.1)
    x[2] = clusters(1, 4, 12, 2)[2]
    _, report = taught(vector_examples(x))
    assert report.most_missed[0] == "002"
    assert any(line.startswith("Missed most often: 002") for line in report.advice)
    assert report.misses_range[0] < report.misses < report.misses_range[1]


@pytest.mark.parametrize(("hits", "trials"), [(0, 2), (0, 50), (3, 10), (7, 7)])
def test_a_range_is_wilsons(hits, trials):
    wanted = binomtest(hits, trials).proportion_ci(0.9, "wilson")
    assert interval(hits / trials, trials) == pytest.approx(tuple(wanted), abs=1e-4)
