"""Each filter against a solve that uses no Fourier transform."""

import numpy as np
import pytest
import scipy.linalg
from sklearn.kernel_ridge import KernelRidge

from robosight.errors import BadInput
from robosight.models.methods.correlation import filters
from robosight.models.methods.correlation.filters import Design

SIDE = 8
LABELS = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, -1, -1])


@pytest.fixture(params=range(3))
def images(request):
    return np.random.default_rng(request.param).standard_normal((len(LABELS), SIDE, SIDE))


def rows(images):
    return images.reshape(len(images), -1)


def shifts(image):
    """The matrix that takes a filter to its correlation plane."""
    return np.array([np.roll(image, (-a, -b), (0, 1)).ravel() for a in range(SIDE) for b in range(SIDE)])


def plane_energy(images):
    return np.mean([shifts(image).T @ shifts(image) for image in images], axis=0)


def level(matrix):
    """Scale a circulant matrix so that its eigenvalues, but for that of a flat image, have a mean of 1."""
    return matrix / ((np.trace(matrix) - matrix.sum() / len(matrix)) / (len(matrix) - 1))


def markov_covariance(correlation):
    apart = np.abs(np.subtract.outer(np.arange(SIDE), np.arange(SIDE)))
    around = correlation**apart + correlation ** (SIDE - apart)
    return level(np.kron(around, around))


def constrained_minimum(cost, images, wanted):
    """Minimise h'Qh subject to Ah = u, by the Lagrange system."""
    a = rows(images)
    system = np.block([[2 * cost, a.T], [a, np.zeros((len(a), len(a)))]])
    return np.linalg.solve(system, np.r_[np.zeros(SIDE**2), wanted])[: SIDE**2]


def built(images, **design):
    return rows(filters.to_pixels(filters.build(filters.transform(images), LABELS, 3, Design(**design))))


@pytest.mark.parametrize(
    ("design", "tradeoff", "correlation"),
    [
        ({"filter": "sdf"}, 1, 0),
        ({"filter": "mvsdf"}, 1, 0.5),
        ({"filter": "mvsdf", "noise_correlation": 0.8}, 1, 0.8),
        ({"filter": "mace"}, 0, 0),
        ({"filter": "otsdf", "tradeoff": 0.3}, 0.3, 0),
        ({"filter": "otsdf", "tradeoff": 0.7, "noise_correlation": 0.4}, 0.7, 0.4),
    ],
)
def test_constrained_filters_equal_a_constrained_solve_on_pixels(images, design, tradeoff, correlation):
    cost = tradeoff * markov_covariance(correlation) + (1 - tradeoff) * level(plane_energy(images))
    expected = [constrained_minimum(cost, images, label == LABELS) for label in range(3)]
    np.testing.assert_allclose(built(images, ridge=0, **design), expected, atol=1e-8)


@pytest.mark.parametrize("count", [20, 200], ids=["fewer images than pixels", "more"])
def test_the_plain_sdf_with_a_ridge_is_linear_kernel_ridge_regression(count):
    random = np.random.default_rng(0)
    images, wanted = random.standard_normal((count, SIDE, SIDE)), random.random((count, 2))
    found = filters.constrained(filters.transform(images), wanted, np.ones((SIDE, SIDE // 2 + 1)), ridge=0.1)
    peer = KernelRidge(alpha=0.1 * np.mean(np.sum(rows(images) ** 2, axis=1))).fit(rows(images), wanted)
    np.testing.assert_allclose(rows(filters.to_pixels(found)).T, peer.predict(np.eye(SIDE**2)), atol=1e-10)


@pytest.mark.parametrize("kind", ["matched", "umace", "mach"])
def test_unconstrained_filters_are_the_leading_generalised_eigenvector(images, kind):
    for label, found in enumerate(built(images, filter=kind)):
        own, others = images[label == LABELS], images[label != LABELS]
        mean = own.mean(axis=0)
        cost = {
            "matched": np.eye(SIDE**2),
            "umace": plane_energy(own),
            "mach": plane_energy(own - mean) + plane_energy(others),
        }[kind]
        leading = scipy.linalg.eigh(np.outer(mean, mean), cost)[1][:, -1]
        np.testing.assert_allclose(found, leading / (leading @ mean.ravel()), atol=1e-8)


def test_the_dccf_measures_distance_through_the_leading_generalised_eigenvector(images):
    classes = [images[label == LABELS] for label in (0, 1, 2, -1)]
    means = np.array([members.mean(axis=0) for members in classes])
    apart = rows(means - means.mean(axis=0))
    within = np.mean([plane_energy(members - members.mean(axis=0)) for members in classes], axis=0)
    leading = scipy.linalg.eigh(apart.T @ apart, within)[1][:, -1]
    expected = np.array([np.sum((shifts(images[0] - mean) @ leading) ** 2) for mean in means[:3]])

    weights, spectra = filters.distance_classifier(filters.transform(images), LABELS, 3)
    found = np.sum(filters.flatten((filters.transform(images[0]) - spectra) * np.sqrt(weights)) ** 2, axis=1)
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-8)


def test_the_dccf_refuses_a_single_class(images):
    with pytest.raises(BadInput, match="second label"):
        filters.distance_classifier(filters.transform(images), np.zeros(len(images), int), 1)


def test_one_image_under_two_labels_gets_half_of_each(images):
    images[4] = images[0]
    np.testing.assert_allclose(built(images, ridge=0) @ images[0].ravel(), [0.5, 0.5, 0], atol=1e-3)
