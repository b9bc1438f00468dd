"""From the colour space that a file declares to sRGB, which the networks were trained on and cameras send."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from robosight.camera.formats.levels import png_chunk
from robosight.camera.picture import Pixels

Transform = Callable[[Pixels], Pixels]
"""From (h, w) grey or (h, w, 3) RGB to the same in sRGB."""

_ICC_SPACE = slice(16, 20)
_SAME_LEVELS = 2
"""The many profiles of sRGB itself differ by their rounding."""
_KEPT = 16
_NCLX = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
_HEADER_BYTES = 65536

# The code points of ITU-T H.273, which HEIC, AVIF and PNG may give in place of a profile.
_WHITE = (0.3127, 0.3290)
_SRGB = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_LINEAR, _PQ, _HLG = 8, 16, 18
_HDR_WHITE_NITS = 203


def to_srgb(header: Image.Image, data: bytes) -> Transform | None:
    """Give the transform of a file's pixels, or None if they need none. A damaged profile counts as none."""
    if header.format == "PNG" and len(points := png_chunk(data, b"cICP")) == 4:
        return _from_code_points(points[0], points[1])
    if isinstance(profile := header.info.get("icc_profile"), bytes) and profile:
        return None if header.mode == "CMYK" else _from_profile(profile)
    if nclx := header.info.get("nclx_profile"):
        return _from_code_points(nclx["color_primaries"], nclx["transfer_characteristics"])
    if header.format == "AVIF" and (box := _NCLX.search(data, 0, _HEADER_BYTES)):  # Pillow does not tell these.
        return _from_code_points(box[1][0], box[2][0])
    return None


def from_inks(header: Image.Image) -> Callable[[Image.Image], Pixels] | None:
    """Give the transform of a CMYK file that has a profile."""
    profile = header.info.get("icc_profile")
    transform = _built(profile, "CMYK") if isinstance(profile, bytes) else None
    return None if transform is None else lambda image: np.asarray(transform.apply(image))


@lru_cache(_KEPT)
def _built(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


@lru_cache(_KEPT)
def _from_profile(profile: bytes) -> Transform | None:
    grey = profile[_ICC_SPACE] == b"GRAY"
    built = _built(profile, "L" if grey else "RGB")
    if built is None:
        return None
    ramp = np.arange(256, dtype=np.uint8)[None]
    curve = np.asarray(built.apply(Image.fromarray(ramp).convert(built.input_mode)))[0, :, 1].copy()

    def transform(pixels: Pixels) -> Pixels:
        if grey or pixels.ndim == 2:
            return cast("Pixels", cv2.LUT(pixels, curve))
        return np.asarray(built.apply(Image.fromarray(pixels)))

    cube = np.moveaxis(np.mgrid[0:256:51, 0:256:51, 0:256:51], 0, -1).reshape(1, -1, 3).astype(np.uint8)
    moves = max(cv2.absdiff(transform(probe), probe).max() for probe in (ramp, cube))
    return transform if moves > _SAME_LEVELS else None


@lru_cache(_KEPT)
def _from_code_points(primaries: int, transfer: int) -> Transform | None:
    if primaries not in _PRIMARIES and transfer not in (_LINEAR, _PQ, _HLG):
        return None
    # Linear light in 16 bits, with room above white for the highlights that the matrix may bring back.
    white = 16383
    to_linear = np.minimum(_light(np.linspace(0, 1, 256), transfer) * white, 65535).round().astype(np.uint16)
    matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_PRIMARIES.get(primaries, _SRGB)))
    light = np.minimum(np.arange(65536) / white, 1)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    to_levels = np.rint(255 * encoded).astype(np.uint8)

    def transform(pixels: Pixels) -> Pixels:
        linear = to_linear[pixels]
        return cast("Pixels", to_levels[linear if pixels.ndim == 2 else cv2.transform(linear, matrix)])

    return transform


def _light(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """Give linear light, with white paper at 1. PQ and HLG are as in ITU-R BT.2100, for a display of 1,000 nits."""
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        return nits / _HDR_WHITE_NITS
    if transfer == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return 1000 * scene**1.2 / _HDR_WHITE_NITS
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> NDArray[np.float64]:
    """(3, 3): from linear RGB with these chromaticities to CIE XYZ."""
    *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, _WHITE))
    unscaled = np.column_stack(columns)
    return cast("NDArray[np.float64]", unscaled * np.linalg.solve(unscaled, white))
