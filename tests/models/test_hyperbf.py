import numpy as np
import pytest
from scipy.optimize import approx_fprime

from robosight.errors import BadInput
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.radial import hyperbf
from robosight.models.methods.radial.descent import Inputs, Module, Objective, forward, random_minimum
from robosight.schemas.trainings.training import TrainSettings


def fitted(x, y, **settings):
    settings = TrainSettings(method="hyperbf", **{"features": "vector", "ridge": 1e-4} | settings)
    return hyperbf.METHOD.fit(TrainingSet.of(x, y), settings).recognizer


def random_module(random, full, linear):
    shapes = [(2, 4), (2,), (4 if full else 1, 4), (5 if linear else 0,)]
    return Module(*(0.5 * random.standard_normal(shape) for shape in shapes))


def test_the_output_is_equation_11():
    random = np.random.default_rng(0)
    module, x = random_module(random, full=True, linear=True), random.standard_normal(4)
    centres, coefficients, w, linear = module
    bells = [np.exp(-(x - t) @ w.T @ w @ (x - t)) for t in centres]
    assert forward(module, Inputs.of(x[None]))[0] == pytest.approx(coefficients @ bells + linear @ [*x, 1])


@pytest.mark.parametrize("holes", [0, 0.3])
@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("full", [False, True])
def test_the_gradient_agrees_with_finite_differences(full, linear, holes):
    random = np.random.default_rng(0)
    x = np.where(random.random((9, 4)) < holes, np.nan, random.standard_normal((9, 4)))
    objective = Objective(random_module(random, full, linear), Inputs.of(x), random.random(9), random.random(9), 0.1)
    at = random_module(random, full, linear).flat()
    error, gradient = objective.error_and_gradient(at)
    assert error == pytest.approx(objective.error(at))
    np.testing.assert_allclose(gradient, approx_fprime(at, objective.error, 1e-7), atol=1e-4)


def test_random_minimisation_leaves_a_poor_minimum():
    def two_wells(p):
        return float(np.sum((p**2 - 0.16) ** 2 - 0.01 * p))

    assert random_minimum(two_wells, np.full(2, -0.4), 500) == pytest.approx([0.41, 0.41], abs=0.02)


def slabs(count, seed, turned):
    """Two classes that differ along one direction, and vary much more along all the others."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    x = np.c_[y + 0.1 * random.standard_normal(count), 3 * random.standard_normal((count, 3))]
    turn = np.linalg.qr(np.random.default_rng(9).standard_normal((4, 4)))[0] if turned else np.eye(4)
    return np.float32(x @ turn), y


@pytest.mark.parametrize(
    ("turned", "settings", "solves"),
    [
        (False, {}, True),
        (False, {"optimiser": "random"}, True),
        (True, {}, False),
        (True, {"metric": "full"}, True),
        (True, {"linear_terms": True}, True),
    ],
)
def test_the_metric_finds_the_direction_that_matters_if_its_form_allows(turned, settings, solves):
    x, y = slabs(200, 1, turned)
    answers = fitted(*slabs(60, 0, turned), centres=1, **settings).outputs(x).argmax(axis=1)
    assert (np.mean(answers == y) > 0.95) == solves


def test_long_vectors_are_projected_and_still_read_with_features_missing():
    random = np.random.default_rng(0)
    y = np.arange(30) % 3
    x = np.float32(random.standard_normal((3, 500))[y] + 0.5 * random.standard_normal((30, 500)))
    network = fitted(x, y, metric="full", rank=4)
    assert network.state()["metric"].shape == (3, 4, 4)
    half = np.where(np.arange(500) < 250, np.nan, x)
    np.testing.assert_allclose(network.outputs(half), y[:, None] == range(3), atol=0.15)


def test_embeddings_that_differ_only_by_rounding_are_not_told_apart():
    row = np.random.default_rng(0).standard_normal(100, np.float32) / 10
    x = np.array([row, np.nextafter(row, np.float32(9))])
    np.testing.assert_allclose(fitted(x, np.arange(2), features="embedding").outputs(x), 0.5, atol=0.01)


def test_a_metric_is_not_learned_without_negatives():
    x, _ = slabs(10, 0, turned=False)
    with pytest.raises(BadInput, match="best metric is zero"):
        fitted(x, np.zeros(10, int))
