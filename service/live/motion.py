"""Background subtraction for a fixed camera: what is in view that is neither the scene nor a recognised part.

Each pixel keeps a few of its past colours, and is background if two of them are near. So a belt's moving grain is too.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.frame_difference import MOVED_LEVELS, changed
from robosight.camera.picture import Picture, Pixels, fitted
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import as_array, rounded
from robosight.schemas.base import Rectangle

_SIDE = 128
_SAMPLES = 24
_AGREEING = 2
_SAMPLE_EVERY_S = 0.2
_UNCHANGED_EVERY_S = 5.0
_ABSORBED_S = 3.0
"""After so long a thing is taken for the scene: it may be the gap that one has left."""
_HELD_S = 60.0
"""The same, for a thing that has been seen to travel."""
_MARGIN = 0.15
_LEAST_OF_VIEW = 0.003
_LEAST_OF_PART = 0.12
_NEW_SCENE = 0.6
_SPECK, _GAP = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)

_Mask = NDArray[np.bool_]


class Background:
    """The scene in a box of one camera's frames, which must all have the size of the first."""

    def __init__(self, picture: Picture, box: Rectangle | None) -> None:
        self.size = picture.size
        self.region = picture.inside(box) if box else Rectangle(0, 0, *picture.size)
        self._grid = fitted(self.region[2:], _SIDE)
        self._step = np.tile(np.divide(self.region[2:], self._grid), 2)
        shape = self._grid[::-1]
        self._samples = np.zeros((_SAMPLES, *shape, 3), np.uint8)
        self._written = np.zeros(shape, np.intp)
        self._written_at, self._covered_s = np.zeros(shape), np.zeros(shape)
        self._part_areas = deque[float](maxlen=100)
        self._sampled = -np.inf

    def things(
        self, picture: Picture, moment: float, parts: Sequence[Rectangle], travellers: Sequence[Rectangle]
    ) -> list[Rectangle]:
        """Box what differs from the scene beside the `parts`, and learn the rest of the frame."""
        self._part_areas.extend(self._in_cells(parts)[:, 2:].prod(axis=1))
        on_parts = self._mask(parts)
        pixels = picture.rgb(self._grid, self.region)
        gains = self._follow_exposure(pixels, on_parts)
        stacked = self._samples.reshape(-1, *pixels.shape[1:])
        near = cv2.inRange(cv2.absdiff(stacked, np.tile(pixels, (_SAMPLES, 1, 1))), (0,) * 3, (MOVED_LEVELS,) * 3)
        differs = (np.count_nonzero(near.reshape(_SAMPLES, *on_parts.shape), axis=0) < _AGREEING) & (self._written > 0)
        if (differs & ~on_parts).mean() > _NEW_SCENE:  # The light is another, or the camera was moved.
            self._written[:], differs[:] = 0, False
        on_parts |= _shadows(differs, gains, on_parts)
        boxes, on_things = self._blobs(differs & ~on_parts)
        if moment - self._sampled >= _SAMPLE_EVERY_S:
            passed = min(moment - self._sampled, 1)
            self._covered_s = np.clip(self._covered_s + np.where(on_things, passed, -passed / 2), 0, _HELD_S)
            held = on_things & (self._covered_s < np.where(self._mask(travellers), _HELD_S, _ABSORBED_S))
            # While a belt stands, one look of it must not crowd out the others.
            due = differs | (self._written == 0) | (moment - self._written_at > _UNCHANGED_EVERY_S)
            due |= changed(pixels, self._latest(), MOVED_LEVELS // 2)
            self._learn(pixels, due & ~on_parts & ~held, moment)
            self._sampled = moment
        return [rounded(box * self._step + (*self.region[:2], 0, 0), self.size) for box in boxes]

    def _follow_exposure(self, pixels: Pixels, on_parts: _Mask) -> Floats:
        """Bring the samples to a frame's exposure, and give each pixel's ratio to the scene's latest colour there."""
        gains, known = (pixels + 8.0) / (self._latest() + 8.0), (self._written > 0) & ~on_parts
        gain = np.median(gains[known], axis=0) if known.any() else np.ones(3)
        if np.abs(np.log(gain)).max() > 0.03:
            self._samples = np.clip((self._samples + np.float32(8)) * gain - 7.5, 0, 255).astype(np.uint8)
        return np.asarray(gains / gain)

    def _blobs(self, differs: _Mask) -> tuple[Floats, _Mask]:
        solid = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, _SPECK)
        _, regions, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _GAP))
        areas = self._part_areas
        least = _LEAST_OF_PART * np.quantile(areas, 0.1) if areas else _LEAST_OF_VIEW * differs.size
        kept = np.flatnonzero(stats[1:, 2:4].prod(axis=1) >= least) + 1
        return stats[kept, :4].astype(float), np.isin(regions, kept)

    def _latest(self) -> Pixels:
        return np.asarray(self._samples[(self._written - 1) % _SAMPLES, *np.indices(self._written.shape)])

    def _learn(self, pixels: Pixels, where: _Mask, moment: float) -> None:
        new = where & (self._written == 0)
        self._samples[:, new] = pixels[new]
        self._samples[self._written[where] % _SAMPLES, *np.nonzero(where)] = pixels[where]
        self._written += where
        self._written_at[where] = moment

    def _in_cells(self, boxes: Sequence[Rectangle]) -> Floats:
        return np.asarray((as_array(boxes) - (*self.region[:2], 0, 0)) / self._step)

    def _mask(self, boxes: Sequence[Rectangle]) -> _Mask:
        mask = np.zeros(self._written.shape, np.bool_)
        for box in self._in_cells(boxes):
            margin = 1 + _MARGIN * box[2:].min()
            (left, top), (right, bottom) = np.maximum([box[:2] - margin, box[:2] + box[2:] + margin], 0).astype(int)
            mask[top : bottom + 1, left : right + 1] = True
        return mask


def _shadows(differs: _Mask, gains: Floats, on_parts: _Mask) -> _Mask:
    """Give the pixels that are only darker, and are joined to a part. Elsewhere they may be a grey thing."""
    regions = cv2.connectedComponents((differs | on_parts).astype(np.uint8))[1]
    darker = (gains.min(axis=2) > 0.35) & (gains.max(axis=2) < 1) & (np.ptp(gains, axis=2) < 0.15)
    return np.asarray(darker & np.isin(regions, regions[on_parts]))
