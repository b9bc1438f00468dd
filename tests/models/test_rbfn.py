import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from robosight.camera import luminance
from robosight.camera.picture import ArrayPicture
from robosight.camera.rendered import close_up
from robosight.models.features.metric import fit_projection, fit_whitening
from robosight.models.features.specs import Block
from robosight.models.maths import kernels
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods import rbfn
from robosight.schemas.trainings.training import TrainSettings
from tests.models.datasets import clusters, example, taught

seeds = st.integers(0, 10_000)


def labelled(x):
    return TrainingSet.of(x.reshape(-1, x.shape[2]), np.arange(len(x)).repeat(x.shape[1]))


def kernel_ridge(x, targets, width, ridge):
    return KernelRidge(kernel="rbf", gamma=1 / (2 * width**2), alpha=ridge).fit(x.astype(float), targets)


def test_the_papers_pipeline_scores_as_kernel_ridge_does():
    def frames(seeds):
        return [close_up(name, seed, (128, 128)) for name in ("can", "gear", "mug") for seed in seeds]

    def rows(some):
        return np.array([luminance.average_and_decimate(luminance.lightness(frame)).ravel() for frame in some])

    labels = ["can"] * 4 + ["gear"] * 4 + [None] * 4
    classifier, _ = taught(list(map(example, frames(range(4)), labels)), preset="paper", width=9, ridge=0.02)
    wanted = kernel_ridge(rows(frames(range(4))), np.eye(3)[:, :2].repeat(4, 0), 9, 0.02).predict(rows(frames([7, 8])))
    scores = [classifier.predict(ArrayPicture(frame)).scores for frame in frames([7, 8])]
    assert np.array(scores) == pytest.approx(wanted.clip(0, 1), abs=1e-4)
    assert (classifier.thresholds.accept, classifier.thresholds.reject) == (0.8, 0.2)


@given(seeds, st.floats(1, 8), st.floats(1e-3, 1), st.sampled_from([0, 1e4]))
def test_outputs_are_kernel_ridges_faded_with_the_distance_from_the_nearest_example(seed, width, ridge, offset):
    data, queries = labelled(clusters(seed, 3, 5) + offset), labelled(clusters(seed + 1, 4, 2) + offset).x
    network = rbfn.fit(data, TrainSettings(features="vector", width=width, ridge=ridge)).recognizer
    plain = kernel_ridge(data.x - offset, data.targets, width, ridge).predict(queries - offset)
    fade = 1 / (1 + (cdist(queries, data.x).min(axis=1, keepdims=True) / network.reach) ** 2)
    assert network.outputs(queries) == pytest.approx(plain * fade / np.maximum(plain.max(1)[:, None], 1) ** 2, abs=1e-5)


@given(seeds)
def test_leaving_groups_out_in_closed_form_equals_fitting_again(seed):
    data, group = labelled(clusters(seed, 3, 4)), np.random.default_rng(seed).permutation(12) % 5
    inverse = kernels.regularised_inverse(kernels.gaussian(cdist(data.x, data.x, "sqeuclidean"), 3), 0.05)
    outputs = kernels.leave_groups_out(inverse, data.targets, group)
    for left in (group == number for number in range(5)):
        wanted = kernel_ridge(data.x[~left], data.targets[~left], 3, 0.05).predict(data.x[left])
        assert outputs[left] == pytest.approx(wanted, abs=1e-6)


def test_cross_validation_narrows_the_gaussians_for_labels_that_alternate():
    data = TrainingSet.of(np.arange(120.0)[:, None], np.arange(120) // 10 % 2)
    chosen, wide = (rbfn.fit(data, TrainSettings(features="vector", width=width)) for width in (None, 30))
    assert np.mean(chosen.held_out.argmax(axis=1) == data.y) > 0.85 > np.mean(wide.held_out.argmax(axis=1) == data.y)


def test_a_large_set_gets_fewer_centres_and_a_small_label_keeps_all_of_its_own(monkeypatch):
    monkeypatch.setattr(rbfn, "MOST_CENTRES", 40)
    x = clusters(1, 2, 400)
    data = TrainingSet.of(np.concatenate([x[0], x[1, :3]]), np.repeat([0, 1], [400, 3]))
    network = rbfn.fit(data, TrainSettings(features="vector")).recognizer
    assert len(network.centres) == 40
    assert cdist(x[1, :3], network.centres + network.origin).min(axis=1) == pytest.approx([0] * 3, abs=1e-5)
    assert np.all(network.outputs(x[1, 3:].astype(np.float32)).argmax(axis=1) == 1)


def test_the_projection_keeps_lengths_and_whitening_is_the_mahalanobis_metric():
    x = clusters(2, 4, 30, length=400) * np.linspace(0.2, 2, 400)
    data = labelled(x)
    projection = fit_projection(data, data.x[:0], [Block(layer="all", statistic="value", channels=400)])
    reduced = projection(data.x)
    assert projection.axes @ projection.axes.T == pytest.approx(np.eye(len(projection.axes)), abs=1e-3)
    assert np.linalg.norm(reduced, axis=1) == pytest.approx(
        np.linalg.norm((data.x - projection.mean) * projection.scale, axis=1), rel=1e-3
    )
    matrix = fit_whitening(TrainingSet.of(reduced, data.y)).matrix[:-1, :-1]
    within = np.mean([np.cov(own.T, bias=True) for own in reduced[:, :-1].reshape(4, 30, -1)], axis=0)
    # The inverse of the metric is the covariance over some ridge, plus the identity.
    excess = np.linalg.inv(matrix.astype(float) @ matrix.T) - np.eye(len(matrix))
    assert excess / np.trace(excess) == pytest.approx(within / np.trace(within), abs=1e-5)


def test_no_ridge_and_one_picture_under_two_labels_leave_the_other_labels_right():
    frames = [close_up(name, seed, (128, 128)) for name in ("can", "gear", "mug") for seed in range(6)]
    labels = [*np.repeat(["can", "gear", "mug"], 6).tolist(), "twin"]
    classifier, _ = taught(list(map(example, [*frames, frames[0]], labels)), preset="paper", ridge=0)
    scores = np.array([classifier.predict(ArrayPicture(frame)).scores for frame in frames[6:]])
    assert scores == pytest.approx(np.eye(4)[[1, 2]].repeat(6, 0), abs=1e-2)
