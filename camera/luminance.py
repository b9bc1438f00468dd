"""The pipeline of Maciel and Peters (section II): crop, luminance, 3x3 mean, every second pixel."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Pixels
from robosight.errors import BadInput
from robosight.schemas.base import Rectangle

WINDOW = 128
SIDE = WINDOW // 2
_NTSC = (640, 480)


def central_square(picture: Picture, side: int) -> Rectangle:
    """Give the square of `side` pixels in the middle of the picture."""
    width, height = picture.size
    if side > min(width, height):
        raise BadInput(
            f"The model looks at the central {side}x{side} pixels, and this picture is only {width}x{height}.",
            code="picture_too_small",
        )
    return Rectangle((width - side) // 2, (height - side) // 2, side, side)


def paper_crop(picture: Picture, box: Rectangle | None = None) -> Rectangle:
    """Give the paper's window: the central 128x128 of a 640x480 frame, or a ready 128x128 crop."""
    x, y, width, height = picture.inside(box) if box else (0, 0, *picture.size)
    if (width, height) not in (_NTSC, (WINDOW, WINDOW)):
        raise BadInput(
            f'The "paper" preset takes a 640x480 frame or a 128x128 crop, and this is {width}x{height}. '
            'For other sizes train with {"features": "luminance"}.',
            code="wrong_size",
        )
    return Rectangle(x + (width - WINDOW) // 2, y + (height - WINDOW) // 2, WINDOW, WINDOW)


def lightness(rgb: Pixels) -> Pixels:
    """Give L of CIE Luv for sRGB pixels, with 0 to 100 quantised to 8 bits. (h, w, 3) -> (h, w)."""
    # OpenCV's own 8-bit conversion goes through a coarse table, and is often one level off.
    luv = cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Luv)
    return cast("Pixels", np.rint(luv[..., 0] * 2.55).astype(np.uint8))


def average_and_decimate(grey: Pixels) -> NDArray[np.float32]:
    """Take the 3x3 mean, then every second pixel, on a scale of 0 to 1. (2h, 2w) -> (h, w).

    The paper leaves the border and the phase open: edge pixels are repeated, and the first pixel is kept.
    """
    sums = cv2.boxFilter(grey, cv2.CV_32F, (3, 3), normalize=False, borderType=cv2.BORDER_REPLICATE)
    return cast("NDArray[np.float32]", sums[::2, ::2] * (1 / (9 * 255)))


def window(picture: Picture, box: Rectangle | None = None, *, paper: bool = False) -> Pixels:
    """Give the 128x128 grey window: the paper's own, or else `box` (or everything) scaled, as video luma."""
    if paper:
        return lightness(picture.rgb(box=paper_crop(picture, box)))
    return picture.grey((WINDOW, WINDOW), box)
