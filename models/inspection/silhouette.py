"""Telling a part from a plain backdrop, and measuring how it lies."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, fitted
from robosight.models.maths.arrays import Features, Floats
from robosight.schemas.base import Rectangle

ANGLES = 180
RINGS = 16
_SIDE = 160
_SURROUND = 0.3
"""How far beyond a box the backdrop is looked for, as a share of the box's longer side."""
_RIM = 0.08
_LEAST_AREA = 12
_FINER = 3
_CLOSING = np.ones((3, 3), np.uint8)

Mask = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Blob:
    """A connected patch that differs from the backdrop. Lengths are in pixels of its `Survey`."""

    outline: NDArray[np.int32]
    area: float
    at_edge: bool

    @cached_property
    def _moments(self) -> dict[str, float]:
        return cv2.moments(self.outline)

    @property
    def centre(self) -> Floats:
        return np.array([self._moments[name] / self._moments["m00"] for name in ("m10", "m01")])

    @property
    def radius(self) -> float:
        """The radius of gyration, which no turn changes."""
        return float(np.sqrt((self._moments["mu20"] + self._moments["mu02"]) / self._moments["m00"]))

    @property
    def axis(self) -> tuple[float, float]:
        """The direction of the long axis in radians, and its length against the short one's."""
        xx, xy, yy = (self._moments[name] for name in ("mu20", "mu11", "mu02"))
        gap = float(np.hypot(xx - yy, 2 * xy))
        return float(np.arctan2(2 * xy, xx - yy)) / 2, float(np.sqrt((xx + yy + gap) / max(xx + yy - gap, 1e-6)))


class Survey:
    """A small copy of a picture, or of a box and its surroundings, with the backdrop that its rim shows."""

    def __init__(self, picture: Picture, box: Rectangle | None) -> None:
        width, height = picture.size
        self.box = picture.inside(box) if box else Rectangle(0, 0, width, height)
        x, y, across, down = self.box
        more = round(_SURROUND * max(across, down))
        left, top = max(x - more, 0), max(y - more, 0)
        self.region = Rectangle(left, top, min(x + across + more, width) - left, min(y + down + more, height) - top)
        size = fitted(self.region[2:], _SIDE)
        self.step = max(self.region[2:]) / max(size)
        """Source pixels in one of its own."""
        self.units = np.array([1, max(width, height)]) / self.step
        """In its own pixels: a source pixel, and the picture. Not the box, which shrinks with a short part."""
        self._pixels = cast("Features", cv2.GaussianBlur(picture.rgb(size, self.region).astype(np.float32), (3, 3), 0))
        backdrop = _backdrop(self._pixels)
        self.colour: Floats = backdrop.mean(axis=(0, 1))
        difference = self._pixels - backdrop
        self.contrast: Features = np.sqrt(np.einsum("yxc,yxc->yx", difference, difference) / 3)

    def blobs(self, level: float) -> list[Blob]:
        """Give what differs from the backdrop by `level` grey levels and reaches into the box, largest first."""
        mask = cv2.morphologyEx((self.contrast > level).astype(np.uint8), cv2.MORPH_CLOSE, _CLOSING)
        height, width = mask.shape
        start = (np.array(self.box[:2]) - self.region[:2]) / self.step
        end = start + np.array(self.box[2:]) / self.step
        found = []
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if (area := cv2.contourArea(outline)) >= _LEAST_AREA:
                x, y, across, down = cv2.boundingRect(outline)
                at_edge = min(x, y, width - x - across, height - y - down) == 0
                blob = Blob(outline.astype(np.int32), area, at_edge)
                if (start <= blob.centre).all() and (blob.centre <= end).all():
                    found.append(blob)
        return sorted(found, key=lambda blob: -blob.area)

    def grain(self, level: float) -> float:
        """Give the backdrop's usual fine detail, in grey levels."""
        grey = self._pixels.mean(axis=2)
        return float(np.median(np.abs(grey - cv2.blur(grey, (5, 5)))[self.contrast <= max(level, self.contrast.min())]))

    def to_source(self, points: Floats) -> Floats:
        """Turn (..., 2) of its own pixels' centres into the picture's."""
        return np.asarray((points + 0.5) * self.step - 0.5 + self.region[:2])

    def colour_of(self, blob: Blob) -> Floats:
        """Give a blob's mean RGB."""
        return np.array(cv2.mean(self._pixels, self._mask(blob))[:3])

    def measures(self, blob: Blob, level: float) -> Floats:
        """(3,): a blob's length, width and radius of gyration, to a fraction of a pixel.

        Its edge is taken at half its height, so that it does not grow with the backdrop's contrast.
        """
        x, y, width, height = cv2.boundingRect(blob.outline)
        near = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
        contrast = self.contrast[near] * cv2.dilate(self._mask(blob)[near], _CLOSING)
        above = contrast - np.maximum(cv2.dilate(contrast, np.ones((5, 5))) / 2, level)
        fine = (cv2.resize(above, None, fx=_FINER, fy=_FINER) > 0).astype(np.uint8)
        hull = cv2.convexHull(np.vstack(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))
        turns = np.linspace(0, np.pi, ANGLES)
        extents = np.ptp(hull[:, 0] @ [np.cos(turns), np.sin(turns)], axis=0) + 1
        radius = Blob(hull.astype(np.int32), 0, False).radius if cv2.contourArea(hull) else 1
        return np.asarray(np.divide([extents.max(), extents.min(), radius], _FINER))

    def _mask(self, blob: Blob) -> Mask:
        mask = np.zeros(self._pixels.shape[:2], np.uint8)
        cv2.fillPoly(mask, [blob.outline], (1,))
        return mask

    def rings(self, blob: Blob, backdrop: tuple[float, float, float]) -> Features:
        """(ANGLES, RINGS, 3): the colours round a blob's centre, of unit length, with each ring's mean taken off.

        A turn of the part is a roll of the first axis. It is taken as if it lay on `backdrop`.
        """
        flags = cv2.INTER_LINEAR | cv2.WARP_POLAR_LINEAR | cv2.WARP_FILL_OUTLIERS
        part = (self._pixels - np.array(backdrop, np.float32)) * cv2.erode(self._mask(blob), _CLOSING)[..., None]
        polar = cv2.warpPolar(part, (RINGS, ANGLES), tuple(blob.centre), 2 * blob.radius, flags)
        polar = (polar - polar.mean(axis=0)) * np.sqrt(np.arange(RINGS) + 0.5)[:, None]
        return np.asarray(polar / max(float(np.linalg.norm(polar)), 1e-6), np.float32)


def likeness_by_turn(rings: Features, reference: Features) -> Floats:
    """(ANGLES,): the correlation of two `Survey.rings`, if the first is the second turned by each angle."""
    spectrum = np.fft.rfft(rings, axis=0) * np.fft.rfft(reference, axis=0).conj()
    return np.fft.irfft(spectrum.sum(axis=(1, 2)), ANGLES)


def _backdrop(pixels: Features) -> Features:
    """Fit a quadratic surface to the rim, then to all that lies near that, so that uneven light is no part."""
    height, width = pixels.shape[:2]
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in (height, width)), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=-1)
    some, colours = terms[::3, ::3].reshape(-1, 6), pixels[::3, ::3].reshape(-1, 3)
    rim = np.abs(some[:, 1:3]).max(axis=1) >= 1 - 2 * _RIM
    weights = np.zeros((6, 3), np.float32)
    weights[0] = np.median(colours[rim], axis=0)
    for _ in range(4):
        error = np.abs(colours - some @ weights).max(axis=1)
        near = error <= 3 * np.median(error[rim]) + 2
        weights = np.linalg.solve(some[near].T @ some[near] + 1e-2 * np.eye(6), some[near].T @ colours[near])
    return np.asarray(terms @ weights.astype(np.float32))
