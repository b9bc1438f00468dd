"""From a frame as the source gives it to one with no combing, square pixels and the right way up."""

from dataclasses import dataclass, replace
from typing import Literal, Self, cast

import cv2
import numpy as np

from robosight.camera.picture import Depth, Pixels, Size, scaled, scaled_depth
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.cameras import CameraConfig

_TV_LINES = (480, 486, 576)
_INTERLACED_LINES = (*_TV_LINES, 1080)
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Correction:
    """What is done to each frame of a source, in the order of the fields."""

    deinterlace: bool | None = False
    """None leaves it to each frame: done if the frame is combed."""
    television: bool = False
    """The frame shows a 4:3 picture, however many samples a line has."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    rotation: int = 0
    flip: Literal["horizontal", "vertical"] | None = None

    @classmethod
    def of(cls, config: CameraConfig, interlaced: bool = False, television: bool = False) -> Self:
        """Join what a source says of itself with what the user set, which wins."""
        return cls(
            interlaced if config.deinterlace is None else config.deinterlace,
            television or config.standard is not None,
            rotation=config.rotation,
            flip=config.flip,
        )

    @classmethod
    def of_video(cls, config: CameraConfig, size: Size, pixel_aspect: float) -> Self:
        """Give the correction of a video, which tells the shape of its pixels but not if it is interlaced."""
        width, height = size
        from_tv = config.standard is not None or (width in (704, 720) and height in _TV_LINES)
        correction = replace(cls.of(config, from_tv), pixel_aspect=pixel_aspect)
        if config.deinterlace is None and not from_tv and height in _INTERLACED_LINES:
            return replace(correction, deinterlace=None)
        return correction

    def size(self, stored: Size) -> Size:
        """Give the size that a frame of this size comes out at."""
        width, height = self._squared(stored)
        return (height, width) if self.rotation in (90, 270) else (width, height)

    def __call__(self, pixels: Pixels) -> Pixels:
        if self.deinterlace or (self.deinterlace is None and is_combed(pixels)):
            pixels = one_field(pixels)
        pixels = scaled(pixels, self._squared((pixels.shape[1], pixels.shape[0])))
        if self.rotation:
            pixels = cast("Pixels", cv2.rotate(pixels, _TURNS[self.rotation]))
        if self.flip:
            pixels = cast("Pixels", cv2.flip(pixels, int(self.flip == "horizontal")))
        return pixels

    def depth(self, depth: Depth) -> Depth:
        """Move a depth map as its frame is moved."""
        depth = scaled_depth(depth, self._squared((depth.shape[1], depth.shape[0])))
        depth = np.rot90(depth, -self.rotation // 90)
        return np.ascontiguousarray(np.flip(depth, int(self.flip == "horizontal")) if self.flip else depth)

    def lens(self, lens: Lens) -> Lens:
        """Give the intrinsics of the corrected frame, whose optical axes turn and flip with it."""
        size, squared = self.size(lens.size), self._squared(lens.size)
        if (squared, self.rotation, self.flip) == (lens.size, 0, None):
            return lens
        axes = np.linalg.matrix_power([[0, -1], [1, 0]], self.rotation // 90)
        axes = np.diag([-1 if self.flip == way else 1 for way in ("horizontal", "vertical")]) @ axes
        scale = np.divide(squared, lens.size)
        fx, fy = np.abs(axes) @ (scale * (lens.fx, lens.fy))
        off_centre = scale * ((lens.cx, lens.cy) - np.subtract(lens.size, 1) / 2)
        cx, cy = axes @ off_centre + np.subtract(size, 1) / 2
        terms = np.zeros(14)
        terms[: len(lens.distortion)] = lens.distortion
        for along_x_and_y in ([3, 2], [8, 10], [9, 11]):  # The tangential and thin-prism terms are vectors.
            terms[along_x_and_y] = axes @ terms[along_x_and_y]
        terms[12:] = np.linalg.det(axes) * axes @ terms[12:]  # The tilts are turns, which a mirror reverses.
        return Lens(size=size, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(terms[: len(lens.distortion)]))

    def _squared(self, stored: Size) -> Size:
        width, height = stored
        if not self.television:
            return max(1, round(width * self.pixel_aspect)), height
        lines = 2 * height if width >= 2 * height else height  # A card may give one field alone.
        return lines * 4 // 3, lines


def one_field(pixels: Pixels) -> Pixels:
    """Keep the even lines, and put the mean of its two neighbours in the place of each odd one.

    The result shows one instant and waits for no later frame. An object also looks the same moving as at
    rest, which a method that weaves the still parts would not give.
    """
    if len(pixels) < 3:
        return pixels
    field = pixels[::2]
    whole = np.repeat(field, 2, axis=0)[: len(pixels)]
    whole[1 : 2 * len(field) - 1 : 2] = cv2.addWeighted(field[:-1], 0.5, field[1:], 0.5, 0)
    return whole


def is_combed(pixels: Pixels) -> bool:
    """Tell whether, in enough places, six lines running take turns between two clearly different values."""
    columns = np.ascontiguousarray(pixels[:, ::4])
    across = cv2.absdiff(columns[1:-1], columns[:-2])
    within = cv2.absdiff(columns[2:], columns[:-2])
    tooth = ((across > 24) & (within < across // 4)).reshape(len(across), -1)
    return int(np.count_nonzero(tooth[:-3] & tooth[1:-2] & tooth[2:-1] & tooth[3:])) >= 60
