"""Background subtraction on thumbnails, which ignores exposure, colour cast, broad shadows and a bumped camera."""

from typing import NamedTuple

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels, Size, scaled
from robosight.models.features.background.alignment import LOG, Aligner, Motion, Plane, warped

SIDE = 128
_DECODED_ONCE = 800 * 600
_LIGHT_CELL = 4
"""Light is estimated on a grid this many times coarser than the thumbnail."""
_LIGHT_WINDOW = 15
_LIGHT_STEPS = 48
"""Grey levels for one unit of log gain: OpenCV's wide median filter takes only bytes."""
_EVEN_LIGHT = 0.04
_SATURATED = 248
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [1 / 4, 1 / 4, -1 / 2]], np.float32)
_TOLERANCE = np.array([0.12, 0.05, 0.05], np.float32)
"""What brightness and the two opponent colours may change by, as log ratios."""
_EDGE_TOLERANCE = (0.06, 0.3)
"""The least and the most of a cell's local contrast that is added to that, for alignment and focus are never exact."""
_MOST_MISFIT = 0.4
_MOST_GAIN = 8
"""With no limit, a black frame would be every background in the dark."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def thumbnail_size(size: Size) -> Size:
    """Give the size of a picture's thumbnail. A camera has the same one at each resolution of one aspect ratio."""
    factor = SIDE / max(size) / _LIGHT_CELL
    return _LIGHT_CELL * max(1, round(size[0] * factor)), _LIGHT_CELL * max(1, round(size[1] * factor))


def thumbnail(picture: Picture) -> Pixels:
    """Give the picture as RGB with a longer side of SIDE."""
    size = thumbnail_size(picture.size)
    # A small JPEG is decoded in full, as its crop will need, which is quicker than decoding it twice.
    return scaled(picture.rgb(), size) if picture.area <= _DECODED_ONCE else picture.rgb(size)


def opponent(rgb: Pixels) -> Plane:
    """Give log brightness, red against green and yellow against blue."""
    return cv2.transform(cv2.LUT(rgb, LOG), _OPPONENT)


def contrast(values: Plane) -> Plane:
    """Give the range of the values in each cell's 3x3 neighbourhood."""
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def in_tolerances(differences: Plane) -> Plane:
    """(h, w, 3) -> (h, w): the largest of the opponent differences, where 1 is just tolerated."""
    return _largest(np.abs(differences) / _TOLERANCE)


SAME_LAYOUT = 0.55
"""The `layout_distance` beyond which two pictures are not worth comparing."""
_LAYOUT = (16, 12)
LAYOUT_LENGTH = 2 * _LAYOUT[0] * _LAYOUT[1] - sum(_LAYOUT)


def layout(seen: Pixels) -> Plane:
    """Give the coarsest steps in brightness, which `layout_distance` compares."""
    brightness = opponent(scaled(seen, _LAYOUT))[..., 0]
    return np.concatenate([np.diff(brightness, axis=axis).ravel() for axis in (0, 1)])


def layout_distance(layouts: Plane, one: Plane) -> Plane:
    """(n, d), (d,) -> (n,): from 0 for the same view to about 0.7 for unrelated ones. It saves most comparisons."""
    return np.asarray(np.minimum(10 * np.abs(layouts - one), 1).mean(axis=1))


class Change(NamedTuple):
    """How a thumbnail differs from a background, in the background's own cells."""

    strength: Plane
    """(h, w): above 1 where something else is seen."""
    misfit: float
    """The median cell's difference, in tolerances."""
    aligned: Pixels
    cast: Plane
    """(3,): each colour's gain over the background's."""
    shade: Plane | None
    """The log of the gain that remains, on the coarse grid. None where the light is even."""
    motion: Motion | None
    """None if the camera has not moved."""

    @property
    def same_place(self) -> bool:
        """Whether most of the thumbnail shows the background."""
        return self.misfit < _MOST_MISFIT and 1 / _MOST_GAIN < self.cast.max() < _MOST_GAIN

    @property
    def relit(self) -> Pixels:
        """The thumbnail as it would look from the background's viewpoint and in its light."""
        return _lit(self.aligned, 1 / self.cast, None if self.shade is None else -self.shade)

    def in_thumbnail(self, box: Plane) -> Plane:
        """Move a box's two corners, (4,), from the background's cells to the thumbnail's."""
        return box if self.motion is None else (box.reshape(2, 2) @ self.motion[:, :2].T + self.motion[:, 2]).ravel()


class Subtractor:
    """Compares thumbnails with one background of their size."""

    def __init__(self, background: Pixels, unknown: Plane | None = None) -> None:
        """`unknown` is true where the background may show an object, which must not steer the alignment."""
        self._pixels, self._coarse = background, _coarse(background)
        self._aligner = Aligner(background, unknown)
        self._contrast = contrast(opponent(background))
        # Noise is clipped at black, and so does not average out there.
        self._tolerance = _TOLERANCE * (0.85 + 16 / (background.min(axis=2, keepdims=True).astype(np.float32) + 10))
        steps = self._contrast[..., 0].ravel()
        self._edges = np.argsort(steps, kind="stable")[-len(steps) // 10 :: 3]
        self._edge_contrast = steps[self._edges] + _TOLERANCE[0]

    def compare(self, seen: Pixels) -> Change:
        """Give what still differs once the thumbnail is aligned, and the background is put in its light."""
        motion = self._aligner.motion(seen)
        aligned = seen if motion is None else warped(seen, motion)
        cast, shade = self._light(_coarse(aligned))
        residual = cv2.absdiff(opponent(aligned), opponent(_lit(self._pixels, cast, shade)))
        # Edges are forgiven in proportion to how badly most of them agree.
        slack = 5 * _median(residual.take(3 * self._edges) / self._edge_contrast)
        slack = min(max(slack, _EDGE_TOLERANCE[0]), _EDGE_TOLERANCE[1])
        tolerance: Plane = cv2.scaleAdd(self._contrast, slack, self._tolerance)
        if shade is not None:
            # The edge of a shadow lies somewhere within the coarse cells that it crosses.
            tolerance[..., 0] += cv2.resize(contrast(shade), seen.shape[1::-1])
        strength = _largest(residual / tolerance)
        misfit = _median(strength[::3, ::3].ravel())
        strength /= max(1, 4 * misfit)
        if motion is not None:
            # Along the border a bumped camera sees what the background does not hold.
            strength *= cv2.erode(warped(np.ones(strength.shape, np.uint8), motion, cv2.BORDER_CONSTANT), _NEIGHBOURS)
        return Change(strength, misfit, aligned, cast, shade, motion)

    def _light(self, coarse: Plane) -> tuple[Plane, Plane | None]:
        """Give the cast and the shade. Medians leave out the object, and keep the edge of a shadow."""
        ratios = cv2.log((coarse + 1) / (self._coarse + 1))
        usable = _largest(coarse) < _SATURATED
        if np.count_nonzero(usable) < _LIGHT_WINDOW:
            usable[:] = True
        local = cv2.transform(ratios, _OPPONENT[:1])
        brightness = local[usable]
        level = _median(brightness)
        cast = np.exp([level + _median(colour[usable] - brightness) for colour in cv2.split(ratios)])
        local = np.where(usable, local - level, np.maximum(local - level, 0))  # A saturated cell gives a lower bound.
        if 8 * np.count_nonzero(np.abs(local) > _EVEN_LIGHT) < local.size:
            return cast, None
        levels = np.clip(128.5 + _LIGHT_STEPS * local, 0, 255).astype(np.uint8)
        # Mirrored, so that an object at the border is not taken for the light there.
        rim = _LIGHT_WINDOW // 2
        smooth = cv2.medianBlur(cv2.copyMakeBorder(levels, rim, rim, rim, rim, cv2.BORDER_REFLECT), _LIGHT_WINDOW)
        return cast, (smooth[rim:-rim, rim:-rim].astype(np.float32) - 128) / _LIGHT_STEPS


def _lit(rgb: Pixels, cast: Plane, shade: Plane | None) -> Pixels:
    if shade is None:
        return np.asarray(cv2.transform(rgb, np.diag(cast)), np.uint8)
    gain = cv2.resize((np.exp(shade)[..., None] * cast).astype(np.float32), rgb.shape[1::-1])
    return np.asarray(cv2.multiply(rgb, gain, dtype=cv2.CV_8U), np.uint8)


def _largest(values: Plane) -> Plane:
    """(h, w, 3) -> (h, w)."""
    first, second, third = cv2.split(values)
    return cv2.max(first, cv2.max(second, third))


def _coarse(rgb: Pixels) -> Plane:
    return cv2.resize(rgb, None, fx=1 / _LIGHT_CELL, fy=1 / _LIGHT_CELL).astype(np.float32)


def _median(values: Plane) -> float:
    """Give the upper median, in a tenth of the time that NumPy's takes."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
