"""Taught outlines, and laying them on a picture's edges at any place, turn and size.

Points are complex numbers. A template lies along the real axis, from -0.5 to 0.5. Its fit is the mean agreement of its
normals with the picture's edges, as in Steger's shape-based matching, so a hidden stretch costs only its own share.
"""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np
import scipy

from robosight.camera.picture import Pixels, Size
from robosight.models.detection.shapes.edges import Complex, EdgeField
from robosight.models.maths.arrays import Features, Floats, Indices

POINTS = 96
_RINGS, _SPOKES = 9, 48
_OFF_EDGE = 0.07
_COARSE = 1 / 45
"""The slack of the search, as a share of the length."""
_STEPS = ((0.03, 1 / 55), (0.02, 1 / 70), (0.012, 1 / 90), (0.01, 1 / 110), (0.006, 1 / 130), (0.004, 1 / 130))
"""By how much each round of refining moves a template's ends, and its slack, as shares of the length."""
_LONG = 0.4
_WIDTHS = (0.8, 1.25)


@dataclass(frozen=True)
class Placed:
    """Templates in a picture: the point x + iy of one goes to `middle + along * (x + i * wide * y)`."""

    template: Indices
    """(n,), as are the others."""
    middle: Complex
    along: Complex
    wide: Floats
    """Negative for a part that lies on its other face."""

    def only(self, rows: np.ndarray) -> "Placed":
        """Give some of them."""
        return Placed(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put several together."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Templates:
    """Some outlines."""

    points: Complex
    """(templates, POINTS), evenly spaced."""

    def outlines(self, placed: Placed) -> Complex:
        """(n, POINTS): where they lie."""
        points = self.points[placed.template]
        local = points.real + 1j * placed.wide[:, None] * points.imag
        return np.asarray(placed.middle[:, None] + placed.along[:, None] * local, np.complex64)

    def agreement(self, placed: Placed, edges: EdgeField, slack: float = _STEPS[-1][1]) -> Floats:
        """(n, POINTS), from -1 to 1: how well each point lies on an edge of its own direction."""
        points = self.outlines(placed)
        return np.asarray((edges.at(points, slack * np.abs(placed.along)[:, None]) * _normals(points).conj()).real)

    def search(self, edges: EdgeField, places: Complex, length: float, wanted: Indices, most: int) -> Placed:
        """Give each wanted template's `most` best poses about one of the (m,) places, on either face.

        On circles round a place, a turn is a shift, and one FFT tries them all.
        """
        spokes = np.exp(2j * np.pi * np.arange(_SPOKES) / _SPOKES).astype(np.complex64)
        points = np.concatenate([self.points[wanted], self.points[wanted].conj()])
        # The places lie near edges, and the middle of a bent part does not.
        nearest = points[np.arange(len(points)), np.abs(points).argmin(axis=1)]
        pivots = nearest * (np.abs(nearest) > _OFF_EDGE)
        points = points - pivots[:, None]
        radii = np.linspace(0.03, np.abs(points).max(), _RINGS, dtype=np.float32)
        around = places.astype(np.complex64)[:, None] + np.outer(np.float32(length) * radii, spokes).ravel()
        seen = edges.at(around, _COARSE * length).reshape(-1, _RINGS, _SPOKES) * spokes.conj() ** 2
        rings = np.maximum(1 - np.abs(np.abs(points)[:, None] - radii[:, None]) / (radii[1] - radii[0]), 0)
        waves = np.exp(1j * np.angle(points)[..., None] * (np.fft.fftfreq(_SPOKES, 1 / _SPOKES) + 2))
        spectra = ((rings * _normals(points).conj()[:, None]) @ waves / POINTS).astype(np.complex64)
        products = np.ascontiguousarray(spectra.transpose(2, 0, 1)) @ scipy.fft.fft(seen).T.copy()
        back = np.exp(2j * np.pi * np.outer(*[np.arange(_SPOKES)] * 2) / _SPOKES).astype(np.complex64) / _SPOKES
        fits = np.ascontiguousarray((back @ products.reshape(_SPOKES, -1)).real).reshape(products.shape)
        turns, rows, found = fits.argmax(axis=0), np.arange(len(points)), []
        best, faces = np.take_along_axis(fits, turns[None], axis=0)[0], np.repeat([1.0, -1.0], len(wanted))
        for _ in range(most):
            place = best.argmax(axis=1)
            along = length * spokes[turn := turns[rows, place]]
            found.append(Placed(np.tile(wanted, 2), places[place] - along * pivots, along, faces))
            # A template also fits when it is slid along its part.
            away, parallel = (
                (places - places[place, None]) / along[:, None],
                (turns - turn[:, None] + 2) % (_SPOKES // 2) < 5,
            )
            best[(np.abs(away.imag) < 0.08) & (np.abs(away.real) < np.where(parallel, 0.4, 0.05))] = -1
        return Placed.joined(found)

    def refined(self, placed: Placed, edges: EdgeField, rounds: slice = slice(None)) -> Placed:
        """Climb to the nearest best fit: try a step each way in each of five directions, and take those that help."""
        count = len(placed.template)
        both_ways = np.r_[np.zeros((1, 5)), np.eye(5), -np.eye(5)][:, None].repeat(count, axis=1).reshape(-1, 5)
        for step, slack in list(_STEPS)[rounds]:
            tries = _moved(placed.only(np.tile(np.arange(count), 11)), step * both_ways)
            fits = self.agreement(tries, edges, slack).mean(axis=1).reshape(11, count)
            here, up, down = fits[0], fits[1:6], fits[6:]
            moves = np.clip((up - down) / (2 * np.maximum(2 * here - up - down, 0.01)), -1, 1)
            placed = _moved(placed, step * moves.T)
        return placed


def _moved(placed: Placed, by: Floats) -> Placed:
    """Shift along and across, stretch, turn and widen, by (n, 5) shares of the length."""
    wide = np.sign(placed.wide) * np.clip(np.abs(placed.wide) * (1 + 5 * by[:, 4] - 2 * by[:, 2]), *_WIDTHS)
    middle = placed.middle + placed.along * (by[:, 0] + 0.7j * by[:, 1])
    return Placed(placed.template, middle, placed.along * (1 + 2 * by[:, 2] + 2j * by[:, 3]), wide)


def _normals(points: Complex) -> Complex:
    """(n, POINTS): as an EdgeField has them."""
    squares = -np.square(np.roll(points, -1, axis=1) - np.roll(points, 1, axis=1))
    return np.asarray(squares / (np.abs(squares) + 1e-9))


def own_axes(points: Floats) -> tuple[complex, complex]:
    """Give the middle and the long side of the least rectangle round (n, 2) points."""
    (x, y), (first, second), degrees = cv2.minAreaRect(points.astype(np.float32))
    return complex(x, y), complex(max(first, second, 1) * np.exp(1j * np.radians(degrees + 90 * (first < second))))


def pose_of(points: Floats) -> tuple[complex, complex]:
    """Give a polygon's middle and length as `own_axes` does, but along its principal axis if it is long.

    Round a bolt, the least rectangle leans to one side or the other by chance.
    """
    moments = cv2.moments((points - points[0]).astype(np.float32))
    spread = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    if abs(spread) <= _LONG * (moments["mu20"] + moments["mu02"]):
        return own_axes(points)
    axis = np.sqrt(spread / abs(spread))
    turned = points @ (1, 1j) / axis
    low, high = complex(turned.real.min(), turned.imag.min()), complex(turned.real.max(), turned.imag.max())
    return complex((low + high) / 2 * axis), complex(max((high - low).real, 1) * axis)


def template_of(points: Floats) -> Complex:
    """Turn a polygon's (n, 2) points into a template's (POINTS,)."""
    middle, along = pose_of(points)
    closed = (np.r_[points, points[:1]] @ (1, 1j) - middle) / along
    walked = np.r_[0, np.abs(np.diff(closed)).cumsum()]
    return np.asarray(np.interp(np.arange(POINTS) / POINTS * walked[-1], walked, closed), np.complex64)


def drawn(points: Complex, size: Size) -> Pixels:
    """Give the mask of one outline."""
    corners = np.rint(16 * np.c_[points.real, points.imag]).astype(np.int32)
    return cast("Pixels", cv2.fillPoly(np.zeros(size[::-1], np.uint8), [corners], [1], shift=4))


def masks(templates: Complex) -> Features:
    """(n, POINTS) -> (n, 64, 64): templates as `likeness` compares them."""
    each = [cv2.dilate(drawn(58 * points + 31.5 + 31.5j, (64, 64)), np.ones((3, 3))) for points in templates]
    return np.array(each, np.float32).reshape(-1, 64, 64)


def likeness(first: Features, second: Features) -> Floats:
    """Give the (m, n) intersections over unions of templates' `masks`, on whichever face and end is best."""
    turned = np.array([first, first[:, ::-1], first[..., ::-1], first[:, ::-1, ::-1]]).reshape(4, len(first), -1)
    shared = (turned @ second.reshape(len(second), -1).T).max(axis=0)
    return np.asarray(shared / (np.add.outer(first.sum(axis=(1, 2)), second.sum(axis=(1, 2))) - shared))
