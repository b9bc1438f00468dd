"""The camera's place, the board's, the board's size and the lens, refined together on reprojection.

An error d in a pose that the arm reports moves all the corners of that view together, by A d. So a view's residuals
have the covariance s^2 I + A S A^T, for pixel noise s and the arm's covariance S, and least squares is weighted by its
inverse. Unweighted, the arm's errors would drown what the shape of each view says about the lens and the tilt.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robosight.models.geometry.board import Sighting
from robosight.models.geometry.hand_eye.closed_form import links
from robosight.models.geometry.lens import coefficients, project
from robosight.models.geometry.poses import Matrix, Points, from_vector, inverse
from robosight.schemas.live.calibration import Lens, Mounting

CAMERA, BOARD, SCALE, LENS = slice(0, 6), slice(6, 12), 12, slice(13, 22)
"""The parts of a change to a `Model`. Those of the lens are: zoom, aspect, cx, cy, k1, k2, p1, p2 and k3."""
ANY = np.array([*[10.0] * 12, 0.1, 0.5, 0.02, 0.04, 0.04, 0.5, 0.3, 0.002, 0.002, 0.05])
"""The standard deviation of each, before any view is seen."""

Noise = tuple[float, float]
"""Of an arm's poses, on each axis: radians, then metres."""
TURNS, SHIFTS = 0.0007 * 1.5 ** np.arange(15), 0.0002 * 1.5 ** np.arange(15)
"""Those that are tried."""

_USUAL_ARM = (0.002, 0.0006)
_STEP = 1e-6
_MOST_STEPS = 12
_LONGEST_STEP = 0.2
_SETTLED = 0.05


class Model(NamedTuple):
    """X and Y of `closed_form`, the board's size over its stated size, and the lens."""

    camera: Matrix
    board: Matrix
    scale: float
    lens: Lens

    def changed(self, change: Points) -> "Model":
        lens, (zoom, aspect, right, down, *bend) = self.lens, change[LENS].tolist()
        if change[LENS].any():
            distortion = np.pad(coefficients(lens), (0, max(5 - len(coefficients(lens)), 0)))
            distortion[:5] += bend
            focal = {"fx": lens.fx * float(np.exp(zoom)), "fy": lens.fy * float(np.exp(zoom + aspect))}
            centre = {"cx": lens.cx + right * max(lens.size), "cy": lens.cy + down * max(lens.size)}
            lens = lens.model_copy(update={**focal, **centre, "distortion": tuple(distortion.tolist())})
        camera, board = from_vector(change[:12].reshape(2, 6))
        return Model(self.camera @ camera, self.board @ board, self.scale * float(np.exp(change[SCALE])), lens)


class Views:
    """The arm's poses (n, 4, 4), and what was seen at each."""

    def __init__(self, arms: Matrix, sightings: Sequence[Sighting], mounting: Mounting) -> None:
        self.arms, self.sightings, self.mounting = arms, sightings, mounting
        counts = [len(one.points) for one in sightings]
        self._view = np.repeat(np.arange(len(arms)), counts)
        self._points = np.vstack([one.points for one in sightings])
        self._pixels = np.vstack([one.pixels for one in sightings])
        self._ends = 2 * np.cumsum(counts)[:-1]

    def only(self, indices: Sequence[int]) -> "Views":
        return Views(self.arms[list(indices)], [self.sightings[index] for index in indices], self.mounting)

    def expected(self, model: Model, slip: Matrix | None = None) -> Matrix:
        """Give camera_from_board for each view, if the tool were really moved by `slip` from its poses."""
        return (
            inverse(model.camera) @ links(self.arms if slip is None else self.arms @ slip, self.mounting) @ model.board
        )

    def residuals(self, model: Model, slip: Matrix | None = None) -> Points:
        poses = self.expected(model, slip)[self._view]
        points = np.einsum("nij,nj->ni", poses[:, :3, :3], self._points * model.scale) + poses[:, :3, 3]
        points[:, 2] = points[:, 2].clip(1e-3)
        return (project(model.lens, points) - self._pixels).ravel()

    def split(self, rows: Points) -> list[Points]:
        """Part residuals, or their derivatives, by view."""
        return np.split(rows, self._ends)

    def slopes(self, model: Model) -> Points:
        """Give the residuals' derivatives by a change to the model."""
        now = self.residuals(model)
        return np.column_stack([self.residuals(model.changed(step)) - now for step in np.eye(len(ANY)) * _STEP]) / _STEP

    def slip_slopes(self, model: Model) -> Points:
        """Give A: the residuals' derivatives by an error in the tool's pose, as a turn and then a shift."""
        now = self.residuals(model)
        return np.column_stack([self.residuals(model, slip) - now for slip in from_vector(np.eye(6) * _STEP)]) / _STEP


class Linearised:
    """The residuals about one model and their derivatives, in units of the pixels' noise.

    Each view's are parted into the six components that another pose of the board could explain, where the arm's noise
    adds to the pixels', and the rest, which tell of the board's shape in the picture and are summed over the views.
    """

    def __init__(self, views: Views, model: Model, pixel_noise: float, prior: Points) -> None:
        # The last column is the residuals. The others are by a change in units of the prior: zero where it is held.
        rows = np.column_stack([views.slopes(model) * prior, views.residuals(model)]) / pixel_noise
        factors = [np.linalg.qr(block) for block in views.split(views.slip_slopes(model) / pixel_noise)]
        self.poses = np.array([basis.T @ block for (basis, _), block in zip(factors, views.split(rows), strict=True)])
        self.shapes = np.array([block.T @ block for block in views.split(rows)]) - self.poses.mT @ self.poses
        self.by_slip = np.array([triangle for _, triangle in factors])

    def spread(self, noise: Noise) -> Points:
        """Give the covariance (n, 6, 6) of each view's six components."""
        return np.asarray(np.eye(6) + self.by_slip * np.repeat(noise, 3) ** 2 @ self.by_slip.mT)

    def products(self, noise: Noise) -> Points:
        """Give [J r]^T [J r] of each view's weighted rows: J^T J, bordered by J^T r and r^T r."""
        return np.asarray(self.shapes + self.poses.mT @ np.linalg.solve(self.spread(noise), self.poses))

    def evidence(self, noise: Noise, normal: Points) -> Points:
        """Give the log of the marginal likelihood, but for a constant, for normal equations with the prior in them."""
        information, gradient = normal[..., :-1, :-1], normal[..., :-1, -1:]
        least = normal[..., -1, -1] - (gradient.mT @ np.linalg.solve(information, gradient))[..., 0, 0]
        volume = np.linalg.slogdet(information)[1] + np.linalg.slogdet(self.spread(noise))[1].sum()
        return np.asarray(-(least + volume + np.sum(np.log(np.divide(noise, _USUAL_ARM)) ** 2)) / 2)


@dataclass(frozen=True)
class Refined:
    """A fit, and its linearisation, from which follow its uncertainty and the fits without each view."""

    views: Views
    model: Model
    linear: Linearised
    pixel_noise: float
    prior: Points
    drift: Points
    """How far the model is from its start, about which the prior is centred, in units of the prior."""

    def normal(self, noise: Noise) -> Points:
        """Give the bordered normal equations of all the views and the prior."""
        belief = np.column_stack([np.eye(len(self.drift)), self.drift])
        return np.asarray(self.linear.products(noise).sum(axis=0) + belief.T @ belief)

    @cached_property
    def noise(self) -> Noise:
        """The arm's, as is likeliest."""
        turn, shift = _USUAL_ARM
        for _ in range(2):
            shift = max(SHIFTS, key=lambda tried: self._evidence((turn, tried)))
            turn = max(TURNS, key=lambda tried: self._evidence((tried, shift)))
        return turn, shift

    def _evidence(self, noise: Noise) -> float:
        return float(self.linear.evidence(noise, self.normal(noise)))

    @cached_property
    def covariance(self) -> Points:
        """Of a change to the model."""
        return np.linalg.inv(self.normal(self.noise)[:-1, :-1]) * np.outer(self.prior, self.prior)

    def without_each(self) -> list[Model]:
        """Give the model that the other views give, for each view: one Gauss-Newton step from this one."""
        return [self.model.changed(step * self.prior) for step in _step(self._normal_without_each)]

    @cached_property
    def _normal_without_each(self) -> Points:
        return self.normal(self.noise) - self.linear.products(self.noise)

    def surprises(self) -> Points:
        """Give how far each view's pose is from what the others predict: chi-squared with six degrees of freedom."""
        return _surprises(self.linear, self.noise, self._normal_without_each)

    def surprise(self, other: Views) -> float:
        """Give the same for one view that was not fitted."""
        linear = Linearised(other, self.model, self.pixel_noise, self.prior)
        return float(_surprises(linear, self.noise, self.normal(self.noise)[None])[0])


def _step(normal: Points) -> Points:
    return np.asarray(-np.linalg.solve(normal[..., :-1, :-1], normal[..., :-1, -1:])[..., 0])


def _surprises(linear: Linearised, noise: Noise, normals: Points) -> Points:
    slopes = linear.poses[..., :-1]
    rest = linear.poses[..., -1:] + slopes @ _step(normals)[..., None]
    spread = linear.spread(noise) + slopes @ np.linalg.solve(normals[:, :-1, :-1], slopes.mT)
    return np.asarray((rest.mT @ np.linalg.solve(spread, rest)).ravel())


def refine(views: Views, model: Model, prior: Points, pixel_noise: float) -> Refined:
    """Take Gauss-Newton steps, each with the arm's noise estimated anew. A prior of 0 holds a parameter."""
    drift = np.zeros(len(prior))
    for _ in range(_MOST_STEPS):
        fit = Refined(views, model, Linearised(views, model, pixel_noise, prior), pixel_noise, prior, drift)
        normal = fit.normal(fit.noise)
        step = _step(normal)
        if -step @ normal[:-1, -1] < _SETTLED:
            break
        step /= max(1, np.abs(step * prior).max() / _LONGEST_STEP)
        model, drift = model.changed(step * prior), drift + step
    return fit
