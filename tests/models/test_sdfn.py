import subprocess
import sys
from typing import get_args

import cv2
import numpy as np
import pytest
import scipy.signal

from robosight.models.features.spectrum import magnitude
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.correlation import planes, sdfn
from robosight.schemas.trainings.methods import Filter
from robosight.schemas.trainings.training import TrainSettings


def view(thing, take):
    """A patch of texture on a plain ground, a little different at each take."""
    image = np.full((64, 64), 0.5, np.float32)
    texture = cv2.GaussianBlur(np.random.default_rng(thing).standard_normal((28, 28)), (0, 0), 1.2)
    image[18:46, 18:46] += 0.5 * texture + 0.02 * np.random.default_rng([thing, take]).standard_normal((28, 28))
    return image


def fitted(things=3, **settings):
    x = np.array([view(thing, take).ravel() for thing in range(things) for take in range(4)])
    data = TrainingSet.of(x, np.repeat(np.arange(things), 4))
    return data, sdfn.METHOD.fit(data, TrainSettings(method="sdfn", **settings))


def test_a_plane_is_the_circular_correlation_and_its_peak_is_bounded_by_max_shift():
    image, kernel = np.random.default_rng(0).standard_normal((2, 16, 16)).astype(np.float32)
    expected = scipy.signal.correlate2d(np.tile(image, (2, 2)), kernel, "valid")[:16, :16]
    [search] = planes.Bank(kernel[None], max_shift=2).search([planes.spectrum_of(image)])
    np.testing.assert_allclose(search.plane, expected, atol=1e-4)
    near = np.roll(expected, (2, 2), (0, 1))[:5, :5]
    assert near.max() < expected.max()
    assert search.heights[0] == pytest.approx(near.max(), abs=1e-4)
    assert search.shift == tuple(np.argwhere(near == near.max())[0] - 2)


def test_the_peak_to_sidelobe_ratio_wraps_round_the_edge_and_is_zero_on_a_flat_plane():
    plane = np.random.default_rng(0).random((64, 64), np.float32)
    around = [plane[(1 + a) % 64, (62 + b) % 64] for a in range(-10, 11) for b in range(-10, 11)]
    sidelobe = np.delete(around, [21 * a + b for a in range(8, 13) for b in range(8, 13)])
    expected = (plane[1, 62] - sidelobe.mean()) / sidelobe.std()
    assert planes.peak_to_sidelobe(plane, 1, 62) == pytest.approx(expected, rel=1e-4)
    assert planes.peak_to_sidelobe(np.zeros_like(plane), 1, 62) == 0


def test_the_network_meets_its_constraints_on_the_taught_pictures():
    data, fit = fitted(ridge=0, tradeoff=0.5, max_shift=0)
    np.testing.assert_allclose(fit.recognizer.outputs(data.x), data.targets, atol=1e-4)


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("kind", get_args(Filter))
def test_an_object_off_centre_is_recognised_and_its_offset_reported(kind, align):
    given = {"tradeoff": 0.5} if kind == "otsdf" else {}
    _, fit = fitted(filter=kind, align=align, **given)
    outputs, [peak] = fit.recognizer.locate(np.roll(view(1, 9), (-7, 12), (0, 1)).reshape(1, -1))
    assert outputs.argmax() == 1
    assert peak.offset == pytest.approx((12, -7), abs=0.4)
    assert peak.psr > 3


@pytest.mark.parametrize("align", [True, False])
def test_the_shortlist_keeps_the_right_object_among_many(align):
    _, fit = fitted(things=2 * planes.SHORTLIST, align=align, tradeoff=0.5, ridge=0.01)
    shown = np.array([np.roll(view(thing, 9), thing, 1).ravel() for thing in range(2 * planes.SHORTLIST)])
    assert fit.recognizer.outputs(shown).argmax(axis=1).tolist() == list(range(len(shown)))


def test_brightness_and_contrast_change_nothing():
    _, fit = fitted(filter="mace")
    image = view(2, 9).reshape(1, -1)
    np.testing.assert_allclose(fit.recognizer.outputs(0.4 * image + 0.3), fit.recognizer.outputs(image), atol=1e-3)


def test_cross_validation_stresses_fine_detail_when_only_that_tells_objects_apart():
    random = np.random.default_rng(0)
    marks = 0.004 * random.standard_normal((3, 64, 64))
    clutter = [cv2.GaussianBlur(random.standard_normal((64, 64)), (0, 0), 2, borderType=1) for _ in range(24)]
    y = np.arange(24) % 3
    data = TrainingSet.of((0.5 + marks[y] + 0.5 * np.array(clutter)).reshape(24, -1), y)
    assert sdfn.METHOD.fit(data, TrainSettings(method="sdfn", max_shift=0)).chosen["tradeoff"] <= 0.1


def test_the_dccf_output_is_one_less_a_distance():
    data, fit = fitted(filter="dccf", align=False)
    outputs = fit.recognizer.outputs(data.x)
    assert outputs.max() <= 1
    assert outputs[data.targets > 0].min() > 0.9
    assert outputs[data.targets == 0].max() < 0.6


def test_the_spectrum_ignores_a_shift_but_not_a_turn():
    image = view(0, 0)
    upright, moved, turned = magnitude(np.reshape([image, np.roll(image, (5, 9), (0, 1)), np.rot90(image)], (3, -1)))
    np.testing.assert_allclose(upright**2, np.abs(np.fft.rfft2(image, norm="ortho")).ravel(), atol=1e-5)
    np.testing.assert_allclose(moved**2, upright**2, atol=1e-5)
    assert np.abs(turned - upright).max() > 0.2


def test_serving_loads_none_of_scipys_parts():
    modules = "robosight.models.methods.hybrid, robosight.models.methods.radial.hyperbf"
    script = f"import sys, {modules}; sys.exit('scipy.linalg' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
