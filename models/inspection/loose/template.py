"""Template matching by the directions of edges, over all shifts and turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import NamedTuple, Self, cast

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Size
from robosight.models.inspection.silhouette import Mask
from robosight.models.maths.arrays import Features, Floats, Indices, State
from robosight.schemas.base import Rectangle

SIDE = 128
MIDDLE = np.full(2, SIDE / 2)
_TURN_STEP = np.radians(4)
_FAINT = 24.0
"""The Sobel gradient at which an edge counts half."""
_NEW_GAIN = 2
_CANDIDATES = 4
_SAME_PLACE = 6
_POINTS, _LEAST_POINTS = 1200, 60
MOST_TOGETHER = 8
ANOTHER_FIT = 1.15
"""Clutter reaches about 0.9, and a good part 1.5 or more."""
_OUTLINE = np.ones((9, 9), np.uint8)
"""A part's mask ends short of its outline."""
_PER_RADIAN = 0.02
"""What a turn costs, so that of those that fit a symmetric part about equally the least is taken."""

Edges = NDArray[np.complex64]
"""(SIDE, SIDE): an edge's strength, up to 1, with twice its direction as the phase.

Doubled, the direction is the same whether the clutter beside the part is darker or lighter than it.
"""


class Sketch(NamedTuple):
    """A picture or a box in it, scaled to fit the top left of a square of `SIDE` pixels."""

    colours: Features
    edges: Edges

    @classmethod
    def of(cls, picture: Picture, region: Rectangle) -> Self:
        """Scale it and find its edges."""
        width, height = sketch_size(region)
        rgb = cv2.GaussianBlur(picture.rgb((width, height), region).astype(np.float32), (0, 0), 0.7)
        gradient = np.asarray(cv2.Sobel(rgb, -1, 1, 0) + 1j * cv2.Sobel(rgb, -1, 0, 1), np.complex64)
        tensor = (gradient**2).mean(axis=2) / ((np.abs(gradient) ** 2).mean(axis=2) + _FAINT**2)
        padding = (0, SIDE - height), (0, SIDE - width)
        return cls(np.pad(rgb, (*padding, (0, 0)), mode="edge"), np.pad(tensor, padding))

    def without(self, fixed: Edges) -> Self:
        """Drop the edges that are `fixed` in the picture. They would match best with no movement at all."""
        # By neighbourhoods: one edge of the part may run like the clutter's that it hides.
        new, whole = (cv2.GaussianBlur(np.abs(one) ** 2, (0, 0), 1.5) for one in (self.edges - fixed, self.edges))
        kept = np.clip(_NEW_GAIN * new / (whole + 0.01), 0, 1)
        return self._replace(edges=np.asarray(self.edges * kept, np.complex64))

    def erased(self, mask: Mask, poses: Sequence[Floats]) -> Self:
        """Drop the edges of parts that lie at `poses`, given their mask in the template's pixels."""
        whole = cv2.dilate(mask, _OUTLINE)
        covered = [cv2.warpAffine(whole, matrix(pose), (SIDE, SIDE), flags=cv2.INTER_NEAREST) for pose in poses]
        return self._replace(edges=np.asarray(self.edges * ~np.any(covered, axis=0), np.complex64))

    def seen_from(self, pose: Floats) -> Self:
        """Give it in the coordinates of a template that lies at `pose`."""
        flags, move = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, matrix(pose)
        colours = cv2.warpAffine(self.colours, move, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        edges = _joined(cv2.warpAffine(_paired(self.edges), move, (SIDE, SIDE), flags=flags))
        return type(self)(cast("Features", colours), edges * np.complex64(np.exp(-2j * pose[2])))


def sketch_size(region: Rectangle) -> Size:
    """Give the pixels of a sketch that a region fills."""
    width, height = (max(round(side * SIDE / max(region[2:])), 1) for side in region[2:])
    return width, height


def matrix(pose: Floats) -> Floats:
    """(2, 3): from a template's pixels to a sketch's. A pose is where the template's middle lies, and its turn."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    turn = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([turn, pose[:2] - turn @ MIDDLE])


@dataclass(frozen=True, eq=False)
class Template:
    """The mean of good parts that were lined up. Clutter falls elsewhere in each, and averages out."""

    colours: Features
    edges: Features
    """(SIDE, SIDE, 2): the real and imaginary parts of its `Edges`."""
    fixed: Features
    """The same of the edges that do not move in the pictures."""
    reach: Floats
    """(1,): the largest turn that is sought, in radians."""
    window: Floats = field(default_factory=lambda: np.eye(2, 3))
    """(2, 3): from the pixels of a view of the part to its own."""
    count: Indices = field(default_factory=lambda: np.ones(1, np.intp))
    """(1,): how many of the part a good picture shows at least."""
    another_fit: Floats = field(default_factory=lambda: np.array([ANOTHER_FIT]))
    """(1,): how well any more must fit."""

    @classmethod
    def of(cls, part: Sketch, fixed: Edges, reach: float) -> Self:
        """Take a sketch whose middle is the part's."""
        return cls(part.colours, _paired(part.edges), _paired(fixed), np.array([reach]))

    def find(self, sketch: Sketch) -> tuple[Floats, float]:
        """Give the pose at which it fits best, and how well, from 0 to 2: its edges' and its colours' correlation."""
        edges = _banded(sketch.without(_joined(self.fixed)).edges)
        turns, spectra = self._turned
        planes = scipy.fft.ifft2(spectra * scipy.fft.fft2(edges), overwrite_x=True).real
        poses = _peaks(planes, turns)
        # With several parts in view, the others crowd out the right turn of the best one.
        x, y = np.maximum(poses[0, :2] - _SAME_PLACE, 0).astype(int)
        near = planes[:, y : y + 2 * _SAME_PLACE + 1, x : x + 2 * _SAME_PLACE + 1]
        poses = np.vstack([poses, _peaks(near, turns) + np.array([x, y, 0])])
        best = max(poses, key=lambda pose: self._fit(sketch, edges, pose) - _PER_RADIAN * abs(pose[2]))
        pose = self._refined(edges, best)
        return pose, self._fit(sketch, edges, pose)

    def find_all(self, sketch: Sketch, mask: Mask) -> list[Floats]:
        """Give the poses of the best `count` matches, however poor, and of any more that are good.

        It stops at one more than `MOST_TOGETHER`.
        """
        poses: list[Floats] = []
        while len(poses) <= MOST_TOGETHER:
            pose, fit = self.find(sketch)
            if len(poses) >= self.count[0] and fit < self.another_fit[0]:
                break
            poses.append(pose)
            sketch = sketch.erased(mask, [pose])
        return poses

    def state(self) -> State:
        """Give the arrays to save, which are the constructor's arguments."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def _refined(self, edges: Edges, pose: Floats) -> Floats:
        units = np.array([1, 1, _TURN_STEP / 2])

        def loss(step: Floats) -> float:
            return -self._likeness(edges, pose + step * units)

        start = np.eye(4, 3, -1)
        best = scipy.optimize.fmin(loss, start[0], xtol=0.05, ftol=1, maxfun=80, disp=False, initial_simplex=start)
        return np.asarray(pose + best * units)

    def _fit(self, sketch: Sketch, edges: Edges, pose: Floats) -> float:
        own, seen = self.colours[self._points[:, 1], self._points[:, 0]], self._sampled(sketch.colours, pose)
        own, seen = own[self._inner], seen[self._inner]
        return self._likeness(edges, pose) + _cosine(own - own.mean(axis=0), seen - seen.mean(axis=0))

    def _likeness(self, edges: Edges, pose: Floats) -> float:
        own = self._banded[self._points[:, 1], self._points[:, 0]] * np.exp(2j * pose[2])
        return _cosine(own, _joined(self._sampled(_paired(edges), pose)))

    def _sampled(self, planes: Features, pose: Floats) -> Features:
        move = matrix(pose)
        places = (self._points @ move[:, :2].T + move[:, 2]).astype(np.float32)[None]
        return cast("Features", cv2.remap(planes, places[..., 0], places[..., 1], cv2.INTER_LINEAR)[0])

    @cached_property
    def _banded(self) -> Edges:
        return _banded(_joined(self.edges))

    @cached_property
    def _points(self) -> NDArray[np.intp]:
        """(n, 2): the columns and rows of its clearest edges."""
        strength = np.abs(self._banded)
        clear = np.argwhere(strength >= strength.max() / 5)[:, ::-1]
        return clear[:: -(-len(clear) // _POINTS)]

    @cached_property
    def _inner(self) -> NDArray[np.bool_]:
        """(n,): those points that lie within the outline, where no clutter shows.

        Of a part too thin for that, the half that lie most among edges.
        """
        strength, places = np.abs(_joined(self.edges)), (self._points[:, 1], self._points[:, 0])
        clear = np.argwhere(strength >= strength.max() / 3)[:, ::-1].astype(np.int32)
        within = cv2.erode(cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(clear), (1,)), _OUTLINE)
        density = cv2.GaussianBlur(strength, (0, 0), 3)[places]
        among, inner = density >= np.median(density), within[places] > 0
        return np.asarray(next((one for one in (among & inner, inner) if one.sum() >= _LEAST_POINTS), among))

    @cached_property
    def _turned(self) -> tuple[Floats, Edges]:
        """Each turn that is tried, and the conjugate spectrum of the edges at that turn."""
        steps = int(min(self.reach[0], np.pi) / _TURN_STEP)
        turns, own = np.arange(-steps, steps + 1) * _TURN_STEP, Sketch(self.colours[..., 0], self._banded)
        turned = np.array([own.seen_from(np.array([*MIDDLE, -turn])).edges for turn in turns])
        return turns, np.asarray(scipy.fft.fft2(scipy.fft.ifftshift(turned, axes=(1, 2))).conj(), np.complex64)


def _peaks(planes: Features, turns: Floats) -> Floats:
    """(n, 3): the poses of the highest peaks that differ in their turn, from a (turns, rows, columns) correlation."""
    heights = planes.max(axis=(1, 2))
    peaks = np.flatnonzero(heights >= scipy.ndimage.maximum_filter1d(heights, 5, mode="wrap"))
    rows = peaks[np.argsort(-heights[peaks], kind="stable")][:_CANDIDATES]
    return np.array([(*divmod(int(planes[row].argmax()), planes.shape[2])[::-1], turns[row]) for row in rows])


def _banded(edges: Edges) -> Edges:
    """Blur edges a little, and take off the local mean: a grain that runs one way matches anywhere."""
    pairs = _paired(edges)
    return _joined(cv2.GaussianBlur(pairs, (0, 0), 0.8) - cv2.GaussianBlur(pairs, (0, 0), 4))


def _cosine(one: NDArray[np.inexact], other: NDArray[np.inexact]) -> float:
    return float(np.vdot(one, other).real / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-6))


def _paired(edges: Edges) -> Features:
    return np.ascontiguousarray(edges, np.complex64)[..., None].view(np.float32)


def _joined(pairs: NDArray[np.generic]) -> Edges:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]
