from itertools import combinations

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.neighbors import KNeighborsClassifier

from robosight.errors import BadInput
from robosight.models.maths.missing import masked_squared_distances
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.registry import kind_for, method_of
from robosight.schemas.trainings.training import TrainSettings

RANDOM = np.random.default_rng(0)
Y = np.repeat([0, 1, 2, -1], 6)
SHAPES = 2 * RANDOM.standard_normal((4, 12))
X = (SHAPES[Y] + RANDOM.standard_normal((len(Y), 12))).astype(np.float32)
QUERIES = (SHAPES[Y] + RANDOM.standard_normal((len(Y), 12))).astype(np.float32)
RULE = {"width_rule": "nearest-neighbour", "ridge": 0}


def fitted(x=X, y=Y, **settings):
    settings = TrainSettings(features="vector", **settings)
    return method_of(kind_for(settings)).fit(TrainingSet.of(x, y), settings).recognizer


def neighbours(x):
    return np.sort(cdist(x, x), axis=1)[:, 1:]


def bell(x, centres, width):
    return np.exp(-cdist(x, centres, "sqeuclidean") / (2 * width**2))


def test_with_every_example_a_centre_it_is_kernel_ridge_regression():
    width = neighbours(X)[:, 0].mean()
    peer = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5 / width**2).fit(X, Y[:, None] == range(3))
    found = fitted(width_rule="nearest-neighbour", ridge=0.1).outputs(QUERIES)
    np.testing.assert_allclose(found, peer.predict(QUERIES), atol=1e-5)


@pytest.mark.parametrize("scheme", ["pcpi", "pcpni", "pcpni-n"])
def test_each_module_is_its_own_least_squares_fit(scheme):
    found = fitted(scheme=scheme, **RULE).outputs(QUERIES)
    for label in range(3):
        own = X[label == Y]
        width = neighbours(X if scheme == "pcpni" else own)[:, 0].mean()
        seen = label == Y if scheme == "pcpi" else np.full(len(Y), True)
        weights = np.linalg.lstsq(bell(X[seen], own, width), (label == Y)[seen].astype(float))[0]
        np.testing.assert_allclose(found[:, label], bell(QUERIES, own, width) @ weights, atol=1e-6)


@pytest.mark.parametrize("exponent", [0.5, -0.5])
def test_the_multiquadric_interpolates_with_equation_3(exponent):
    def basis(x):
        return (3**2 + cdist(x, X, "sqeuclidean")) ** exponent

    expected = basis(QUERIES) @ np.linalg.solve(basis(X), Y[:, None] == range(3))
    found = fitted(basis="multiquadric", exponent=exponent, width=3, ridge=0).outputs(QUERIES)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_each_centre_can_have_the_width_of_its_own_neighbourhood():
    widths = neighbours(X)[:, :5].mean(axis=1)
    expected = bell(QUERIES, X, widths) @ np.linalg.solve(bell(X, X, widths), Y[:, None] == range(3))
    found = fitted(width_rule="per-centre", width_factor=1, ridge=0).outputs(QUERIES)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_fewer_centres_are_fitted_to_all_examples_by_least_squares():
    network = fitted(centres=2, width=4, ridge=0)
    centres = network.state()["centres"]
    assert len(centres) == 8
    weights = np.linalg.lstsq(bell(X, centres, 4), (Y[:, None] == range(3)).astype(float))[0]
    np.testing.assert_allclose(network.outputs(QUERIES), bell(QUERIES, centres, 4) @ weights, atol=1e-6)


def test_duplicates_do_not_shrink_the_width():
    doubled = fitted(np.r_[X, X], np.r_[Y, Y], **RULE).state()["widths"]
    np.testing.assert_allclose(doubled, neighbours(X)[:, 0].mean(), rtol=1e-6)


def test_nearest_ranks_as_one_nearest_neighbour_does():
    queries = 2 * np.random.default_rng(1).standard_normal((200, 12), np.float32)
    peer = KNeighborsClassifier(1).fit(X[Y >= 0], Y[Y >= 0])
    assert (fitted(method="nearest").outputs(queries).argmax(axis=1) == peer.predict(queries)).all()


def test_a_nearer_distractor_lowers_the_nearest_neighbour_output():
    x, y = np.float32([[0], [4]]), np.array([0, -1])
    outputs = fitted(x, y, method="nearest", width=2).outputs(np.float32([[1], [3]]))
    np.testing.assert_allclose(outputs[:, 0], np.exp(-np.array([1, 9 + 8]) / 8))


def with_holes(x, seed):
    return np.where(np.random.default_rng(seed).random(x.shape) < 0.3, np.nan, x)


def test_the_masked_and_the_trace_preserving_metric_skip_what_either_side_lacks():
    a, b = with_holes(QUERIES, 1), with_holes(X, 2)
    expected = nan_euclidean_distances(a, b, squared=True)
    np.testing.assert_allclose(masked_squared_distances(a, b), expected, rtol=1e-4)
    masked = np.nansum((a[:, None] - b) ** 2, axis=2)
    np.testing.assert_allclose(masked_squared_distances(a, b, trace=False), masked, rtol=1e-4)
    assert np.isinf(masked_squared_distances(np.full((1, 12), np.nan), b)).all()


def test_vertices_are_compared_about_the_centroid_of_those_that_both_show():
    a, b = X[0].reshape(6, 2) + 100, X[1].reshape(6, 2).copy()
    a[1], b[4] = np.nan, np.nan
    both = [0, 2, 3, 5]
    expected = np.sum((a[both] - a[both].mean(axis=0) - b[both] + b[both].mean(axis=0)) ** 2) * 6 / 4
    assert masked_squared_distances(a.reshape(1, 12), b.reshape(1, 12), point_size=2) == pytest.approx(expected, 1e-4)


def showing(x, places, at=None):
    """Keep only the vertices at `places`, and put them at `at`."""
    shown = np.full((len(x), 6, 2), np.nan, np.float32)
    shown[:, list(at or places)] = x.reshape(-1, 6, 2)[:, list(places)]
    return shown.reshape(-1, 12)


@pytest.mark.parametrize("method", [RULE, {"method": "nearest"}], ids=["rbfn", "nearest"])
def test_exhaustive_matching_keeps_the_best_of_every_placement(method):
    known, exhaustive = (fitted(point_size=2, missing=way, **method) for way in ("known", "exhaustive"))
    tried = [known.outputs(showing(QUERIES, (0, 2, 3, 5), at)) for at in combinations(range(6), 4)]
    found = exhaustive.outputs(showing(QUERIES, (0, 2, 3, 5), (0, 1, 2, 3)))
    np.testing.assert_allclose(found, np.max(tried, axis=0), atol=1e-6)


def test_a_module_for_fewer_vertices_has_the_narrower_width_of_equation_7():
    def centred(x):
        points = x.reshape(-1, 6, 2)[:, [0, 2, 3, 5]]
        return (points - points.mean(axis=1, keepdims=True)).reshape(-1, 8)

    taught = np.r_[X, showing(X, (0, 2, 3, 5))]
    network = fitted(taught, np.r_[Y, Y], point_size=2, missing="modules", width=4, ridge=0.1)
    peer = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5 / (4**2 * 4 / 6)).fit(centred(X), Y[:, None] == range(3))
    found = network.outputs(showing(QUERIES, (0, 2, 3, 5), (1, 2, 3, 4)))
    np.testing.assert_allclose(found, peer.predict(centred(QUERIES)), atol=1e-4)


def test_the_mixed_strategy_matches_exhaustively_only_where_there_is_no_module():
    taught, labels = np.r_[X, showing(X, (0, 2, 3, 5))], np.r_[Y, Y]
    modules, mixed, exhaustive = (
        fitted(taught, labels, point_size=2, missing=way, width=4, ridge=0.1)
        for way in ("modules", "mixed", "exhaustive")
    )
    four, five = showing(QUERIES, (0, 2, 3, 5)), showing(QUERIES, (0, 1, 2, 3, 5))
    assert not modules.outputs(five).any()
    np.testing.assert_allclose(mixed.outputs(five), exhaustive.outputs(five))
    np.testing.assert_allclose(mixed.outputs(four), modules.outputs(four))


@pytest.mark.parametrize("method", [RULE, {"method": "nearest"}, {"method": "hyperbf", "ridge": 1e-3}])
def test_both_vertex_orders_are_tried(method):
    backwards = QUERIES.reshape(-1, 6, 2)[:, ::-1].reshape(-1, 12)
    for both, right in ((False, False), (True, True)):
        answers = fitted(point_size=2, both_orders=both, **method).outputs(backwards).argmax(axis=1)
        assert (answers == Y)[Y >= 0].all() == right


def test_too_many_placements_and_broken_vertices_are_refused():
    long = np.tile(X, 4)
    with pytest.raises(BadInput, match="fewer nulls"):
        fitted(long, missing="exhaustive", **RULE).outputs(with_holes(long[:1], 0))
    with pytest.raises(BadInput, match="whole number of vertices"):
        fitted(point_size=5)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"filter": "mace"}, 'option of the method "sdfn" or "hybrid"'),
        ({"method": "sdfn", "filter": "mace", "tradeoff": 0.5}, "belongs to the filter"),
        ({"method": "sdfn", "filter": "mach", "noise_correlation": 0.5}, "no noise model"),
        ({"exponent": -1}, "belongs to the basis"),
        ({"basis": "multiquadric", "exponent": 0}, "constant"),
        ({"basis": "multiquadric", "scheme": "pcpi"}, "grows with distance"),
        ({"features": "luminance", "both_orders": True}, "for feature vectors"),
        ({"preset": "paper", "false_accept_rate": 0.01}, "fixed thresholds"),
        ({"crop": 4}, "side of a central square"),
        ({"features": "spectrum", "missing_metric": "masked"}, "have neither"),
        ({"missing": "modules", "missing_metric": "masked"}, "equally many"),
        ({"method": "sdfn", "tradeoff": 0, "noise_correlation": 0.5}, "noise model out"),
        ({"method": "hybrid", "sdfn_weight": 1, "spectrum_weight": 0.5}, "no weight"),
        ({"method": "hybrid", "spectrum_weight": 1, "ridge": 0}, "leave out"),
    ],
)
def test_an_option_that_cannot_work_is_refused_with_the_reason(settings, reason):
    with pytest.raises(ValidationError, match=reason):
        TrainSettings(**settings)
