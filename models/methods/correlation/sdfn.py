"""The synthetic discriminant function network of Maciel and Peters: one correlation filter for each label."""

import math
from dataclasses import replace
from itertools import product
from typing import cast

import cv2
import numpy as np

from robosight.camera.luminance import SIDE
from robosight.models.maths.arrays import Features, Floats, State
from robosight.models.maths.fourier import Plane, spectrum_of
from robosight.models.maths.kernels import products, squared_distances
from robosight.models.maths.missing import filled
from robosight.models.maths.sampling import medoids, spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit, Method, Peak
from robosight.models.methods.correlation import filters as design_of
from robosight.models.methods.correlation.filters import Design, to_pixels, transform
from robosight.models.methods.correlation.planes import SHORTLIST, Bank, Search
from robosight.models.methods.selection import best_of
from robosight.schemas.trainings.methods import CONSTRAINED_FILTERS
from robosight.schemas.trainings.training import TrainSettings

USUAL_RIDGE = 1e-2
# The first of each is what a data set gets that is too small to choose by.
_TRADEOFFS = (0.9, 1.0, 0.5, 0.1, 0.01)
_RIDGES = (USUAL_RIDGE, 1e-3, 3e-2)
_FINDERS = 48
_EXACT_FINDERS = 2
_CHUNK = 16
_FLAT = 1e-4
_RESCALING_ROWS = 200


def normalised(x: Features) -> Plane:
    """(4096,) -> (64, 64) of zero mean and unit norm, so that brightness and contrast do not count.

    A flat picture becomes zeros. Hidden pixels, which are NaN, become the mean of the rest.
    """
    image = x.reshape(SIDE, SIDE)
    mean, deviation = cv2.meanStdDev(image)
    if math.isnan(mean.item()):
        return normalised(filled(x))
    if deviation.item() < _FLAT:
        return np.zeros_like(image)
    return (image - mean.item()) * (1 / (SIDE * deviation.item()))


def _centred(image: Plane, shift: tuple[int, int]) -> Plane:
    """Move the picture back by `shift`. It is np.roll, in a fifth of the time."""
    down, right = shift
    image = np.concatenate((image[down:], image[:down]))
    return np.concatenate((image[:, right:], image[:, :right]), axis=1)


class Sdfn:
    """A label's output is its filter's correlation with the normalised picture, at one shift.

    That shift is the peak of the filter's own plane. Or, with `finders`, it is the highest peak of those matched
    filters, and the same for all labels: a filter that tolerates a change of pose has too broad a peak to search
    by. The DCCF's output is 1 less its distance, for which it adds `bias` and takes off sum `energy` |z|^2.
    """

    def __init__(self, state: State, max_shift: int) -> None:
        self._state = state
        self.filters: Plane = state["filters"].astype(np.float32).reshape(-1, SIDE, SIDE)
        """(labels, 64, 64), in the pixel domain."""
        self._rows = self.filters.reshape(len(self.filters), -1)
        self._bias = state.get("bias", np.zeros(len(self.filters))).astype(np.float64).reshape(len(self.filters))
        self._energy = np.abs(np.fft.fft2(state["energy"])).ravel() / SIDE**3 if "energy" in state else None
        self._aligns = "finders" in state
        if self._aligns:
            self._bank = Bank(state["finders"].reshape(-1, SIDE, SIDE), max_shift)
        else:
            self._bank = Bank(self.filters, max_shift, self._bias)

    def state(self) -> State:
        return self._state

    def outputs(self, x: Features) -> Floats:
        parts = [self._read(x[start : start + _CHUNK])[0] for start in range(0, len(x), _CHUNK)]
        return np.concatenate(parts) if parts else np.empty((0, len(self.filters)))

    def locate(self, x: Features) -> tuple[Floats, list[Peak]]:
        outputs, searches = self._read(x)
        return outputs, [search.peak() for search in searches]

    def _read(self, x: Features) -> tuple[Floats, list[Search]]:
        """Each step is taken for all the rows in turn, while its tables are in the processor's caches."""
        images = [normalised(row) for row in x]
        spectra = [spectrum_of(image) for image in images]
        searches = self._bank.search(spectra, _EXACT_FINDERS if self._aligns else SHORTLIST)
        if self._aligns:
            centred = [_centred(image, search.shift) for image, search in zip(images, searches, strict=True)]
            outputs = products(np.array(centred).reshape(len(x), -1), self._rows.T) + self._bias
        else:
            outputs = np.array([search.heights for search in searches])
        if self._energy is not None:
            outputs -= np.vecdot(np.abs(spectra).reshape(len(x), -1) ** 2, self._energy)[:, None]
        # A flat picture shows nothing, whatever the bias.
        outputs[[not (image.item(0) or image.any()) for image in images]] = 0
        return outputs, searches


def _finders(images: Plane) -> Plane:
    """Give matched filters for clusters of similar views, half whitened so that their peaks are sharp."""
    spectra = transform(images[spaced(np.arange(len(images)), 16 * _FINDERS)])
    whitening = design_of.levelled(design_of.mean_power(spectra)) ** -0.25
    views = _unit(to_pixels(spectra * whitening).reshape(len(spectra), -1))
    squares = squared_distances(views, views)
    cluster = squares[:, medoids(squares, _FINDERS)].argmin(axis=1)
    means = _unit(np.array([views[cluster == number].mean(axis=0) for number in np.unique(cluster)]))
    return to_pixels(transform(means.reshape(-1, SIDE, SIDE)) * whitening).astype(np.float32)


def _unit(rows: Floats) -> Floats:
    return cast("Floats", rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


class _Views:
    """One set's pictures as the filters will see them. Every design that is tried on the set shares this."""

    def __init__(self, data: TrainingSet, align: bool, max_shift: int) -> None:
        images = np.array([normalised(row) for row in data.x])
        self._data, self._max_shift = data, max_shift
        self._shared: dict[str, Plane] = {}
        if align:
            self._shared["finders"] = _finders(images[data.y != DISTRACTOR])
            bank = Bank(self._shared["finders"], max_shift)
            for image in images:
                image[:] = _centred(image, bank.search([spectrum_of(image)], _EXACT_FINDERS)[0].shift)
        self._spectra = transform(images)
        # What is left of the mean is rounding error, which a weighting would blow up.
        self._spectra[:, 0, 0] = 0

    def network(self, design: Design) -> Sdfn:
        y, labels = self._data.y, self._data.labels
        if design.filter == "dccf":
            weights, means = design_of.distance_classifier(self._spectra, y, labels)
            bias = 1 - np.sum(design_of.flatten(means * np.sqrt(weights)) ** 2, axis=1)
            state = {"filters": to_pixels(2 * weights * means), "bias": bias, "energy": to_pixels(weights + 0j)}
        else:
            state = {"filters": to_pixels(design_of.build(self._spectra, y, labels, design))}
        return Sdfn({name: a.astype(np.float32) for name, a in (state | self._shared).items()}, self._max_shift)


def _rescaled(network: Sdfn, data: TrainingSet, settings: TrainSettings) -> Sdfn:
    """A plane's peak lies above its constrained value, even for a distractor. Bring the means back to 1 and 0."""
    rows = spaced(np.arange(len(data.y)), _RESCALING_ROWS)
    outputs, own = network.outputs(data.x[rows]), data.y[rows, None] == np.arange(data.labels)
    if own.all() or not own.any() or (gap := outputs[own].mean() - outputs[~own].mean()) < 0.05:
        return network
    bias = np.full(data.labels, -outputs[~own].mean() / gap, np.float32)
    return Sdfn({"filters": (network.filters / gap).astype(np.float32), "bias": bias}, settings.max_shift)


def choose_and_fit(data: TrainingSet, settings: TrainSettings) -> tuple[Sdfn, dict[str, float]]:
    """Build the filters. What the settings leave open is cross-validated: scoring and trade-off, then ridge."""
    prepared: dict[tuple[bool, bytes], _Views] = {}

    def network(part: TrainingSet, choice: tuple[bool, Design]) -> Sdfn:
        align, design = choice
        key = (align, part.group.tobytes())
        if key not in prepared:
            prepared[key] = _Views(part, align, settings.max_shift)
        return prepared[key].network(design)

    aligns = (True, False) if settings.max_shift else (True,)
    aligns = aligns if settings.align is None else (settings.align,)
    tradeoffs = _TRADEOFFS if settings.filter == "otsdf" else _TRADEOFFS[:1]
    tradeoffs = tradeoffs if settings.tradeoff is None else (settings.tradeoff,)
    ridges = _RIDGES if settings.filter in CONSTRAINED_FILTERS else _RIDGES[:1]
    ridges = ridges if settings.ridge is None else (settings.ridge,)

    designs = [Design(settings.filter, tradeoff, settings.noise_correlation, ridges[0]) for tradeoff in tradeoffs]
    align, design = best_of(product(aligns, designs), data, network)
    align, design = best_of([(align, replace(design, ridge=ridge)) for ridge in ridges], data, network)
    chosen = {"align": float(align)}
    if settings.filter == "otsdf":
        chosen["tradeoff"] = design.tradeoff
    if settings.filter in CONSTRAINED_FILTERS:
        chosen["ridge"] = design.ridge
    prepared.clear()
    found = _Views(data, align, settings.max_shift).network(design)
    return found if align or design.filter == "dccf" else _rescaled(found, data, settings), chosen


METHOD = Method(
    lambda data, settings: Fit(*choose_and_fit(data, settings)), lambda state, settings: Sdfn(state, settings.max_shift)
)
