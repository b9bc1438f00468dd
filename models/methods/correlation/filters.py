"""The design of correlation filters: one solver with several weightings of the spectrum.

Spectra are unitary half transforms, (n, h, w/2 + 1). With T a positive weight for each frequency, the
constrained filters minimise h'Th subject to X'h = u, and the unconstrained ones maximise |m'h|^2 / h'Th.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from robosight.errors import BadInput
from robosight.schemas.trainings.methods import Filter

Spectra = NDArray[np.complexfloating]
Real = NDArray[np.floating]
Labels = NDArray[np.intp]
"""(n,): an index for each example, and -1 for a distractor."""

FLOOR = 1e-4
"""The least weight, of a mean of 1. A frequency that no example has would otherwise be amplified without end."""
_MVSDF_CORRELATION = 0.5
_BLOCK = 1024


@dataclass(frozen=True)
class Design:
    """Which filter to build."""

    filter: Filter = "otsdf"
    tradeoff: float = 0.5
    noise_correlation: float | None = None
    ridge: float = 1e-2
    """Relative to the mean diagonal of X'T^-1 X. It lets near-duplicates and conflicting labels through."""


def transform(images: Real) -> Spectra:
    """Give unitary half spectra. (..., h, w) -> (..., h, w/2 + 1), for an even w."""
    return np.fft.rfft2(images, norm="ortho")


def to_pixels(spectra: Spectra) -> Real:
    """Undo `transform`."""
    return np.fft.irfft2(spectra, norm="ortho")


def multiplicity(columns: int) -> Real:
    """Give how often each column of a half spectrum stands in the whole one: twice, but once at the ends."""
    return np.pad(np.full(columns - 2, 2.0), 1, constant_values=1)


def flatten(spectra: Spectra) -> Real:
    """Give real rows whose dot products are those of the images. (n, h, c) -> (n, 2hc)."""
    weighted = np.ascontiguousarray(spectra * np.sqrt(multiplicity(spectra.shape[-1])), np.complex128)
    return weighted.reshape(len(spectra), -1).view(np.float64)


def levelled(power: Real) -> Real:
    """Scale a weighting to a mean of 1 and floor it. The mean leaves out DC, which would swamp it."""
    counts = np.broadcast_to(multiplicity(power.shape[-1]), power.shape).ravel()[1:]
    mean = np.average(power.ravel()[1:], weights=counts)
    return np.maximum(power / mean, FLOOR) if mean > 1e-20 else np.ones(power.shape)


def mean_power(spectra: Spectra) -> Real:
    """Give D, the mean power at each frequency."""
    return cast("Real", np.mean(np.abs(spectra) ** 2, axis=0, dtype=np.float64))


def noise_power(shape: tuple[int, ...], correlation: float) -> Real:
    """Give C for first-order Markov noise, whose covariance is correlation^(|rows apart| + |columns apart|)."""
    rows, columns = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(2 * shape[1] - 2)
    down, across = (1 / (1 - 2 * correlation * np.cos(2 * np.pi * f) + correlation**2) for f in (rows, columns))
    return levelled(down * across)


def weighting(spectra: Spectra, design: Design) -> Real:
    """Give T for a constrained filter: I for SDF, C for MVSDF, D for MACE, and tC + (1 - t)D for OTSDF."""
    tradeoff = {"sdf": 1.0, "mvsdf": 1.0, "mace": 0.0}.get(design.filter, design.tradeoff)
    # Under white noise the MVSDF would be the plain SDF.
    default = _MVSDF_CORRELATION if design.filter == "mvsdf" else 0.0
    correlation = default if design.noise_correlation is None else design.noise_correlation
    noise = noise_power(spectra.shape[1:], correlation)
    return tradeoff * noise + (1 - tradeoff) * levelled(mean_power(spectra))


def constrained(spectra: Spectra, wanted: Real, weights: Real, ridge: float) -> Spectra:
    """Give h = T^-1 X (X'T^-1 X + ridge)^-1 u for each column u of `wanted`. (n, h, c), (n, k) -> (k, h, c)."""
    root = np.sqrt(weights)
    size = 2 * root.size
    if len(spectra) <= size:
        rows = flatten(spectra / root)
        solution: Real = rows.T @ _solve(rows @ rows.T, wanted, ridge, len(spectra))
    else:
        # The same filter from the pixels' side, so that many examples cost linear time and memory.
        gram, right = np.zeros((size, size)), np.zeros((size, wanted.shape[1]))
        for start in range(0, len(spectra), _BLOCK):
            rows = flatten(spectra[start : start + _BLOCK] / root)
            gram += rows.T @ rows
            right += rows.T @ wanted[start : start + _BLOCK]
        solution = _solve(gram, right, ridge, len(spectra))
    filters = np.ascontiguousarray(solution.T).view(np.complex128).reshape(-1, *root.shape)
    return cast("Spectra", filters / (root * np.sqrt(multiplicity(root.shape[-1]))))


def _solve(gram: Real, right: Real, ridge: float, examples: int) -> Real:
    scale = np.trace(gram) / examples or 1.0
    gram[np.diag_indices_from(gram)] += max(ridge, 1e-12) * scale
    return np.linalg.solve(gram, right)


def unconstrained(spectra: Spectra, labels: Labels, count: int, kind: Filter) -> Spectra:
    """Give h = T^-1 m / (m'T^-1 m) for each label, m being its mean, so that its mean output is 1.

    T is I for the matched filter, the label's mean power for UMACE, and for MACH the label's spread about m
    plus the mean power of every other example.
    """
    total = mean_power(spectra) * len(spectra)
    filters = []
    for label in range(count):
        own = spectra[labels == label].astype(np.complex128)
        mean, power = own.mean(axis=0), mean_power(own)
        if kind == "matched":
            weights: Real = np.ones(power.shape)
        elif kind == "umace":
            weights = levelled(power)
        else:
            others = (total - power * len(own)) / max(len(spectra) - len(own), 1)
            weights = levelled(power - np.abs(mean) ** 2 + others)
        gain = np.sum(multiplicity(power.shape[-1]) * np.abs(mean) ** 2 / weights)
        filters.append(mean / weights / (gain if gain > 1e-20 else 1))
    return np.array(filters)


def build(spectra: Spectra, labels: Labels, count: int, design: Design) -> Spectra:
    """Give one filter for each of `count` labels, with every other example as its distractor. Not for DCCF."""
    if design.filter in ("matched", "umace", "mach"):
        return unconstrained(spectra, labels, count, design.filter)
    wanted = (labels[:, None] == np.arange(count)).astype(np.float64)
    return constrained(spectra, wanted, weighting(spectra, design), design.ridge)


def distance_classifier(spectra: Spectra, labels: Labels, count: int) -> tuple[Real, Spectra]:
    """Give the DCCF's weights w = |h|^2, and each label's mean m. The distance to a label is sum w|z - m|^2.

    h = S^-1 E a best parts the class means E, against the mean spread S within classes; a is the leading
    eigenvector of E'S^-1 E. Distractors are one more class. The weights are scaled so that examples lie, on
    average, at distance 1 from the other classes. This is a reconstruction: it was not compared with the paper.
    """
    classes = [spectra[labels == label].astype(np.complex128) for label in (*range(count), -1)]
    classes = [members for members in classes if len(members)]
    if len(classes) < 2:
        raise BadInput(
            'The filter "dccf" parts classes from each other: teach a second label, or background pictures.',
            code="needs_negatives",
        )
    means = np.array([members.mean(axis=0) for members in classes])
    spread = np.mean([mean_power(members - mean) for members, mean in zip(classes, means, strict=True)], axis=0)
    apart, within = means - means.mean(axis=0), levelled(spread)
    rows = flatten(apart / np.sqrt(within))
    leading = np.linalg.eigh(rows @ rows.T)[1][:, -1]
    weights = np.abs(np.tensordot(leading, apart, 1) / within) ** 2
    between = 2 * len(classes) / (len(classes) - 1) * mean_power(apart)
    scale = np.sum(multiplicity(weights.shape[-1]) * weights * (between + spread))
    return weights / (scale if scale > 1e-30 else 1), means[:count]
