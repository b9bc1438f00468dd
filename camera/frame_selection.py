"""Choosing the frames to teach from, while a user turns an object in front of the camera."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from robosight.camera.decode import encode
from robosight.camera.frame import Frame, Shot
from robosight.camera.frame_difference import (
    GRID,
    LEAST_CELLS,
    MOVED_LEVELS,
    Edges,
    changed,
    edges,
    look_alike,
    sharpness,
    thumbnail,
)
from robosight.camera.picture import Pixels
from robosight.schemas.base import Rectangle

_SHARP = 4.0
_LEAST_SHARE = 0.25
"""Of the take's best sharpness, or of `_SHARP` if that is less: fine print does not make the rest blurred."""


@dataclass(frozen=True)
class _Kept:
    name: str
    file: bytes
    thumbnail: Pixels
    edges: Edges


class Take:
    """Keeps the sharpest frame of each stretch of time, then leaves out the blurred and the repeated."""

    def __init__(self, source: str, box: Rectangle | None = None, file_format: Literal["JPEG", "PNG"] = "PNG") -> None:
        """A PNG has the very pixels that the model will be shown."""
        self._source, self._box, self._format = source, box, file_format
        self._first: Pixels | None = None
        self._moved = np.zeros(GRID[::-1], np.bool_)
        self._kept: list[_Kept] = []

    def add(self, frames: list[Frame]) -> None:
        """Take a camera's frames of one stretch."""
        self.add_shots([(f"{frame.captured_at:%Y%m%d-%H%M%S.%f}"[:-3], frame.shot) for frame in frames])

    def add_shots(self, shots: list[tuple[str, Shot]]) -> None:
        """Take the shots of one stretch, each with its time as it should stand in a file's name."""
        looks = []
        for stamp, shot in shots:
            picture = shot.picture()
            small = thumbnail(picture, self._box)
            self._first = small if self._first is None else self._first
            self._moved |= changed(small, self._first, MOVED_LEVELS)
            looks.append((stamp, shot, small, edges(picture, self._box)))
        stamp, shot, small, energies = max(looks, key=lambda look: self._sharpness(look[3]))
        file = shot.file or encode(shot.picture().rgb(), self._format)
        suffix = "jpg" if shot.file or self._format == "JPEG" else "png"
        self._kept.append(_Kept(f"{self._source}-{stamp}.{suffix}", file, small, energies))

    def choose(self) -> tuple[list[tuple[str, bytes]], dict[str, int]]:
        """Give the names and bytes of the files to teach, and how many were skipped for each reason."""
        sharp = [self._sharpness(kept.edges) for kept in self._kept]
        least = _LEAST_SHARE * min(_SHARP, max(sharp))
        chosen: list[_Kept] = []
        skipped = {"blurred": 0, "similar": 0}
        for kept, value in zip(self._kept, sharp, strict=True):
            if value < least:
                skipped["blurred"] += 1
            elif any(look_alike(kept.thumbnail, old.thumbnail) for old in chosen):
                skipped["similar"] += 1
            else:
                chosen.append(kept)
        return [(kept.name, kept.file) for kept in chosen], skipped

    def _sharpness(self, energies: Edges) -> float:
        # The background stays sharp however fast the object is turned, so only what has moved counts.
        inner = cv2.erode(self._moved.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return max(0.0, sharpness(energies, inner if inner.sum() >= LEAST_CELLS else np.ones_like(inner)))
